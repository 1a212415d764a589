//! All that the controller reports: its log, its metrics, its notifications and its current report.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use leftovers_cluster::Outcome;
use leftovers_core::{Action, LeftOut, Report};
use tracing::level_filters::LevelFilter;
use tracing::{error, info, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::metrics::Metrics;
use super::notifier::{Notifier, Webhook};

/// One JSON object a line, on stderr.
pub(super) fn start_logging() {
    let format = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    // Only our own: kube logs the body of an answer that it cannot parse, which may be a Secret.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
    format.with_writer(std::io::stderr).finish().with(own).init();
}

pub(super) struct Telemetry {
    metrics: Metrics,
    notifier: Option<Notifier>,
    /// In clean mode only the leader notifies, so that replicas do not repeat each other.
    always_notifies: bool,
    /// `None` until the first evaluation. Its lock also keeps a scrape from seeing half of one.
    report: Mutex<Option<Arc<Report>>>,
}

impl Telemetry {
    pub(super) fn new(webhook: Option<Webhook>, always_notifies: bool) -> Self {
        let metrics = Metrics::new();
        let notifier = webhook.map(|webhook| Notifier::start(webhook, metrics.errors.clone()));
        Self { metrics, notifier, always_notifies, report: Mutex::new(None) }
    }

    fn notify(&self, lines: impl IntoIterator<Item = String>) {
        if let Some(notifier) = &self.notifier {
            notifier.send(lines);
        }
    }

    pub(super) fn flush(&self) {
        self.notifier.iter().for_each(Notifier::flush);
    }

    fn lock(&self) -> MutexGuard<'_, Option<Arc<Report>>> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn report(&self) -> Option<Arc<Report>> {
        self.lock().clone()
    }

    pub(super) fn exposition(&self) -> Result<String, std::fmt::Error> {
        let _between_evaluations = self.lock();
        self.metrics.encode()
    }

    pub(super) fn evaluated(&self, report: Report, objects: usize, took: Duration) {
        let earlier = self.report();
        log_changes(earlier.as_deref(), &report);
        if earlier.is_none() {
            info!(objects, findings = report.findings.len(), "finished the first sweep");
        }
        if let Some(notifier) =
            self.notifier.as_ref().filter(|_| self.always_notifies || self.metrics.leader.get() == 1)
        {
            notifier.send_new_findings(&report);
        }
        let mut current = self.lock();
        self.metrics.evaluated(&report, objects, took);
        *current = Some(Arc::new(report));
    }

    pub(super) fn leading(&self, leads: bool) {
        self.metrics.leader.set(leads.into());
        self.metrics.breaker_tripped.set(0);
        self.pending(0);
        info!("{}", if leads { "became the leader" } else { "stopped leading" });
    }

    pub(super) fn pending(&self, objects: usize) {
        self.metrics.pending.set(objects as u64);
    }

    pub(super) fn holding(&self, held: &[LeftOut]) {
        self.metrics.count_actions("held", held.len());
        for LeftOut { object, reason } in held {
            warn!(%object, reason, "only reporting");
        }
    }

    pub(super) fn warned(&self, actions: &[Action], grace: Duration) {
        self.metrics.count_actions("warned", actions.len());
        for Action { object, .. } in actions {
            info!(%object, grace_seconds = grace.as_secs(), "will remove");
        }
        self.notify(
            actions.iter().map(|action| format!("will remove {} in {}s", action.object, grace.as_secs())),
        );
    }

    pub(super) fn acted(&self, Outcome { object, status, notes }: &Outcome) {
        self.metrics.count_actions(status.name(), 1);
        info!(%object, outcome = status.name(), notes = notes.join("; "), "acted");
        let notes = notes.iter().fold(String::new(), |all, note| all + "; " + note);
        self.notify([format!("{} {object}{notes}", status.name())]);
    }

    pub(super) fn tripped(&self, total: usize) {
        self.metrics.breaker_tripped.set(1);
        self.notify([format!(
            "stopped cleaning: {total} removals within an hour are more than --max-deletions"
        )]);
        error!(
            removals_within_an_hour = total,
            "over --max-deletions, so cleaning has stopped until a restart"
        );
    }

    pub(super) fn failed(&self, what: &str, cause: impl Into<anyhow::Error>) {
        self.metrics.errors.inc();
        error!(cause = format!("{:#}", cause.into()), "{what}");
    }
}

fn log_changes(earlier: Option<&Report>, later: &Report) {
    let known = earlier.iter().flat_map(|report| &report.findings);
    let known: HashMap<_, _> = known.map(|finding| (&finding.object.uid, finding.confidence)).collect();
    for finding in later.findings.iter().filter(|f| known.get(&f.object.uid) != Some(&f.confidence)) {
        info!(object = %finding.object, rule = %finding.rule, confidence = %finding.confidence, summary = finding.summary, "found");
    }
    for spot in later.blind_spots.iter().filter(|spot| earlier.is_none_or(|e| !e.blind_spots.contains(spot)))
    {
        warn!(resource = spot.resource, reason = spot.reason, "blind spot");
    }
    let known: HashSet<_> = earlier.iter().flat_map(|report| &report.set_aside.unmatched_entries).collect();
    for entry in later.set_aside.unmatched_entries.iter().filter(|entry| !known.contains(entry)) {
        warn!(entry, "an entry of the baseline matches nothing");
    }
    let known: HashSet<_> =
        earlier.iter().flat_map(|report| &report.warnings).map(ToString::to_string).collect();
    for warning in later.warnings.iter().map(ToString::to_string).filter(|warning| !known.contains(warning)) {
        warn!(warning, "a rule could not judge");
    }
}
