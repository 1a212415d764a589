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
pub use backup::{Backup, BackupError, SavedObject, Store};
pub use collect::Progress;
pub use connection::{Cluster, ConnectError, Connection, Identity};
pub use executor::{Event, Outcome, Run, RunError, Status};
pub use mirror::Mirror;
