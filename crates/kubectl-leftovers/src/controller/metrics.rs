//! The Prometheus metrics. Names and labels may be added, but never changed or removed.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use jiff::Timestamp;
use leftovers_core::analysis::ImpactKind;
use leftovers_core::inventory::Inventory;
use leftovers_core::model::kinds::NAMESPACE;
use leftovers_core::report::Report;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Gauge = prometheus_client::metrics::gauge::Gauge<u64, AtomicU64>;
type Labels<const N: usize> = [(&'static str, String); N];

/// They start at zero, so that `increase` sees the first of each.
const OUTCOMES: [&str; 6] = ["warned", "held", "removed", "skipped", "terminating", "failed"];

/// What the metrics need of an inventory.
pub(super) struct Census {
    pub(super) objects: usize,
    terminating_namespaces: usize,
}

impl Census {
    pub(super) fn of(inventory: &Inventory) -> Self {
        let terminating = inventory.of_kind(&NAMESPACE).iter().filter(|namespace| namespace.is_terminating());
        Self { objects: inventory.records().len(), terminating_namespaces: terminating.count() }
    }
}

pub(super) struct Metrics {
    registry: Registry,
    findings: Family<Labels<3>, Gauge>,
    actions: Family<Labels<1>, Counter>,
    findings_by_impact: Family<Labels<2>, Gauge>,
    findings_by_installation: Family<Labels<2>, Gauge>,
    actions_by_rule: Family<Labels<2>, Counter>,
    terminating_namespaces: Gauge,
    stuck_namespaces: Family<Labels<2>, Gauge>,
    outages: Family<Labels<1>, Gauge>,
    last_good_sweep: Gauge,
    accepted: Gauge,
    blind_spots: Gauge,
    objects: Gauge,
    evaluations: Histogram,
    pub(super) pending: Gauge,
    pub(super) leader: Gauge,
    pub(super) breaker_tripped: Gauge,
    pub(super) errors: Counter,
}

fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub(super) fn new(mode: &str) -> Self {
        let mut registry = Registry::with_prefix("leftovers");
        let evaluations = Histogram::new(exponential_buckets(0.005, 2.0, 12));
        registry.register(
            "evaluation_duration_seconds",
            "How long judging the cluster took",
            evaluations.clone(),
        );
        let build: Family<Labels<2>, Gauge> =
            register(&mut registry, "build_info", "The version and the mode");
        build
            .get_or_create(&[("version", env!("CARGO_PKG_VERSION").to_owned()), ("mode", mode.to_owned())])
            .set(1);
        let metrics = Self {
            findings_by_impact: register(
                &mut registry,
                "findings_by_impact",
                "The current findings that have each impact",
            ),
            findings_by_installation: register(
                &mut registry,
                "findings_by_installation",
                "The current findings of each installation",
            ),
            actions_by_rule: register(
                &mut registry,
                "actions_by_rule",
                "What became of the findings of each rule",
            ),
            terminating_namespaces: register(
                &mut registry,
                "terminating_namespaces",
                "The namespaces that are being deleted",
            ),
            stuck_namespaces: register(
                &mut registry,
                "stuck_namespace_since_timestamp_seconds",
                "When a namespace was deleted that is still there after --min-age",
            ),
            last_good_sweep: register(
                &mut registry,
                "last_good_sweep_timestamp_seconds",
                "When the cluster was last judged with no blind spot",
            ),
            outages: register(
                &mut registry,
                "outages",
                "What refuses requests, or holds up a deletion or scheduling, be it dead or broken",
            ),
            findings: register(&mut registry, "findings", "The current findings"),
            accepted: register(&mut registry, "accepted_findings", "The findings that the baseline accepts"),
            actions: register(&mut registry, "actions", "What became of findings in clean mode"),
            blind_spots: register(
                &mut registry,
                "blind_spots",
                "The kinds and API groups that cannot be read",
            ),
            objects: register(&mut registry, "objects", "The objects that are watched"),
            pending: register(&mut registry, "pending_removals", "The findings in their grace period"),
            leader: register(&mut registry, "leader", "Whether this replica is the one that cleans"),
            breaker_tripped: register(
                &mut registry,
                "breaker_tripped",
                "Whether --max-deletions stopped cleaning",
            ),
            errors: register(&mut registry, "errors", "The failures that were logged"),
            evaluations,
            registry,
        };
        for outcome in OUTCOMES {
            metrics.count_actions(outcome, 0);
        }
        metrics
    }

    pub(super) fn evaluated(&self, report: &Report, census: &Census, took: Duration) {
        let seconds = |time: Timestamp| time.as_second().try_into().unwrap_or_default();
        self.findings.clear();
        self.findings_by_impact.clear();
        self.findings_by_installation.clear();
        self.stuck_namespaces.clear();
        for finding in &report.findings {
            let labels = [
                ("rule", finding.rule.to_string()),
                ("confidence", finding.confidence.to_string()),
                ("namespace", finding.object.namespace.to_string()),
            ];
            self.findings.get_or_create(&labels).inc();
            let confidence = ("confidence", finding.confidence.to_string());
            for impact in finding.impact.iter().map(|impact| impact.kind).collect::<BTreeSet<_>>() {
                self.findings_by_impact
                    .get_or_create(&[("impact", impact.to_string()), confidence.clone()])
                    .inc();
            }
            self.findings_by_installation
                .get_or_create(&[("installation", finding.owner.clone()), confidence])
                .inc();
        }
        for kind in [ImpactKind::BlocksRequests, ImpactKind::BlocksDeletion, ImpactKind::BlocksScheduling] {
            let number = report.outages.iter().filter(|outage| outage.kind == kind).count();
            self.outages.get_or_create(&[("impact", kind.to_string())]).set(number as u64);
        }
        // OpenShift's monitoring overwrites the label `namespace` with the Pod's own, so `name` repeats it.
        for namespace in &report.stuck_namespaces {
            self.stuck_namespaces
                .get_or_create(&[("namespace", namespace.name.clone()), ("name", namespace.name.clone())])
                .set(seconds(namespace.since));
        }
        if report.blind_spots.is_empty() {
            self.last_good_sweep.set(seconds(Timestamp::now()));
        }
        self.terminating_namespaces.set(census.terminating_namespaces as u64);
        self.accepted.set(report.set_aside.accepted.len() as u64);
        self.blind_spots.set(report.blind_spots.len() as u64);
        self.objects.set(census.objects as u64);
        self.evaluations.observe(took.as_secs_f64());
    }

    pub(super) fn count_actions(&self, outcome: &str, number: usize) {
        self.actions.get_or_create(&[("outcome", outcome.to_owned())]).inc_by(number as u64);
    }

    pub(super) fn count_action_of(&self, rule: &str, outcome: &str) {
        self.count_actions(outcome, 1);
        // The warning comes first, so the other series of a rule are at zero before they rise.
        for other in OUTCOMES.into_iter().filter(|other| *other != "held").chain([outcome]) {
            drop(
                self.actions_by_rule
                    .get_or_create(&[("rule", rule.to_owned()), ("outcome", other.to_owned())]),
            );
        }
        self.actions_by_rule
            .get_or_create(&[("rule", rule.to_owned()), ("outcome", outcome.to_owned())])
            .inc();
    }

    pub(super) fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
