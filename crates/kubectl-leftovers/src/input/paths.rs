//! From the paths on the command line to files.

use std::fs::File;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use anyhow::Result;
use leftovers_cluster::files::{self, Seekable};
use walkdir::{DirEntry, WalkDir};

/// By name, less the hidden ones. A link that leads nowhere, as to a log that was removed, fails only if it is read.
pub(super) fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_visible =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries =
        WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible);
    let path = |entry: walkdir::Result<DirEntry>| match entry {
        Ok(entry) => Ok(entry.into_path()),
        Err(error) => {
            error.path().filter(|link| link.is_symlink() && !link.exists()).map(Path::to_owned).ok_or(error)
        }
    };
    let mut files = entries.map(path).collect::<Result<Vec<_>, _>>()?;
    files.retain(|file| file.is_file() || !file.exists());
    Ok(files)
}

/// It is absolute, since a layout may begin above the folder that was named.
pub(super) fn with_slashes(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    absolute.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A pipe is read into memory, so that it can be read twice.
pub(super) fn open(path: &Path) -> Result<Box<dyn Seekable>> {
    let piped = if path == Path::new("-") {
        files::read_bytes(io::stdin().lock())?
    } else {
        let file = File::open(path)?;
        files::check_size(&file)?;
        if file.metadata()?.is_file() {
            return Ok(Box::new(file));
        }
        files::read_bytes(file)?
    };
    Ok(Box::new(Cursor::new(piped)))
}
