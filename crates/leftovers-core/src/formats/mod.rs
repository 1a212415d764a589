//! The files that users write or keep. Each is read into a value of a lower layer.

mod config;
mod convention;
mod dump;
mod snapshot;

pub use dump::{Dump, NotAnObject};
pub use snapshot::{Reduced, Snapshot};
