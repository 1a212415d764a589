//! The flags that choose and tune the rules.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Args, Command, ValueEnum};
use leftovers_cluster::files;
use leftovers_core::analysis::{Confidence, Config, DEFAULT_MIN_AGE, Rule, Settings};
use leftovers_core::report::{Finding, Outage};

use super::duration::parse_duration;
use crate::render::flag_args;

/// Offers the built-in rules, and lets the name of a user's own pass until the configuration is read.
#[derive(Clone)]
struct RuleName;

impl TypedValueParser for RuleName {
    type Value = Rule;

    fn parse_ref(
        &self,
        command: &Command,
        argument: Option<&Arg>,
        name: &OsStr,
    ) -> Result<Rule, clap::Error> {
        str::parse::<Rule>.parse_ref(command, argument, name)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Rule::ALL.iter().map(|rule| PossibleValue::new(rule.name()))))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub(crate) struct RuleFlags {
    /// Only this rule, even if it is off or opt-in; repeatable
    #[arg(long, value_delimiter = ',', value_parser = RuleName)]
    rule: Vec<Rule>,
    /// Not this rule; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = RuleName, hide_possible_values = true)]
    skip_rule: Vec<Rule>,
    /// Count only the newest N old revisions of a workload as users [default: all]
    #[arg(long, value_name = "N")]
    keep_revisions: Option<usize>,
    /// An object written within this time is at most likely [default: 10m; 0s for diff, prune, uninstall and unstick]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    min_age: Option<Duration>,
    #[command(flatten)]
    config: ConfigFlags,
}

impl RuleFlags {
    pub(crate) fn settings(&self) -> Result<Settings> {
        self.settings_with(DEFAULT_MIN_AGE.unsigned_abs())
    }

    /// For commands that look at what has only just happened. Age counts only if `--min-age` is given.
    pub(crate) fn settings_for_recent_changes(&self) -> Result<Settings> {
        self.settings_with(Duration::ZERO)
    }

    fn settings_with(&self, default_min_age: Duration) -> Result<Settings> {
        let settings = Settings {
            min_age: self.min_age.unwrap_or(default_min_age).try_into()?,
            only: self.rule.clone(),
            skip: self.skip_rule.clone(),
            keep_revisions: self.keep_revisions,
            ..self.config.settings()?
        };
        settings.check().map_err(anyhow::Error::msg)?;
        Ok(settings)
    }

    pub(crate) fn has_min_age(&self) -> bool {
        self.min_age.is_some()
    }

    /// Those that choose among findings, which a suggestion may want to set itself.
    pub(crate) fn choice_args(&self) -> Vec<String> {
        [flag_args("--rule", &self.rule), flag_args("--keep-revisions", self.keep_revisions)].concat()
    }

    pub(crate) fn guard_args(&self) -> Vec<String> {
        [
            flag_args("--skip-rule", &self.skip_rule),
            flag_args("--min-age", self.min_age.map(|age| format!("{}s", age.as_secs()))),
            self.config.to_args(),
        ]
        .concat()
    }
}

#[derive(Args)]
pub(crate) struct ConfigFlags {
    /// A configuration file: rules, exclusions and ownership conventions
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigFlags {
    pub(crate) fn settings(&self) -> Result<Settings> {
        let load = |path: &Path| parse_config(&files::read_file(File::open(path)?)?);
        let config =
            self.config.as_deref().map(|path| load(path).with_context(|| path.display().to_string()));
        Ok(Settings { config: config.transpose()?.unwrap_or_default(), ..Settings::default() })
    }

    pub(crate) fn to_args(&self) -> Vec<String> {
        flag_args("--config", self.config.as_deref().map(Path::display))
    }
}

pub(crate) fn parse_config(text: &str) -> Result<Config> {
    let mut config = files::parse_one::<Option<Config>>(text)?.context(
        "it is empty, and so would protect nothing; write {} for a configuration that changes nothing",
    )?;
    config.source = Some(text.lines().flat_map(|line| [line, "\n"]).collect());
    Ok(config)
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Threshold {
    Certain,
    Likely,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum FailOn {
    Certain,
    Likely,
    Blocking,
    Outage,
}

impl FailOn {
    pub(crate) fn matches(self, findings: &[Finding], outages: &[Outage]) -> bool {
        (matches!(self, Self::Outage) && !outages.is_empty())
            || findings.iter().any(|finding| match self {
                Self::Certain => finding.confidence >= Confidence::Certain,
                Self::Likely => finding.confidence >= Confidence::Likely,
                Self::Blocking => finding.blocks(),
                Self::Outage => false,
            })
    }
}

impl From<Threshold> for Confidence {
    fn from(threshold: Threshold) -> Self {
        match threshold {
            Threshold::Certain => Self::Certain,
            Threshold::Likely => Self::Likely,
        }
    }
}
