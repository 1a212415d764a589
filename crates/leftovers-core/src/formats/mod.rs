//! The files that users write or keep. Each is read into a value of a lower layer.

mod baseline;
mod config;
mod convention;
mod dump;
mod path;
mod plan;
mod plan_command;
mod snapshot;
mod version;

pub use dump::{Dump, Layout, Place};
pub use plan::SavedPlan;
pub use snapshot::{Reduced, Snapshot};
