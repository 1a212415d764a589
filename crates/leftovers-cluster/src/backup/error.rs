//! Why a backup cannot be written or read.

use crate::client::ApiError;

pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("cannot write a backup in {place}")]
    Write { place: String, source: Cause },
    #[error("cannot read {place}")]
    Read { place: String, source: Cause },
    #[error("cannot discard {place}")]
    Discard { place: String, source: Cause },
    #[error("{place} is not a whole backup: {why}")]
    Damaged { place: String, why: String },
    #[error("{place} has format {format}, which needs a newer version of leftovers")]
    TooNew { place: String, format: u64 },
    #[error("{place} has no backup {id}; `backups` lists them")]
    NotFound { place: String, id: String },
}

impl BackupError {
    /// Whether the backup may be sound, and only the server failed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Read { source, .. } if source.is::<ApiError>())
    }
}
