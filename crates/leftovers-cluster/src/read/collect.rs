//! Reading every kind, cluster-wide and in pages, into an inventory.

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use leftovers_core::analysis::Settings;
use leftovers_core::inventory::{Access, Catalog, Inventory};
use leftovers_core::model::Record;
use leftovers_core::model::kinds::{
    CONFIG_MAP, CRD, DEPLOYMENT, GroupKind, POD, REPLICA_SET, Resource, SECRET,
};

use super::discovery::Served;
use super::kind_list::KindList;
use super::list::Detail;
use super::wanted::Completion;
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
        self.complete(&mut inventory, settings, Completion::of_everything(), |_| ()).await;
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
}
