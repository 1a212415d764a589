//! Reducing an object to its record. The registry of tools says which parts of the object are only bookkeeping.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::model::kinds::{GroupKind, SECRET, api_version, split_api_version};
use crate::model::record::facts::Facts;
use crate::model::record::lock::Lock;
use crate::model::record::managers::{Manager, last_applied};
use crate::model::record::references::References;
use crate::model::record::seconds::Seconds;
use crate::model::record::usage::Usage;
use crate::model::shared::shared_slice;
use crate::model::{Capture, Contents, Json, Labels, ObjectKey, OwnerReference, Record};
use crate::tools::{helm, registry};

/// An ownership mark is at most a kind, two names and some punctuation.
const LONGEST_MARK: usize = 1024;

impl Record {
    /// Kind and version are passed in because the items of a list do not carry them.
    pub fn new(kind: &GroupKind, version: &str, object: &Value) -> Self {
        let meta = &object["metadata"];
        let key = ObjectKey::new(kind, meta["namespace"].text(), meta["name"].text());
        let (created, deleted) =
            (Seconds::read(&meta["creationTimestamp"]), Seconds::read(&meta["deletionTimestamp"]));
        // The server keeps reporting on a dead APIService, which does not show that anything uses it.
        let is_servers_own =
            |entry: &Value| entry["manager"] == "kube-apiserver" && entry["subresource"] == "status";
        let writes = (meta["managedFields"].items().iter())
            .filter(|entry| !is_servers_own(entry))
            .filter_map(|entry| Seconds::read(&entry["time"]));
        Self::with_contents(Contents {
            uid: meta["uid"].text().to_owned(),
            resource_version: meta["resourceVersion"].text().into(),
            generation: meta["generation"].as_u64().and_then(|n| n.try_into().ok()).unwrap_or_default(),
            version: Arc::new(version.into()),
            created,
            creator: Manager::creator_of(object),
            latest_manager: Manager::latest_of(object),
            applied: last_applied(object),
            last_write: writes.chain(created).max(),
            deleted,
            finalizers: meta["finalizers"].texts().into(),
            labels: Labels::read(&meta["labels"]),
            annotations: read_annotations(&meta["annotations"]),
            owner_references: shared_slice(
                meta["ownerReferences"].items().iter().map(OwnerReference::read).collect(),
            ),
            references: read_references(&key, object),
            is_searched: *kind == SECRET && (object.get("type").is_some() || object.get("data").is_some()),
            lock: Lock::read(kind, object).map(Box::new),
            facts: read_facts(&key, version, object),
            usage: Usage::read(&key, object).map(Box::new),
            body: None,
            key,
        })
    }

    /// With all that `capture` asks for, and sharing memory with the `previous` one of a list.
    pub fn for_rules(
        kind: &GroupKind,
        version: &str,
        object: &Value,
        capture: &impl Capture,
        previous: Option<&Self>,
    ) -> Self {
        Self::new(kind, version, object).with_body(object, capture).sharing(previous)
    }

    /// Keeps the object itself if `capture` asks for it, less all that could hold a Secret's value.
    #[must_use]
    pub fn with_body(mut self, object: &Value, capture: &impl Capture) -> Self {
        if let Some(mut fields) = object.as_object().filter(|_| capture.keeps_body(&self.key.kind)).cloned() {
            redact(&self.key.kind, &self.version, &mut fields);
            if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
                metadata.remove("managedFields");
            }
            self.edit().body = Some(Value::Object(fields).to_string().into());
        }
        self
    }

    /// The record of a whole manifest.
    pub fn of(object: &Value) -> Self {
        let (group, version) = split_api_version(object["apiVersion"].text());
        Self::new(&GroupKind::new(group, object["kind"].text()), version, object)
    }
}

/// Drops a Secret's values, and the annotations in which tools copy an object. It sets `apiVersion` and `kind`, which
/// the items of a list lack.
pub(crate) fn redact(kind: &GroupKind, version: &str, fields: &mut Map<String, Value>) {
    fields.retain(|field, _| *kind != SECRET || field == "metadata");
    fields.insert("apiVersion".to_owned(), api_version(&kind.group, version).into());
    fields.insert("kind".to_owned(), kind.kind.as_str().into());
    let annotations = fields.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
    if let Some(Value::Object(annotations)) = annotations {
        annotations.retain(|key, _| !registry::is_copy_of_object(key));
    }
}

fn read_facts(key: &ObjectKey, version: &str, object: &Value) -> Facts {
    let mut facts = registry::facts(&key.kind, object).unwrap_or_else(|| Facts::read(key, version, object));
    if let Facts::Config { manifest, .. } = &mut facts {
        *manifest = helm::deployed_manifest(object, &key.kind).map(Box::new);
    }
    facts
}

fn read_references(key: &ObjectKey, object: &Value) -> References {
    if key.kind == SECRET {
        return if helm::holds_release(object) {
            References::default()
        } else {
            References::in_secret(object)
        };
    }
    let meta = &object["metadata"];
    let marks = meta["labels"].fields().chain(meta["annotations"].fields()).filter(|(mark, value)| {
        // An installation's name is often that of a namespace and of a ConfigMap in it too, which a cluster-scoped
        // object would otherwise seem to mention.
        let names_installation =
            key.namespace.is_empty() && (registry::names_installation(mark) || **value == *key.name);
        !registry::is_copy_of_object(mark) && !registry::is_own_identity(mark) && !names_installation
    });
    let fields = object.fields().filter(|(field, _)| {
        !matches!(*field, "apiVersion" | "kind" | "metadata")
            && !registry::is_inventory(&key.kind, object, field)
    });
    References::read(key, marks, fields)
}

fn read_annotations(map: &Value) -> Labels {
    map.fields()
        .filter(|(key, _)| !registry::is_copy_of_object(key))
        .map(|(key, value)| (key, if value.text().len() > LONGEST_MARK { "" } else { value.text() }))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_holds_no_secret_value() {
        let record = Record::of(&json!({
            "apiVersion": "v1", "kind": "Secret", "data": {"password": "aHVudGVyMg=="},
            "metadata": {"name": "login", "annotations": {
                "kubectl.kubernetes.io/last-applied-configuration": "{\"stringData\":{\"password\":\"hunter2\"}}",
            }},
        }));
        let dump = format!("{record:?}");
        assert!(dump.contains("login") && !dump.contains("hunter2") && !dump.contains("aHVudGVyMg"));
    }
}
