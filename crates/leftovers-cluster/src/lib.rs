//! Reads a cluster into an inventory, and carries out plans. Only the executor writes.
//!
//! This crate is a part of `kubectl-leftovers`, and has no stable API of its own.

mod backup;
mod client;
mod execute;
pub mod files;
mod read;

pub use backup::{Backup, BackupError, Store};
pub use client::{ApiError, Cluster, Connection, Reason};
pub use execute::{DryRunAnswer, Outcome, PlannedRestore, ReleaseTerms, Run, RunError, RunEvent, Status};
pub use read::collect::Progress;
pub use read::metadata_first::Purpose;
pub use read::snapshot::SpooledObjects;
pub use read::watch::WatchCache;
