use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use leftovers_cluster::{Purpose, files};
use leftovers_core::analysis::{Analysis, Scope};

use crate::args::{ConnectionFlags, FindingScopeFlags, RuleFlags};
use crate::exit::Exit;
use crate::input::{BaselineFile, HistoryFlags, SourceFlags};
use crate::render::{Line, count};
use crate::terminal;

#[derive(Args)]
pub(crate) struct BaselineCommand {
    /// The baseline; its entries, reasons and comments stay
    file: PathBuf,
    /// Why the new entries are accepted, such as a ticket
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// The last day of the new entries, as YYYY-MM-DD; it also renews those that have expired
    #[arg(long, value_name = "DATE", value_parser = |text: &str| text.parse::<Date>().or(Err("write a day as YYYY-MM-DD")))]
    until: Option<Date>,
    /// Drop the entries that match nothing, and add none
    #[arg(long, conflicts_with_all = ["reason", "until"])]
    prune: bool,
    /// Only what this operator left, by the name of its installation or group in scan; repeatable
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    #[command(flatten)]
    scope: FindingScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    source: SourceFlags,
}

impl BaselineCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (mut settings, scope) = (self.rules.settings()?, self.scope.choice(&self.owner)?);
        let is_new = !self.prune && self.file.metadata().map_or(true, |found| found.len() == 0);
        let file = if is_new { BaselineFile::default() } else { BaselineFile::read(&self.file, &settings)? };
        settings.baseline = file.baseline.clone();
        settings.history = self.history.read(connection).await?;
        let inventory = self
            .source
            .read(Purpose::Everything, connection, self.scope.first_namespace(), &settings)
            .await?
            .inventory;
        let scope = scope.among(&[&inventory]);
        let today = TimeZone::UTC.to_datetime(inventory.now()).date();
        ensure!(
            self.until.is_none_or(|until| until >= today),
            "--until is in the past, so it would accept nothing"
        );
        terminal::warn_of_blind_spots(inventory.blind_spots());
        self.history.snapshots.warn_if_unused(&settings.history, &inventory);

        let analysis = Analysis::new(&inventory, &settings);
        terminal::warn_of_mismatches(&scope, &analysis);
        let (written, dropped) = if self.prune {
            (Vec::new(), analysis.unmatched_entries())
        } else {
            self.warn_of_what_stays(&analysis, &scope);
            (analysis.entries_to_accept(&scope, self.reason.as_deref(), self.until), BTreeSet::new())
        };
        let (entries, path) = (file.baseline.entries(), self.file.display());
        let renewed = written.iter().filter(|(index, _)| index.is_some()).count();
        let added = written.len() - renewed;
        if is_new || !written.is_empty() || !dropped.is_empty() {
            let write =
                || -> Result<()> { Ok(files::write(&self.file, file.with(written, &dropped)?.as_bytes())?) };
            write().with_context(|| format!("cannot write {path}"))?;
        }
        let gone = dropped.iter().filter_map(|index| entries.get(*index));
        terminal::print(gone.map(|entry| Line::plain(&format!("Dropped {entry}"))))?;
        let total = entries.len() + added - dropped.len();
        let noun = if total == 1 { "entry" } else { "entries" };
        let summary = format!(
            "{path} has {total} {noun}: {added} added, {renewed} renewed, {} dropped.",
            dropped.len()
        );
        terminal::print([Line::plain(&summary)])?;
        Ok(Exit::done_if(inventory.blind_spots().is_empty()))
    }

    fn warn_of_what_stays(&self, analysis: &Analysis, scope: &Scope) {
        let report = analysis.report(scope);
        terminal::warn_of_unmatched(&report.set_aside);
        let expired = report.findings.iter().filter(|finding| finding.acceptance_expired.is_some()).count();
        if expired > 0 && self.until.is_none() {
            terminal::warn(&format!(
                "the acceptance of {} has expired; --until renews it",
                count(expired, "finding")
            ));
        }
    }
}
