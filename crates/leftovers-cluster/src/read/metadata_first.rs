//! A reading that leaves the bodies of bulky custom resources, such as vulnerability reports, unread if it can.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use futures_util::{StreamExt, stream};
use leftovers_core::kinds::{GroupKind, Resource};
use leftovers_core::{Analysis, Inventory, Record, Settings, are_generations};
use tokio_util::sync::CancellationToken;

use super::collect::Progress;
use super::list::Detail;
use super::wanted::Need;
use crate::client::{ApiError, CONCURRENCY, Cluster};

/// What a reading is for, which decides whether it needs those bodies.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Purpose<'p> {
    /// Anything at all, so every body is read.
    Everything,
    /// A report of every finding.
    Findings,
    /// Something narrower. The function says whether its answer could differ with the bodies of these kinds.
    Other(&'p (dyn Fn(&Analysis, &BTreeSet<GroupKind>) -> bool + Sync)),
}

impl Cluster {
    /// Like [`Self::read`], but the inventory is good only for `purpose`.
    pub async fn read_for(
        &self,
        purpose: Purpose<'_>,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<Inventory, ApiError> {
        // ConfigMaps are listed first, and often show at once that the bodies are needed. That saves a list of metadata.
        let (bodies_wanted, deferred) = (CancellationToken::new(), Mutex::new(BTreeSet::new()));
        if matches!(purpose, Purpose::Everything) {
            bodies_wanted.cancel();
        }
        let reduce = |kind: &_, version: &_, object, previous: Option<&Record>| {
            let record = Record::for_rules(kind, version, &object, settings, previous);
            if matches!(purpose, Purpose::Findings)
                && previous.is_some_and(|previous| are_generations(previous, &record))
            {
                bodies_wanted.cancel();
            }
            record
        };
        let list = async |resource: &Resource| {
            let (kind, list) = (&resource.kind, |detail| self.list_kind(resource, detail, reduce));
            if settings.may_defer_bodies(kind) && !bodies_wanted.is_cancelled() {
                let sample = list(Detail::EvidenceUnlessBulky).await;
                if !sample.was_given_up {
                    return sample;
                }
                if let Some(metadata) = bodies_wanted.run_until_cancelled(list(Detail::Metadata)).await {
                    deferred.lock().unwrap_or_else(PoisonError::into_inner).insert(kind.clone());
                    return metadata;
                }
            }
            list(Detail::for_rules(settings, kind)).await
        };
        let (now, catalog, records) = self.list_all(settings, list, progress).await?;
        let mut inventory = Inventory::new(now, catalog, records).of_cluster(self.endpoint.clone());
        let deferred = deferred.into_inner().unwrap_or_else(PoisonError::into_inner);

        let needs_bodies = |analysis: &Analysis| match purpose {
            Purpose::Everything => true,
            Purpose::Findings => analysis.findings_need_bodies(&deferred),
            Purpose::Other(needs_bodies) => needs_bodies(analysis, &deferred),
        };
        if !deferred.is_empty() && needs_bodies(&Analysis::new(&inventory, settings)) {
            self.read_bodies(&mut inventory, &deferred, settings).await;
        }
        let need = if matches!(purpose, Purpose::Everything) { Need::Plans } else { Need::Findings };
        self.complete(&mut inventory, settings, need).await;
        Ok(inventory)
    }

    /// Lists these kinds again. One that fails now becomes a blind spot, as in any reading.
    async fn read_bodies(&self, inventory: &mut Inventory, kinds: &BTreeSet<GroupKind>, settings: &Settings) {
        let reduce = |kind: &_, version: &_, object, previous: Option<&_>| {
            Record::for_rules(kind, version, &object, settings, previous)
        };
        let (mut catalog, mut records) = (inventory.catalog().clone(), Vec::new());
        let resources: Vec<_> = kinds.iter().filter_map(|kind| catalog.resource(kind)).cloned().collect();
        let list =
            async |resource: Resource| (self.list_kind(&resource, Detail::Evidence, reduce).await, resource);
        let mut lists = stream::iter(resources).map(list).buffer_unordered(CONCURRENCY);
        while let Some((listed, resource)) = lists.next().await {
            records.extend(listed.enter(resource, &mut catalog));
        }
        inventory.revise(inventory.now(), catalog, |record| kinds.contains(&record.key.kind), records);
    }
}
