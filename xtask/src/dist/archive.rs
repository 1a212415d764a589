//! The archive of one platform. It holds no times, so the same binary gives the same bytes.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use leftovers_testbed::output_of;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::binary::{Binary, NAME, VERSION};
use crate::repository::in_repository;

#[derive(Clone)]
pub(super) struct Entry {
    /// That of a folder ends in a slash.
    path: String,
    mode: u32,
    bytes: Vec<u8>,
}

impl Entry {
    pub(super) fn file(path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.to_owned(), mode: 0o644, bytes: bytes.into() }
    }

    pub(super) fn program(path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { mode: 0o755, ..Self::file(path, bytes) }
    }

    pub(super) fn folder(path: &str) -> Self {
        Self::program(&format!("{path}/"), [])
    }
}

/// What every archive holds beside its binary. `native` is one that runs here.
pub(super) fn companions(native: &Path) -> Result<Vec<Entry>> {
    let completion = |shell| output_of(Command::new(native).args(["completion", shell]));
    let mut entries = vec![
        Entry::file("LICENSE", fs::read(in_repository("LICENSE"))?),
        Entry::file("README.md", fs::read(in_repository("README.md"))?),
        Entry::file("completions/kubectl-leftovers.bash", completion("bash")?),
        Entry::file("completions/kubectl-leftovers.fish", completion("fish")?),
        Entry::file("completions/_kubectl-leftovers", completion("zsh")?),
        Entry::program("kubectl_complete-leftovers", completion("kubectl")?),
    ];
    let pages = tempfile::tempdir()?;
    clap_mangen::generate_to(kubectl_leftovers::command(), pages.path())?;
    for page in fs::read_dir(pages.path())? {
        let page = page?;
        entries.push(Entry::file(&format!("man/{}", page.file_name().display()), fs::read(page.path())?));
    }
    entries.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(entries)
}

/// Its name and its bytes.
pub(super) fn of(binary: &Binary, companions: &[Entry]) -> Result<(String, Vec<u8>)> {
    let entries = [&[Entry::program(&Binary::name_on(&binary.os), binary.read()?)], companions].concat();
    let (extension, bytes) =
        if binary.os == "windows" { ("zip", zip(&entries)?) } else { ("tar.gz", gzip(&tar(&entries)?)?) };
    Ok((format!("{NAME}-{VERSION}-{}-{}.{extension}", binary.os, binary.arch), bytes))
}

pub(super) fn tar(entries: &[Entry]) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for Entry { path, mode, bytes } in entries {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(if path.ends_with('/') {
            tar::EntryType::Directory
        } else {
            tar::EntryType::Regular
        });
        header.set_mode(*mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, bytes.as_slice())?;
    }
    Ok(archive.into_inner()?)
}

pub(super) fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

fn zip(entries: &[Entry]) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for Entry { path, mode, bytes } in entries {
        archive.start_file(path, SimpleFileOptions::default().unix_permissions(*mode))?;
        archive.write_all(bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}
