//! How the server offers a kind.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::group_kind::{GroupKind, KNOWN, KnownKind};
use super::groups::qualified;
use crate::model::json::Json;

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
    /// By the `spec` of a CustomResourceDefinition.
    pub(crate) fn defined_by(spec: &Value) -> Self {
        let names = &spec["names"];
        let served = spec["versions"].items().iter().filter(|version| version["served"] == true);
        Self {
            kind: GroupKind::new(spec["group"].text(), names["kind"].text()),
            plural: names["plural"].text().to_owned(),
            namespaced: spec["scope"] == "Namespaced",
            versions: served.map(|version| version["name"].text().to_owned()).collect(),
            short_names: names["shortNames"].texts().into_iter().map(String::from).collect(),
        }
    }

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

/// What stands in for discovery when there is no cluster to ask.
pub fn known_resources() -> Vec<Resource> {
    let resource = |known: &KnownKind| Resource {
        kind: known.kind.clone(),
        plural: known.plural.to_owned(),
        namespaced: known.namespaced,
        versions: vec!["v1".to_owned()],
        short_names: known.short_names.iter().map(|name| (*name).to_owned()).collect(),
    };
    KNOWN.iter().map(resource).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kinds::{DEPLOYMENT, INGRESS};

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
