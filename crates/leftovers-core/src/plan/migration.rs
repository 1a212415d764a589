//! What a migration writes to each instance of a CRD, before the CRD itself is patched.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::model::kinds::{Resource, api_version, split_api_version};
use crate::model::{Json, Patch};

pub struct Migration<'m> {
    crd: &'m Value,
    retired: &'m [String],
    storage: &'m str,
}

impl<'m> Migration<'m> {
    /// `None` for any other patch.
    pub fn of(patch: &'m Patch, crd: &'m Value) -> Option<Self> {
        let Patch::Migrate(retired) = patch else { return None };
        let storage = crd["spec"]["versions"].items().iter().find(|version| version["storage"] == true);
        Some(Self { crd, retired, storage: storage.map_or("", |version| version["name"].text()) })
    }

    /// The instances, in the storage version alone.
    pub fn resource(&self) -> Resource {
        Resource { versions: vec![self.storage.to_owned()], ..Resource::defined_by(&self.crd["spec"]) }
    }

    /// The instances in each retired version that could show a field which a rewrite would lose. A conversion webhook
    /// moves fields on purpose, so with one there are none.
    pub fn resources_to_compare(&self) -> Vec<Resource> {
        let spec = &self.crd["spec"];
        let served =
            Resource::defined_by(spec).versions.into_iter().filter(|version| self.retired.contains(version));
        let compared = served.filter(|_| spec["conversion"]["strategy"] != "Webhook");
        compared.map(|version| Resource { versions: vec![version], ..self.resource() }).collect()
    }

    /// The path of every field of an instance, less its metadata.
    pub fn fields(instance: &Value) -> BTreeSet<String> {
        let mut pending: Vec<_> = instance
            .fields()
            .filter(|(field, _)| *field != "metadata")
            .map(|(field, value)| (field.to_owned(), value))
            .collect();
        let mut paths = BTreeSet::new();
        while let Some((path, value)) = pending.pop() {
            pending.extend(value.fields().map(|(field, child)| (format!("{path}.{field}"), child)));
            pending.extend(value.items().iter().map(|item| (format!("{path}[]"), item)));
            paths.insert(path);
        }
        paths
    }

    /// The merge patch after which the server stores an instance anew. It changes nothing but `managedFields`.
    pub fn rewrite(&self, instance: &Value) -> Value {
        let metadata = &instance["metadata"];
        let mut patch =
            json!({"metadata": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}});
        let is_retired = |entry: &Value| {
            self.retired.iter().any(|version| version == split_api_version(entry["apiVersion"].text()).1)
        };
        let mut moved = Vec::<Value>::new();
        for mut entry in metadata["managedFields"].items().iter().cloned() {
            if is_retired(&entry) {
                entry["apiVersion"] = api_version(self.crd["spec"]["group"].text(), self.storage).into();
            }
            // The server keeps only the last of two entries that are alike, so a manager would lose fields.
            let is_alike = |known: &&mut Value| {
                ["manager", "operation", "apiVersion", "subresource"]
                    .iter()
                    .all(|key| known[key] == entry[key])
            };
            match moved.iter_mut().find(is_alike) {
                Some(known) => add_fields(&mut known["fieldsV1"], &entry["fieldsV1"]),
                None => moved.push(entry),
            }
        }
        if metadata["managedFields"].items().iter().any(is_retired) {
            patch["metadata"]["managedFields"] = moved.into();
        }
        patch
    }
}

fn add_fields(set: &mut Value, more: &Value) {
    let Some(set) = set.as_object_mut() else { return };
    for (field, below) in more.fields() {
        add_fields(set.entry(field).or_insert_with(|| json!({})), below);
    }
}
