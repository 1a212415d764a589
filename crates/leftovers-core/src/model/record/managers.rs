//! Which programs wrote an object, by its `managedFields`.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use foldhash::quality::FixedState;
use serde_json::Value;

use crate::model::json::Json;

/// They fill in fields of what others have made.
const KUBERNETES: [&str; 3] =
    ["clusterrole-aggregation-controller", "kube-apiserver", "kube-controller-manager"];

/// The hash of a field manager's name, which by default is that of its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Manager(NonZeroU32);

impl Manager {
    pub(crate) fn named(name: &str) -> Self {
        let hash = u32::try_from(FixedState::default().hash_one(name) >> 32).unwrap_or_default();
        Self(NonZeroU32::new(hash).unwrap_or(NonZeroU32::MIN))
    }

    /// The earliest writer. An object with nothing but a name has none.
    pub(super) fn creator_of(object: &Value) -> Option<Self> {
        let entries = object["metadata"]["managedFields"].items().iter().filter(|entry| {
            entry["subresource"].text().is_empty() && !KUBERNETES.contains(&entry["manager"].text())
        });
        entries.min_by_key(|entry| entry["time"].text()).map(|entry| Self::named(entry["manager"].text()))
    }

    /// Those that wrote its status or its finalizers. Its creator is none, since a manifest can hold both.
    pub(super) fn controllers_of(object: &Value) -> Box<[Self]> {
        let creator = Self::creator_of(object);
        let entries = object["metadata"]["managedFields"].items().iter();
        entries
            .filter(|entry| entry["subresource"] == "status" || writes_finalizers(entry))
            .map(|entry| Self::named(entry["manager"].text()))
            .filter(|manager| Some(*manager) != creator)
            .collect()
    }
}

/// Whether an entry of `managedFields` has added a finalizer.
pub(crate) fn writes_finalizers(entry: &Value) -> bool {
    entry["fieldsV1"]["f:metadata"]["f:finalizers"].is_object()
}
