//! What a run saves before it changes anything.

mod contents;
mod error;
mod folder;
mod format;
mod secrets;
mod store;

pub use contents::Backup;
pub use error::BackupError;
pub use store::Store;
