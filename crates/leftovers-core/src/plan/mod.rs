//! What the executor is asked to do. Every command that writes makes one of these.

mod adoption;
mod cleaning;

use std::collections::HashSet;

use crate::graph::Propagation;
use crate::kinds::{CLAIM, CRD, NAMESPACE, VOLUME};
use crate::record::facts::Facts;
use crate::record::{OwnerReference, Record};
use crate::report::{Finding, ObjectRef};
pub use adoption::Adoption;
pub use cleaning::Selection;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In the order of acting.
    pub actions: Vec<Action>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub object: ObjectRef,
    /// The version that was judged. No other may be changed.
    pub resource_version: String,
    pub change: Change,
    /// What it will take along.
    pub cascade: Vec<ObjectRef>,
    /// The children that will stay, and lose their reference to it.
    pub orphans: Vec<ObjectRef>,
    /// What it may destroy that no backup holds.
    pub irreversible: Option<String>,
    /// The UIDs of its users in the plan. If one of them stays, so must this object.
    pub after: Vec<String>,
    /// The finding that it acts on, if it rests on one.
    pub finding: Option<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Delete(Propagation),
    RemoveFinalizers(Vec<String>),
    /// Replaces all its `ownerReferences` at once, so that it is never without an owner.
    SetOwners(Vec<OwnerReference>),
}

#[derive(Clone, Debug)]
pub struct LeftOut {
    pub object: ObjectRef,
    pub reason: String,
}

impl LeftOut {
    pub(crate) fn new(object: impl Into<ObjectRef>, reason: impl Into<String>) -> Self {
        Self { object: object.into(), reason: reason.into() }
    }
}

impl Action {
    pub(crate) fn new(record: &Record, change: Change) -> Self {
        Self {
            object: record.into(),
            resource_version: record.resource_version.to_string(),
            change,
            cascade: Vec::new(),
            orphans: Vec::new(),
            irreversible: None,
            after: Vec::new(),
            finding: None,
        }
    }

    pub(crate) fn delete(record: &Record, propagation: Propagation, cascade: &[&Record]) -> Self {
        Self {
            cascade: cascade.iter().map(|dependent| ObjectRef::from(*dependent)).collect(),
            irreversible: [record].iter().chain(cascade).find(|r| holds_data(r)).map(|r| data_at_risk(r)),
            ..Self::new(record, Change::Delete(propagation))
        }
    }

    /// Its object, and all that goes with it.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        [&self.object].into_iter().chain(&self.cascade)
    }
}

impl Plan {
    /// The actions that remove their object.
    pub fn removals(&self) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(|action| !matches!(action.change, Change::SetOwners(_)))
    }

    /// How many objects it removes, cascades included.
    pub fn deletions(&self) -> usize {
        self.removals().flat_map(Action::objects).map(|object| &object.uid).collect::<HashSet<_>>().len()
    }
}

/// Whether deleting the object may destroy something that is not in the API.
pub(crate) fn holds_data(record: &Record) -> bool {
    record.is_any(&[&NAMESPACE, &CRD, &CLAIM, &VOLUME])
        || record.key.kind.is_custom()
        || matches!(record.facts, Facts::Service { load_balancer: true, .. })
}

pub(crate) fn data_at_risk(record: &Record) -> String {
    format!("no backup holds what {} stands for", record.key)
}
