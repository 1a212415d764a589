//! What an action does to its object.

use serde::Serialize;
use serde_json::Value;

use crate::graph::Propagation;
use crate::model::{OwnerReference, Patch};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Change {
    Delete(Propagation),
    /// Of an object that is going, and goes once it has none.
    RemoveFinalizers(Vec<String>),
    /// The object stays.
    Patch(Patch),
    /// Undoes that.
    Revert(Patch),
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

    /// A deletion's propagation follows the blind spots of each reading.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Delete(_), Self::Delete(_))) || self == other
    }

    pub fn is_patch(&self) -> bool {
        matches!(self, Self::Patch(_))
    }
}
