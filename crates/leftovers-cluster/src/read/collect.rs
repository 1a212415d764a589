//! Reading every kind, cluster-wide and in pages, into an inventory.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use leftovers_core::kinds::{CONFIG_MAP, CRD, DEPLOYMENT, GroupKind, POD, REPLICA_SET, Resource, SECRET};
use leftovers_core::{Access, Catalog, Inventory, Json, ObjectKey, Record, Settings};
use serde_json::Value;

use super::discovery::Served;
use super::list::Detail;
use super::wanted::Need;
use crate::client::wire::TOO_DEEP;
use crate::client::{ApiError, CONCURRENCY, Cluster};

/// As a rule the largest kinds. They start first, so that none of them runs alone at the end.
static BULKY: [&GroupKind; 6] = [&POD, &CONFIG_MAP, &SECRET, &REPLICA_SET, &DEPLOYMENT, &CRD];

/// How far a reading has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub kinds_read: usize,
    pub kinds: usize,
    pub objects: usize,
}

/// The objects of one kind, as far as they could be listed.
pub(super) struct KindList<T> {
    access: Access,
    pub(super) items: Vec<T>,
    too_deep: BTreeSet<ObjectKey>,
    pub(super) was_given_up: bool,
}

impl<T> KindList<T> {
    fn empty(access: Access) -> Self {
        Self { access, items: Vec::new(), too_deep: BTreeSet::new(), was_given_up: false }
    }

    /// Tells the catalog how much of the kind was seen, and gives the objects.
    pub(super) fn enter(self, resource: Resource, catalog: &mut Catalog) -> Vec<T> {
        catalog.insert(resource, self.access);
        self.too_deep.into_iter().for_each(|key| catalog.note_too_deep(key));
        self.items
    }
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
        let list = async |resource: &Resource| {
            self.list_kind(resource, Detail::for_rules(settings, &resource.kind), reduce).await
        };
        let (now, catalog, records) = self.list_all(settings, list, progress).await?;
        let mut inventory = Inventory::new(now, catalog, records).of_cluster(self.endpoint.clone());
        self.complete(&mut inventory, settings, Need::Plans).await;
        Ok(inventory)
    }

    /// Runs `list` for every kind that holds evidence.
    pub(super) async fn list_all<T>(
        &self,
        settings: &Settings,
        list: impl AsyncFn(&Resource) -> KindList<T>,
        progress: impl Fn(Progress),
    ) -> Result<(Timestamp, Catalog, Vec<T>), ApiError> {
        let mut discovery = self.discover().await?;
        let rank = |served: &Served| BULKY.iter().position(|kind| **kind == served.resource.kind);
        // Custom kinds come as JSON, which takes the server longer than the built-in kinds that are left.
        discovery
            .kinds
            .sort_by_key(|served| (rank(served).unwrap_or(BULKY.len()), !served.resource.kind.is_custom()));
        let kinds = discovery.kinds.len();
        let (mut catalog, mut reduced) = (Catalog::discovered(discovery.unavailable), Vec::new());
        let list = async |served: Served| {
            let listed = if served.holds_evidence(settings) {
                list(&served.resource).await
            } else {
                KindList::empty(Access::Skipped)
            };
            (served.resource, listed)
        };
        let mut lists = stream::iter(discovery.kinds).map(list).buffer_unordered(CONCURRENCY).enumerate();
        while let Some((index, (resource, listed))) = lists.next().await {
            reduced.extend(listed.enter(resource, &mut catalog));
            progress(Progress { kinds_read: index + 1, kinds, objects: reduced.len() });
        }
        Ok((discovery.now, catalog, reduced))
    }

    /// Everywhere, or else in the one namespace that may be allowed. It reduces each object as it arrives, given what
    /// the one before it became.
    pub(super) async fn list_kind<T>(
        &self,
        resource: &Resource,
        detail: Detail,
        reduce: impl Fn(&GroupKind, &str, Value, Option<&T>) -> T,
    ) -> KindList<T> {
        let too_deep = Mutex::new(BTreeSet::new());
        let reduce = |version: &str, object: Value, previous: Option<&T>| {
            if object.get(TOO_DEEP).is_some() {
                let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].text());
                let key = ObjectKey::new(&resource.kind, namespace, name);
                too_deep.lock().unwrap_or_else(PoisonError::into_inner).insert(key);
            }
            reduce(&resource.kind, version, object, previous)
        };
        let list_in = |namespace| self.list(resource, namespace, detail, reduce);
        let (access, found) = match list_in("").await {
            Ok(found) => (Access::Read, found),
            Err(error)
                if error.has_code(403)
                    && resource.namespaced
                    && let Ok(found) = list_in(&self.fallback_namespace).await =>
            {
                (Access::Within([self.fallback_namespace.clone()].into()), found)
            }
            Err(error) => return KindList::empty(Access::Unreadable(error.to_string())),
        };
        let too_deep = too_deep.into_inner().unwrap_or_else(PoisonError::into_inner);
        KindList { access, items: found.items, too_deep, was_given_up: found.was_given_up }
    }
}
