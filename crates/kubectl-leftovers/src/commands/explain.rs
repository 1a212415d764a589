use anyhow::{Context, Result, anyhow};
use clap::Args;
use leftovers_core::Analysis;

use crate::args::target::Target;
use crate::args::{ConnectionFlags, NamespaceFlags, RuleFlags};
use crate::exit::Exit;
use crate::input::{HistoryFlags, SourceFlags};
use crate::render::{self, target_args};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Explain {
    /// The object, such as cm/settings or Widget.example.com/main
    #[arg(value_name = "KIND/NAME", required_unless_present = "filename")]
    target: Option<Target>,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    source: SourceFlags,
}

impl Explain {
    pub(super) async fn run(mut self, connection: &ConnectionFlags) -> Result<Exit> {
        let target = self.take_target()?;
        let mut settings = self.rules.settings()?;
        settings.history = self.history.read(connection).await?;
        let reading = self.source.read(connection, &self.namespace, &settings).await?;
        let inventory = &reading.inventory;
        // Nothing is changed, so a name that only one namespace has needs no -n.
        let anywhere = NamespaceFlags { namespace: None, all_namespaces: true };
        let record = match target.find(inventory, &self.namespace, &reading.default_namespace) {
            Err(_) if self.namespace.namespace.is_none() => target.find(inventory, &anywhere, ""),
            found => found,
        }?;

        terminal::warn_of_blind_spots(inventory.blind_spots());
        self.history.snapshots.warn_if_unused(&settings.history, inventory);
        let arguments = [
            target_args(&record.key),
            self.rules.choice_args(),
            self.rules.guard_args(),
            self.history.to_args(),
            connection.to_args(),
        ];
        let explanation = Analysis::new(inventory, &settings).explain(record);
        terminal::print(render::explanation(&explanation, &arguments, self.source.is_live()))?;
        Ok(Exit::Done)
    }

    fn take_target(&mut self) -> Result<Target> {
        if let Some(target) = self.target.take() {
            return Ok(target);
        }
        let last = self.source.take_last_path().context("name the object to explain, as KIND/NAME")?;
        last.to_string_lossy().parse().map_err(|advice| anyhow!("{}: {advice}", last.display()))
    }
}
