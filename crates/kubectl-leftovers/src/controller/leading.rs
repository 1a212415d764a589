//! Leader election, which starts again whenever the Lease is lost.

use anyhow::{Context, Result};
use leftovers_core::CleanupScheduler;
use leftovers_leader::{Election, Error, workload_of};
use tokio::sync::Mutex;

use super::{Cleaning, Controller};

const LEASE: &str = "leftovers";

impl Controller {
    /// Returns once it is asked to stop, or if the server refuses it the Lease.
    pub(super) async fn campaign(&self, cleaning: &Cleaning) -> Result<()> {
        // A replica that has not read the cluster yet must not keep the Lease from one that can.
        let preparing = async {
            self.reviewed.notified().await;
            self.election(cleaning).await
        };
        let Some(election) = self.stop.run_until_cancelled(preparing).await.transpose()? else {
            return Ok(());
        };

        let acting = Mutex::new(());
        while !self.stop.is_cancelled() {
            // The election drops the work on shutdown, so it learns of that only between two steps.
            let shutdown = async {
                self.stop.cancelled().await;
                drop(acting.lock().await);
            };
            let term = async |_| {
                self.scheduler.replace(Some(CleanupScheduler::new(cleaning.policy.clone())));
                self.telemetry.leading(true);
                self.clean(cleaning, &acting).await;
            };
            let ending = Box::pin(election.clone().run(shutdown, term)).await;
            if self.scheduler.take().is_some() {
                self.telemetry.leading(false);
            }
            match ending {
                Ok(_) => {}
                // It runs out by itself.
                Err(error @ Error::Withdrawal { .. }) => {
                    self.telemetry.failed("cannot release the Lease", error);
                }
                Err(error) => {
                    return Err(error)
                        .with_context(|| format!("cannot take the Lease {}/{LEASE}", cleaning.namespace));
                }
            }
        }
        Ok(())
    }

    async fn election(&self, Cleaning { namespace, pod, .. }: &Cleaning) -> Result<Election> {
        let client = self.options.cluster.client();
        let Some(pod) = pod else { return Ok(Election::new(client, namespace, LEASE, "kubectl-leftovers")) };
        let workload = workload_of(&client, namespace, pod).await;
        let workload =
            workload.with_context(|| format!("cannot find the workload of the Pod {namespace}/{pod}"))?;
        Ok(Election::new(client, namespace, LEASE, pod).owned_by(workload))
    }
}
