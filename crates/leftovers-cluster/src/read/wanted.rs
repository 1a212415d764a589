//! Reading what an analysis asks for beyond the lists.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use leftovers_core::analysis::{Analysis, Settings, Wanted, WantedPart};
use leftovers_core::inventory::Inventory;
use leftovers_core::model::Record;
use leftovers_core::model::kinds::{GroupKind, Resource};

use super::kind_list::KindList;
use super::list::Detail;
use crate::client::{CONCURRENCY, Cluster, Collection};

/// What a reading is for, which decides whether it needs the bodies of bulky custom resources.
#[derive(Clone, Copy)]
pub enum Purpose<'p> {
    /// Anything at all, so every body is read.
    Everything,
    /// A report of every finding.
    Findings,
    /// Something narrower. The function says whether its answer could differ with the bodies of these kinds.
    Other(&'p (dyn Fn(&Analysis, &BTreeSet<GroupKind>) -> bool + Sync)),
}

enum Fetched<'w> {
    Content(Record),
    Search { kind: &'w GroupKind, namespace: Option<&'w str>, found: Vec<Record> },
    Bodies(Resource, KindList<Record>),
}

impl Cluster {
    /// Adds what an analysis of the inventory asks for. The `deferred` kinds have been listed as metadata.
    pub(super) async fn complete(
        &self,
        inventory: &mut Inventory,
        settings: &Settings,
        purpose: Purpose<'_>,
        mut deferred: BTreeSet<GroupKind>,
    ) {
        self.fetch_wanted(inventory, settings, &Wanted::releases(inventory)).await;
        // A plan may remove objects that are no findings.
        if matches!(purpose, Purpose::Everything) {
            self.fetch_wanted(inventory, settings, &Wanted::stored_versions(inventory)).await;
        }
        while !deferred.is_empty() || inventory.has_unread_parts() {
            let analysis = Analysis::new(inventory, settings);
            let needs_bodies = !deferred.is_empty()
                && match purpose {
                    Purpose::Everything => true,
                    Purpose::Findings => analysis.findings_need_bodies(&deferred),
                    Purpose::Other(needs_bodies) => needs_bodies(&analysis, &deferred),
                };
            let wanted =
                if needs_bodies { deferred.iter().map(Wanted::bodies).collect() } else { analysis.wanted() };
            drop(analysis);
            self.fetch_wanted(inventory, settings, &wanted).await;
            // Only bodies make another analysis worth its time, since they decide what else is wanted.
            if !needs_bodies {
                break;
            }
            deferred.clear();
        }
    }

    /// What cannot be read stays unread, and the findings that turn on it stay at most likely. A kind whose bodies cannot
    /// be listed becomes a blind spot.
    pub(super) async fn fetch_wanted(
        &self,
        inventory: &mut Inventory,
        settings: &Settings,
        wanted: &[Wanted],
    ) {
        let answers = stream::iter(wanted).map(|wanted| self.fetch_one(inventory, settings, wanted));
        let answers: Vec<_> = answers.buffer_unordered(CONCURRENCY).collect().await;
        let (mut catalog, mut relisted, mut records) =
            (inventory.catalog().clone(), BTreeSet::new(), Vec::new());
        for fetched in answers.into_iter().flatten() {
            match fetched {
                Fetched::Content(fuller) => inventory.refine(fuller),
                Fetched::Search { kind, namespace, found } => inventory.note_search(kind, namespace, &found),
                Fetched::Bodies(resource, listed) => {
                    relisted.insert(resource.kind.clone());
                    records.extend(listed.enter(resource, &mut catalog));
                }
            }
        }
        if !relisted.is_empty() {
            inventory.revise(inventory.now(), catalog, |record| relisted.contains(&record.key.kind), records);
        }
    }

    /// Each object is reduced to a record as it arrives, so no Secret's value is kept.
    async fn fetch_one<'w>(
        &self,
        inventory: &Inventory,
        settings: &Settings,
        Wanted { part, object, .. }: &'w Wanted,
    ) -> Option<Fetched<'w>> {
        let (kind, namespace) = (&object.kind, object.namespace.as_str());
        let resource = inventory.catalog().resource(kind)?;
        let reduce = |version: &str, object, _: Option<&_>| Record::new(kind, version, &object);
        match part {
            WantedPart::Content => {
                let secret = self.object(Collection::new("v1", "secrets", namespace).get(&object.name)).await;
                Some(Fetched::Content(Record::of(&secret.ok()?)))
            }
            WantedPart::NeighbouringValues => {
                let found = self.list(resource, namespace, Detail::OpaqueSecrets, reduce).await.ok()?.items;
                Some(Fetched::Search { kind, namespace: Some(namespace), found })
            }
            WantedPart::StoredVersions => {
                let mut found = Vec::new();
                for version in inventory.unlisted_versions(kind) {
                    let stored = Resource { versions: vec![version], ..resource.clone() };
                    found.extend(self.list(&stored, "", Detail::Evidence, reduce).await.ok()?.items);
                }
                Some(Fetched::Search { kind, namespace: None, found })
            }
            WantedPart::Bodies => {
                let reduce = |kind: &_, version: &_, object, previous: Option<&_>| {
                    Record::for_rules(kind, version, &object, settings, previous)
                };
                Some(Fetched::Bodies(
                    resource.clone(),
                    self.list_kind(resource, Detail::Evidence, reduce).await,
                ))
            }
        }
    }
}
