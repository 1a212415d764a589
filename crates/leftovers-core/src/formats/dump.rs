//! An inventory made from the documents of kubectl dumps.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use crate::analysis::Settings;
use crate::inventory::{Access, Catalog, Inventory};
use crate::model::kinds::{CRD, GroupKind, NAMESPACE, Resource, known_resources, split_api_version};
use crate::model::record::facts::Facts;
use crate::model::record::olm;
use crate::model::{Json, NotAnObject, Record};

/// Files say nothing about the kinds that they lack: those are unknown, not absent.
#[derive(Debug)]
pub struct Dump<'a> {
    settings: &'a Settings,
    records: Vec<Record>,
    /// Each kind that the files hold, or hold an empty typed list of, with one of its versions.
    seen: BTreeMap<GroupKind, String>,
    is_gathered: bool,
    has_typed_list: bool,
    defined: Vec<Resource>,
}

impl<'a> Dump<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let (records, seen, defined) = Default::default();
        Self { settings, records, seen, is_gathered: false, has_typed_list: false, defined }
    }

    /// Says that some of the files were gathered namespace by namespace, perhaps not from all.
    pub fn note_gathering(&mut self) {
        self.is_gathered = true;
    }

    /// Adds an object, a `List`, or a typed list.
    pub fn add(&mut self, document: &Value) -> Result<(), NotAnObject> {
        self.add_as(document["apiVersion"].text(), document["kind"].text(), document)
    }

    fn add_as(&mut self, api_version: &str, kind: &str, document: &Value) -> Result<(), NotAnObject> {
        for (field, value) in [("apiVersion", api_version), ("kind", kind)] {
            if value.is_empty() {
                return Err(NotAnObject(field));
            }
        }
        let (group, version) = split_api_version(api_version);
        let named = document["metadata"]["name"].is_string();
        match kind.strip_suffix("List").filter(|_| !named) {
            Some("") => document["items"].items().iter().try_for_each(|item| self.add(item)),
            Some(kind) => {
                self.has_typed_list = true;
                self.seen.insert(GroupKind::new(group, kind), version.to_owned());
                document["items"].items().iter().try_for_each(|item| self.add_as(api_version, kind, item))
            }
            None if named => {
                self.add_object(GroupKind::new(group, kind), version, document);
                Ok(())
            }
            None => Err(NotAnObject("metadata.name")),
        }
    }

    fn add_object(&mut self, kind: GroupKind, version: &str, object: &Value) {
        if kind.is_ephemeral() {
            return;
        }
        if kind == CRD {
            self.defined.push(Resource::defined_by(&object["spec"]));
        }
        self.records.push(Record::for_rules(&kind, version, object, self.settings, self.records.last()));
        self.seen.insert(kind, version.to_owned());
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

    /// `now` is when the files were written.
    pub fn into_inventory(self, now: Timestamp) -> Inventory {
        let namespaces = self.records.iter().filter(|record| record.is(&NAMESPACE));
        let namespaces: BTreeSet<_> = namespaces.map(|record| record.key.name.to_string()).collect();
        // Nobody picks all of these, unless by asking for every namespace.
        let has_all = ["default", "kube-node-lease", "kube-public", "kube-system"]
            .iter()
            .all(|name| namespaces.contains(*name));
        let is_partial = self.is_gathered && !has_all;
        let access = |resource: &Resource| {
            if !self.seen.contains_key(&resource.kind) {
                Access::Unreadable("not in the files".to_owned())
            } else if is_partial && (resource.namespaced || resource.kind == NAMESPACE) {
                Access::Within(namespaces.clone())
            } else {
                Access::Read
            }
        };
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
