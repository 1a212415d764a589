//! Which programs wrote an object, by its `managedFields`.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use compact_str::CompactString;
use foldhash::quality::FixedState;
use serde_json::Value;

use crate::model::json::Json;
use crate::model::kinds::split_api_version;
use crate::model::record::seconds::Seconds;

const AGGREGATION_CONTROLLER: &str = "clusterrole-aggregation-controller";

/// These managers only change objects that others have made.
const EDITORS: [&str; 10] = [
    AGGREGATION_CONTROLLER,
    "kube-apiserver",
    "kube-controller-manager",
    "kubectl-annotate",
    "kubectl-edit",
    "kubectl-label",
    "kubectl-last-applied",
    "kubectl-patch",
    "kubectl-rollout",
    "kubectl-set",
];

/// The hash of a field manager's name, which by default is that of its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Manager(NonZeroU32);

impl Manager {
    pub(crate) fn named(name: &str) -> Self {
        let hash = u32::try_from(FixedState::default().hash_one(name) >> 32).unwrap_or_default();
        Self(NonZeroU32::new(hash).unwrap_or(NonZeroU32::MIN))
    }

    /// The earliest writer. An object with nothing but a name has none.
    pub(crate) fn creator_of(object: &Value) -> Option<Self> {
        applies(object).min_by_key(|entry| order_of(entry)).map(Self::of)
    }

    /// The latest writer, which is the creator unless another manager has applied the object since.
    pub(crate) fn latest_of(object: &Value) -> Option<Self> {
        applies(object).max_by_key(|entry| order_of(entry)).map(Self::of)
    }

    fn of(entry: &Value) -> Self {
        Self::named(entry["manager"].text())
    }

    /// Those that wrote its status or its finalizers. Its creator is none, since a manifest can hold both.
    pub(crate) fn controllers_of(object: &Value) -> Box<[Self]> {
        let creator = Self::creator_of(object);
        let entries = object["metadata"]["managedFields"].items().iter();
        entries
            .filter(|entry| entry["subresource"] == "status" || writes_finalizers(entry))
            .map(Self::of)
            .filter(|manager| Some(*manager) != creator)
            .collect()
    }
}

/// The API versions that an object's `managedFields` name, other than the one in which it was read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OtherVersions(pub(crate) Vec<CompactString>);

impl OtherVersions {
    pub(super) fn read(object: &Value, read_in: &str) -> Option<Box<Self>> {
        let entries = object["metadata"]["managedFields"].items().iter();
        let versions = entries.map(|entry| split_api_version(entry["apiVersion"].text()).1);
        let others: Vec<_> =
            versions.filter(|version| !["", read_in].contains(version)).map(Into::into).collect();
        (!others.is_empty()).then(|| Box::new(Self(others)))
    }
}

/// When [`Manager::latest_of`] last changed the object. An apply that changes nothing leaves this as it is.
pub(crate) fn last_applied(object: &Value) -> Option<Seconds> {
    applies(object).filter_map(|entry| Seconds::read(&entry["time"])).max()
}

/// The entries of `managedFields` whose managers could have made the object.
fn applies(object: &Value) -> impl Iterator<Item = &Value> {
    let entries = object["metadata"]["managedFields"].items().iter();
    entries
        .filter(|entry| entry["subresource"].text().is_empty() && !EDITORS.contains(&entry["manager"].text()))
}

/// The server records no time for an apply that changes nothing. Such a manager found the object there, so it sorts last.
fn order_of(entry: &Value) -> (bool, &str) {
    (entry["time"].text().is_empty(), entry["time"].text())
}

/// Whether an entry of `managedFields` has added a finalizer.
pub(crate) fn writes_finalizers(entry: &Value) -> bool {
    entry["fieldsV1"]["f:metadata"]["f:finalizers"].is_object()
}

pub(super) fn is_written_only_by_aggregation(object: &Value) -> bool {
    matches!(object["metadata"]["managedFields"].items(), [only] if only["manager"] == AGGREGATION_CONTROLLER)
}
