//! The controller. Every replica observes the cluster; in clean mode, the leader also acts on what it sees.

mod cleaner;
mod leading;
mod metrics;
mod notifier;
mod removal;
mod server;
mod telemetry;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use leftovers_cluster::{Cluster, Store, WatchCache};
use leftovers_core::analysis::{Scope, Settings};
use leftovers_core::plan::{CleanupPolicy, CleanupScheduler};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::input::cannot_read;
use crate::render;
use crate::signal;
use metrics::Census;
pub(crate) use notifier::Webhook;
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
    /// Of the Lease.
    pub(crate) namespace: String,
    pub(crate) pod: Option<String>,
}

/// What the observer and the cleaner share. Both run in one task.
struct Controller {
    options: Options,
    telemetry: Arc<Telemetry>,
    /// Only while this replica leads.
    scheduler: RefCell<Option<CleanupScheduler>>,
    review_wanted: Notify,
    reviewed: Notify,
    stop: CancellationToken,
}

/// Returns after SIGTERM or SIGINT.
pub(crate) async fn run(options: Options, webhook: Option<Webhook>) -> Result<()> {
    telemetry::start_logging();
    let mode = if options.cleaning.is_some() { "clean" } else { "report" };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), mode, server = options.cluster.server(), "starting");
    let controller = Controller {
        telemetry: Arc::new(Telemetry::new(webhook, mode, options.cleaning.is_none())),
        scheduler: RefCell::new(None),
        review_wanted: Notify::new(),
        reviewed: Notify::new(),
        stop: signal::token()?,
        options,
    };
    let Options { listen, serve_report, cleaning, .. } = &controller.options;
    if let Some(address) = listen {
        server::start(address, *serve_report, controller.telemetry.clone()).await?;
    }
    let act = async {
        match cleaning {
            Some(cleaning) => controller.campaign(cleaning).await?,
            None => controller.stop.cancelled().await,
        }
        Ok(())
    };
    let ending = tokio::select! {
        ending = controller.observe() => ending,
        ending = act => ending,
    };
    controller.telemetry.flush();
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
                    if self.telemetry.report().is_none() {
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
                    self.telemetry.evaluated(report, &Census::of(analysis.inventory()), began.elapsed());
                })
                .await;
            self.reviewed.notify_one();
            tokio::select! {
                () = cache.changed() => {}
                () = self.review_wanted.notified() => {}
            }
        }
    }
}
