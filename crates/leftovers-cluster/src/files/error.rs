//! Why a file cannot be read.

use std::io;

/// Its message gives the line, and never quotes it: the line may be a Secret's.
#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error("it is larger than 2 GiB")]
    TooLarge,
    #[error("it holds more than 16 GiB, or more than a million files")]
    ArchiveTooLarge,
    #[error("the archive is damaged or cut short ({0})")]
    Archive(String),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Yaml(String),
}
