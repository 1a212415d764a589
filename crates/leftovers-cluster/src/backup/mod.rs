//! What a run saves before it changes anything.

mod folder;
mod format;
mod secrets;
mod store;

use std::collections::BTreeMap;

use jiff::Timestamp;
use leftovers_core::kinds::{Resource, split_api_version};
use leftovers_core::{Json, ObjectKey, PastRun, Record, Selector};
use serde_json::Value;

use crate::api::{ApiError, Collection};
use crate::connection::Identity;
pub use store::Store;

#[derive(Clone, Debug, PartialEq)]
pub struct Backup {
    /// The time in UTC, so that IDs sort by age.
    pub id: String,
    pub created: Timestamp,
    pub cluster: Identity,
    /// The target of the `uninstall` that made it, if one did.
    pub uninstalls: Option<String>,
    /// The controller made it, and so may discard it.
    pub unattended: bool,
    /// Its objects are no longer those that were saved.
    pub is_edited: bool,
    pub objects: Vec<SavedObject>,
}

/// An object exactly as the server returned it.
#[derive(Clone, PartialEq)]
pub struct SavedObject {
    pub(crate) plural: String,
    pub(crate) body: Value,
    /// If it was not removed but given other owners: their UIDs.
    pub(crate) moved_to: Option<Vec<String>>,
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("cannot write a backup in {place}")]
    Write { place: String, source: Cause },
    #[error("cannot read {place}")]
    Read { place: String, source: Cause },
    #[error("cannot discard {place}")]
    Discard { place: String, source: Cause },
    #[error("{place} is not a whole backup: {why}")]
    Damaged { place: String, why: String },
    #[error("{place} has format {format}, which needs a newer version of leftovers")]
    TooNew { place: String, format: u64 },
    #[error("{place} has no backup {id}; `backups` lists them")]
    NotFound { place: String, id: String },
}

impl BackupError {
    /// Whether the backup may be sound, and only the server failed.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Read { source, .. } if source.is::<ApiError>())
    }
}

impl Backup {
    pub(crate) fn new(cluster: Identity, uninstalls: Option<String>) -> Self {
        let created = Timestamp::now();
        // Two runs can begin in the same millisecond, and neither may replace the other's backup.
        let id = format!("{}-{:04x}", created.strftime("%Y%m%d-%H%M%S-%3f"), fastrand::u16(..));
        Self { id, created, cluster, uninstalls, unattended: false, is_edited: false, objects: Vec::new() }
    }

    pub fn summary(&self) -> PastRun {
        let removed = self.objects.iter().filter(|saved| saved.moved_to.is_none());
        PastRun {
            id: self.id.clone(),
            time: self.created,
            unattended: self.unattended,
            objects: removed.map(|saved| (saved.key(), saved.uid().to_owned())).collect(),
        }
    }

    /// In whatever order.
    fn has_objects_of(&self, other: &Self) -> bool {
        let by_key = |backup: &Self| {
            backup.objects.iter().map(|saved| (saved.key(), saved.clone())).collect::<BTreeMap<_, _>>()
        };
        by_key(self) == by_key(other)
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

    pub fn uid(&self) -> &str {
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
