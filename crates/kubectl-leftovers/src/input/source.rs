//! Where an inventory comes from: a cluster, files, or the embedded recording.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use leftovers_cluster::{Cluster, Purpose};
use leftovers_core::analysis::{Analysis, Settings};
use leftovers_core::formats::Snapshot;
use leftovers_core::inventory::Inventory;

use super::files::read_files;
use crate::args::ConnectionFlags;
use crate::render::flag_args;
use crate::terminal::{self, ProgressBar};

/// Made by `cargo xtask demo`.
const DEMO: &str = include_str!("../../demo.json");

#[derive(Args)]
#[command(next_help_heading = "Without a cluster")]
pub(crate) struct SourceFlags {
    /// Read a snapshot, kubectl dumps or a support bundle: files, folders, archives, or - for standard input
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
    pub(crate) async fn read(
        &self,
        purpose: Purpose<'_>,
        connection: &ConnectionFlags,
        namespace: Option<&str>,
        settings: &Settings,
    ) -> Result<Reading> {
        if self.is_live() {
            let cluster = open(connection, namespace).await?;
            let inventory = read_cluster(&cluster, purpose, settings).await?;
            return Ok(Reading { inventory, default_namespace: cluster.default_namespace().to_owned() });
        }
        let inventory = if self.demo {
            serde_json::from_str::<Snapshot>(DEMO)?.inventory(settings)?
        } else {
            read_files(&self.filename, settings)?
        };
        settings.check_against(&inventory).map_err(anyhow::Error::msg)?;
        Ok(Reading { inventory, default_namespace: "default".to_owned() })
    }

    /// Like [`Self::read`], for a command that needs one analysis. That spares a live reading its own.
    pub(crate) async fn judge<T>(
        &self,
        purpose: Purpose<'_>,
        connection: &ConnectionFlags,
        namespace: Option<&str>,
        settings: &Settings,
        judge: impl Fn(Analysis) -> T,
    ) -> Result<(T, Inventory)> {
        if !self.is_live() {
            let inventory = self.read(purpose, connection, namespace, settings).await?.inventory;
            return Ok((judge(Analysis::new(&inventory, settings)), inventory));
        }
        let (cluster, bar) = (open(connection, namespace).await?, ProgressBar::start());
        let judge = |analysis: Analysis| {
            bar.clear();
            check(analysis.inventory(), settings).map(|()| judge(analysis))
        };
        let reading = cluster.judge_for(purpose, settings, |progress| bar.show(progress), judge);
        let (judged, inventory) = reading.await.with_context(|| cannot_read(&cluster))?;
        Ok((judged?, inventory))
    }

    /// The contexts to read side by side, or `None` if one cluster is meant.
    pub(crate) fn fleet(
        &self,
        connection: &ConnectionFlags,
        all_contexts: bool,
    ) -> Result<Option<Vec<String>>> {
        let contexts = connection.fleet(all_contexts)?;
        ensure!(contexts.is_none() || self.is_live(), "several contexts go with neither -f nor --demo");
        Ok(contexts)
    }

    pub(crate) fn is_live(&self) -> bool {
        !self.demo && self.filename.is_empty()
    }

    /// `-f` takes every path up to the next flag, so KIND/NAME may have ended up among them.
    pub(crate) fn take_last_path(&mut self) -> Option<PathBuf> {
        if self.filename.len() > 1 { self.filename.pop() } else { None }
    }

    /// Likewise for a NAME, which is told from a path by there being no such file.
    pub(crate) fn take_last_name(&mut self) -> Option<String> {
        self.filename.last().filter(|last| !last.exists() && last.as_os_str() != "-")?;
        Some(self.take_last_path()?.to_string_lossy().into_owned())
    }

    pub(crate) fn to_args(&self) -> Vec<String> {
        let demo = self.demo.then(|| "--demo".to_owned());
        demo.into_iter().chain(flag_args("-f", self.filename.iter().map(|path| path.display()))).collect()
    }
}

async fn open(connection: &ConnectionFlags, namespace: Option<&str>) -> Result<Cluster> {
    let mut cluster = connection.open().await?;
    cluster.prefer_namespace(namespace);
    Ok(cluster)
}

pub(crate) async fn read_cluster(
    cluster: &Cluster,
    purpose: Purpose<'_>,
    settings: &Settings,
) -> Result<Inventory> {
    let bar = ProgressBar::start();
    let inventory = cluster.read_for(purpose, settings, |progress| bar.show(progress)).await;
    drop(bar);
    let inventory = inventory.with_context(|| cannot_read(cluster))?;
    check(&inventory, settings)?;
    Ok(inventory)
}

fn check(inventory: &Inventory, settings: &Settings) -> Result<()> {
    settings.check_against(inventory).map_err(anyhow::Error::msg)?;
    terminal::warn_of_deep_objects(inventory.catalog());
    Ok(())
}

pub(crate) fn cannot_read(cluster: &Cluster) -> String {
    format!("cannot read the cluster at {}", cluster.server())
}
