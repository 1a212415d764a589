//! A folder of backups, one file a run.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Backup, BackupError, format};
use crate::documents;

const EXTENSION: &str = "yaml";

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.{EXTENSION}"))
    }

    /// The newest first.
    pub fn ids(&self) -> Result<Vec<String>, BackupError> {
        let entries = match fs::read_dir(&self.folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries
                .map_err(|error| BackupError::Read { path: self.folder.clone(), source: error.into() })?,
        };
        let id = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?.to_owned();
            id.starts_with(|c: char| c.is_ascii_digit()).then_some(id)
        };
        let mut ids: Vec<_> = entries.into_iter().filter_map(id).collect();
        ids.sort_unstable_by(|a, b| b.cmp(a));
        Ok(ids)
    }

    pub fn load(&self, id: &str) -> Result<Backup, BackupError> {
        let path = self.path(id);
        let text = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(BackupError::NotFound { folder: self.folder.clone(), id: id.to_owned() });
            }
            file => file.map_err(Into::into).and_then(documents::read_text),
        };
        format::decode(&text.map_err(|source| BackupError::Read { path: path.clone(), source })?, &path)
    }

    /// When this returns, the backup is on disk and is known to read back whole.
    pub(crate) fn save(&self, backup: &Backup) -> Result<(), BackupError> {
        self.write(backup).map_err(|source| BackupError::Write { folder: self.folder.clone(), source })
    }

    fn write(&self, backup: &Backup) -> io::Result<()> {
        let path = self.path(&backup.id);
        let text = format::encode(backup).map_err(io::Error::other)?;
        if !format::decode(&text, &path).is_ok_and(|decoded| decoded == *backup) {
            return Err(io::Error::other("it would not read back as it was written"));
        }
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.folder)?;

        // A temporary file has mode 0600, and gets its name only once it is complete.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&path)?;
        #[cfg(unix)]
        File::open(&self.folder)?.sync_all()?;
        Ok(())
    }
}
