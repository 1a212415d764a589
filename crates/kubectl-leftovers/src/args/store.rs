//! Where backups are kept.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use etcetera::BaseStrategy;
use leftovers_cluster::Store;

use super::connection::ConnectionFlags;
use crate::render::flag_args;

#[derive(Args)]
pub(crate) struct StoreFlags {
    /// The folder of backups [default: leftovers/backups in the user's state folder]
    #[arg(long, value_name = "DIR")]
    backup_dir: Option<PathBuf>,
    /// Keep backups as Secrets in this namespace instead
    #[arg(long, value_name = "NAMESPACE", conflicts_with = "backup_dir")]
    pub(crate) backup_namespace: Option<String>,
}

impl StoreFlags {
    /// Connects only if the backups are in the cluster.
    pub(crate) async fn open(&self, connection: &ConnectionFlags) -> Result<Store> {
        if let Some(namespace) = &self.backup_namespace {
            return Ok(Store::in_namespace(connection.open().await?, namespace.clone()));
        }
        if let Some(folder) = &self.backup_dir {
            return Ok(Store::in_folder(folder.clone()));
        }
        let home = etcetera::choose_base_strategy().context("there is no home folder; pass --backup-dir")?;
        Ok(Store::in_folder(
            home.state_dir().unwrap_or_else(|| home.data_dir()).join("leftovers").join("backups"),
        ))
    }

    pub(crate) fn ensure_it_outlives(&self, in_cluster: bool) -> Result<()> {
        let chosen = self.backup_dir.is_some() || self.backup_namespace.is_some();
        ensure!(
            chosen || !in_cluster,
            "a Pod's disk dies with it; pass --backup-namespace, or --backup-dir on a volume"
        );
        Ok(())
    }

    pub(crate) fn to_args(&self) -> Vec<String> {
        [
            flag_args("--backup-dir", self.backup_dir.as_deref().map(Path::display)),
            flag_args("--backup-namespace", &self.backup_namespace),
        ]
        .concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_a_pod_the_place_for_backups_must_be_chosen() {
        let flags = |dir: Option<&str>, namespace: Option<&str>| StoreFlags {
            backup_dir: dir.map(Into::into),
            backup_namespace: namespace.map(Into::into),
        };
        assert!(flags(None, None).ensure_it_outlives(true).is_err());
        assert!(flags(None, None).ensure_it_outlives(false).is_ok());
        assert!(flags(Some("/backups"), None).ensure_it_outlives(true).is_ok());
        assert!(flags(None, Some("ops")).ensure_it_outlives(true).is_ok());
    }
}
