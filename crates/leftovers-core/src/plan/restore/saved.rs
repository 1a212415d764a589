//! An object as a backup holds it.

use serde_json::{Map, Value};

use crate::model::kinds::{Resource, split_api_version};
use crate::model::{Json, ObjectKey, Patch, Record, Selector};

/// An object exactly as the server returned it.
#[derive(Clone, PartialEq)]
pub struct SavedObject {
    pub plural: String,
    pub body: Value,
    /// If it was not removed: the UIDs of the owners that it was left with.
    pub moved_to: Option<Vec<String>>,
    /// What was taken out of it. One run may patch an object, and also remove it with another.
    pub patch: Option<Patch>,
}

/// Where the server has an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub key: ObjectKey,
    pub api_version: String,
    pub plural: String,
}

impl SavedObject {
    /// The copy of an object that is to be removed.
    pub fn new(plural: String, body: Value) -> Self {
        Self { plural, body, moved_to: None, patch: None }
    }

    /// The copy of one that is to stay, and get this patch.
    #[must_use]
    pub fn patched(self, patch: Patch) -> Self {
        Self { moved_to: Some(self.owner_uids().map(str::to_owned).collect()), patch: Some(patch), ..self }
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::of(&self.body)
    }

    pub fn location(&self) -> Location {
        Location {
            key: self.key(),
            api_version: self.body["apiVersion"].text().to_owned(),
            plural: self.plural.clone(),
        }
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

    pub fn owner_uids(&self) -> impl Iterator<Item = &str> {
        self.body["metadata"]["ownerReferences"].items().iter().map(|owner| owner["uid"].text())
    }

    /// The UIDs of the owners that the run took from it.
    pub fn lost_owners(&self) -> impl Iterator<Item = &str> {
        self.owner_uids()
            .filter(|uid| self.moved_to.as_ref().is_some_and(|kept| !kept.iter().any(|other| other == uid)))
    }
}

// By hand, because the body may be a Secret's.
impl std::fmt::Debug for SavedObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SavedObject({})", self.key())
    }
}

/// Splits off the metadata that the server assigns, and refuses on a create.
pub fn take_server_fields(object: &mut Value) -> Map<String, Value> {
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
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return Map::new() };
    ASSIGNED.iter().filter_map(|field| metadata.remove_entry(*field)).collect()
}
