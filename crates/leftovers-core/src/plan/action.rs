//! One change to one object.

use serde::Serialize;
use serde_json::Value;

use super::gate::{Clearance, Waiver};
use crate::graph::Propagation;
use crate::model::{ObjectRef, OwnerReference, Record};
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
    waivers: Vec<Waiver>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Change {
    Delete(Propagation),
    RemoveFinalizers(Vec<String>),
    /// A merge patch that takes the holder out of a lock, or the addresses out of Endpoints.
    Empty(Value),
    /// Replaces all its `ownerReferences` at once, so that it is never without an owner.
    SetOwners(Vec<OwnerReference>),
    /// Creates it from its saved copy. With `new_address`, a Service gives up its address and node ports.
    Create {
        owners: Vec<OwnerReference>,
        new_address: bool,
    },
    /// Writes the saved copy's status, which a create drops.
    RestoreStatus,
    /// Writes the saved copy's field managers. A create gives every field to its creator, so that the next apply by
    /// the real manager would conflict.
    RestoreManagers,
}

impl Change {
    pub fn removes(&self) -> bool {
        matches!(self, Self::Delete(_) | Self::RemoveFinalizers(_))
    }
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
            waivers: Vec::new(),
        }
    }

    pub(super) fn cleared(clearance: Clearance) -> Self {
        let (record, change, waivers) = clearance.into_parts();
        Self { waivers, ..Self::new(record, change) }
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

    /// Its object, and all that will go with it.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        [&self.object].into_iter().chain(&self.cascade)
    }
}
