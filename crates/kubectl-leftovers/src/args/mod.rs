//! The flags that several commands share. Each group can spell itself again, for suggested commands.

pub(crate) mod target;

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Args, Command};
use jiff::SignedDuration;
use leftovers_cluster::{Cluster, Connection, files};
use leftovers_core::{Config, Rule, Scope, Selector, Settings};

const DEFAULT_MIN_AGE: Duration = Duration::from_mins(10);

/// `flag value` for each value given.
pub(crate) fn flag_args<T: ToString>(flag: &str, values: impl IntoIterator<Item = T>) -> Vec<String> {
    values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]).collect()
}

/// `90s`, `1h30m`, or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_units = || Duration::try_from(text.parse::<SignedDuration>().ok()?).ok();
    let seconds = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    seconds.or_else(with_units).ok_or("write a duration such as 30s, 10m or 1h30m")
}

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

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionFlags {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long, global = true, value_name = "GROUP", requires = "impersonate")]
    as_group: Vec<String>,
    /// How long to wait for one request; 0 waits for ever [default: 60s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = parse_duration)]
    request_timeout: Option<Duration>,
}

impl ConnectionFlags {
    pub(crate) async fn open(&self) -> Result<Cluster> {
        Ok(self.connection().open().await?)
    }

    pub(crate) fn in_context(&self, context: &str) -> Self {
        Self { context: Some(context.to_owned()), ..self.clone() }
    }

    pub(crate) fn connection(&self) -> Connection {
        Connection {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
            impersonate: self.impersonate.clone(),
            impersonate_groups: self.as_group.clone(),
            request_timeout: self.request_timeout,
        }
    }

    /// A suggested command without these would reach another cluster.
    pub(crate) fn to_args(&self) -> Vec<String> {
        [
            flag_args("--kubeconfig", self.kubeconfig.as_deref().map(Path::display)),
            flag_args("--context", &self.context),
            flag_args("--cluster", &self.cluster),
            flag_args("--user", &self.user),
            flag_args("--as", &self.impersonate),
            flag_args("--as-group", &self.as_group),
        ]
        .concat()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub(crate) struct NamespaceFlags {
    /// Only objects in this namespace; the evidence is still the whole cluster
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) namespace: Option<String>,
    /// Every namespace: the default, except when looking for KIND/NAME
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub(crate) all_namespaces: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub(crate) struct ScopeFlags {
    #[command(flatten)]
    pub(crate) namespace: NamespaceFlags,
    /// Only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long)]
    selector: Option<String>,
}

impl ScopeFlags {
    pub(crate) fn scope(&self, owners: &[String]) -> Result<Scope> {
        let selector = self.selector.as_deref().map(str::parse::<Selector>).transpose()?.unwrap_or_default();
        Ok(Scope { namespace: self.namespace.namespace.clone(), selector, owners: owners.to_vec() })
    }

    pub(crate) fn has_selector(&self) -> bool {
        self.selector.is_some()
    }

    pub(crate) fn to_args(&self) -> Vec<String> {
        [flag_args("-n", &self.namespace.namespace), flag_args("-l", &self.selector)].concat()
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
    /// An object written within this time is at most likely [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    min_age: Option<Duration>,
    #[command(flatten)]
    config: ConfigFlags,
}

impl RuleFlags {
    pub(crate) fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            min_age: self.min_age.unwrap_or(DEFAULT_MIN_AGE).try_into()?,
            ..self.settings_ignoring_age()?
        })
    }

    /// For commands that look at what has only just happened.
    pub(crate) fn settings_ignoring_age(&self) -> Result<Settings> {
        let settings = Settings {
            only: self.rule.clone(),
            skip: self.skip_rule.clone(),
            keep_revisions: self.keep_revisions,
            ..self.config.settings()?
        };
        settings.check().map_err(anyhow::Error::msg)?;
        Ok(settings)
    }

    /// Those that choose among findings, which a suggestion may want to set itself.
    pub(crate) fn choice_args(&self) -> Vec<String> {
        [flag_args("--rule", &self.rule), flag_args("--keep-revisions", self.keep_revisions)].concat()
    }

    pub(crate) fn guard_args(&self) -> Vec<String> {
        self.guard_args_with(self.min_age)
    }

    pub(crate) fn guard_args_ignoring_age(&self) -> Vec<String> {
        self.guard_args_with(Some(Duration::ZERO))
    }

    fn guard_args_with(&self, min_age: Option<Duration>) -> Vec<String> {
        [
            flag_args("--skip-rule", &self.skip_rule),
            flag_args("--min-age", min_age.map(|age| format!("{}s", age.as_secs()))),
            flag_args("--config", self.config.config.as_deref().map(Path::display)),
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
        let load = |path: &Path| -> Result<Option<Config>> {
            Ok(files::parse_one(&files::read_file(File::open(path)?)?)?)
        };
        let config =
            self.config.as_deref().map(|path| load(path).with_context(|| path.display().to_string()));
        Ok(Settings { config: config.transpose()?.flatten().unwrap_or_default(), ..Settings::default() })
    }
}
