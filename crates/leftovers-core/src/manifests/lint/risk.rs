//! One prediction. Fields may be added here, but never changed or removed.

use jiff::civil::Date;
use serde::Serialize;

use crate::manifests::set::ManifestRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum LintCheck {
    Lock,
    RuntimeWebhook,
    RuntimeRbac,
    RuntimeCrd,
    Backend,
    Finalizers,
    HashedConfig,
    Endpoints,
    Dropped,
}

const NAMES: [(LintCheck, &str); 9] = [
    (LintCheck::Lock, "lock"),
    (LintCheck::RuntimeWebhook, "runtime-webhook"),
    (LintCheck::RuntimeRbac, "runtime-rbac"),
    (LintCheck::RuntimeCrd, "runtime-crd"),
    (LintCheck::Backend, "backend"),
    (LintCheck::Finalizers, "finalizers"),
    (LintCheck::HashedConfig, "hashed-config"),
    (LintCheck::Endpoints, "endpoints"),
    (LintCheck::Dropped, "dropped"),
];

impl LintCheck {
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(check, _)| *check == self).map_or("", |(_, name)| name)
    }

    pub fn exists(name: &str) -> bool {
        NAMES.iter().any(|(_, known)| *known == name)
    }

    pub(crate) fn risk(
        self,
        object: impl Into<ManifestRef>,
        message: String,
        remedy: impl Into<String>,
    ) -> Risk {
        Risk { check: self, object: object.into(), message, remedy: remedy.into(), acceptance_expired: None }
    }
}

impl From<LintCheck> for &'static str {
    fn from(check: LintCheck) -> Self {
        check.name()
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Risk {
    pub check: LintCheck,
    /// What will be left if its name is known, and else the workload that makes it.
    pub object: ManifestRef,
    pub message: String,
    pub remedy: String,
    /// The last day of the baseline's entry that used to accept it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance_expired: Option<Date>,
}

#[derive(Clone, Debug, Serialize)]
pub struct AcceptedRisk {
    #[serde(flatten)]
    pub risk: Risk,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
}
