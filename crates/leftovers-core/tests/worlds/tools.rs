//! The deploy tools: the marks that each puts on objects, and the record that it keeps of them.

use serde_json::{Value, json};

use crate::party::{Fate, Party};
use crate::world::object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Kubectl,
    Terraform,
    Helm,
    ArgoCd,
    Flux,
    /// One Kustomization for all that a folder holds, the platform's own objects included.
    FluxFolder,
    Kapp,
    ApplySet,
    Olm,
}

pub(crate) const FOLDER: &str = "infrastructure";

impl Tool {
    pub(crate) const ALL: [Self; 11] = [
        Self::Kubectl,
        Self::Kubectl,
        Self::Terraform,
        Self::Helm,
        Self::Helm,
        Self::ArgoCd,
        Self::Flux,
        Self::FluxFolder,
        Self::Kapp,
        Self::ApplySet,
        Self::Olm,
    ];

    /// Whether it says which objects are one install.
    pub(crate) fn keeps_a_list(self) -> bool {
        !matches!(self, Self::Kubectl | Self::Terraform | Self::FluxFolder)
    }

    pub(crate) fn field_manager(self) -> &'static str {
        match self {
            Self::Kubectl | Self::ApplySet => "kubectl-client-side-apply",
            Self::Terraform => "Terraform",
            Self::Helm => "helm",
            Self::ArgoCd => "argocd-controller",
            Self::Flux | Self::FluxFolder => "kustomize-controller",
            Self::Kapp => "kapp",
            Self::Olm => "catalog",
        }
    }
}

pub(crate) fn flux_labels(name: &str) -> Value {
    json!({"kustomize.toolkit.fluxcd.io/name": name, "kustomize.toolkit.fluxcd.io/namespace": "delivery"})
}

fn csv_name(party: &Party) -> String {
    format!("{}.v1.0.0", party.name)
}

fn list_id(party: &Party) -> String {
    party.seed.to_string()
}

pub(crate) fn mark(party: &Party, object: &mut Value) {
    let (metadata, full_name) = (&object["metadata"], party.full_name());
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (kind, name, version) = (text(&object["kind"]), text(&metadata["name"]), text(&object["apiVersion"]));
    let group = version.split_once('/').map_or("", |(group, _)| group);
    let namespace = metadata["namespace"].as_str().unwrap_or(&party.namespace);
    let (labels, annotations) = match party.tool {
        Tool::Kubectl | Tool::Terraform => return,
        Tool::Helm => (
            json!({"app.kubernetes.io/managed-by": "Helm"}),
            json!({"meta.helm.sh/release-name": party.name, "meta.helm.sh/release-namespace": party.namespace}),
        ),
        Tool::ArgoCd => (
            json!({}),
            json!({"argocd.argoproj.io/tracking-id": format!("{full_name}:{group}/{kind}:{namespace}/{name}")}),
        ),
        Tool::Flux => (flux_labels(&full_name), json!({})),
        Tool::FluxFolder => (flux_labels(FOLDER), json!({})),
        Tool::Kapp => (
            json!({"kapp.k14s.io/app": list_id(party)}),
            json!({"kapp.k14s.io/identity": format!("v1;{}/{group}/{kind}/{name};{version}", text(&metadata["namespace"]))}),
        ),
        Tool::ApplySet => {
            (json!({"applyset.kubernetes.io/part-of": format!("applyset-{}-v1", list_id(party))}), json!({}))
        }
        Tool::Olm if kind == "CustomResourceDefinition" => {
            (json!({format!("operators.coreos.com/{}.{}", party.name, party.namespace): ""}), json!({}))
        }
        Tool::Olm => (
            json!({"olm.owner": csv_name(party), "olm.owner.namespace": party.namespace, "olm.owner.kind": "ClusterServiceVersion"}),
            json!({}),
        ),
    };
    for (field, marks) in [("labels", labels), ("annotations", annotations)] {
        for (key, value) in marks.as_object().unwrap() {
            object["metadata"][field][key] = value.clone();
        }
    }
}

/// What the tool keeps of a party that it has installed. `crds` are the names of those that the party controls.
pub(crate) fn records(party: &Party, crds: &[String]) -> Vec<Value> {
    let (name, namespace, full_name) = (party.name, party.namespace.as_str(), party.full_name());
    let revision = |number: u8, status: &str| {
        let labels = json!({"owner": "helm", "name": name, "status": status, "version": number.to_string(), "createdAt": "1700000000", "modifiedAt": "1700000000"});
        object(
            "Secret",
            namespace,
            &format!("sh.helm.release.v1.{name}.v{number}"),
            json!({"metadata": {"labels": labels}}),
        )
    };
    match party.tool {
        Tool::Kubectl | Tool::Terraform | Tool::FluxFolder => vec![],
        Tool::Helm if party.fate == Fate::Upgrading => {
            vec![revision(1, "deployed"), revision(2, "pending-upgrade")]
        }
        Tool::Helm => vec![revision(1, "deployed")],
        Tool::ArgoCd => vec![object("Application", "delivery", &full_name, json!({}))],
        Tool::Flux => vec![object("Kustomization", "delivery", &full_name, json!({}))],
        Tool::Kapp => {
            let spec = json!({"labelKey": "kapp.k14s.io/app", "labelValue": list_id(party)}).to_string();
            vec![object(
                "ConfigMap",
                "delivery",
                &full_name,
                json!({"metadata": {"labels": {"kapp.k14s.io/is-app": ""}}, "data": {"spec": spec}}),
            )]
        }
        Tool::ApplySet => {
            let labels = json!({"applyset.kubernetes.io/id": format!("applyset-{}-v1", list_id(party))});
            vec![object(
                "Secret",
                namespace,
                &format!("{name}-set"),
                json!({"metadata": {"labels": labels}, "type": "Opaque"}),
            )]
        }
        Tool::Olm => {
            let owned: Vec<_> = crds.iter().map(|name| json!({"name": name})).collect();
            let body = json!({"spec": {"customresourcedefinitions": {"owned": owned}}, "status": {"phase": "Succeeded"}});
            vec![object("ClusterServiceVersion", namespace, &csv_name(party), body)]
        }
    }
}
