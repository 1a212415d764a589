use std::sync::OnceLock;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use leftovers_cluster::Purpose;
use leftovers_core::analysis::{Analysis, Scope, Settings};
use leftovers_core::installations::State;
use leftovers_core::inventory::Inventory;
use leftovers_core::report::{InstallationList, InstallationSummary, NoInstallation};

use crate::args::{ConfigFlags, ConnectionFlags, NamespaceFlags, OutputFlags};
use crate::exit::Exit;
use crate::input::{Fleet, HistoryFlags, SourceFlags};
use crate::render::{BOLD, Format, FormatParser, Line, align_whole, fleet, installations};
use crate::terminal;

#[derive(Args)]
#[command(mut_arg("format", OutputFlags::taking(FormatParser::WITHOUT_REPORTS)))]
pub(crate) struct Installations {
    /// Only this one, as a tree with the evidence
    name: Option<String>,
    /// Only those in this state; repeatable
    #[arg(long, value_enum, value_delimiter = ',')]
    state: Vec<StateName>,
    #[command(flatten)]
    output: OutputFlags,
    /// Read the cluster of every context in the kubeconfig, side by side
    #[arg(long, conflicts_with_all = ["filename", "demo"])]
    all_contexts: bool,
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
        let contexts = self.source.fleet(connection, self.all_contexts)?;
        settings.history = self.history.read(connection).await?;
        if let Some(contexts) = contexts {
            return self.run_on_fleet(contexts, connection, &settings, name.as_deref());
        }
        let namespace = self.namespace.namespace.as_deref();
        let inventory =
            self.source.read(Purpose::Everything, connection, namespace, &settings).await?.inventory;
        terminal::warn_of_blind_spots(inventory.blind_spots());
        self.history.snapshots.warn_if_unused(&settings.history, &inventory);

        let analysis = Analysis::new(&inventory, &settings);
        let name = name.map(|name| analysis.find_installation(&name, namespace)).transpose()?;
        let list = self.list(&analysis, name.as_ref().map(std::slice::from_ref));
        if list.installations.is_empty() {
            terminal::warn_of_mismatches(&Scope::in_namespace(namespace), &analysis);
        }
        match self.output.serialized(&list)? {
            Some(document) => terminal::print_document(&document)?,
            None => terminal::print(self.lines(&list, &analysis, name.is_some()))?,
        }
        Ok(Exit::done_if(list.blind_spots.is_empty()))
    }

    /// `names` are exact.
    fn list(&self, analysis: &Analysis, names: Option<&[String]>) -> InstallationList {
        analysis.installation_list(|summary: &InstallationSummary| {
            let is_there =
                self.namespace.namespace.as_ref().is_none_or(|wanted| summary.namespaces.contains(wanted));
            names.map_or(is_there, |names| names.contains(&summary.name))
                && (self.state.is_empty() || self.state.iter().any(|state| summary.state == (*state).into()))
        })
    }

    fn run_on_fleet(
        &self,
        contexts: Vec<String>,
        connection: &ConnectionFlags,
        settings: &Settings,
        name: Option<&str>,
    ) -> Result<Exit> {
        let (namespace, found, missed) =
            (self.namespace.namespace.as_deref(), OnceLock::new(), OnceLock::new());
        let judge = |inventory: &Inventory, _: &ConnectionFlags| {
            let analysis = Analysis::new(inventory, settings);
            let names = name.map(|name| match analysis.find_installation(name, namespace) {
                Ok(exact) => vec![exact],
                Err(NoInstallation::Ambiguous { candidates, .. }) => candidates,
                Err(error) => {
                    missed.get_or_init(|| error);
                    Vec::new()
                }
            });
            if names.as_ref().is_some_and(|names| !names.is_empty()) {
                found.get_or_init(|| ());
            }
            self.list(&analysis, names.as_deref())
        };
        let fleet = Fleet::read("FleetInstallationList", contexts, connection, settings, namespace, &judge)?;
        let blind_spots = fleet.blind_spots(|list| &list.blind_spots);
        terminal::warn_of_blind_spots(&blind_spots);
        // A typo must not pass for an operator that is gone everywhere.
        if let Some(error) = missed.into_inner().filter(|_| found.get().is_none()) {
            bail!("in every cluster that was read, {error}");
        }
        match self.output.serialized(&fleet)? {
            Some(document) => terminal::print_document(&document)?,
            None => terminal::print(self.fleet_lines(&fleet, name.is_some()))?,
        }
        Ok(Exit::done_if(blind_spots.is_empty()))
    }

    fn fleet_lines(&self, fleet: &Fleet<InstallationList>, is_named: bool) -> Vec<Line> {
        if self.output.wants_bare_rows() {
            return align_whole(fleet.reports().flat_map(|(context, list)| {
                let rows = installations::rows(&list.installations, list.time, self.output.is_wide());
                rows.into_iter().map(|row| [vec![Line::plain(context)], row].concat())
            }));
        }
        let mut lines = Vec::new();
        for (context, list) in fleet.reports().filter(|(_, list)| !list.installations.is_empty()) {
            let entries = &list.installations;
            if self.output.format == Format::Name {
                lines.extend(
                    entries.iter().map(|entry| Line::plain(&format!("{context} {}", entry.summary.name))),
                );
            } else if !is_named || self.output.is_wide() {
                lines.push(Line::styled(BOLD, &format!("Context {context}")));
                lines.extend(installations::table(entries, list.time, self.output.is_wide()));
                lines.push(Line::default());
            }
        }
        if self.output.format != Format::Name {
            lines.extend(if is_named {
                fleet::one_installation(fleet.answers())
            } else {
                fleet::installations(fleet.answers())
            });
        }
        lines
    }

    fn lines(&self, list: &InstallationList, analysis: &Analysis, is_named: bool) -> Vec<Line> {
        let (entries, wide) = (&list.installations, self.output.is_wide());
        if self.output.format == Format::Name {
            return entries.iter().map(|entry| Line::plain(&entry.summary.name)).collect();
        }
        if self.output.wants_bare_rows() {
            return align_whole(installations::rows(entries, list.time, wide));
        }
        if entries.is_empty() {
            return vec![Line::plain("No installations found.")];
        }
        let mut lines = installations::table(entries, list.time, wide && !is_named);
        for entry in entries.iter().filter(|_| is_named) {
            lines.extend(installations::details(
                entry,
                &analysis.installation_tree(&entry.summary.name),
                wide,
            ));
        }
        lines
    }
}
