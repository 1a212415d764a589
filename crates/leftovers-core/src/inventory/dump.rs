//! An inventory made from the documents of kubectl dumps.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::{Access, Catalog, Inventory};
use crate::config::Settings;
use crate::json::Json;
use crate::kinds::{CRD, GroupKind, Resource, known_resources, split_api_version};
use crate::record::Record;

/// Files say nothing about the kinds that they lack: those are unknown, not absent.
#[derive(Debug)]
pub struct Dump<'a> {
    settings: &'a Settings,
    records: Vec<Record>,
    /// Each kind that the files hold, or hold an empty typed list of, with one of its versions.
    seen: BTreeMap<GroupKind, String>,
    defined: Vec<Resource>,
}

#[derive(Debug, thiserror::Error)]
#[error("not a Kubernetes object: it has no {0}")]
pub struct NotAnObject(&'static str);

impl<'a> Dump<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, records: Vec::new(), seen: BTreeMap::new(), defined: Vec::new() }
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
            self.defined.push(defined_by(&object["spec"]));
        }
        let record = Record::new(&kind, version, object).with_body(object, self.settings);
        self.records.push(record.sharing(self.records.last()));
        self.seen.insert(kind, version.to_owned());
    }

    /// `now` is when the files were written.
    pub fn into_inventory(self, now: Timestamp) -> Inventory {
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
            catalog.insert(guessed, Access::Read);
        }
        for resource in known_resources().into_iter().chain(self.defined) {
            let lacking = Access::Unreadable("not in the files".to_owned());
            let access = if self.seen.contains_key(&resource.kind) { Access::Read } else { lacking };
            catalog.insert(resource, access);
        }
        Inventory::new(now, catalog, self.records)
    }
}

fn defined_by(spec: &Value) -> Resource {
    let names = &spec["names"];
    let served = spec["versions"].items().iter().filter(|version| version["served"] == true);
    Resource {
        kind: GroupKind::new(spec["group"].text(), names["kind"].text()),
        plural: names["plural"].text().to_owned(),
        namespaced: spec["scope"] == "Namespaced",
        versions: served.map(|version| version["name"].text().to_owned()).collect(),
        short_names: names["shortNames"].texts().into_iter().map(String::from).collect(),
    }
}
