use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use leftovers_cluster::Store;
use leftovers_core::analysis::Confidence;
use leftovers_core::plan::{CleanupPolicy, Selection};

use crate::args::{ConnectionFlags, RuleFlags, ScopeFlags, parse_duration};
use crate::controller::{self, Cleaning, Options, Webhook};
use crate::exit::Exit;
use crate::input::BaselineFlags;

#[derive(Args)]
pub(crate) struct ControllerCommand {
    /// Whether to remove what is certain; report writes nothing at all
    #[arg(long, value_enum, default_value_t = Mode::Report)]
    mode: Mode,
    /// How long a finding must stay certain before it is removed
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = parse_duration)]
    grace: Duration,
    /// Serve /healthz, /readyz and /metrics here, such as 127.0.0.1:8080, or :8080 for every address
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Also serve /report.json and /report.html, which name objects to whoever can connect
    #[arg(long, requires = "listen")]
    serve_report: bool,
    /// Post new findings, coming removals and removals to this Slack-compatible webhook
    #[arg(long, value_name = "URL", env = "LEFTOVERS_NOTIFY_URL", hide_env_values = true)]
    notify_url: Option<String>,
    /// What notifications call this cluster [default: the address of its API server]
    #[arg(long, value_name = "NAME")]
    cluster_name: Option<String>,
    #[command(flatten)]
    cleaning: CleaningFlags,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Clean mode")]
struct CleaningFlags {
    /// Stop cleaning rather than remove more objects than this within an hour
    #[arg(long, value_name = "N")]
    max_deletions: Option<usize>,
    /// Also remove dead webhooks that fail closed, which may be security gates
    #[arg(long)]
    remove_fail_closed_webhooks: bool,
    /// The namespace of the Lease and the backups [default: the Pod's, or the context's]
    #[arg(long, value_name = "NAMESPACE")]
    leader_namespace: Option<String>,
    /// Keep the backups in this namespace instead
    #[arg(long, value_name = "NAMESPACE")]
    backup_namespace: Option<String>,
    /// How long to keep a backup
    #[arg(long, default_value = "720h", value_name = "DURATION", value_parser = parse_duration)]
    backup_retention: Duration,
    /// This replica's Pod, whose workload then owns the Lease
    #[arg(long, value_name = "NAME")]
    pod: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    Report,
    Clean,
}

impl ControllerCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, scope) = (self.baseline.add_to(self.rules.settings()?)?, self.scope.scope(&[])?);
        let cluster = connection.open().await?;
        let flags = self.cleaning;
        let cleaning = if self.mode == Mode::Clean {
            let namespace = flags.leader_namespace.unwrap_or_else(|| cluster.default_namespace().to_owned());
            let backups = flags.backup_namespace.unwrap_or_else(|| namespace.clone());
            for name in [&namespace, &backups] {
                ensure!(
                    cluster.has_namespace(name).await,
                    "the namespace {name} does not exist; create it first"
                );
            }
            let selection = Selection {
                scope: scope.clone(),
                named: Vec::new(),
                at_least: Confidence::Certain,
                delete_data: false,
                unattended: true,
            };
            let policy = CleanupPolicy {
                selection,
                grace: self.grace.try_into()?,
                retention: flags.backup_retention.try_into()?,
                max_deletions: flags.max_deletions,
                remove_gates: flags.remove_fail_closed_webhooks,
                homes: vec![namespace.clone(), backups.clone()],
            };
            Some(Cleaning {
                policy,
                store: Store::in_namespace(cluster.clone(), backups.clone()),
                backup_namespace: backups,
                connection: connection.connection(),
                namespace,
                pod: flags.pod,
            })
        } else {
            None
        };
        let name = self.cluster_name.unwrap_or_else(|| cluster.server().to_owned());
        let webhook = self.notify_url.map(|url| Webhook::new(url.trim(), name)).transpose()?;
        let Self { grace, listen, serve_report, .. } = self;
        let options = Options { cluster, settings, scope, grace, listen, serve_report, cleaning };
        Box::pin(controller::run(options, webhook)).await?;
        Ok(Exit::Done)
    }
}
