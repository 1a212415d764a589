//! Format 1 of a snapshot: a whole reading of a cluster, with no Secret value. See `docs/upgrades.md`.
//!
//! It holds objects rather than records, so that later versions can draw more from it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Access, Catalog, Inventory};
use crate::config::Settings;
use crate::kinds::{CLAIM, GroupKind, Resource, SECRET, api_version};
use crate::ownership::keep;
use crate::record::facts::Facts;
use crate::record::suffix::Suffix;
use crate::record::{ACCOUNT_OF_TOKEN, Record, bookkeeping};

const FORMAT: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    api_version: String,
    kind: String,
    format: u64,
    /// By the server's clock.
    taken: Timestamp,
    kinds: Vec<Kind>,
    /// `[group, version]` of each aggregated API that did not answer.
    unavailable: Vec<(String, String)>,
    /// By UID, for the Secrets that were checked: whether the name's suffix is the hash of the content.
    generated_secrets: BTreeMap<String, bool>,
    objects: Vec<Box<RawValue>>,
}

/// What every format has.
#[derive(Deserialize)]
struct Header {
    format: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Kind {
    #[serde(flatten)]
    resource: Resource,
    access: Access,
}

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("it is not a whole snapshot: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("it is a snapshot of format {0}, which needs a newer version of leftovers")]
    TooNew(u64),
}

impl Snapshot {
    /// `objects` come from [`Self::redactor`].
    pub fn new(taken: Timestamp, catalog: Catalog, objects: Vec<Box<RawValue>>) -> Self {
        Self {
            api_version: "leftovers/v1".to_owned(),
            kind: "Snapshot".to_owned(),
            format: FORMAT,
            taken,
            kinds: catalog.kinds.into_values().map(|(resource, access)| Kind { resource, access }).collect(),
            unavailable: catalog.unavailable,
            generated_secrets: BTreeMap::new(),
            objects,
        }
    }

    pub fn parse(json: &str) -> Result<Self, SnapshotError> {
        match serde_json::from_str::<Header>(json)?.format {
            FORMAT => Ok(serde_json::from_str(json)?),
            format => Err(SnapshotError::TooNew(format)),
        }
    }

    /// A function that drops from a listed object whatever could hold a Secret's value, and no evidence.
    pub fn redactor(settings: &Settings) -> impl Fn(&GroupKind, &str, Value) -> Value + use<> {
        let conventions = settings.conventions();
        move |kind, version, mut object| {
            let is_mark = |key: &str| {
                key == ACCOUNT_OF_TOKEN
                    || keep::is_foreign_key(key)
                    || conventions.iter().any(|c| c.reads_annotation(key))
            };
            if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
                annotations.retain(|key, _| !bookkeeping::is_copy_of_object(key));
                let private = annotations.iter_mut().filter(|(key, _)| *kind == SECRET && !is_mark(key));
                private.for_each(|(_, value)| *value = "".into());
            }
            // Helm can keep a release's manifests, Secrets and all, in a ConfigMap.
            if bookkeeping::is_inventory(kind, &object, "data")
                && let Some(Value::Object(data)) = object.get_mut("data")
            {
                data.values_mut().for_each(|value| *value = "".into());
            }
            // These are half of a cluster's bytes, and only a claim's are evidence.
            if let Some(Value::Array(managers)) =
                object.pointer_mut("/metadata/managedFields").filter(|_| *kind != CLAIM)
            {
                managers
                    .iter_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(|entry| drop(entry.remove("fieldsV1")));
            }
            if let Some(fields) = object.as_object_mut() {
                fields.retain(|field, _| *kind != SECRET || field == "metadata");
                fields.insert("apiVersion".to_owned(), api_version(&kind.group, version).into());
                fields.insert("kind".to_owned(), kind.kind.as_str().into());
            }
            object
        }
    }

    /// Keeps what has been learnt about Secrets' content since [`Self::inventory`], but not the content.
    pub fn note_verified_secrets(&mut self, inventory: &Inventory) {
        let checked = inventory.of_kind(&SECRET).iter().filter_map(|secret| match secret.facts {
            Facts::Config { suffix: Suffix::Verified, .. } => Some((secret.uid.clone(), true)),
            Facts::Config { suffix: Suffix::Mismatch, .. } => Some((secret.uid.clone(), false)),
            _ => None,
        });
        self.generated_secrets = checked.collect();
    }

    pub fn inventory(&self) -> Result<Inventory, SnapshotError> {
        let mut catalog = Catalog::discovered(self.unavailable.clone());
        for Kind { resource, access } in &self.kinds {
            catalog.insert(resource.clone(), access.clone());
        }
        let read = |object: &RawValue| {
            let mut record = Record::of(&serde_json::from_str(object.get())?);
            if let (Facts::Config { suffix, .. }, Some(&verified)) =
                (&mut record.facts, self.generated_secrets.get(&record.uid))
            {
                *suffix = if verified { Suffix::Verified } else { Suffix::Mismatch };
            }
            Ok(record)
        };
        let records = self.objects.iter().map(|object| read(object)).collect::<Result<_, SnapshotError>>()?;
        Ok(Inventory::new(self.taken, catalog, records))
    }
}
