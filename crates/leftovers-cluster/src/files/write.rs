//! Writing a file that may hold Secrets.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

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
