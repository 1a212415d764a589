//! Compressed files.

use std::io::{self, Read, Write};

use flate2::read::MultiGzDecoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::bounded_items::BoundedItems;
use super::error::DocumentError;
use super::text::read_text;

/// A snapshot holds all kinds, but is never in memory.
const MOST_SNAPSHOT_BYTES: u64 = 16 << 30;

pub fn decompress(gzip: impl Read) -> Result<String, DocumentError> {
    read_text(MultiGzDecoder::new(gzip))
}

/// The first words of a compressed file, given its first bytes. Damage is reported by whoever reads it whole.
pub fn start_of_compressed(gzip: &[u8]) -> String {
    let mut start = Vec::new();
    let _ = MultiGzDecoder::new(gzip).take(512).read_to_end(&mut start);
    String::from_utf8_lossy(&start).into_owned()
}

/// Reads as it decompresses, so the text is never in memory.
pub fn parse_compressed<T: DeserializeOwned>(gzip: impl Read) -> serde_json::Result<T> {
    serde_json::from_reader(io::BufReader::with_capacity(
        1 << 16,
        BoundedItems::new(MultiGzDecoder::new(gzip).take(MOST_SNAPSHOT_BYTES)),
    ))
}

pub fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(bytes)?;
    gzip.finish()
}

/// Compresses as it serializes, so the text is never in memory.
pub fn write_compressed(output: impl Write, document: &impl Serialize) -> io::Result<()> {
    let mut text = io::BufWriter::new(flate2::write::GzEncoder::new(output, flate2::Compression::default()));
    serde_json::to_writer(&mut text, document)?;
    text.into_inner()?.finish()?.flush()
}
