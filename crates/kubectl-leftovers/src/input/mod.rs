//! Where an inventory comes from: a cluster, every context's cluster, files, or the demo.

mod files;
mod fleet;
mod history;
mod source;

pub(crate) use files::read_files;
pub(crate) use fleet::Fleet;
pub(crate) use history::{HistoryFlags, SnapshotFlags, remember};
pub(crate) use source::{SourceFlags, cannot_read, read_cluster};
