//! Where an inventory comes from: a cluster, files, or the embedded recording.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::Timestamp;
use leftovers_cluster::{Cluster, documents};
use leftovers_core::{Dump, Inventory, Recording, Settings};
use walkdir::WalkDir;

use crate::flags::{ConnectionFlags, spell};
use crate::output::{self, ProgressBar};

/// Made by `cargo xtask demo`.
const DEMO: &str = include_str!("../demo.json");

#[derive(Args)]
#[command(next_help_heading = "Without a cluster")]
pub(crate) struct SourceFlags {
    /// Read kubectl dumps: YAML or JSON files, folders, or - for standard input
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
            serde_json::from_str::<Recording>(DEMO)?.inventory()
        } else {
            read_files(&self.filename)?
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

fn read_files(paths: &[PathBuf]) -> Result<Inventory> {
    let mut dump = Dump::default();
    let mut written = None;
    for path in paths {
        for file in files_at(path)? {
            written =
                written.max(Some(read_file(&file, &mut dump).with_context(|| file.display().to_string())?));
        }
    }
    // Judged by today's clock, every lock in yesterday's dump would have expired.
    Ok(dump.into_inventory(written.unwrap_or_else(Timestamp::now)))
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

/// Returns when the file was written.
fn read_file(path: &Path, dump: &mut Dump) -> Result<Timestamp> {
    let (text, written) = if path == Path::new("-") {
        (documents::read_text(io::stdin())?, Timestamp::now())
    } else {
        let file = File::open(path)?;
        (documents::read_text(&file)?, file.metadata()?.modified()?.try_into()?)
    };
    let mut documents = documents::parse_all(&text)?;
    documents.retain(|document| !document.is_null());
    if documents.is_empty() {
        output::warn(&format!("{} is empty; did the command that wrote it fail?", path.display()));
    }
    for (document, number) in documents.iter().zip(1..) {
        dump.add(document).with_context(|| format!("document {number}"))?;
    }
    Ok(written)
}
