//! Reading what an analysis asks for beyond the lists.

use futures_util::{StreamExt, stream};
use leftovers_core::kinds::{GroupKind, Resource, SECRET};
use leftovers_core::{Analysis, Inventory, Record, Settings, Wanted, WantedPart};

use super::list::Detail;
use crate::client::{CONCURRENCY, Cluster, Collection};

/// What a reading is made for, beyond its findings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Findings,
    /// A plan may remove objects that are no findings.
    Plans,
}

enum Fetched<'w> {
    Content(Record),
    Search { kind: &'w GroupKind, namespace: Option<&'w str>, found: Vec<Record> },
}

impl Cluster {
    /// Judges the inventory once, if that can ask for anything, and adds what it asks for.
    pub(super) async fn complete(&self, inventory: &mut Inventory, settings: &Settings, need: Need) {
        if need == Need::Plans {
            self.fetch_wanted(inventory, &Wanted::stored_versions(inventory)).await;
        }
        if inventory.has_unread_parts() {
            let wanted = Analysis::new(inventory, settings).wanted();
            self.fetch_wanted(inventory, &wanted).await;
        }
    }

    /// What cannot be read stays unread, and the findings that turn on it stay at most likely.
    pub(super) async fn fetch_wanted(&self, inventory: &mut Inventory, wanted: &[Wanted]) {
        let answers = stream::iter(wanted).map(|wanted| self.fetch_one(inventory, wanted));
        let answers: Vec<_> = answers.buffer_unordered(CONCURRENCY).collect().await;
        for fetched in answers.into_iter().flatten() {
            match fetched {
                Fetched::Content(fuller) => inventory.refine(fuller),
                Fetched::Search { kind, namespace, found } => inventory.note_search(kind, namespace, &found),
            }
        }
    }

    /// Each object is reduced to a record as it arrives, so no Secret's value is kept.
    async fn fetch_one<'w>(
        &self,
        inventory: &Inventory,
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
                Some(Fetched::Search { kind: &SECRET, namespace: Some(namespace), found })
            }
            WantedPart::StoredVersions => {
                let mut found = Vec::new();
                for version in inventory.unlisted_versions(kind) {
                    let stored = Resource { versions: vec![version], ..resource.clone() };
                    found.extend(self.list(&stored, "", Detail::Evidence, reduce).await.ok()?.items);
                }
                Some(Fetched::Search { kind, namespace: None, found })
            }
        }
    }
}
