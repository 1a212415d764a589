//! Where an inventory comes from: a cluster, a fleet of them, files, or the demo. And what it is judged with.

mod baseline;
mod bundle;
mod files;
mod fleet;
mod history;
mod manifests;
mod paths;
mod source;

pub(crate) use baseline::{BaselineFile, BaselineFlags};
pub(crate) use files::read_files;
pub(crate) use fleet::Fleet;
pub(crate) use history::{HistoryFlags, SnapshotFlags, remember};
pub(crate) use manifests::read_manifests;
pub(crate) use source::{Reading, SourceFlags, cannot_read, read_cluster};
