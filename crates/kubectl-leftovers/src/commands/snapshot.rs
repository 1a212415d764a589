use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use leftovers_cluster::files;

use crate::args::{ConfigFlags, ConnectionFlags};
use crate::exit::Exit;
use crate::input::cannot_read;
use crate::render::{Line, count};
use crate::terminal::{self, ProgressBar};

#[derive(Args)]
pub(crate) struct SnapshotCommand {
    /// Where to write it, or - for standard output; an existing file is replaced
    file: PathBuf,
    /// Where to list the kinds that you may not list everywhere [default: the context's]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    #[command(flatten)]
    config: ConfigFlags,
}

impl SnapshotCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let is_piped = ["-", "/dev/stdout"].iter().any(|name| self.file == Path::new(name));
        ensure!(
            !is_piped || !io::stdout().is_terminal(),
            "a snapshot is compressed; redirect it, or name a file"
        );
        let (settings, mut cluster) = (self.config.settings()?, connection.open().await?);
        cluster.prefer_namespace(self.namespace.as_deref());
        let (snapshot, inventory) = {
            let bar = ProgressBar::start();
            cluster
                .spooled_snapshot(&settings, |progress| bar.show(progress))
                .await
                .with_context(|| cannot_read(&cluster))?
        };

        let saved =
            |place| Line::plain(&format!("Saved {} to {place}.", count(inventory.records().len(), "object")));
        terminal::warn_of_blind_spots(inventory.blind_spots());
        terminal::warn_of_deep_objects(inventory.catalog());
        if is_piped {
            files::write_compressed(io::stdout().lock(), &snapshot)?;
            terminal::print_to_stderr(&saved("standard output".to_owned()));
        } else {
            let path = self.file.display();
            files::write_privately_with(&self.file, |file| files::write_compressed(file, &snapshot))
                .with_context(|| format!("cannot write {path}"))?;
            terminal::print([saved(path.to_string())])?;
        }
        Ok(Exit::done_if(inventory.blind_spots().is_empty()))
    }
}
