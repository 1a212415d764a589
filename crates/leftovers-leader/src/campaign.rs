//! Winning and renewing the Lease, as client-go does it.

use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, OwnerReference};
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::{PostParams, WatchEvent, WatchParams};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::error::{code, is_final};
use crate::term::{Moment, Term};

pub(crate) struct Campaign {
    pub(crate) api: Api<Lease>,
    pub(crate) name: String,
    pub(crate) identity: String,
    pub(crate) owner: Option<OwnerReference>,
    pub(crate) timing: Timing,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub(crate) lease_duration: Duration,
    pub(crate) renew_deadline: Duration,
    pub(crate) retry_period: Duration,
}

/// What a candidate last saw of a rival. No other machine's clock is trusted: a term runs from the moment at
/// which this replica saw the Lease change.
#[derive(Default)]
struct Observation {
    spec: Option<LeaseSpec>,
    held_until: Option<Instant>,
}

pub(crate) fn holder(lease: &Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}

impl Campaign {
    /// Waits for as long as it takes. Only a refusal that cannot pass is an error.
    pub(crate) async fn win(&self) -> kube::Result<(Lease, Term)> {
        let mut seen = Observation::default();
        loop {
            match self.attempt(&mut seen).await {
                Ok(Some(won)) => return Ok(won),
                Ok(None) => {}
                Err(error) if is_final(&error) => return Err(error),
                Err(_) => sleep(self.timing.retry_period).await,
            }
        }
    }

    async fn attempt(&self, seen: &mut Observation) -> kube::Result<Option<(Lease, Term)>> {
        let deadline = self.timing.renew_deadline;
        let Ok(lease) = timeout(deadline, self.api.get_opt(&self.name)).await else { return Ok(None) };
        let lease = lease?;
        // A Lease that vanishes while held changes nothing: its holder does not know yet, and still acts.
        if let Some(lease) = &lease {
            self.observe(seen, lease);
        }
        if let Some(until) = seen.held_until.filter(|until| Instant::now() < *until) {
            match lease.and_then(|lease| lease.metadata.resource_version) {
                Some(version) => self.follow(seen, &version, until).await?,
                None => tokio::time::sleep_until(until.min(Instant::now() + self.timing.retry_period)).await,
            }
            return Ok(None);
        }
        let sent = Moment::now();
        match timeout(deadline, self.write(lease)).await {
            Ok(Ok(won)) => Ok(Some((won, Term::begin(sent, deadline)))),
            Ok(Err(error)) if code(&error) != Some(409) => Err(error),
            _ => Ok(None),
        }
    }

    fn observe(&self, seen: &mut Observation, lease: &Lease) {
        if seen.spec != lease.spec {
            let stated =
                lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
            let duration = stated.map_or(self.timing.lease_duration, Duration::from_secs);
            let is_rivals = !["", &self.identity].contains(&holder(lease));
            *seen = Observation {
                spec: lease.spec.clone(),
                held_until: is_rivals.then(|| Instant::now() + duration),
            };
        }
    }

    /// Watches until the Lease is released, deleted or out of time. Only a watch sees the release that
    /// precedes an orderly deletion.
    async fn follow(&self, seen: &mut Observation, version: &str, until: Instant) -> kube::Result<()> {
        let parameters = WatchParams::default().fields(&format!("metadata.name={}", self.name));
        let Ok(events) = timeout_at(until, self.api.watch(&parameters, version)).await else { return Ok(()) };
        let mut events = pin!(events?);
        while let Some(until) = seen.held_until {
            match timeout_at(until, events.try_next()).await.unwrap_or(Ok(None))? {
                Some(WatchEvent::Added(lease) | WatchEvent::Modified(lease)) => self.observe(seen, &lease),
                Some(WatchEvent::Bookmark(_)) => {}
                Some(WatchEvent::Error(status)) => return Err(kube::Error::Api(status)),
                Some(WatchEvent::Deleted(_)) | None => break,
            }
        }
        Ok(())
    }

    /// Renews until the Lease is another's, or gone. The caller stops it when the term runs out.
    pub(crate) async fn renew(&self, mut lease: Lease, term: &Term) {
        loop {
            sleep(self.timing.retry_period).await;
            let sent = Moment::now();
            let current = match self.write(Some(lease.clone())).await {
                Ok(renewed) => {
                    term.extend(sent);
                    renewed
                }
                Err(_) => match self.api.get_opt(&self.name).await {
                    Ok(Some(current)) if holder(&current) == self.identity => current,
                    Ok(_) => return,
                    Err(_) => continue,
                },
            };
            lease = current;
        }
    }

    /// The server refuses this unless the Lease is still exactly `seen`.
    async fn write(&self, seen: Option<Lease>) -> kube::Result<Lease> {
        let exists = seen.is_some();
        let mut lease = seen.unwrap_or_default();
        let takes_over = holder(&lease) != self.identity;
        let now = Some(MicroTime(Timestamp::now()));
        let spec = lease.spec.get_or_insert_default();
        if takes_over {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions =
                Some(spec.lease_transitions.unwrap_or_default().saturating_add(exists.into()));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds =
            Some(self.timing.lease_duration.as_secs().try_into().unwrap_or(i32::MAX));
        lease.metadata.name = Some(self.name.clone());
        if let Some(owner) = &self.owner {
            lease.metadata.owner_references = Some(vec![owner.clone()]);
        }
        let parameters = PostParams::default();
        if exists {
            self.api.replace(&self.name, &parameters, &lease).await
        } else {
            self.api.create(&parameters, &lease).await
        }
    }
}
