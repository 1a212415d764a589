//! One reading of a rehearsal, with the objects themselves, which name their field managers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::graph::Graph;
use crate::inventory::Inventory;
use crate::model::kinds::{LEASE, NODE, SECRET};
use crate::model::record::managers::Manager;
use crate::model::{Json, ObjectKey, Record};
use crate::tools::BACKUP_LABEL;

/// What these write comes and goes with the cluster itself.
const KUBERNETES: [&str; 4] =
    ["kube-apiserver", "kube-controller-manager", "kubelet", "clusterrole-aggregation-controller"];

pub struct Observation {
    pub inventory: Inventory,
    /// With no Secret's value.
    objects: HashMap<ObjectKey, Value>,
    /// What Kubernetes makes, replaces and removes by itself.
    routine: HashSet<ObjectKey>,
}

impl Observation {
    pub fn new(inventory: Inventory, objects: Vec<Value>) -> Self {
        let graph = Graph::new(&inventory, Vec::new(), jiff::SignedDuration::ZERO);
        let is_routine = |record: &&Record| {
            graph.is_kubernetes_managed(record)
                || (record.is_replaced_routinely() && record.has_owner_reference())
                || record.labels.has(BACKUP_LABEL)
        };
        let routine =
            inventory.records().iter().filter(is_routine).map(|record| record.key.clone()).collect();
        drop(graph);
        Self {
            objects: objects.into_iter().map(|object| (ObjectKey::of(&object), object)).collect(),
            inventory,
            routine,
        }
    }

    /// The objects that have come, gone or been written since `earlier`. A renewal or a Node's heartbeat is no write.
    pub fn written_since(&self, earlier: &Self) -> Vec<ObjectKey> {
        let is_written = |record: &&Record| {
            earlier.inventory.get(&record.key).is_none_or(|old| {
                let beats = record.is_lock()
                    || record.is(&LEASE)
                    || (record.is(&NODE) && self.changes(&record.key, earlier).is_empty());
                old.uid != record.uid || (old.resource_version != record.resource_version && !beats)
            })
        };
        let gone = earlier.inventory.records().iter().filter(|old| self.inventory.get(&old.key).is_none());
        self.inventory
            .records()
            .iter()
            .filter(is_written)
            .chain(gone)
            .map(|record| record.key.clone())
            .collect()
    }

    /// Whether an object is terminating that was not at the `start`. A Pod writes nothing while it stops.
    pub fn awaits_deletions(&self, start: &Self) -> bool {
        let was_already =
            |record: &Record| start.inventory.get(&record.key).is_some_and(Record::is_terminating);
        self.inventory.records().iter().any(|record| record.is_terminating() && !was_already(record))
    }

    /// All that has come since `earlier`, by name, less what is routine.
    pub fn added_since<'o>(&'o self, earlier: &'o Self) -> impl Iterator<Item = &'o Record> {
        self.inventory.records().iter().filter(|record| {
            let key = &record.key;
            !self.routine.contains(key)
                && earlier.inventory.get(key).is_none()
                && earlier.inventory.why_unknown_in(&key.namespace, &[&key.kind]).is_none()
        })
    }

    pub(super) fn object(&self, key: &ObjectKey) -> &Value {
        self.objects.get(key).unwrap_or(&Value::Null)
    }

    fn managers(&self, key: &ObjectKey) -> impl Iterator<Item = &Value> {
        self.object(key)["metadata"]["managedFields"].items().iter()
    }

    /// Empty for an object with nothing but a name.
    pub(super) fn creator(&self, record: &Record) -> &str {
        let mut names = self.managers(&record.key).map(|entry| entry["manager"].text());
        names.find(|name| Some(Manager::named(name)) == record.creator).unwrap_or_default()
    }

    pub fn last_writer(&self, key: &ObjectKey) -> &str {
        self.managers(key)
            .max_by_key(|entry| entry["time"].text())
            .map_or("", |entry| entry["manager"].text())
    }

    /// Who changed an object since `earlier`, and in which fields. `None` if only Kubernetes did, or nobody.
    pub(super) fn changed_since(&self, earlier: &Self, record: &Record) -> Option<(&str, Vec<String>)> {
        let key = &record.key;
        let old = earlier.inventory.get(key).filter(|old| !old.is_lock() && !old.is(&LEASE))?;
        let is_new = |entry: &&Value| {
            entry["subresource"] != "status" && earlier.managers(key).all(|known| known != *entry)
        };
        let writers: Vec<_> =
            self.managers(key).filter(is_new).map(|entry| entry["manager"].text()).collect();
        let writer = writers.iter().copied().find(|name| !KUBERNETES.contains(name));
        let mut fields = self.changes(key, earlier);
        // The values of a Secret are never read.
        if fields.is_empty()
            && record.is(&SECRET)
            && old.resource_version != record.resource_version
            && writer.is_some()
        {
            fields.push("data".to_owned());
        }
        // Whoever only takes a field out leaves no entry.
        let is_someones = writer.is_some() || (writers.is_empty() && !self.routine.contains(key));
        (is_someones && !fields.is_empty()).then(|| (writer.unwrap_or_default(), fields))
    }

    fn changes(&self, key: &ObjectKey, earlier: &Self) -> Vec<String> {
        let (old, new) = (comparable(earlier.object(key)), comparable(self.object(key)));
        let fields: BTreeSet<_> =
            old.keys().chain(new.keys()).filter(|field| old.get(*field) != new.get(*field)).collect();
        fields.into_iter().cloned().collect()
    }
}

/// An object's fields, two levels deep, less its status and what the server keeps for itself.
fn comparable(object: &Value) -> BTreeMap<String, Vec<&Value>> {
    let (mut fields, metadata) = (BTreeMap::new(), &object["metadata"]);
    let parts = object.fields().filter(|(part, _)| !matches!(*part, "apiVersion" | "metadata" | "status"));
    let marks = ["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"]
        .map(|part| (part, &metadata[part]));
    for (part, value) in parts.chain(marks) {
        fields.extend(value.fields().map(|(field, child)| (format!("{part}.{field}"), vec![child])));
        fields.extend((!value.is_object() && !value.is_null()).then(|| (part.to_owned(), vec![value])));
    }
    let is_own = |taint: &&Value| !taint["key"].text().starts_with("node.kubernetes.io/");
    fields.insert("spec.taints".to_owned(), object["spec"]["taints"].items().iter().filter(is_own).collect());
    fields
}
