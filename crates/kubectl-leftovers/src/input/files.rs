//! An inventory from a snapshot, or from what kubectl and must-gather write.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use leftovers_cluster::files;
use leftovers_core::{Dump, Inventory, Reduced, Settings, Snapshot};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use crate::terminal;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The folders in which must-gather keeps objects. Those beside them hold other things.
const GATHERED: [&str; 2] = ["cluster-scoped-resources", "namespaces"];
const FOR_MANIFESTS: &str = "none has a uid. `kubectl leftovers lint -f` says what manifests will leave, and \
                             `kubectl leftovers check -f` whether they will install";

pub(crate) fn read_files(paths: &[PathBuf], settings: &Settings) -> Result<Inventory> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut dump = Dump::new(settings);
    if files.iter().any(|file| is_gathered(file)) {
        dump.note_gathering();
    }
    let mut newest = None;
    for path in &files {
        let mut read = || {
            let (mut content, written) = open(path)?;
            newest = newest.max(Some(written));
            let snapshot = if content.fill_buf()?.starts_with(&GZIP_MAGIC) {
                read_snapshot(content, settings)
            } else {
                let documents = files::parse_all(&files::read_text(content)?)?;
                match &documents[..] {
                    // Browsers and artifact stores unpack what they download.
                    [(_, only)] if Snapshot::is_one(only) => Snapshot::deserialize(only)
                        .and_then(|snapshot: Snapshot| snapshot.inventory(settings)),
                    _ => return add_documents(documents, path, &mut dump).map(|()| None),
                }
            };
            ensure!(files.len() == 1, "a snapshot is a whole cluster, so it cannot be read with other files");
            snapshot.map(Some).context("cannot be read as a snapshot")
        };
        if let Some(snapshot) = read().with_context(|| path.display().to_string())? {
            return Ok(snapshot);
        }
    }
    if dump.holds_only_manifests() {
        ensure!(!dump.holds_an_install(), "these are manifests, and no dump of a cluster: {FOR_MANIFESTS}");
        // A few objects may have been cut from a dump by hand.
        terminal::warn(&format!("these may be manifests, and no dump of a cluster: {FOR_MANIFESTS}"));
    }
    // Judged by today's clock, every lock in yesterday's dump would have expired.
    Ok(dump.into_inventory(newest.unwrap_or_else(Timestamp::now)))
}

fn read_snapshot(gzip: impl BufRead, settings: &Settings) -> serde_json::Result<Inventory> {
    if settings.has_custom_rules() {
        files::parse_compressed::<Snapshot>(gzip)?.inventory(settings)
    } else {
        files::parse_compressed(gzip).map(Snapshot::<Reduced>::into_inventory)
    }
}

pub(super) fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_dump = |file: &Path| {
        file.extension().is_some_and(|found| {
            ["json", "yaml", "yml"].iter().any(|known| found.eq_ignore_ascii_case(known))
        })
    };
    let entries =
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible);
    let mut files = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| is_dump(file) && file.is_file());
    if files.iter().any(|file| is_gathered(file)) {
        files.retain(|file| is_gathered(file));
    }
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(files)
}

fn is_gathered(file: &Path) -> bool {
    let is_root =
        |folder: &Path| ["timestamp", GATHERED[0]].iter().any(|sign| folder.with_file_name(sign).exists());
    file.ancestors()
        .skip(1)
        .any(|folder| GATHERED.iter().any(|name| folder.ends_with(name)) && is_root(folder))
}

/// With the time when it was written.
pub(super) fn open(path: &Path) -> Result<(Box<dyn BufRead>, Timestamp)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin().lock()), Timestamp::now()));
    }
    let file = File::open(path)?;
    files::check_size(&file)?;
    let written = file.metadata()?.modified()?.try_into()?;
    Ok((Box::new(BufReader::new(file)), written))
}

fn add_documents(mut documents: Vec<(u64, Value)>, path: &Path, dump: &mut Dump) -> Result<()> {
    documents.retain(|(_, document)| !document.is_null());
    if documents.is_empty() {
        terminal::warn(&format!("{} is empty; did the command that wrote it fail?", path.display()));
    }
    for (line, document) in &documents {
        dump.add(document).with_context(|| format!("line {line}"))?;
    }
    Ok(())
}
