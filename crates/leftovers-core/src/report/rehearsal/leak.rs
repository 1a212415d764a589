//! One leak. Fields may be added here, but never changed or removed.

use serde::Serialize;

use crate::manifests::ManifestRef;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Leak {
    pub phase: Phase,
    pub change: Change,
    /// It has no UID, and a generated name ends in `*`, so that two rehearsals give the same.
    pub object: ManifestRef,
    /// A field manager. Empty if the object names none.
    pub made_by: String,
    pub origin: Origin,
    pub message: String,
    pub remedy: String,
    /// A hook of ours can remove it.
    #[serde(skip)]
    pub is_releasable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Uninstall,
    Reinstall,
    Upgrade,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Shipped,
    RunTime,
    CustomResource,
}

impl Origin {
    pub fn title(self) -> &'static str {
        match self {
            Self::Shipped => "Shipped",
            Self::RunTime => "Made at run time",
            Self::CustomResource => "Made for custom resources",
        }
    }
}
