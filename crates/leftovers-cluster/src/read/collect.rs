//! Reading every kind, cluster-wide and in pages, into an inventory.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use leftovers_core::kinds::{CONFIG_MAP, CRD, DEPLOYMENT, GroupKind, POD, REPLICA_SET, SECRET};
use leftovers_core::{Access, Analysis, Catalog, Inventory, Json, ObjectKey, Record, Settings, Snapshot};
use serde_json::Value;

use super::discovery::Served;
use super::list::Detail;
use crate::client::wire::TOO_DEEP;
use crate::client::{ApiError, CONCURRENCY, Cluster, Collection};

/// As a rule the largest kinds. They start first, so that none of them runs alone at the end.
static BULKY: [&GroupKind; 6] = [&POD, &CONFIG_MAP, &SECRET, &REPLICA_SET, &DEPLOYMENT, &CRD];

/// How far a reading has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub kinds_read: usize,
    pub kinds: usize,
    pub objects: usize,
}

impl Cluster {
    /// Only a failure of discovery is an error. A kind that cannot be listed becomes a blind spot.
    pub async fn read(
        &self,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<Inventory, ApiError> {
        self.read_sharing(&[], settings, progress).await
    }

    /// Every object is still read from the server. `known` only saves keeping an equal record twice.
    pub(crate) async fn read_sharing(
        &self,
        known: &[Record],
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<Inventory, ApiError> {
        let reduce = |kind: &_, version: &_, object, previous: Option<&_>| {
            Record::for_rules(kind, version, &object, settings, previous).or_equal_in(known)
        };
        let (now, catalog, records) =
            self.list_all(settings, |kind| Detail::for_rules(settings, kind), reduce, progress).await?;
        let mut inventory = Inventory::new(now, catalog, records).of_cluster(self.endpoint.clone());
        self.verify_secrets(&mut inventory, settings).await;
        Ok(inventory)
    }

    /// The same reading, in a form that can be stored, and the inventory that it gives.
    pub async fn snapshot(
        &self,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<(Snapshot, Inventory), ApiError> {
        let redact = Snapshot::redactor(settings);
        let reduce = |kind: &_, version: &_, object, _: Option<&_>| {
            serde_json::value::to_raw_value(&redact(kind, version, object))
        };
        let (now, catalog, objects) = self.list_all(settings, |_| Detail::Whole, reduce, progress).await?;
        let unstorable = ApiError::Unexpected("an object that can be stored");
        let objects = objects.into_iter().collect::<Result<_, _>>().map_err(|_| unstorable.clone())?;
        let mut snapshot = Snapshot::new(now, catalog, objects).of_cluster(self.endpoint.clone());
        let mut inventory = snapshot.inventory(settings).map_err(|_| unstorable)?;
        self.verify_secrets(&mut inventory, settings).await;
        snapshot.note_verified_secrets(&inventory);
        Ok((snapshot.of_cluster(inventory.cluster()), inventory))
    }

    /// Reduces each object as it arrives, given what the one before it became.
    async fn list_all<T>(
        &self,
        settings: &Settings,
        detail: impl Fn(&GroupKind) -> Detail,
        reduce: impl Fn(&GroupKind, &str, Value, Option<&T>) -> T,
        progress: impl Fn(Progress),
    ) -> Result<(Timestamp, Catalog, Vec<T>), ApiError> {
        let mut discovery = self.discover().await?;
        let rank = |served: &Served| BULKY.iter().position(|kind| **kind == served.resource.kind);
        // Custom kinds come as JSON, which takes the server longer than the built-in kinds that are left.
        discovery
            .kinds
            .sort_by_key(|served| (rank(served).unwrap_or(BULKY.len()), !served.resource.kind.is_custom()));
        let kinds = discovery.kinds.len();
        let mut catalog = Catalog::discovered(discovery.unavailable);
        let (mut reduced, too_deep) = (Vec::new(), Mutex::new(BTreeSet::new()));

        let list = async |served: Served| {
            let (wanted, resource) = (served.holds_evidence(settings), served.resource);
            let reduce = |version: &str, object: Value, previous: Option<&T>| {
                if object.get(TOO_DEEP).is_some() {
                    let [namespace, name] =
                        ["namespace", "name"].map(|field| object["metadata"][field].text());
                    let key = ObjectKey::new(&resource.kind, namespace, name);
                    too_deep.lock().unwrap_or_else(PoisonError::into_inner).insert(key);
                }
                reduce(&resource.kind, version, object, previous)
            };
            let list_in = |namespace| self.list(&resource, namespace, detail(&resource.kind), reduce);
            let listed = match if wanted { Some(list_in("").await) } else { None } {
                None => (Access::Skipped, Vec::new()),
                Some(Ok(found)) => (Access::Read, found.items),
                Some(Err(error))
                    if error.has_code(403)
                        && resource.namespaced
                        && let Ok(found) = list_in(&self.fallback_namespace).await =>
                {
                    (Access::Within([self.fallback_namespace.clone()].into()), found.items)
                }
                Some(Err(error)) => (Access::Unreadable(error.to_string()), Vec::new()),
            };
            (resource, listed)
        };
        let mut lists = stream::iter(discovery.kinds).map(list).buffer_unordered(CONCURRENCY).enumerate();
        while let Some((index, (resource, (access, found)))) = lists.next().await {
            reduced.extend(found);
            catalog.insert(resource, access);
            progress(Progress { kinds_read: index + 1, kinds, objects: reduced.len() });
        }
        for key in too_deep.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            catalog.note_too_deep(key.clone());
        }
        Ok((discovery.now, catalog, reduced))
    }

    async fn verify_secrets(&self, inventory: &mut Inventory, settings: &Settings) {
        if !inventory.has_unchecked_secrets() {
            return;
        }
        let keys: Vec<_> =
            Analysis::new(inventory, settings).secrets_to_verify().map(|r| r.key.clone()).collect();
        self.fetch_secrets(inventory, &keys).await;
    }

    /// A Secret that cannot be fetched stays unverified, and so at most likely.
    pub(crate) async fn fetch_secrets(&self, inventory: &mut Inventory, keys: &[ObjectKey]) {
        let fetch =
            |key: &ObjectKey| self.object(Collection::new("v1", "secrets", &key.namespace).get(&key.name));
        let mut secrets = stream::iter(keys).map(fetch).buffer_unordered(CONCURRENCY);
        while let Some(answer) = secrets.next().await {
            if let Ok(secret) = answer {
                inventory.refine(Record::of(&secret));
            }
        }
    }
}
