//! All that the controller reports: its log, its metrics, its notifications and its current report.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use leftovers_cluster::Outcome;
use leftovers_core::plan::{Action, LeftOut};
use leftovers_core::report::{Outage, Report};
use tracing::level_filters::LevelFilter;
use tracing::{error, info, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::metrics::{Census, Metrics};
use super::notifier::{Notifier, Webhook};
use super::removal::{Removal, reason_of, rule_of};
use crate::render;

/// One JSON object a line, on stderr.
pub(super) fn start_logging() {
    let format = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    // Only our own: kube logs the body of an answer that it cannot parse, which may be a Secret.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
    format.with_writer(|| Log).finish().with(own).init();
}

/// Standard error. JSON lets some characters through that would steer a terminal, so those are escaped.
struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        io::stderr()
            .write_all(render::visible_json(&String::from_utf8_lossy(line)).as_bytes())
            .map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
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
    pub(super) fn new(webhook: Option<Webhook>, mode: &str, always_notifies: bool) -> Self {
        let metrics = Metrics::new(mode);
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

    pub(super) fn evaluated(&self, report: Report, census: &Census, took: Duration) {
        let earlier = self.report();
        log_changes(earlier.as_deref(), &report);
        if earlier.is_none() {
            info!(objects = census.objects, findings = report.findings.len(), "finished the first sweep");
        }
        if let Some(notifier) =
            self.notifier.as_ref().filter(|_| self.always_notifies || self.metrics.leader.get() == 1)
        {
            notifier.send_new_findings(&report);
        }
        let mut current = self.lock();
        self.metrics.evaluated(&report, census, took);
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
        for action in actions {
            let (object, rule, reason) = (&action.object, rule_of(action), reason_of(action));
            self.metrics.count_action_of(&rule, "warned");
            info!(%object, uid = object.uid, rule, reason, grace_seconds = grace.as_secs(), "will remove");
            self.notify([format!("will remove {object} in {}s ({rule}: {reason})", grace.as_secs())]);
        }
    }

    pub(super) fn acted(&self, removal: &Removal) {
        let (Outcome { object, status, notes }, rule) = (&removal.outcome, removal.rule());
        self.metrics.count_action_of(&rule, status.name());
        info!(
            %object,
            outcome = status.name(),
            code = status.code().map(|code| code.to_string()),
            uid = removal.action.object.uid,
            rule,
            reason = removal.reason(),
            backup = removal.backup,
            undo = removal.undo(),
            notes = notes.join("; "),
            "acted"
        );
        self.notify([removal.to_string()]);
    }

    /// For an object that the run touched on the way to another.
    pub(super) fn noted(&self, Outcome { object, status, notes }: &Outcome) {
        self.metrics.count_actions(status.name(), 1);
        info!(%object, outcome = status.name(), notes = notes.join("; "), "acted");
    }

    pub(super) fn tripped(&self, total: usize, reset: &str) {
        self.metrics.breaker_tripped.set(1);
        self.notify([format!(
            "stopped cleaning: {total} removals within an hour are more than --max-deletions. To go on: {reset}"
        )]);
        error!(removals_within_an_hour = total, reset, "over --max-deletions, so cleaning has stopped");
    }

    pub(super) fn not_tripped(&self) {
        if self.metrics.breaker_tripped.set(0) == 1 {
            self.notify(["the breaker was reset".to_owned()]);
            info!("the breaker was reset");
        }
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
    let current: HashSet<_> = later.findings.iter().map(|finding| &finding.object.uid).collect();
    for finding in
        earlier.iter().flat_map(|report| &report.findings).filter(|f| !current.contains(&f.object.uid))
    {
        info!(object = %finding.object, uid = finding.object.uid, rule = %finding.rule, "no longer a finding");
    }
    let is_among =
        |report: &Report, outage: &Outage| report.outages.iter().any(|other| other.object == outage.object);
    for outage in later.outages.iter().filter(|outage| earlier.is_none_or(|known| !is_among(known, outage))) {
        warn!(object = %outage.object, impact = %outage.kind, cause = outage.message, remedy = outage.remedy, "outage");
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
