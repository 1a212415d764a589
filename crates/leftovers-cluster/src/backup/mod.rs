//! What a run saves before it changes anything.

mod format;
mod store;

use std::path::PathBuf;

use jiff::Timestamp;
use leftovers_core::kinds::{Resource, split_api_version};
use leftovers_core::{Json, ObjectKey, Record, Selector};
use serde_json::Value;

use crate::api::Collection;
use crate::connection::Identity;
use crate::documents::DocumentError;
pub use store::Store;

#[derive(Clone, Debug, PartialEq)]
pub struct Backup {
    /// The time in UTC, so that IDs sort by age.
    pub id: String,
    pub created: Timestamp,
    pub cluster: Identity,
    pub objects: Vec<SavedObject>,
}

/// An object exactly as the server returned it.
#[derive(Clone, PartialEq)]
pub struct SavedObject {
    pub(crate) plural: String,
    pub(crate) body: Value,
}

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("cannot write a backup in {}", folder.display())]
    Write { folder: PathBuf, source: std::io::Error },
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: DocumentError },
    #[error("{} is not a whole backup: {why}", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("{} has format {format}, which needs a newer version of leftovers", path.display())]
    TooNew { path: PathBuf, format: u64 },
    #[error("{} has no backup {id}; `backups` lists them", folder.display())]
    NotFound { folder: PathBuf, id: String },
}

impl Backup {
    pub(crate) fn new(cluster: Identity, objects: Vec<SavedObject>) -> Self {
        let created = Timestamp::now();
        Self { id: created.strftime("%Y%m%d-%H%M%S-%3f").to_string(), created, cluster, objects }
    }
}

impl SavedObject {
    pub fn key(&self) -> ObjectKey {
        ObjectKey::of(&self.body)
    }

    /// Its kind as it was served, which the cluster may no longer know.
    pub fn resource(&self) -> Resource {
        let key = self.key();
        Resource {
            plural: self.plural.clone(),
            namespaced: !key.namespace.is_empty(),
            versions: vec![split_api_version(self.body["apiVersion"].text()).1.to_owned()],
            short_names: Vec::new(),
            kind: key.kind,
        }
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        Record::of(&self.body).matches(selector)
    }

    pub(crate) fn uid(&self) -> &str {
        self.body["metadata"]["uid"].text()
    }

    pub(crate) fn collection(&self) -> Collection {
        Collection::new(
            self.body["apiVersion"].text(),
            &self.plural,
            self.body["metadata"]["namespace"].text(),
        )
    }

    pub(crate) fn path(&self) -> String {
        self.collection().path_of(&self.key())
    }
}

// By hand, because the body may be a Secret's.
impl std::fmt::Debug for SavedObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SavedObject({})", self.key())
    }
}

/// Splits off the metadata that the server assigns, and refuses on a create.
pub(crate) fn take_server_fields(object: &mut Value) -> serde_json::Map<String, Value> {
    const ASSIGNED: [&str; 8] = [
        "creationTimestamp",
        "deletionGracePeriodSeconds",
        "deletionTimestamp",
        "generation",
        "managedFields",
        "resourceVersion",
        "selfLink",
        "uid",
    ];
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return serde_json::Map::new() };
    ASSIGNED.iter().filter_map(|field| metadata.remove_entry(*field)).collect()
}
