//! An inventory made from the documents of kubectl dumps and support bundles.

mod clock;
mod coverage;
mod layout;
mod sonobuoy;
mod velero;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

pub use layout::{Layout, Place};

use crate::analysis::Settings;
use crate::inventory::{Catalog, Inventory};
use crate::model::kinds::{CRD, GroupKind, LEASE, Resource, known_resources, split_api_version};
use crate::model::record::facts::Facts;
use crate::model::{Json, NotAnObject, Record};
use crate::tools::olm;
use clock::Clock;
use coverage::{Coverage, Extent};

/// Files say nothing about the kinds that they lack: those are unknown, not absent.
#[derive(Debug)]
pub struct Dump<'a> {
    settings: &'a Settings,
    records: Vec<Record>,
    /// Each kind that the files hold, or hold an empty typed list of, with one of its versions.
    seen: BTreeMap<GroupKind, String>,
    coverage: Coverage,
    clock: Clock,
    is_gathered: bool,
    has_typed_list: bool,
    defined: Vec<Resource>,
}

/// A kind, and one of its versions.
type Type<'a> = (GroupKind, &'a str);

impl<'a> Dump<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let (records, seen, coverage, clock, defined) = Default::default();
        Self { settings, records, seen, coverage, clock, is_gathered: false, has_typed_list: false, defined }
    }

    /// Says that some of the files come from this bundle.
    pub fn note_bundle(&mut self, layout: &Layout) {
        self.is_gathered = true;
        self.coverage.backup.add(&layout.backup);
        self.clock.began = self.clock.began.into_iter().chain(layout.began).min();
        layout.found_empty().for_each(|(kind, extent)| self.coverage.note(&kind, &extent));
    }

    /// Says that a file could not be read, and that its path does not tell what it held.
    pub fn note_gap(&mut self) {
        self.coverage.has_unknown_gap = true;
    }

    /// Adds an object, a `List`, or a typed list.
    pub fn add(&mut self, document: &Value) -> Result<(), NotAnObject> {
        self.add_at(&Place::PLAIN, document)
    }

    /// Likewise, or a bare array of objects. A list that fails counts for no coverage.
    pub fn add_at(&mut self, place: &Place, document: &Value) -> Result<(), NotAnObject> {
        let mut kinds = BTreeSet::new();
        let is_list = self.add_any(place.kind.clone().map(|kind| (kind, "v1")), document, &mut kinds)?;
        self.clock.lists_of_leases += usize::from(is_list && kinds.contains(&LEASE));
        let is_complete = (is_list && document["metadata"]["continue"].text().is_empty())
            || matches!(place.extent, Extent::Unstated | Extent::BackedUp);
        for kind in &kinds {
            self.coverage.note(kind, if is_complete { &place.extent } else { &Extent::Sample });
        }
        Ok(())
    }

    /// Returns whether it is a list. `implied` stands in where it names no type.
    fn add_any(
        &mut self,
        implied: Option<Type>,
        document: &Value,
        kinds: &mut BTreeSet<GroupKind>,
    ) -> Result<bool, NotAnObject> {
        let is_named = document["metadata"]["name"].is_string();
        let (group, version) = split_api_version(document["apiVersion"].text());
        let (own, items) =
            (document["kind"].text(), document.as_array().map_or(document["items"].items(), Vec::as_slice));
        let is_bare_list = document.is_array() || (own.is_empty() && document.get("items").is_some());
        let missing = NotAnObject(if version.is_empty() { "apiVersion" } else { "kind" });
        let stated = |kind: &str| {
            (!version.is_empty() && !kind.is_empty()).then(|| (GroupKind::new(group, kind), version))
        };
        let of_items = match own.strip_suffix("List") {
            _ if is_named => {
                let (kind, version) = stated(own).or(implied).ok_or(missing)?;
                self.add_object(&kind, version, document);
                kinds.insert(kind);
                return Ok(false);
            }
            Some(kind) if !version.is_empty() => stated(kind).or(implied),
            None if is_bare_list && (implied.is_some() || document.is_array()) => implied,
            _ => return Err(if stated(own).is_some() { NotAnObject("metadata.name") } else { missing }),
        };
        let mut listed = BTreeSet::new();
        if let Some((kind, version)) = &of_items {
            self.has_typed_list = true;
            self.seen.insert(kind.clone(), (*version).to_owned());
            listed.insert(kind.clone());
        }
        items.iter().try_for_each(|item| self.add_any(of_items.clone(), item, &mut listed).map(drop))?;
        for kind in &listed {
            self.coverage.note_page(kind, &document["metadata"]);
        }
        kinds.append(&mut listed);
        Ok(true)
    }

    fn add_object(&mut self, kind: &GroupKind, version: &str, object: &Value) {
        self.clock.note(kind, object);
        self.coverage.note_object(kind, &object["metadata"]);
        if kind.is_ephemeral() {
            return;
        }
        if *kind == CRD {
            self.defined.push(Resource::defined_by(&object["spec"]));
        }
        self.records.push(Record::for_rules(kind, version, object, self.settings, self.records.last()));
        self.seen.insert(kind.clone(), version.to_owned());
    }

    /// When it was made, by its content alone. `None` if it holds no time at all.
    pub fn time(&self) -> Option<Timestamp> {
        let by_kubernetes = self.clock.time(self.is_gathered);
        by_kubernetes
            .or_else(|| self.records.iter().filter_map(|record| Some(record.lock.as_ref()?.renewed)).max())
    }

    /// Whether it has objects, and no sign that they came from a server.
    pub fn holds_only_manifests(&self) -> bool {
        let was_served = |record: &Record| {
            !record.uid.is_empty() || !record.resource_version.is_empty() || record.last_activity().is_some()
        };
        !(self.is_gathered
            || self.has_typed_list
            || self.records.is_empty()
            || self.records.iter().any(was_served))
    }

    /// Whether it has a workload, a CRD or an OLM bundle, as the manifests of an install do.
    pub fn holds_an_install(&self) -> bool {
        self.records.iter().any(|record| {
            matches!(record.facts, Facts::Workload(_) | Facts::Crd(_)) || olm::is_csv(&record.key)
        })
    }

    /// `now` is as a rule its [`Dump::time`].
    pub fn into_inventory(self, now: Timestamp) -> Inventory {
        let access = self.coverage.access();
        let mut catalog = Catalog::default();
        for (kind, version) in self.seen.iter().filter(|(kind, _)| !kind.is_ephemeral()) {
            let sample = self.records.iter().find(|record| record.is(kind));
            let guessed = Resource {
                kind: kind.clone(),
                plural: format!("{}s", kind.kind.to_lowercase()),
                namespaced: sample.is_none_or(|record| !record.key.namespace.is_empty()),
                versions: vec![version.clone()],
                short_names: Vec::new(),
            };
            catalog.insert(guessed.clone(), access(&guessed));
        }
        for resource in known_resources().into_iter().chain(self.defined) {
            catalog.insert(resource.clone(), access(&resource));
        }
        Inventory::new(now, catalog, self.records)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kinds::SERVICE;

    #[test]
    fn a_list_that_was_gathered_covers_only_its_own_namespace() {
        let settings = Settings::default();
        let mut dump = Dump::new(&settings);
        let place = Place { extent: Extent::Namespace("apps".to_owned()), kind: None };
        let service = json!({"metadata": {"name": "web", "namespace": "apps"}});
        dump.add_at(&place, &json!({"apiVersion": "v1", "kind": "ServiceList", "items": [service]})).unwrap();
        let inventory = dump.into_inventory(Timestamp::UNIX_EPOCH);
        assert_eq!(inventory.why_unknown_in("apps", &[&SERVICE]), None);
        assert!(inventory.why_unknown_in("other", &[&SERVICE]).is_some());
    }
}
