//! Backups in a folder, one file a run.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::PathBuf;

use crate::files::{self, DocumentError};

pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    pub(super) fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.yaml"))
    }

    pub(super) fn ids(&self) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<io::Result<Vec<_>>>()?,
        };
        let id = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.strip_suffix(".yaml")?.to_owned();
            id.starts_with(|c: char| c.is_ascii_digit()).then_some(id)
        };
        Ok(entries.into_iter().filter_map(id).collect())
    }

    pub(super) fn read(&self, id: &str) -> Result<Option<String>, DocumentError> {
        match File::open(self.path(id)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => files::read_file(file?).map(Some),
        }
    }

    pub(super) fn write(&self, id: &str, text: &str) -> io::Result<()> {
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.0)?;
        files::write_privately(&self.path(id), text.as_bytes())
    }
}
