//! YAML and JSON files, as dumps, snapshots, backups and configuration all are.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::Spanned;

/// Far above a dump of the largest cluster that Kubernetes supports, kind by kind.
const MOST_BYTES: u64 = 2 << 30;
/// A snapshot holds all kinds, but is never in memory.
const MOST_SNAPSHOT_BYTES: u64 = 16 << 30;

/// Its message gives the line, and never quotes it: the line may be a Secret's.
#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error("it is larger than 2 GiB")]
    TooLarge,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Yaml(String),
}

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

pub fn check_size(file: &File) -> Result<(), DocumentError> {
    if file.metadata()?.len() > MOST_BYTES { Err(DocumentError::TooLarge) } else { Ok(()) }
}

pub fn decompress(gzip: impl Read) -> Result<String, DocumentError> {
    read_text(flate2::read::GzDecoder::new(gzip))
}

/// Reads as it decompresses, so the text is never in memory.
pub fn parse_compressed<T: DeserializeOwned>(gzip: impl Read) -> serde_json::Result<T> {
    serde_json::from_reader(io::BufReader::with_capacity(
        1 << 16,
        flate2::read::GzDecoder::new(gzip).take(MOST_SNAPSHOT_BYTES),
    ))
}

pub fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(bytes)?;
    gzip.finish()
}

/// With mode 0600, synced to disk, and under its name only once it is complete. A symlink is followed, and a pipe or
/// a device is written to.
pub fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return File::options().write(true).open(path)?.write_all(bytes),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    // Not `canonicalize`, which fails on a link to a file that is yet to be written. A loop has failed above.
    let mut path = std::path::absolute(path)?;
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Every document of a YAML stream, or every value of a JSON one, with the line on which it begins.
pub fn parse_all(text: &str) -> Result<Vec<(u64, Value)>, DocumentError> {
    let text = &*without_logs(text);
    let is_json = text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    if is_json && !text.contains("\n---") {
        return parse_json(text);
    }
    let documents = serde_saphyr::from_str_multiple_with_options::<Spanned<Value>, Vec<_>>(text, options());
    Ok(documents
        .map_err(|error| yaml_error(&error))?
        .into_iter()
        .map(|found| (found.referenced.line(), found.value))
        .collect())
}

fn parse_json(text: &str) -> Result<Vec<(u64, Value)>, DocumentError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let (mut documents, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        let Some(value) = values.next() else { return Ok(documents) };
        documents.push((line, value?));
    }
}

/// `kubectl cluster-info dump` prints Pods' logs between its lists. Their lines are left blank.
fn without_logs(text: &str) -> Cow<'_, str> {
    const START: &str = "==== START logs for ";
    if !text.lines().any(|line| line.starts_with(START)) {
        return text.into();
    }
    let mut in_log = false;
    let blank_logs = |line| {
        let is_log = in_log || str::starts_with(line, START);
        // A log that does not end in a line break has the mark on its last line.
        in_log = is_log && !line.contains("==== END logs for ");
        if is_log { "\n" } else { line }
    };
    text.split_inclusive('\n').map(blank_logs).collect()
}

/// The single document of a YAML file.
pub fn parse_one<T: DeserializeOwned>(text: &str) -> Result<T, DocumentError> {
    serde_saphyr::from_str_with_options(text, options()).map_err(|error| yaml_error(&error))
}

fn yaml_error(error: &serde_saphyr::Error) -> DocumentError {
    DocumentError::Yaml(error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
}

fn options() -> serde_saphyr::Options {
    // The size of the file bounds these. The limits on aliases stay, since aliases multiply.
    let unbounded = usize::MAX;
    serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        budget: serde_saphyr::budget! {
            max_depth: 128,
            enforce_alias_anchor_ratio: false,
            max_documents: unbounded,
            max_events: unbounded,
            max_nodes: unbounded,
            max_total_scalar_bytes: unbounded,
        },
    }
}
