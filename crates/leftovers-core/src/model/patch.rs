//! The fixes that take something out of an object.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A patch names exactly what it takes out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Patch {
    RemoveFinalizer(Vec<String>),
    /// Entries of a webhook configuration, by name.
    RemoveWebhook(Vec<String>),
    /// By key.
    RemoveTaint(Vec<String>),
    /// Conditions of a Node, by type.
    RemoveCondition(Vec<String>),
    /// Turns this status of a release into `failed`.
    FailRelease(String),
    /// Writes every instance of a CRD anew, and then takes these versions out of `status.storedVersions`.
    Migrate(Vec<String>),
    /// Takes APIs, each as `apiVersion Kind`, out of a release's manifest. `served` gives some of them another version.
    TrimRelease {
        retired: Vec<String>,
        served: BTreeMap<String, String>,
    },
}

impl Patch {
    /// A finding's `fix`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::RemoveFinalizer(_) => "remove-finalizer",
            Self::RemoveWebhook(_) => "remove-webhook",
            Self::RemoveTaint(_) => "remove-taint",
            Self::RemoveCondition(_) => "remove-condition",
            Self::FailRelease(_) => "fail-release",
            Self::Migrate(_) => "migrate",
            Self::TrimRelease { .. } => "trim-release",
        }
    }

    /// Whether it is written to the `status` subresource.
    pub fn is_of_status(&self) -> bool {
        matches!(self, Self::Migrate(_) | Self::RemoveCondition(_))
    }

    pub fn removes(&self) -> &[String] {
        match self {
            Self::RemoveFinalizer(names)
            | Self::RemoveWebhook(names)
            | Self::RemoveTaint(names)
            | Self::RemoveCondition(names)
            | Self::Migrate(names)
            | Self::TrimRelease { retired: names, .. } => names,
            Self::FailRelease(status) => std::slice::from_ref(status),
        }
    }
}

/// `the finalizer a`, or `the taints a, b`.
impl std::fmt::Display for Patch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let noun = match self {
            Self::RemoveFinalizer(_) => "finalizer",
            Self::RemoveWebhook(_) => "webhook",
            Self::RemoveTaint(_) => "taint",
            Self::RemoveCondition(_) => "condition",
            Self::FailRelease(_) => "status",
            Self::Migrate(_) => "version",
            Self::TrimRelease { .. } => "API",
        };
        let names = self.removes();
        write!(f, "the {noun}{} {}", if names.len() > 1 { "s" } else { "" }, names.join(", "))
    }
}
