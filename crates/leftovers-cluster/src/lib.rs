//! Reads a cluster into an inventory, and carries out plans. Only the executor writes.
//!
//! This crate is a part of `kubectl-leftovers`, and has no stable API of its own.

mod backup;
mod client;
mod deprecated;
mod execute;
pub mod files;
mod read;

pub use leftovers_core::{ClusterIdentity as Identity, SavedObject};

pub use backup::{Backup, BackupError, Store};
pub use client::{ApiError, Cluster, ConnectError, Connection, ServerMessage};
pub use execute::{DryRunAnswer, Outcome, PlannedRestore, Run, RunError, RunEvent, Status};
pub use read::collect::Progress;
pub use read::metadata_first::Purpose;
pub use read::snapshot::SpooledObjects;
pub use read::watch::WatchCache;

#[expect(deprecated, reason = "this is what keeps them working")]
pub use deprecated::{Event, Mirror, documents};
