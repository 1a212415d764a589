use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use leftovers_cluster::documents;

use super::Exit;
use crate::flags::{ConfigFlags, ConnectionFlags};
use crate::output::{self, Line, ProgressBar, count};
use crate::source::cannot_read;

#[derive(Args)]
pub(crate) struct Snapshot {
    /// Where to write it; an existing file is replaced
    file: PathBuf,
    #[command(flatten)]
    config: ConfigFlags,
}

impl Snapshot {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, cluster) = (self.config.settings()?, connection.open().await?);
        let (snapshot, inventory) = {
            let bar = ProgressBar::start();
            cluster
                .snapshot(&settings, |progress| bar.show(progress))
                .await
                .with_context(|| cannot_read(&cluster))?
        };
        let path = self.file.display();
        let compressed = documents::compress(&serde_json::to_vec(&snapshot)?)?;
        documents::write_privately(&self.file, &compressed)
            .with_context(|| format!("cannot write {path}"))?;

        output::warn_of_blind_spots(inventory.blind_spots());
        output::print([Line::plain(&format!(
            "Saved {} to {path}.",
            count(inventory.records().len(), "object")
        ))])?;
        Ok(Exit::done_if(inventory.blind_spots().is_empty()))
    }
}
