use std::cell::LazyCell;
use std::io;

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;
use leftovers_cluster::Purpose;
use leftovers_core::analysis::{Analysis, ImpactKind};
use leftovers_core::report::{Finding, Report};
use strum::VariantNames;

use crate::args::{ConnectionFlags, FailOn, FindingScopeFlags, OutputFlags, RuleFlags, Threshold};
use crate::exit::Exit;
use crate::input::{BaselineFlags, Fleet, HistoryFlags, SourceFlags};
use crate::render::advice::{self, Invocation};
use crate::render::summary::{self, Summary};
use crate::render::{
    self, BOLD, Format, FormatParser, Line, Page, align_whole, flag_args, fleet, suggest, table,
};
use crate::terminal;

const FORMAT_HELP: &str =
    "The format of the result; auto is a table, or a summary if that would not fit the terminal";

#[derive(Args)]
#[command(mut_arg("format", |format| format.value_parser(FormatParser::FOR_SCAN).default_value("auto").help(FORMAT_HELP)))]
pub(crate) struct Scan {
    #[command(flatten)]
    output: OutputFlags,
    /// Exit with 1 if a finding is at least this sure, if one blocks anything, or if there is an outage
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    /// Only findings that are at least this sure
    #[arg(long, value_enum, value_name = "CONFIDENCE")]
    confidence: Option<Threshold>,
    /// Only findings with this impact; repeatable
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(ImpactKind::VARIANTS))]
    impact: Vec<String>,
    /// Only what this operator left, by the name of its installation or group; repeatable
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    /// Scan the cluster of every context in the kubeconfig, side by side
    #[arg(long, conflicts_with_all = ["filename", "demo"])]
    all_contexts: bool,
    #[command(flatten)]
    scope: FindingScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    source: SourceFlags,
}

impl Scan {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (mut settings, scope) =
            (self.baseline.add_to(self.rules.settings()?)?, self.scope.choice(&self.owner)?);
        let contexts = self.source.fleet(connection, self.all_contexts)?;
        let is_fleet = contexts.is_some();
        settings.history = self.history.read(connection).await?;
        let judge = |analysis: Analysis, connection: &ConnectionFlags| {
            let inventory = analysis.inventory();
            let scope = scope.among(&[inventory]);
            for mismatch in scope.mismatches(&analysis) {
                let cluster = is_fleet.then(|| format!("{}: ", inventory.cluster()));
                terminal::warn(&(cluster.unwrap_or_default() + &mismatch));
            }
            let overview = self.may_summarise().then(|| (analysis.overview(), analysis.remarks(&scope)));
            let mut report = if self.output.format == Format::Html {
                let mut report = analysis.report(&scope);
                analysis.add_links(&mut report.findings);
                report
            } else {
                analysis.into_report(&scope)
            };
            if let Some((overview, remarks)) = overview {
                (report.overviews, report.remarks) = (vec![overview], remarks);
            }
            self.finish(report, connection)
        };
        if let Some(contexts) = contexts {
            let fleet = Fleet::read(
                "FleetReport",
                contexts,
                connection,
                &settings,
                self.scope.first_namespace(),
                &|inventory, connection| judge(Analysis::new(inventory, &settings), connection),
            )?;
            return self.show_fleet(&fleet, connection);
        }
        // The page also shows the members of every installation.
        let purpose =
            if self.output.format == Format::Html { Purpose::Everything } else { Purpose::Findings };
        let judge = |analysis: Analysis| {
            self.history.snapshots.warn_if_unused(&settings.history, analysis.inventory());
            judge(analysis, connection)
        };
        let (report, inventory) =
            self.source.judge(purpose, connection, self.scope.first_namespace(), &settings, judge).await?;
        // The process is about to end, which frees the inventory much sooner.
        std::mem::forget(inventory);
        self.show(&report, connection)
    }

    fn may_summarise(&self) -> bool {
        match self.output.format {
            Format::Auto => !render::fits_the_screen(|| usize::MAX),
            ref format => matches!(format, Format::Summary | Format::Html | Format::Markdown),
        }
    }

    /// Applies the filters, and adds the commands, which must repeat the flags.
    fn finish(&self, mut report: Report, connection: &ConnectionFlags) -> Report {
        let is_wanted = |kind: ImpactKind| self.impact.iter().any(|wanted| wanted == <&str>::from(kind));
        report.findings.retain(|finding| {
            self.confidence.is_none_or(|threshold| finding.confidence >= threshold.into())
                && (self.impact.is_empty() || finding.impact.iter().any(|impact| is_wanted(impact.kind)))
        });
        report.outages.retain(|outage| self.impact.is_empty() || is_wanted(outage.kind));
        render::add_remedies(
            &mut report.outages,
            &connection.to_args(),
            &[self.rules.guard_args(), self.history.to_args()].concat(),
        );
        for stuck in &mut report.stuck_namespaces {
            stuck.command =
                suggest("unstick", &[vec![format!("ns/{}", stuck.name)], self.common_args(connection)]);
        }
        report
    }

    fn summary(&self, report: &Report, connection: &ConnectionFlags) -> Option<Summary> {
        Some(Summary::new(
            report,
            report.overviews.first()?,
            report.remarks.clone(),
            &self.invocation(connection),
        ))
    }

    /// The table, unless a summary is asked for or the table would not fit.
    fn lines(&self, report: &Report, summary: Option<&Summary>, connection: &ConnectionFlags) -> Vec<Line> {
        let table = LazyCell::new(|| self.table(report, connection));
        let wants_summary = self.output.format == Format::Summary || !render::fits_the_screen(|| table.len());
        summary.filter(|_| wants_summary).map_or_else(|| table.clone(), Summary::lines)
    }

    fn show(&self, report: &Report, connection: &ConnectionFlags) -> Result<Exit> {
        warn_of(report);
        let summary = self.summary(report, connection);
        match self.output.document(report, &Page::of_report(report, summary.as_slice()))? {
            Some(document) => terminal::print_document(&document)?,
            None if self.output.format == Format::Csv => {
                terminal::print_document(&render::csv([("", report)].into_iter(), !self.output.no_headers)?)?;
            }
            None if self.output.format == Format::Name => print_names("", report)?,
            None if self.output.wants_bare_rows() => {
                terminal::print(align_whole(report.findings.iter().map(table::cells)))?;
            }
            None => terminal::print(self.lines(report, summary.as_ref(), connection))?,
        }
        Ok(self.exit(report))
    }

    fn exit(&self, report: &Report) -> Exit {
        let fails = self.fail_on.is_some_and(|level| level.matches(&report.findings, &report.outages));
        if fails { Exit::Findings } else { Exit::done_if(report.blind_spots.is_empty()) }
    }

    fn show_fleet(&self, fleet: &Fleet<Report>, connection: &ConnectionFlags) -> Result<Exit> {
        let merged = fleet.merged();
        warn_of(&merged);
        let summaries: Vec<_> = fleet
            .reports()
            .filter_map(|(context, report)| self.summary(report, &connection.in_context(context)))
            .collect();
        match self.output.document(fleet, &Page::of_report(&merged, &summaries))? {
            Some(document) => terminal::print_document(&document)?,
            None if self.output.format == Format::Csv => {
                terminal::print_document(&render::csv(fleet.reports(), !self.output.no_headers)?)?;
            }
            None if self.output.format == Format::Name => {
                fleet
                    .reports()
                    .try_for_each(|(context, report)| print_names(&format!("{context} "), report))?;
            }
            None if self.output.wants_bare_rows() => {
                let rows = fleet.reports().flat_map(|(context, report)| {
                    report
                        .findings
                        .iter()
                        .map(|found| [vec![Line::plain(context)], table::cells(found)].concat())
                });
                terminal::print(align_whole(rows))?;
            }
            None => {
                for (context, report) in fleet.reports() {
                    let connection = connection.in_context(context);
                    terminal::print([Line::styled(BOLD, &format!("Context {context}"))])?;
                    terminal::print(self.lines(
                        report,
                        self.summary(report, &connection).as_ref(),
                        &connection,
                    ))?;
                    terminal::print([Line::default()])?;
                }
                terminal::print(fleet::findings(fleet.answers()))?;
            }
        }
        Ok(self.exit(&merged))
    }

    fn table(&self, report: &Report, connection: &ConnectionFlags) -> Vec<Line> {
        let sought = if matches!(self.confidence, Some(Threshold::Certain)) {
            "certain leftovers"
        } else {
            "leftovers"
        };
        let mut lines = summary::outages(&report.outages);
        lines.extend(table::report(&report.findings, self.output.is_wide()));
        lines.extend(table::uncontrolled(&report.uncontrolled_apis));
        lines.extend(
            table::set_aside(&report.set_aside).map(|counts| Line::plain(&format!("Not shown: {counts}."))),
        );
        lines.extend(advice::closing_lines(
            &report.findings,
            report.blind_spots.len(),
            sought,
            &self.invocation(connection),
        ));
        lines
    }

    fn invocation(&self, connection: &ConnectionFlags) -> Invocation {
        let (scope, rule_choices, only_for_clean) =
            (self.scope.to_args(), self.rules.choice_args(), self.baseline.to_args());
        Invocation {
            source: self.source.to_args(),
            // `clean` has no such flag, so it must then name the findings.
            scope: self
                .impact
                .is_empty()
                .then(|| [scope.clone(), flag_args("--owner", &self.owner)].concat()),
            is_whole: scope.is_empty() && rule_choices.is_empty() && only_for_clean.is_empty(),
            scope_alone: scope,
            rule_choices,
            connection_and_guards: self.common_args(connection),
            only_for_clean,
            only_for_explain: Vec::new(),
        }
    }

    /// The flags that a suggested command must repeat.
    fn common_args(&self, connection: &ConnectionFlags) -> Vec<String> {
        [self.rules.guard_args(), self.history.to_args(), connection.to_args()].concat()
    }
}

fn warn_of(report: &Report) {
    terminal::warn_of_blind_spots(&report.blind_spots);
    terminal::warn_of(&report.warnings);
    terminal::warn_of_unmatched(&report.set_aside);
}

fn print_names(prefix: &str, report: &Report) -> io::Result<()> {
    let line = |finding: &Finding| Line::plain(prefix).then(&finding.object.key().kubectl_name());
    terminal::print(report.findings.iter().map(line))
}
