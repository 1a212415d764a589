//! One change to one object.

use serde::Serialize;

use super::change::Change;
use super::gate::admission::Clearance;
use super::gate::request::Waiver;
use crate::model::{ObjectRef, OwnerReference, Patch, Record};
use crate::report::Finding;

/// Only the constructors below can make one, and the one that removes takes the gate's [`Clearance`].
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub object: ObjectRef,
    /// The version that was judged. No other may be changed.
    pub resource_version: String,
    pub change: Change,
    /// What it will take along.
    pub cascade: Vec<ObjectRef>,
    /// What it may take along, since no other owner is sure to keep it.
    pub may_cascade: Vec<ObjectRef>,
    /// The children that will stay, and lose a reference.
    pub orphans: Vec<ObjectRef>,
    /// What it may destroy that no backup holds.
    pub irreversible: Option<String>,
    /// The UIDs of the actions that remove its users and owners. If one of those stays, so must this object.
    pub after: Vec<String>,
    /// The finding that it acts on, if it rests on one.
    pub finding: Option<Finding>,
    /// How its object holds up one that is terminating.
    pub unblocks: Vec<String>,
    pub drop_finalizers: Option<DropFinalizers>,
    waivers: Vec<Waiver>,
}

/// The finalizers to lift if they still hold an object after its deletion.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DropFinalizers {
    pub names: Vec<String>,
    /// Their controller may be able to lift them itself, and gets the time.
    pub after_waiting: bool,
}

impl Action {
    fn new(record: &Record, change: Change) -> Self {
        Self {
            object: record.into(),
            resource_version: record.resource_version.to_string(),
            change,
            cascade: Vec::new(),
            may_cascade: Vec::new(),
            orphans: Vec::new(),
            irreversible: None,
            after: Vec::new(),
            finding: None,
            unblocks: Vec::new(),
            drop_finalizers: None,
            waivers: Vec::new(),
        }
    }

    pub(super) fn set_owners(record: &Record, owners: Vec<OwnerReference>) -> Self {
        Self::new(record, Change::SetOwners(owners))
    }

    pub(super) fn create(saved: &Record, owners: Vec<OwnerReference>, new_address: bool) -> Self {
        Self::new(saved, Change::Create { owners, new_address })
    }

    pub(super) fn restore_status(record: &Record) -> Self {
        Self::new(record, Change::RestoreStatus)
    }

    pub(super) fn restore_managers(record: &Record) -> Self {
        Self::new(record, Change::RestoreManagers)
    }

    pub(super) fn revert(record: &Record, patch: Patch) -> Self {
        Self::new(record, Change::Revert(patch))
    }

    /// The second half of a deletion that drops finalizers, given the object as it now is.
    pub fn dropping_finalizers(&self, deleted: &Record) -> Option<Self> {
        let names = &self.drop_finalizers.as_ref()?.names;
        let is_held = deleted.uid == self.object.uid
            && deleted.deleted.is_some()
            && names.iter().any(|name| deleted.finalizers.iter().any(|own| own == name));
        is_held.then(|| Self::new(deleted, Change::RemoveFinalizers(names.clone())))
    }

    /// Its object, and all that will go with it.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        [&self.object].into_iter().chain(&self.cascade)
    }

    /// Its object, and all that will or may go with it. Every limit counts these.
    pub fn objects_at_stake(&self) -> impl Iterator<Item = &ObjectRef> {
        self.objects().chain(&self.may_cascade)
    }
}

impl From<Clearance<'_>> for Action {
    fn from(clearance: Clearance) -> Self {
        let Clearance { record, change, waivers, cascade, may_cascade, orphans, irreversible, after, .. } =
            clearance;
        Self { cascade, may_cascade, orphans, irreversible, after, waivers, ..Self::new(record, change) }
    }
}
