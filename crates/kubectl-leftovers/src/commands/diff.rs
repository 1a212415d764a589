use std::path::PathBuf;
use std::{io, slice};

use anyhow::Result;
use clap::{Args, ValueEnum};
use leftovers_cluster::Purpose;
use leftovers_core::analysis::{Analysis, Confidence};
use leftovers_core::model::ClusterMatch;
use leftovers_core::report::{Diff, Duplicate};

use crate::args::{ConnectionFlags, FailOn, FindingScopeFlags, OutputFlags, RuleFlags};
use crate::exit::Exit;
use crate::input::{BaselineFlags, read_cluster, read_files, remember};
use crate::render::advice::{self, Invocation};
use crate::render::{self, BOLD, Format, FormatParser, Line, Page, count, flag_args, table};
use crate::terminal;

#[derive(Args)]
#[command(mut_arg("format", OutputFlags::taking(FormatParser::WITHOUT_NAME)))]
pub(crate) struct DiffCommand {
    /// A snapshot
    before: PathBuf,
    /// A later snapshot or dump [default: the live cluster]
    after: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
    /// Exit with 1 if a new finding is at least this sure, or blocks anything; `added` also fails on any added object
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOnChange>,
    #[command(flatten)]
    scope: FindingScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOnChange {
    Certain,
    Likely,
    Blocking,
    Added,
}

impl DiffCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, scope) =
            (self.baseline.add_to(self.rules.settings_for_recent_changes()?)?, self.scope.choice(&[])?);
        let before = read_files(slice::from_ref(&self.before), &settings)?;
        let after = if let Some(path) = &self.after {
            read_files(slice::from_ref(path), &settings)?
        } else {
            let mut cluster = connection.open().await?;
            cluster.prefer_namespace(self.scope.first_namespace());
            read_cluster(&cluster, Purpose::Everything, &settings).await?
        };
        let scope = scope.among(&[&before, &after]);
        if before.cluster().compare(&after.cluster()) == ClusterMatch::Different {
            terminal::warn("the two readings are of different clusters");
        }
        let mut remembering = settings.clone();
        remember(&mut remembering.history, &self.before, &before);
        let (earlier, later) = (Analysis::new(&before, &settings), Analysis::new(&after, &remembering));
        // What only one of the readings has was added or removed, and is no typo.
        if !scope.mismatches(&earlier).is_empty() {
            terminal::warn_of_mismatches(&scope, &later);
        }
        let mut diff = Diff::between(&earlier, &later, &scope);
        drop(earlier);
        let mut overviews = Vec::new();
        if self.output.format == Format::Html {
            later.add_links(&mut diff.findings);
            overviews.push(later.overview());
        }

        terminal::warn_of_blind_spots(&diff.blind_spots);
        terminal::warn_of(&later.warnings(&scope));
        terminal::warn_of_unmatched(&diff.set_aside);
        let invocation = self.invocation(connection);
        for twin in diff.duplicated.iter_mut().filter(|twin| twin.confidence.is_some()) {
            twin.command = Some(invocation.clean(&[&twin.of], &invocation.rule_choices));
        }
        let page = Page::of_diff(&diff, &overviews, invocation.remove_earlier(&diff.duplicated));
        match self.output.document(&diff, &page)? {
            Some(document) => terminal::print_document(&document)?,
            None if self.output.wants_bare_rows() => {
                terminal::print(render::align_whole(diff.findings.iter().map(table::cells)))?;
            }
            None => self.print_table(&diff, &invocation)?,
        }
        let fails = self.fail_on.is_some_and(|level| match level {
            FailOnChange::Certain => FailOn::Certain.matches(&diff.findings, &[]),
            FailOnChange::Likely => FailOn::Likely.matches(&diff.findings, &[]),
            FailOnChange::Blocking => FailOn::Blocking.matches(&diff.findings, &[]),
            FailOnChange::Added => FailOn::Likely.matches(&diff.findings, &[]) || !diff.added.is_empty(),
        });
        Ok(if fails { Exit::Findings } else { Exit::done_if(diff.blind_spots.is_empty()) })
    }

    fn invocation(&self, connection: &ConnectionFlags) -> Invocation {
        Invocation {
            source: flag_args("-f", self.after.iter().map(|path| path.display())),
            scope: None,
            scope_alone: Vec::new(),
            is_whole: false,
            rule_choices: self.rules.choice_args(),
            connection_and_guards: [self.rules.guard_args(), connection.to_args()].concat(),
            only_for_clean: self.baseline.to_args(),
            only_for_explain: [
                flag_args("--min-age", (!self.rules.has_min_age()).then_some("0s")),
                flag_args("--snapshot", [self.before.display()]),
            ]
            .concat(),
        }
    }

    fn print_table(&self, diff: &Diff, invocation: &Invocation) -> io::Result<()> {
        for (title, entries) in render::changes(diff) {
            let entries = entries.iter().map(|entry| Line::plain(entry).indented());
            terminal::print(
                [Line::styled(BOLD, &title)].into_iter().chain(entries).chain([Line::default()]),
            )?;
        }
        terminal::print(table::report(&diff.findings, self.output.is_wide()))?;
        let totals = format!(
            "{} added, {} removed, {} duplicated.",
            diff.added.len(),
            diff.removed.len(),
            diff.duplicated.len()
        );
        let set_aside = table::set_aside(&diff.set_aside).map(|counts| format!("Not shown: {counts}."));
        // The closing line offers to remove what is new and certain.
        let is_offered = |twin: &Duplicate| {
            let mut certain = diff.findings.iter().filter(|found| found.confidence == Confidence::Certain);
            twin.command.is_none() || (self.after.is_none() && certain.any(|found| found.object == twin.of))
        };
        let earlier =
            invocation.remove_earlier(&diff.duplicated).filter(|_| !diff.duplicated.iter().all(is_offered));
        let failing = diff.added.first().filter(|_| matches!(self.fail_on, Some(FailOnChange::Added)));
        let verdict = failing.map(|first| {
            let (added, entry) = (count(diff.added.len(), "addition"), first.key().path());
            format!("--fail-on added matches {added}. A --baseline can accept each, as {{object: {entry}}}.")
        });
        terminal::print(
            [Some(totals), render::what_was_touched(diff), set_aside, verdict, earlier]
                .iter()
                .flatten()
                .map(|line| Line::plain(line)),
        )?;
        if failing.is_some() && diff.findings.is_empty() {
            return Ok(());
        }
        terminal::print(advice::closing_lines(
            &diff.findings,
            diff.blind_spots.len(),
            "new leftovers",
            invocation,
        ))
    }
}
