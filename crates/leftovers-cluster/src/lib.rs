//! Reads a cluster into an inventory, and carries out plans. Only the executor writes.
//!
//! This crate is a part of `kubectl-leftovers`, and has no stable API of its own.

mod api;
mod backup;
mod collect;
mod connection;
mod discovery;
pub mod documents;
mod executor;
mod listing;
mod mirror;
mod wire;

pub use api::ApiError;
pub use backup::{Backup, BackupError, Store};
pub use collect::Progress;
pub use connection::{Cluster, ConnectError, Connection};
pub use executor::{Event, Outcome, PlannedRestore, Run, RunError, Status};
pub use leftovers_core::{ClusterIdentity as Identity, SavedObject};
pub use mirror::Mirror;
