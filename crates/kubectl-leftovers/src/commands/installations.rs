use anyhow::Result;
use clap::{Args, ValueEnum};
use leftovers_core::{Analysis, InstallationList, InstallationSummary, Scope, State};

use crate::args::{ConfigFlags, ConnectionFlags, NamespaceFlags};
use crate::exit::Exit;
use crate::input::{HistoryFlags, SourceFlags};
use crate::render::{Format, Line, installations};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Installations {
    /// Only this one, as a tree with the evidence
    name: Option<String>,
    /// Only those in this state; repeatable
    #[arg(long, value_enum, value_delimiter = ',')]
    state: Vec<StateName>,
    /// The format of the list
    #[arg(short, long, value_parser = Format::parser_without_reports(), default_value = "table", value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    source: SourceFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum StateName {
    Running,
    Stopped,
    Removed,
    Unknown,
}

impl From<StateName> for State {
    fn from(name: StateName) -> Self {
        match name {
            StateName::Running => Self::Running,
            StateName::Stopped => Self::Stopped,
            StateName::Removed => Self::Removed,
            StateName::Unknown => Self::Unknown,
        }
    }
}

impl Installations {
    pub(super) async fn run(mut self, connection: &ConnectionFlags) -> Result<Exit> {
        let name = self.name.take().or_else(|| self.source.take_last_name());
        let mut settings = self.config.settings()?;
        settings.history = self.history.read(connection).await?;
        let inventory = self.source.read(connection, &self.namespace, &settings).await?.inventory;
        terminal::warn_of_blind_spots(inventory.blind_spots());
        self.history.snapshots.warn_if_unused(&settings.history, &inventory);

        let (analysis, namespace) =
            (Analysis::new(&inventory, &settings), self.namespace.namespace.as_deref());
        let name = name.map(|name| analysis.find_installation(&name, namespace)).transpose()?;
        let is_wanted = |summary: &InstallationSummary| {
            let is_there = namespace.is_none_or(|wanted| summary.namespaces.iter().any(|own| own == wanted));
            name.as_ref().map_or(is_there, |name| *name == summary.name)
                && (self.state.is_empty() || self.state.iter().any(|state| summary.state == (*state).into()))
        };
        let list = analysis.installation_list(is_wanted);
        if list.installations.is_empty() {
            terminal::warn_of_mismatches(
                &Scope { namespace: namespace.map(str::to_owned), ..Scope::default() },
                &analysis,
            );
        }
        match self.output.serialized(&list)? {
            Some(document) => terminal::print_document(&document)?,
            None => terminal::print(self.lines(&list, &analysis, name.is_some())?)?,
        }
        Ok(Exit::done_if(list.blind_spots.is_empty()))
    }

    fn lines(&self, list: &InstallationList, analysis: &Analysis, is_named: bool) -> Result<Vec<Line>> {
        let (entries, wide) = (&list.installations, self.output == Format::Wide);
        if self.output == Format::Name {
            return Ok(entries.iter().map(|entry| Line::plain(&entry.summary.name)).collect());
        }
        if entries.is_empty() {
            return Ok(vec![Line::plain("No installations found.")]);
        }
        let mut lines = installations::table(entries, analysis.inventory().now(), wide && !is_named)?;
        for entry in entries.iter().filter(|_| is_named) {
            lines.extend(installations::details(
                entry,
                &analysis.installation_tree(&entry.summary.name),
                wide,
            ));
        }
        Ok(lines)
    }
}
