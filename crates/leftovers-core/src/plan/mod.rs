//! What the executor is asked to do. Every command that writes makes one of these.

mod action;
pub(crate) mod adopt;
pub(crate) mod clean;
pub(crate) mod gate;
pub(crate) mod held_lock;
pub(crate) mod release;
pub(crate) mod restore;
pub(crate) mod unattended;
pub(crate) mod uninstall;

use std::collections::HashSet;

use serde::Serialize;

use crate::inventory::Inventory;
use crate::model::{ClusterIdentity, ObjectRef};
pub use action::{Action, Change};

/// It names objects, and holds none of their content.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub cluster: ClusterIdentity,
    /// In the order of acting.
    pub actions: Vec<Action>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    pub object: ObjectRef,
    pub reason: String,
}

impl LeftOut {
    pub(crate) fn new(object: impl Into<ObjectRef>, reason: impl Into<String>) -> Self {
        Self { object: object.into(), reason: reason.into() }
    }
}

impl Plan {
    /// An empty plan for the cluster that was read.
    pub(crate) fn new(inventory: &Inventory) -> Self {
        Self { cluster: inventory.cluster(), ..Self::default() }
    }

    /// The actions that remove their object.
    pub fn removals(&self) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(|action| action.change.removes())
    }

    /// How many objects it removes, cascades included.
    pub fn deletions(&self) -> usize {
        self.removals().flat_map(Action::objects).map(|object| &object.uid).collect::<HashSet<_>>().len()
    }
}
