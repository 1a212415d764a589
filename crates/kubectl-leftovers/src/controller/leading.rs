//! Leader election, which starts again whenever the Lease is lost.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use leftovers_cluster::Connection;
use leftovers_leader::{Election, Error, workload_of};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::shared::Shared;

pub(super) const LEASE: &str = "leftovers";
/// An API server that has only just started refuses everything, until it has read the roles.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(5);
const LASTING_REFUSAL: Duration = Duration::from_secs(15);

/// One replica's bid for the Lease. The work of a leader is done by whoever receives the terms.
pub(super) struct Candidate {
    /// The Lease gets connections of its own, since another's make no progress while their thread judges.
    pub(super) connection: Connection,
    pub(super) namespace: String,
    pub(super) pod: Option<String>,
    /// Each is cancelled when it ends.
    pub(super) terms: UnboundedSender<CancellationToken>,
}

impl Candidate {
    /// Returns once it is asked to stop, or if the server keeps refusing it the Lease.
    pub(super) async fn campaign(&self, shared: &Shared) -> Result<()> {
        let Shared { telemetry, stop, has_read, acting } = shared;
        // A replica that has not read the cluster yet must not keep the Lease from one that can.
        let preparing = async {
            has_read.cancelled().await;
            self.election().await
        };
        let Some(election) = stop.run_until_cancelled(preparing).await.transpose()? else {
            return Ok(());
        };

        let mut refusals = Vec::<Instant>::new();
        while !stop.is_cancelled() {
            // The election ends the term on shutdown, so it learns of that only between two steps.
            let shutdown = async {
                stop.cancelled().await;
                drop(acting.lock().await);
            };
            let term = async |_| {
                let term = CancellationToken::new();
                let _ends_it = term.clone().drop_guard();
                if self.terms.send(term).is_ok() {
                    self.terms.closed().await;
                }
            };
            match Box::pin(election.clone().run(shutdown, term)).await {
                Ok(_) => {}
                // It runs out by itself.
                Err(error @ Error::Withdrawal { .. }) => telemetry.failed("cannot release the Lease", error),
                Err(error) => {
                    refusals.retain(|time| time.elapsed() < 2 * LASTING_REFUSAL);
                    if refusals.iter().any(|time| time.elapsed() >= LASTING_REFUSAL) {
                        return Err(error)
                            .context(format!("cannot take the Lease {}/{LEASE}", self.namespace));
                    }
                    refusals.push(Instant::now());
                    telemetry.failed("cannot take the Lease", error);
                    stop.run_until_cancelled(tokio::time::sleep(PAUSE_AFTER_REFUSAL)).await;
                }
            }
        }
        Ok(())
    }

    async fn election(&self) -> Result<Election> {
        let (client, namespace) = (self.connection.open().await?.client(), &self.namespace);
        let Some(pod) = &self.pod else {
            return Ok(Election::new(client, namespace, LEASE, "kubectl-leftovers"));
        };
        let workload = workload_of(&client, namespace, pod).await;
        let workload =
            workload.with_context(|| format!("cannot find the workload of the Pod {namespace}/{pod}"))?;
        Ok(Election::new(client, namespace, LEASE, pod).owned_by(workload))
    }
}
