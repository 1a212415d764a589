//! From bytes to text.

use std::fs::File;
use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::DocumentError;

/// Far above a dump of the largest cluster that Kubernetes supports, kind by kind.
pub(super) const MOST_BYTES: u64 = 2 << 30;

/// UTF-8, or whatever a byte-order mark announces.
pub fn read_text(source: impl Read) -> Result<String, DocumentError> {
    let mut limited = source.take(MOST_BYTES + 1);
    let text = io::read_to_string(
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&mut limited),
    )?;
    if limited.limit() == 0 { Err(DocumentError::TooLarge) } else { Ok(text) }
}

/// Like [`read_text`], but a file that is too large is refused unread.
pub fn read_file(file: File) -> Result<String, DocumentError> {
    check_size(&file)?;
    read_text(file)
}

/// All of a pipe, or of a file in an archive.
pub fn read_bytes(source: impl Read) -> Result<Vec<u8>, DocumentError> {
    let (mut limited, mut bytes) = (source.take(MOST_BYTES + 1), Vec::new());
    limited.read_to_end(&mut bytes)?;
    if limited.limit() == 0 { Err(DocumentError::TooLarge) } else { Ok(bytes) }
}

pub fn check_size(file: &File) -> Result<(), DocumentError> {
    if file.metadata()?.len() > MOST_BYTES { Err(DocumentError::TooLarge) } else { Ok(()) }
}
