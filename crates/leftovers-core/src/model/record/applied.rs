//! The lists in which deploy tools record what they applied to this cluster.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::{GroupKind, api_version};

/// A Helm release's manifest, an InstallPlan's steps, or the inventory of a Kustomization or an Application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AppliedList {
    pub(crate) state: ListState,
    pub(crate) entries: Vec<Applied>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ListState {
    /// The tool has applied all that it wants, and lists all of that.
    AtRest,
    /// The tool may yet apply more, or has failed to.
    AtWork,
    /// The list is for another cluster, or for an attempt that was given up.
    Idle,
    Undecodable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Applied {
    /// Some tools give no namespace, and some give one to a cluster-scoped object.
    #[serde(flatten)]
    pub(crate) key: ObjectKey,
    /// Empty unless the tool will ask the server for this very version, as Helm does.
    pub(crate) version: CompactString,
    /// The ClusterServiceVersion that the object was applied for. One InstallPlan can cover several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) csv: Option<CompactString>,
}

impl AppliedList {
    pub(crate) fn new(is_at_rest: bool, entries: impl IntoIterator<Item = Applied>) -> Self {
        let state = if is_at_rest { ListState::AtRest } else { ListState::AtWork };
        Self { state, entries: entries.into_iter().collect() }
    }

    pub(crate) fn empty(state: ListState) -> Self {
        Self { state, entries: Vec::new() }
    }
}

impl Applied {
    pub(crate) fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let key = ObjectKey::new(&GroupKind::new(group, kind), namespace, name);
        Self { key, version: CompactString::default(), csv: None }
    }

    /// An entry with the fields `group`, `kind`, `namespace` and `name`.
    pub(crate) fn read(entry: &Value) -> Self {
        Self::new(
            entry["group"].text(),
            entry["kind"].text(),
            entry["namespace"].text(),
            entry["name"].text(),
        )
    }

    /// Such as `policy/v1beta1 PodSecurityPolicy`.
    pub(crate) fn api(&self) -> String {
        format!("{} {}", api_version(&self.key.kind.group, &self.version), self.key.kind.kind)
    }
}
