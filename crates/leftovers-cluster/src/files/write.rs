//! Writing a file whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::Path;

/// With mode 0600, for a file that may hold Secrets.
pub fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_privately_with(path, |file| file.write_all(bytes))
}

/// Likewise, for what is too large to be held in memory.
pub fn write_privately_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    replace(path, fill, None)
}

/// For a file to commit. One that exists keeps its permissions.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    #[cfg(unix)]
    let usual = Some(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    #[cfg(not(unix))]
    let usual = None;
    replace(
        path,
        |file| file.write_all(bytes),
        fs::metadata(path).map(|found| found.permissions()).ok().or(usual),
    )
}

/// Synced to disk, and under its name only once it is complete. A symlink is followed, and a pipe or a device is
/// written to.
fn replace(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    permissions: Option<Permissions>,
) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return fill(&mut File::options().write(true).open(path)?),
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
    let mut builder = tempfile::Builder::new();
    if let Some(permissions) = permissions {
        builder.permissions(permissions);
    }
    let mut file = builder.tempfile_in(folder)?;
    fill(&mut file)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
