use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::args::OutputFlags;
use crate::exit::Exit;
use crate::render::FormatParser;
use crate::terminal;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Args)]
#[command(mut_arg("format", OutputFlags::taking(FormatParser::FOR_ONE_OBJECT)))]
pub(crate) struct Version {
    /// Changes nothing, since no server is asked
    #[arg(long = "client", hide = true)]
    _client: bool,
    #[command(flatten)]
    output: OutputFlags,
}

impl Version {
    pub(super) fn run(self) -> Result<Exit> {
        let data = json!({"apiVersion": "leftovers/v1", "kind": "Version", "version": VERSION});
        let document = self.output.serialized(&data)?;
        terminal::print_document(
            &document.unwrap_or_else(|| format!("{} {VERSION}\n", env!("CARGO_PKG_NAME"))),
        )?;
        Ok(Exit::Done)
    }
}
