//! The controller. Every replica observes the cluster; in clean mode, the leader also acts on what it sees.

mod cleaner;
mod leading;
mod lifeline;
mod metrics;
mod notifier;
mod removal;
mod server;
mod shared;
mod telemetry;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use leftovers_cluster::{Cluster, Connection, Store, WatchCache};
use leftovers_core::analysis::{Scope, Settings};
use leftovers_core::plan::{CleanupPolicy, CleanupScheduler};
use tokio::sync::{Mutex, Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::input::cannot_read;
use crate::{render, signal};
use leading::Candidate;
use metrics::Census;
pub(crate) use notifier::Webhook;
use shared::Shared;
use telemetry::Telemetry;

/// However short the grace period, a kind that offers no watch is listed no more often than this.
const SHORTEST_POLL: Duration = Duration::from_secs(1);

pub(crate) struct Options {
    pub(crate) cluster: Cluster,
    pub(crate) settings: Settings,
    pub(crate) scope: Scope,
    pub(crate) grace: Duration,
    pub(crate) listen: Option<String>,
    pub(crate) serve_report: bool,
    /// `None` in report mode, which then has no means to write.
    pub(crate) cleaning: Option<Cleaning>,
}

pub(crate) struct Cleaning {
    pub(crate) policy: CleanupPolicy,
    pub(crate) store: Store,
    pub(crate) backup_namespace: String,
    pub(crate) connection: Connection,
    /// Of the Lease.
    pub(crate) namespace: String,
    pub(crate) pod: Option<String>,
}

/// What the observer and the cleaner share. Both run in one task.
struct Controller {
    options: Options,
    shared: Arc<Shared>,
    /// Only while this replica leads.
    scheduler: RefCell<Option<CleanupScheduler>>,
    review_wanted: Notify,
    reviewed: Notify,
}

/// Returns after SIGTERM or SIGINT.
pub(crate) async fn run(options: Options, webhook: Option<Webhook>) -> Result<()> {
    telemetry::start_logging();
    let mode = if options.cleaning.is_some() { "clean" } else { "report" };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), mode, server = options.cluster.server(), "starting");
    let shared = Arc::new(Shared {
        telemetry: Arc::new(Telemetry::new(webhook, mode, options.cleaning.is_none())),
        stop: signal::token()?,
        has_read: CancellationToken::new(),
        acting: Mutex::new(()),
    });
    let (terms, won) = mpsc::unbounded_channel();
    let candidate = options.cleaning.as_ref().map(|Cleaning { connection, namespace, pod, .. }| Candidate {
        connection: connection.clone(),
        namespace: namespace.clone(),
        pod: pod.clone(),
        terms,
    });
    let controller = Controller {
        options,
        shared: shared.clone(),
        scheduler: RefCell::new(None),
        review_wanted: Notify::new(),
        reviewed: Notify::new(),
    };
    let Options { listen, serve_report, .. } = &controller.options;
    let lifeline = lifeline::run(listen.clone(), *serve_report, candidate, shared.clone());
    let ending = tokio::select! {
    ending = controller.observe() => ending,
    (ending, ()) = async { tokio::join!(lifeline, controller.lead(won)) } => ending,
    };
    shared.telemetry.flush();
    ending
}

impl Controller {
    /// Returns only if the cluster cannot be read at the start. Later failures are blind spots.
    async fn observe(&self) -> Result<()> {
        let Options { cluster, settings, scope, grace, serve_report, .. } = &self.options;
        let opening = WatchCache::open(cluster.clone(), settings.clone(), SHORTEST_POLL.max(*grace));
        let mut cache = opening.await.with_context(|| cannot_read(cluster))?;
        loop {
            let began = Instant::now();
            cache
                .evaluate(|analysis| {
                    self.scheduler.borrow_mut().iter_mut().for_each(|scheduler| scheduler.review(analysis));
                    if self.shared.telemetry.report().is_none() {
                        for mismatch in scope.mismatches(analysis) {
                            tracing::warn!("{mismatch}");
                        }
                    }
                    let mut report = analysis.report(scope);
                    render::add_remedies(&mut report.outages, &[], &[]);
                    if *serve_report {
                        analysis.add_links(&mut report.findings);
                        report.overviews.push(analysis.overview());
                    }
                    self.shared.telemetry.evaluated(
                        report,
                        &Census::of(analysis.inventory()),
                        began.elapsed(),
                    );
                })
                .await;
            self.shared.has_read.cancel();
            self.reviewed.notify_one();
            tokio::select! {
                () = cache.changed() => {}
                () = self.review_wanted.notified() => {}
            }
        }
    }
}
