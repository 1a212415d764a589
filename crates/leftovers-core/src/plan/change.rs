//! What an action does to its object.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::graph::Propagation;
use crate::model::{OwnerReference, Patch};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Change {
    Delete(Propagation),
    /// The object is terminating, and goes once it has no finalizer left.
    RemoveFinalizers(Vec<String>),
    /// The object stays.
    Patch(Patch),
    /// Undoes a patch.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verb {
    Delete,
    RemoveFinalizer,
    RemoveWebhook,
    RemoveTaint,
    RemoveCondition,
    FailRelease,
    Migrate,
    TrimRelease,
    Move,
}

impl Change {
    pub fn removes(&self) -> bool {
        matches!(self, Self::Delete(_) | Self::RemoveFinalizers(_))
    }

    /// `None` for the changes of `restore` and `release`, which no second reading confirms.
    pub(super) fn verb(&self) -> Option<Verb> {
        Some(match self {
            Self::Delete(_) => Verb::Delete,
            Self::SetOwners(_) => Verb::Move,
            Self::RemoveFinalizers(_) | Self::Patch(Patch::RemoveFinalizer(_)) => Verb::RemoveFinalizer,
            Self::Patch(Patch::RemoveWebhook(_)) => Verb::RemoveWebhook,
            Self::Patch(Patch::RemoveTaint(_)) => Verb::RemoveTaint,
            Self::Patch(Patch::RemoveCondition(_)) => Verb::RemoveCondition,
            Self::Patch(Patch::FailRelease(_)) => Verb::FailRelease,
            Self::Patch(Patch::Migrate(_)) => Verb::Migrate,
            Self::Patch(Patch::TrimRelease { .. }) => Verb::TrimRelease,
            _ => return None,
        })
    }

    pub fn is_patch(&self) -> bool {
        matches!(self, Self::Patch(_))
    }
}
