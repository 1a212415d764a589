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

/// What is left to find out about one reading.
pub(super) struct Completion<'p> {
    purpose: Purpose<'p>,
    /// The kinds that have been listed as metadata.
    deferred: BTreeSet<GroupKind>,
    is_over: bool,
}

impl<'p> Completion<'p> {
    pub(super) fn new(purpose: Purpose<'p>, deferred: BTreeSet<GroupKind>) -> Self {
        Self { purpose, deferred, is_over: false }
    }

    pub(super) fn of_everything() -> Self {
        Self::new(Purpose::Everything, BTreeSet::new())
    }

    /// Whether an analysis could ask for anything.
    fn is_open(&self, inventory: &Inventory) -> bool {
        !self.is_over && (!self.deferred.is_empty() || inventory.has_unread_parts())
    }

    /// What to read next. Only bodies make another round worth its time, since they decide what else is wanted.
    fn next(&mut self, analysis: &Analysis) -> Vec<Wanted> {
        let deferred = std::mem::take(&mut self.deferred);
        let needs_bodies = !deferred.is_empty()
            && match self.purpose {
                Purpose::Everything => true,
                Purpose::Findings => analysis.findings_need_bodies(&deferred),
                Purpose::Other(needs_bodies) => needs_bodies(analysis, &deferred),
            };
        self.is_over = !needs_bodies;
        if needs_bodies { deferred.iter().map(Wanted::bodies).collect() } else { analysis.wanted() }
    }
}

impl Cluster {
    /// Adds what an analysis of the inventory asks for. If the last analysis asks for nothing, it is of the inventory as
    /// that stays, so `judge` is given it.
    pub(super) async fn complete<T>(
        &self,
        inventory: &mut Inventory,
        settings: &Settings,
        mut completion: Completion<'_>,
        judge: impl FnOnce(Analysis) -> T,
    ) -> Option<T> {
        self.fetch_foreseen(inventory, settings, completion.purpose).await;
        while completion.is_open(inventory) {
            let analysis = Analysis::new(inventory, settings);
            let wanted = completion.next(&analysis);
            if wanted.is_empty() {
                return Some(judge(analysis));
            }
            drop(analysis);
            self.fetch_wanted(inventory, settings, &wanted).await;
        }
        None
    }

    /// Reads what an analysis is known to want, without making one.
    async fn fetch_foreseen(&self, inventory: &mut Inventory, settings: &Settings, purpose: Purpose<'_>) {
        let mut wanted = Wanted::releases(inventory);
        wanted.extend(Wanted::searches_for_replaced_generations(inventory, settings));
        // A plan may remove objects that are no findings.
        if matches!(purpose, Purpose::Everything) {
            wanted.extend(Wanted::stored_versions(inventory));
        }
        self.fetch_wanted(inventory, settings, &wanted).await;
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
        wanted: &'w Wanted,
    ) -> Option<Fetched<'w>> {
        let Wanted { part, object, .. } = wanted;
        let (kind, namespace) = (&object.kind, object.namespace.as_str());
        let resource = inventory.catalog().resource(kind)?;
        let reduce = |version: &str, object, _: Option<&_>| Record::new(kind, version, &object);
        match part {
            WantedPart::Content => {
                let secret = self.object(Collection::new("v1", "secrets", namespace).get(&object.name)).await;
                Some(Fetched::Content(Record::of(&secret.ok()?)))
            }
            WantedPart::NeighbouringValues => {
                let detail = Detail::OpaqueSecrets { not_older_than: wanted.revision() };
                let mut found = self.list(resource, namespace, detail, reduce).await.ok()?.items;
                found.retain(Record::mentions_anything);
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
