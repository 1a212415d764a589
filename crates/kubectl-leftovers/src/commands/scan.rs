use std::io;

use anyhow::Result;
use clap::{Args, ValueEnum};
use leftovers_core::{Analysis, Confidence, Report};

use super::Exit;
use crate::flags::{ConnectionFlags, RuleFlags, ScopeFlags, spell};
use crate::output::advice::{self, Invocation};
use crate::output::{self, Line, findings};
use crate::source::SourceFlags;

#[derive(Args)]
pub(crate) struct Scan {
    /// The format of the report
    #[arg(short, long, value_enum, default_value_t = Format::Table, value_name = "FORMAT")]
    output: Format,
    /// Exit with 1 if a finding is at least this sure
    #[arg(long, value_enum, value_name = "CONFIDENCE")]
    fail_on: Option<Threshold>,
    /// Only what this operator left, by the name of its group; repeatable
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    source: SourceFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    Name,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Threshold {
    Certain,
    Likely,
}

impl From<Threshold> for Confidence {
    fn from(threshold: Threshold) -> Self {
        match threshold {
            Threshold::Certain => Self::Certain,
            Threshold::Likely => Self::Likely,
        }
    }
}

impl Scan {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, scope) = (self.rules.settings()?, self.scope.scope(&self.owner)?);
        let inventory = self.source.read(connection, &settings).await?.inventory;
        let report = Analysis::new(&inventory, &settings).report(&scope);

        output::warn_of_blind_spots(&report.blind_spots);
        match self.output {
            Format::Table | Format::Wide => self.print_table(&report, connection)?,
            Format::Json => output::print_json(&report)?,
            Format::Yaml => output::print_yaml(&report)?,
            Format::Name => {
                output::print(report.findings.iter().map(|f| Line::plain(&f.object.key().kubectl_name())))?;
            }
        }
        let fails =
            self.fail_on.is_some_and(|level| report.findings.iter().any(|f| f.confidence >= level.into()));
        Ok(if fails { Exit::Findings } else { Exit::done_if(report.blind_spots.is_empty()) })
    }

    fn print_table(&self, report: &Report, connection: &ConnectionFlags) -> io::Result<()> {
        output::print(findings::report(&report.findings, self.output == Format::Wide)?)?;
        let invocation = Invocation {
            source: self.source.spelled(),
            scope: [self.scope.spelled(), spell("--owner", &self.owner)].concat(),
            rule_choices: self.rules.spelled_choices(),
            connection_and_guards: [self.rules.spelled_guards(), connection.spelled()].concat(),
        };
        output::print(advice::closing_lines(
            &report.findings,
            report.blind_spots.len(),
            "leftovers",
            invocation,
        ))
    }
}
