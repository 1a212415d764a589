use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use leftovers_core::inventory::Catalog;
use leftovers_core::manifests::Lint;

use crate::args::{ConfigFlags, OutputFlags};
use crate::exit::Exit;
use crate::input::{BaselineFlags, read_manifests};
use crate::render::Page;
use crate::terminal;

#[derive(Args)]
pub(crate) struct LintCommand {
    /// Rendered manifests: YAML or JSON files, folders, an OLM bundle, or - for standard input
    #[arg(short, long, value_name = "PATH", num_args = 1.., required = true)]
    filename: Vec<PathBuf>,
    /// The manifests of the version before, to report what this one drops
    #[arg(long, value_name = "PATH", num_args = 1..)]
    from: Vec<PathBuf>,
    /// The namespace of those that name none [default: the one that the others name]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    #[command(flatten)]
    output: OutputFlags,
    /// Exit with 1 if there is a risk
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOnRisk>,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    config: ConfigFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOnRisk {
    Risk,
}

impl LintCommand {
    pub(super) fn run(self) -> Result<Exit> {
        let baseline = self.baseline.add_to(self.config.settings()?)?.baseline;
        let documents = read_manifests(&self.filename)?;
        let namespace =
            self.namespace.as_deref().or(documents.likely_namespace()).unwrap_or("default").to_owned();
        let manifests = documents.into_manifests(&namespace, &Catalog::default());
        let earlier =
            (!self.from.is_empty()).then(|| read_manifests(&self.from).context("--from")).transpose()?;
        let earlier = earlier.map(|documents| documents.into_manifests(&namespace, &Catalog::default()));
        let lint = Lint::of(&manifests, earlier.as_ref(), &baseline, Timestamp::now());
        for entry in &lint.unmatched_entries {
            terminal::warn(&format!("the baseline's entry {entry} matches no risk"));
        }
        self.output.print_advisories(&lint, &Page::of_lint(&lint))?;
        Ok(if self.fail_on.is_some() && !lint.risks.is_empty() { Exit::Findings } else { Exit::Done })
    }
}
