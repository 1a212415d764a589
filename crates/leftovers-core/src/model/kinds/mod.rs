//! Kinds of object, and how the server offers them.

mod group_kind;
mod known;
mod pattern;

use serde::{Deserialize, Serialize};

pub use group_kind::{GroupKind, KindNames};
pub use known::*;
pub(crate) use pattern::KindPattern;

/// Whether an aggregated group only computes its answers.
pub(crate) fn stores_nothing(group: &str) -> bool {
    group.ends_with("metrics.k8s.io") || group == "packages.operators.coreos.com"
}

/// `(group, version)`; the core group is empty.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.rsplit_once('/').unwrap_or(("", api_version))
}

pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

pub(crate) fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{name}.{group}") }
}

/// A kind as the server offers it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    #[serde(flatten)]
    pub kind: GroupKind,
    pub plural: String,
    pub namespaced: bool,
    /// The preferred one first.
    pub versions: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub short_names: Vec<String>,
}

impl Resource {
    /// `plural.group`, as RBAC errors spell it.
    pub fn name(&self) -> String {
        qualified(&self.plural, &self.kind.group)
    }

    /// Whether kubectl would take `spelling` for this kind: `cm`, `configmaps`, `Widget.v1.example.com`.
    pub fn answers_to(&self, spelling: &str) -> bool {
        let (name, rest) = spelling.split_once('.').unwrap_or((spelling, ""));
        let (version, group) = rest.split_once('.').unwrap_or((rest, ""));
        let in_group = rest.is_empty()
            || rest == self.kind.group
            || (group == self.kind.group && self.versions.iter().any(|served| served == version));
        let mut names = self.short_names.iter().map(String::as_str).chain([&*self.kind.kind, &self.plural]);
        in_group && names.any(|known| known.eq_ignore_ascii_case(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_answers_to_what_kubectl_accepts() {
        let resources = known_resources();
        let deployment = resources.iter().find(|resource| resource.kind == DEPLOYMENT).unwrap();
        for spelling in ["deploy", "Deployment", "deployments.apps", "deployment.v1.apps"] {
            assert!(deployment.answers_to(spelling), "{spelling}");
        }
        for spelling in ["deployment.example.com", "deployment.v9.apps", "dep", ""] {
            assert!(!deployment.answers_to(spelling), "{spelling}");
        }
    }

    #[test]
    fn a_group_under_k8s_io_can_be_custom() {
        assert!(GroupKind::parse("Gateway.gateway.networking.k8s.io").is_custom());
        assert!(!INGRESS.is_custom() && !DEPLOYMENT.is_custom());
    }
}
