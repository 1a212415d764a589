//! One replica's part in an election, from candidacy to withdrawal.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Client};
use tokio::sync::oneshot;

use crate::campaign::{Campaign, Timing};
use crate::error::Error;
use crate::leadership::{Leadership, Publisher};
use crate::withdrawal;

/// A candidacy for one Lease.
#[derive(Clone)]
#[must_use]
pub struct Election {
    client: Client,
    namespace: String,
    lease: String,
    pod: String,
    owner: Option<OwnerReference>,
    timing: Timing,
    withdrawal_timeout: Duration,
}

/// Why [`Election::run`] returned. In every case, all that was published has been withdrawn.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Ending<T> {
    /// The work returned this.
    Finished(T),
    /// The shutdown future resolved, whether or not this replica led.
    Shutdown,
    /// The Lease could not be renewed in time, or was taken or deleted.
    Lost,
}

impl Election {
    /// `pod` is this replica's Pod. Its identity in the Lease is that name and a random suffix.
    pub fn new(client: Client, namespace: &str, lease: &str, pod: &str) -> Self {
        let [lease_duration, renew_deadline, retry_period] = [15, 10, 2].map(Duration::from_secs);
        Self {
            client,
            namespace: namespace.to_owned(),
            lease: lease.to_owned(),
            pod: pod.to_owned(),
            owner: None,
            timing: Timing { lease_duration, renew_deadline, retry_period },
            withdrawal_timeout: Duration::from_secs(10),
        }
    }

    /// Has the garbage collector remove the Lease and every published object along with this workload, which
    /// must be in the election's namespace. [`workload_of`](crate::workload_of) finds it.
    pub fn owned_by(self, workload: OwnerReference) -> Self {
        Self { owner: Some(workload), ..self }
    }

    /// Rivals wait `lease_duration`, in whole seconds, after the last change that they saw. The leader renews
    /// every `retry_period`, and stops if it has not managed to for `renew_deadline`. Each must be longer than
    /// the next. The defaults are client-go's: 15s, 10s and 2s.
    pub fn timing(self, lease_duration: Duration, renew_deadline: Duration, retry_period: Duration) -> Self {
        Self { timing: Timing { lease_duration, renew_deadline, retry_period }, ..self }
    }

    /// How long withdrawal may take. The default is 10s: Kubernetes kills a Pod 30s after it begins to
    /// terminate, and a preStop hook and the application's own shutdown need their share of that.
    pub fn withdrawal_timeout(self, timeout: Duration) -> Self {
        Self { withdrawal_timeout: timeout, ..self }
    }

    /// Waits to become the leader, then runs `work` until it returns, `shutdown` resolves or the Lease is lost.
    /// In the last two cases `work` is dropped. Only then are its objects withdrawn, and the Lease released.
    ///
    /// If this future is dropped, or `work` panics, withdrawal still happens in a task of its own, for as long
    /// as the runtime lives.
    pub async fn run<T>(
        self,
        shutdown: impl Future<Output = ()>,
        work: impl AsyncFnOnce(Leadership) -> T,
    ) -> Result<Ending<T>, Error> {
        self.check()?;
        let (won, has_won) = oneshot::channel();
        let (stop, stopped) = oneshot::channel::<()>();
        let supervisor = tokio::spawn(self.supervise(won, stopped));

        let lead = async {
            let leadership: Leadership = has_won.await.ok()?;
            let term = leadership.term.clone();
            term.bound(async { work(leadership).await }).await
        };
        let ending = tokio::select! {
            biased;
            () = shutdown => Ending::Shutdown,
            result = lead => result.map_or(Ending::Lost, Ending::Finished),
        };
        drop(stop);
        supervisor.await.map_err(|_| Error::Invalid("the runtime shut down before withdrawal"))??;
        Ok(ending)
    }

    fn check(&self) -> Result<(), Error> {
        let Timing { lease_duration, renew_deadline, retry_period } = self.timing;
        let stated = Duration::from_secs(lease_duration.as_secs());
        if stated <= renew_deadline || renew_deadline <= retry_period || retry_period.is_zero() {
            return Err(Error::Invalid(
                "the timing must have lease_duration > renew_deadline > retry_period > 0",
            ));
        }
        // These go while replicas still run: a Pod when it is force-deleted, a ReplicaSet after a rollout.
        if self.owner.as_ref().is_some_and(|owner| matches!(owner.kind.as_str(), "Pod" | "ReplicaSet")) {
            return Err(Error::Invalid(
                "the owner must outlive every replica, as a Deployment or StatefulSet does",
            ));
        }
        Ok(())
    }

    /// Its own task, so that neither the application's work nor its cancellation can hold it up.
    async fn supervise(
        self,
        won: oneshot::Sender<Leadership>,
        mut stopped: oneshot::Receiver<()>,
    ) -> Result<(), Error> {
        let Self { client, namespace, lease, pod, owner, timing, withdrawal_timeout } = self;
        // Random, so that a restarted container does not take its predecessor's term for its own.
        let identity = format!("{pod}_{:016x}", fastrand::u64(..));
        let api = Api::namespaced(client.clone(), &namespace);
        let campaign =
            Campaign { api, name: lease, identity: identity.clone(), owner: owner.clone(), timing };
        let publisher = Publisher::new(client, namespace, pod, identity, owner);

        let victory = tokio::select! {
            victory = campaign.win() => Some(victory?),
            _ = &mut stopped => None,
        };
        if let Some((lease, term)) = victory {
            let _ = won.send(Leadership { term: term.clone(), publisher: publisher.clone() });
            let asked_to_stop = tokio::select! {
                _ = term.bound(campaign.renew(lease, &term)) => false,
                _ = &mut stopped => true,
            };
            term.end();
            // The work must be over before a successor is let in.
            if !asked_to_stop {
                let _ = stopped.await;
            }
        }
        // Even with no victory: a write that was cut off may have won.
        withdrawal::withdraw(&publisher.published(), &campaign, withdrawal_timeout).await
    }
}

/// Resolves on SIGTERM or SIGINT. Call it early: the signals are caught from the moment that it returns.
#[cfg(unix)]
pub fn termination() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
