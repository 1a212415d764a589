//! The Prometheus metrics. Names and labels may be added, but never changed or removed.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use leftovers_core::Report;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Gauge = prometheus_client::metrics::gauge::Gauge<u64, AtomicU64>;
type Labels<const N: usize> = [(&'static str, String); N];

/// They start at zero, so that `increase` sees the first of each.
const OUTCOMES: [&str; 6] = ["warned", "held", "removed", "skipped", "terminating", "failed"];

pub(super) struct Metrics {
    registry: Registry,
    findings: Family<Labels<3>, Gauge>,
    actions: Family<Labels<1>, Counter>,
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
    pub(super) fn new() -> Self {
        let mut registry = Registry::with_prefix("leftovers");
        let evaluations = Histogram::new(exponential_buckets(0.005, 2.0, 12));
        registry.register(
            "evaluation_duration_seconds",
            "How long judging the cluster took",
            evaluations.clone(),
        );
        let metrics = Self {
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

    pub(super) fn evaluated(&self, report: &Report, objects: usize, took: Duration) {
        self.findings.clear();
        for finding in &report.findings {
            let labels = [
                ("rule", finding.rule.to_string()),
                ("confidence", finding.confidence.to_string()),
                ("namespace", finding.object.namespace.clone()),
            ];
            self.findings.get_or_create(&labels).inc();
        }
        self.accepted.set(report.set_aside.accepted.len() as u64);
        self.blind_spots.set(report.blind_spots.len() as u64);
        self.objects.set(objects as u64);
        self.evaluations.observe(took.as_secs_f64());
    }

    pub(super) fn count_actions(&self, outcome: &str, number: usize) {
        self.actions.get_or_create(&[("outcome", outcome.to_owned())]).inc_by(number as u64);
    }

    pub(super) fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
