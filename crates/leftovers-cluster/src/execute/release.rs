//! Releasing a lock at once. It alone has no second reading and no backup: a hook has time for neither.

use std::ops::ControlFlow;
use std::time::Duration;

use jiff::Timestamp;
use kube::api::ListParams;
use leftovers_core::inventory::{Access, Catalog, Inventory};
use leftovers_core::model::kinds::{
    CONFIG_MAP, ENDPOINT_SLICE, ENDPOINTS, GroupKind, LEASE, NODE, POD, Resource, SERVICE, api_version,
    known_resources,
};
use leftovers_core::model::{Json, ObjectKey, Record, Selector};
use leftovers_core::plan::{
    Change, HeldLock, Location, LockRelease, PodQuery, ReleaseStep, SavedObject, release_service,
};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::outcome::{Outcome, Status};
use crate::client::{ApiError, Call, Cluster, Collection, parse, server_time};
use crate::read::list::Detail;

const PAUSE: Duration = Duration::from_millis(250);
/// For each list that serves only a warning.
const SEARCH: Duration = Duration::from_secs(2);

/// What the caller of a release vouches for, and how long it may take.
#[derive(Clone, Copy)]
pub struct ReleaseTerms<'a> {
    /// This Pod or workload has stopped leading.
    pub holder: Option<&'a str>,
    /// The holder's Pod is in this namespace, if it is anywhere.
    pub holder_namespace: Option<&'a str>,
    pub timeout: Duration,
}

struct Releaser<'a> {
    cluster: &'a Cluster,
    location: Location,
    holder: Option<&'a str>,
    holder_namespace: Option<&'a str>,
    release: LockRelease,
    started: Instant,
    /// Its Namespace, its Service and the Nodes, as far as the caller may read them. They are read once.
    related: Option<Vec<Record>>,
    deleted: Option<SavedObject>,
}

impl Cluster {
    /// With a `holder`, only if that Pod or workload holds it. With none, as soon as its holder is proven gone.
    pub async fn release(
        &self,
        resource: &Resource,
        key: ObjectKey,
        terms: ReleaseTerms<'_>,
    ) -> Result<Outcome, ApiError> {
        match known(&ENDPOINTS).filter(|_| key.kind == SERVICE) {
            Some(endpoints) => self.release_service(&endpoints, key, terms).await,
            None => self.release_lock(resource, key, terms).await,
        }
    }

    /// The objects that a prefix stands for, and that match `selector`.
    pub async fn expand(
        &self,
        resource: &Resource,
        prefix: &ObjectKey,
        selector: &Selector,
    ) -> Result<Vec<ObjectKey>, ApiError> {
        let reduce = |version: &str, object, _: Option<&_>| {
            let record = Record::new(&resource.kind, version, &object);
            (prefix.stands_for(&record.key) && record.matches(selector)).then(|| record.key.clone())
        };
        Ok(self
            .list(resource, &prefix.namespace, Detail::Metadata, reduce)
            .await?
            .items
            .into_iter()
            .flatten()
            .collect())
    }

    /// Its Endpoints go first, with the usual proof, unless the Service itself has to stay.
    async fn release_service(
        &self,
        endpoints: &Resource,
        key: ObjectKey,
        terms: ReleaseTerms<'_>,
    ) -> Result<Outcome, ApiError> {
        let ObjectKey { namespace, name, .. } = &key;
        let location =
            Location { api_version: "v1".to_owned(), plural: "services".to_owned(), key: key.clone() };
        let mut has_released = false;
        loop {
            let Some(service) = self.fetch(location.clone()).await? else {
                return Ok(Outcome::new(key, Status::Absent, "it does not exist"));
            };
            let slices = Collection::new("discovery.k8s.io/v1", "endpointslices", namespace);
            let slices = self
                .object(
                    slices.list(&ListParams::default().labels(&format!("kubernetes.io/service-name={name}"))),
                )
                .await?;
            let mut records: Vec<_> = slices["items"]
                .items()
                .iter()
                .map(|slice| Record::new(&ENDPOINT_SLICE, "v1", slice))
                .collect();
            records.extend(
                self.find(Collection::new("v1", "endpoints", namespace).get(name))
                    .await?
                    .iter()
                    .map(Record::of),
            );
            records.extend(
                self.find_if_allowed(Collection::namespaces().get(namespace))
                    .await?
                    .iter()
                    .chain([&service.body])
                    .map(Record::of),
            );
            match release_service(&key, &Inventory::new(Timestamp::now(), Catalog::default(), records)) {
                ReleaseStep::Wait(_) if !has_released => {
                    let outcome = self
                        .release_lock(endpoints, ObjectKey::new(&ENDPOINTS, namespace, name), terms)
                        .await?;
                    if !outcome.status.is_done() {
                        return Ok(outcome);
                    }
                    has_released = true;
                }
                ReleaseStep::Wait(why) | ReleaseStep::Refuse(why) => return Ok(Outcome::skipped(key, &why)),
                ReleaseStep::Unchanged(note) => return Ok(Outcome::new(key, Status::Unchanged, note)),
                ReleaseStep::Act(plan) => {
                    for action in &plan.actions {
                        self.apply(action, &service).await?;
                    }
                    let deadline = Instant::now() + terms.timeout;
                    let is_gone = self
                        .wait_until_gone(&service, |_: &[String]| Instant::now() < deadline)
                        .await
                        .is_ok();
                    return Ok(Outcome::new(
                        key,
                        if is_gone { Status::Removed } else { Status::Terminating },
                        "released",
                    ));
                }
            }
        }
    }

    async fn release_lock(
        &self,
        resource: &Resource,
        key: ObjectKey,
        terms: ReleaseTerms<'_>,
    ) -> Result<Outcome, ApiError> {
        let ReleaseTerms { holder, holder_namespace, timeout } = terms;
        let mut releaser = Releaser {
            cluster: self,
            location: Location {
                api_version: api_version(&key.kind.group, "v1"),
                plural: resource.plural.clone(),
                key,
            },
            holder,
            holder_namespace,
            release: LockRelease::new(holder.map(str::to_owned), timeout),
            started: Instant::now(),
            related: None,
            deleted: None,
        };
        let (deadline, mut waiting) = (releaser.started + timeout, None);
        while let Ok(attempt) = timeout_at(deadline, releaser.attempt()).await {
            match attempt? {
                ControlFlow::Break(outcome) => {
                    // The garbage collector has to let go of it first.
                    let goes_on = |_: &[String]| Instant::now() < deadline;
                    return Ok(match releaser.deleted {
                        Some(copy) if self.wait_until_gone(&copy, goes_on).await.is_err() => Outcome::new(
                            outcome.object,
                            Status::Terminating,
                            "it is deleted, but still there",
                        ),
                        _ => outcome,
                    });
                }
                ControlFlow::Continue(outcome) => waiting = Some(outcome),
            }
            sleep(PAUSE).await;
        }
        waiting.ok_or(ApiError::TimedOut(timeout))
    }

    /// The locks that may have been meant, as far as the caller may list them and that is quick.
    pub async fn locks_near(&self, resource: &Resource, namespace: &str) -> Vec<ObjectKey> {
        let list = async |resource: &Resource, namespace: &str| {
            let reduce = |version: &str, object, _: Option<&_>| {
                let record = Record::new(&resource.kind, version, &object);
                (resource.kind != CONFIG_MAP || record.is_lock()).then(|| record.key.clone())
            };
            let listed =
                timeout(SEARCH, self.list(resource, namespace, Detail::Evidence, reduce)).await.ok()?.ok()?;
            Some(listed.items.into_iter().flatten().collect::<Vec<_>>())
        };
        let mut found = Vec::new();
        if let Some(leases) = known(&LEASE) {
            found = match list(&leases, "").await {
                Some(everywhere) => everywhere,
                None => list(&leases, namespace).await.unwrap_or_default(),
            };
        }
        if let Some(others) = if resource.kind == LEASE { known(&CONFIG_MAP) } else { Some(resource.clone()) }
        {
            found.extend(list(&others, namespace).await.unwrap_or_default());
        }
        found
    }
}

impl Releaser<'_> {
    /// It continues with the outcome to report if time runs out.
    async fn attempt(&mut self) -> Result<ControlFlow<Outcome, Outcome>, ApiError> {
        let key = self.location.key.clone();
        let end = |status, note: &str| Ok(ControlFlow::Break(Outcome::new(key.clone(), status, note)));
        let elapsed = self.started.elapsed();
        let answer = match self.cluster.send(Call::get(&self.location)).await {
            Err(ApiError::NoSuchObject(_)) => return end(Status::Absent, "it does not exist"),
            answer => answer?,
        };
        let copy = SavedObject::new(self.location.plural.clone(), parse(answer.body())?);
        let Some(held) = HeldLock::of(&copy.body) else { return end(Status::Unchanged, "nobody holds it") };

        let (mut records, access) = self.pods(&held).await?;
        records.extend(self.related(&held).await?.iter().chain([&held.record]).cloned());
        let mut catalog = Catalog::default();
        if let Some(pods) = known(&POD) {
            catalog.insert(pods, access);
        }
        let inventory =
            Inventory::new(server_time(&answer)?, catalog, records).of_cluster(self.cluster.endpoint.clone());

        let plan = match self.release.next(&held, &inventory, elapsed) {
            ReleaseStep::Unchanged(note) => return end(Status::Unchanged, &note),
            ReleaseStep::Refuse(why) => return Ok(ControlFlow::Break(Outcome::skipped(key, &why))),
            ReleaseStep::Wait(why) => return Ok(ControlFlow::Continue(Outcome::skipped(key, &why))),
            ReleaseStep::Act(plan) => plan,
        };
        let Some(action) = plan.actions.first() else {
            return end(Status::Unchanged, "there is nothing to do");
        };
        match (self.cluster.apply(action, &copy).await, &action.change) {
            (Ok(_), Change::Empty(_)) => end(Status::Emptied, "released, and left in place"),
            (Ok(_), _) => {
                self.deleted = Some(copy);
                end(Status::Removed, "released")
            }
            (Err(ApiError::NoSuchObject(_)), _) => end(Status::Unchanged, "it does not exist"),
            (Err(error), _) if error.has_code(409) => Ok(ControlFlow::Continue(Outcome::conflict(key))),
            (Err(error), _) => Err(error),
        }
    }

    /// The Pods that could be its holder, and whether those are all.
    async fn pods(&self, held: &HeldLock) -> Result<(Vec<Record>, Access), ApiError> {
        let own_namespace = self.location.key.namespace.as_str();
        if let Some(name) = self.holder {
            let call = Collection::new("v1", "pods", own_namespace).get(name);
            let pod =
                if held.goes_by_ip() && !name.contains('/') { self.cluster.find(call).await? } else { None };
            return Ok((pod.iter().map(Record::of).collect(), Access::Skipped));
        }
        let (mut pods, mut access) = (Vec::new(), Access::Read);
        for PodQuery { namespace, field_selector } in held.holder_queries() {
            let list = |scope| {
                Collection::new("v1", "pods", scope).list(&ListParams::default().fields(&field_selector))
            };
            let vouched = self.holder_namespace.filter(|_| namespace.is_empty());
            let found = match self.cluster.object(list(vouched.unwrap_or(&namespace))).await {
                // A holder that is seen to go from the lock's own namespace is gone all the same.
                Err(error) if error.has_code(403) => {
                    access = error.as_access();
                    self.cluster.find_if_allowed(list(own_namespace)).await?.unwrap_or_default()
                }
                found => found?,
            };
            pods.extend(found["items"].items().iter().map(|pod| Record::new(&POD, "v1", pod)));
        }
        Ok((pods, access))
    }

    async fn related(&mut self, held: &HeldLock) -> Result<&[Record], ApiError> {
        if self.related.is_none() {
            let ObjectKey { kind, namespace, name } = &self.location.key;
            let service =
                (*kind == ENDPOINTS).then(|| Collection::new("v1", "services", namespace).get(name));
            let mut records = Vec::new();
            for call in [Collection::namespaces().get(namespace)].into_iter().chain(service) {
                records.extend(self.cluster.find_if_allowed(call).await?.iter().map(Record::of));
            }
            if let Some(nodes) = known(&NODE).filter(|_| self.holder.is_none() && held.needs_nodes()) {
                let reduce = |version: &str, node, _: Option<&_>| Record::new(&NODE, version, &node);
                match self.cluster.list(&nodes, "", Detail::Evidence, reduce).await {
                    Err(error) if error.has_code(403) => {}
                    listed => records.extend(listed?.items),
                }
            }
            self.related = Some(records);
        }
        Ok(self.related.as_deref().unwrap_or_default())
    }
}

fn known(kind: &GroupKind) -> Option<Resource> {
    known_resources().into_iter().find(|resource| resource.kind == *kind)
}
