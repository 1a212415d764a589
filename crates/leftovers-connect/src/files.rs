//! Reading and replacing the small text files that a login involves.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Far above any kubeconfig. It stops the reading of a device that never ends.
const MOST_BYTES: u64 = 256 << 20;

/// UTF-8, or whatever a byte-order mark announces: PowerShell writes UTF-16.
pub(crate) fn read_text(source: impl Read) -> io::Result<String> {
    let mut limited = source.take(MOST_BYTES + 1);
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&mut limited);
    let text = io::read_to_string(decoder)?;
    if limited.limit() == 0 { Err(io::Error::other("it is larger than 256 MiB")) } else { Ok(text) }
}

/// Replaces an existing file whole or not at all, where its place allows that. The file keeps its permissions, and a symlink is followed.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut file =
        tempfile::Builder::new().permissions(fs::metadata(&path)?.permissions()).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist(&path) {
        // Nothing can be renamed over a file that is mounted by itself, as into a container.
        Err(refusal) if refusal.error.kind() == io::ErrorKind::ResourceBusy => return overwrite(&path, text),
        renamed => drop(renamed?),
    }
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// It is shortened last, so that it is never empty.
fn overwrite(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}
