//! Where an inventory comes from: a cluster, files, or the embedded recording.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::Timestamp;
use leftovers_cluster::{Cluster, documents};
use leftovers_core::{Dump, Inventory, Reduced, Settings, Snapshot};
use walkdir::WalkDir;

use crate::flags::{ConnectionFlags, spell};
use crate::output::{self, ProgressBar};

/// Made by `cargo xtask demo`.
const DEMO: &str = include_str!("../demo.json");
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Args)]
#[command(next_help_heading = "Without a cluster")]
pub(crate) struct SourceFlags {
    /// Read a snapshot, or kubectl dumps: YAML or JSON files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", num_args = 1..)]
    filename: Vec<PathBuf>,
    /// Read a small built-in recording of a cluster
    #[arg(long, conflicts_with = "filename")]
    demo: bool,
}

pub(crate) struct Reading {
    pub(crate) inventory: Inventory,
    /// Where to look for KIND/NAME first.
    pub(crate) default_namespace: String,
}

impl SourceFlags {
    pub(crate) async fn read(&self, connection: &ConnectionFlags, settings: &Settings) -> Result<Reading> {
        if self.is_live() {
            let cluster = connection.open().await?;
            let inventory = read_cluster(&cluster, settings).await?;
            return Ok(Reading { inventory, default_namespace: cluster.default_namespace().to_owned() });
        }
        let inventory = if self.demo {
            serde_json::from_str::<Snapshot>(DEMO)?.inventory(settings)?
        } else {
            read_files(&self.filename, settings)?
        };
        Ok(Reading { inventory, default_namespace: "default".to_owned() })
    }

    pub(crate) fn is_live(&self) -> bool {
        !self.demo && self.filename.is_empty()
    }

    /// `-f` takes every path up to the next flag, so KIND/NAME may have ended up among them.
    pub(crate) fn take_last_path(&mut self) -> Option<PathBuf> {
        if self.filename.len() > 1 { self.filename.pop() } else { None }
    }

    pub(crate) fn spelled(&self) -> Vec<String> {
        let demo = self.demo.then(|| "--demo".to_owned());
        demo.into_iter().chain(spell("-f", self.filename.iter().map(|path| path.display()))).collect()
    }
}

pub(crate) async fn read_cluster(cluster: &Cluster, settings: &Settings) -> Result<Inventory> {
    let bar = ProgressBar::start();
    cluster.read(settings, |progress| bar.show(progress)).await.with_context(|| cannot_read(cluster))
}

pub(crate) fn cannot_read(cluster: &Cluster) -> String {
    format!("cannot read the cluster at {}", cluster.server())
}

pub(crate) fn read_files(paths: &[PathBuf], settings: &Settings) -> Result<Inventory> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut dump = Dump::new(settings);
    let mut newest = None;
    for path in &files {
        let mut read = || {
            let (mut content, written) = open(path)?;
            newest = newest.max(Some(written));
            if content.fill_buf()?.starts_with(&GZIP_MAGIC) {
                ensure!(
                    files.len() == 1,
                    "a snapshot is a whole cluster, so it cannot be read with other files"
                );
                return read_snapshot(content, settings).map(Some).context("cannot be read as a snapshot");
            }
            add_documents(&documents::read_text(content)?, path, &mut dump).map(|()| None)
        };
        if let Some(snapshot) = read().with_context(|| path.display().to_string())? {
            return Ok(snapshot);
        }
    }
    // Judged by today's clock, every lock in yesterday's dump would have expired.
    Ok(dump.into_inventory(newest.unwrap_or_else(Timestamp::now)))
}

fn read_snapshot(gzip: impl BufRead, settings: &Settings) -> serde_json::Result<Inventory> {
    if settings.has_custom_rules() {
        documents::parse_compressed::<Snapshot>(gzip)?.inventory(settings)
    } else {
        documents::parse_compressed(gzip).map(Snapshot::<Reduced>::into_inventory)
    }
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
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
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(files)
}

/// With the time when it was written.
fn open(path: &Path) -> Result<(Box<dyn BufRead>, Timestamp)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin().lock()), Timestamp::now()));
    }
    let file = File::open(path)?;
    let written = file.metadata()?.modified()?.try_into()?;
    Ok((Box::new(BufReader::new(file)), written))
}

fn add_documents(text: &str, path: &Path, dump: &mut Dump) -> Result<()> {
    let mut documents = documents::parse_all(text)?;
    documents.retain(|document| !document.is_null());
    if documents.is_empty() {
        output::warn(&format!("{} is empty; did the command that wrote it fail?", path.display()));
    }
    for (document, number) in documents.iter().zip(1..) {
        dump.add(document).with_context(|| format!("document {number}"))?;
    }
    Ok(())
}
