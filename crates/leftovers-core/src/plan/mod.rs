//! What the executor is asked to do. Every command that writes makes one of these.

mod action;
mod adoption;
mod cleaning;
pub(crate) mod gate;
mod release;
pub(crate) mod restore;

use std::collections::HashSet;

use serde::Serialize;

use crate::identity::ClusterIdentity;
use crate::inventory::Inventory;
use crate::report::ObjectRef;
pub use action::{Action, Change};
pub use adoption::Adoption;
pub use cleaning::Selection;
pub use release::{Release, ReleaseStep};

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
