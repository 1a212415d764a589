//! Releasing a lock at once. It alone has no second reading and no backup: a hook has time for neither.

use std::time::Duration;

use http::Method;
use leftovers_core::kinds::{POD, Resource, api_version};
use leftovers_core::{Json, ObjectKey, Tenure, Withdrawal};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Outcome, Status};
use crate::api::{ApiError, Call, Collection, escape};
use crate::connection::Cluster;

const PAUSE: Duration = Duration::from_millis(250);

impl Cluster {
    /// With a `holder`, only if that Pod holds it. With none, as soon as the Pod that holds it is gone.
    pub async fn release(
        &self,
        resource: &Resource,
        key: ObjectKey,
        holder: Option<&str>,
        timeout: Duration,
    ) -> Result<Outcome, ApiError> {
        let path = Collection::new(&api_version(&key.kind.group, "v1"), &resource.plural, &key.namespace)
            .path_of(&key);
        let deadline = Instant::now() + timeout;
        let mut waiting = None;
        while let Ok(attempt) = timeout_at(deadline, self.try_release(&path, &key, holder)).await {
            match attempt? {
                outcome if outcome.status.is_done() => return Ok(outcome),
                outcome => waiting = Some(outcome),
            }
            sleep(PAUSE).await;
        }
        waiting.ok_or(ApiError::TimedOut(timeout))
    }

    async fn try_release(
        &self,
        path: &str,
        key: &ObjectKey,
        holder: Option<&str>,
    ) -> Result<Outcome, ApiError> {
        let outcome = |status, note: &str| Ok(Outcome::new(key.clone(), status, note));
        let Some(object) = self.find(Call::get(path)).await? else {
            return outcome(Status::Unchanged, "it does not exist");
        };
        let Some(tenure) = Tenure::of(&object) else { return outcome(Status::Unchanged, "nobody holds it") };
        if let Some(pod) = holder {
            let ips = if tenure.goes_by_ip() {
                self.addresses_of(&ObjectKey::new(&POD, &key.namespace, pod)).await?
            } else {
                Vec::new()
            };
            if !tenure.is_held_by(pod, &ips) {
                return outcome(Status::Unchanged, &format!("{pod} does not hold it"));
            }
        } else if let Some(pod) = self.living_holder(&tenure, &key.namespace).await? {
            return outcome(Status::Skipped, &format!("its holder, Pod {pod}, still exists"));
        }

        let (uid, version) = (&object["metadata"]["uid"], &object["metadata"]["resourceVersion"]);
        let (call, status, note) = match tenure.withdrawal() {
            Withdrawal::Delete => {
                let options = json!({"preconditions": {"uid": uid, "resourceVersion": version}, "propagationPolicy": "Background"});
                (Call::with_body(Method::DELETE, path, &options), Status::Removed, "released")
            }
            Withdrawal::Empty(mut patch) => {
                patch["metadata"]["resourceVersion"] = version.clone();
                (Call::with_body(Method::PATCH, path, &patch), Status::Emptied, "released, and left in place")
            }
        };
        match self.find(call).await {
            Err(error) if error.has_code(409) => Ok(Outcome::conflict(key.clone())),
            answer => answer.and_then(|_| outcome(status, note)),
        }
    }

    async fn addresses_of(&self, pod: &ObjectKey) -> Result<Vec<std::net::IpAddr>, ApiError> {
        let found = self
            .find(Call::get(Collection::new("v1", "pods", &pod.namespace).path_of(pod)))
            .await?
            .unwrap_or_default();
        Ok(found["status"]["podIPs"]
            .items()
            .iter()
            .filter_map(|entry| entry["ip"].text().parse().ok())
            .collect())
    }

    /// In any namespace, or only in the lock's own if the caller may not list the others.
    async fn living_holder(&self, tenure: &Tenure, namespace: &str) -> Result<Option<String>, ApiError> {
        let is_living = |pod: &&Value| !matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed");
        for selector in tenure.holder_selectors() {
            let list = |scope| {
                let pods = Collection::new("v1", "pods", scope);
                self.object(Call::get(format!("{}?fieldSelector={}", pods.path(), escape(&selector))))
            };
            let pods = match list("").await {
                Err(error) if error.has_code(403) => list(namespace).await,
                pods => pods,
            }?;
            if let Some(pod) = pods["items"].items().iter().find(is_living) {
                return Ok(Some(pod["metadata"]["name"].text().to_owned()));
            }
        }
        Ok(None)
    }
}
