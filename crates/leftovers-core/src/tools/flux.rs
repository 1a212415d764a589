//! Flux: its marks, and the inventory of a Kustomization.

use serde_json::Value;

use super::convention::{Convention, Mark, NAME, NAMESPACE, OwnerLookup};
use super::profile::{Profile, Reader};
use super::tool::Tool;
use crate::model::Json;
use crate::model::record::applied::{Applied, AppliedList, ListState};
use crate::model::record::facts::Facts;
use crate::model::record::workload::has_condition;

pub(crate) const HELM_RELEASE_CONVENTION: &str = "Flux HelmRelease";

const HELM_GROUP: &str = "helm.toolkit.fluxcd.io";
const KUSTOMIZE_GROUP: &str = "kustomize.toolkit.fluxcd.io";

pub(super) const PROFILE: Profile = Profile {
    conventions,
    keep_marks: &[
        ("kustomize.toolkit.fluxcd.io/prune", &["disabled"]),
        ("kustomize.toolkit.fluxcd.io/reconcile", &["disabled"]),
        ("kustomize.toolkit.fluxcd.io/ssa", &["Ignore"]),
    ],
    inventories: &[(HELM_GROUP, "HelmRelease", "status"), (KUSTOMIZE_GROUP, "Kustomization", "status")],
    readers: &[Reader { tool: Tool::Flux, group: KUSTOMIZE_GROUP, kind: "Kustomization", read: applied }],
    ..Profile::EMPTY
};

fn conventions() -> Vec<Convention> {
    let convention = |name, kind, group| {
        let marks = [
            Mark::label(&format!("{group}/name"), NAME),
            Mark::label(&format!("{group}/namespace"), NAMESPACE).optional(),
        ];
        Convention::new(name, &format!("{kind}.{group}"), OwnerLookup::Named, marks)
            .installs_as(Tool::Flux)
            .remote("the owner may be in another cluster, or have been deleted without pruning")
    };
    vec![
        convention("Flux Kustomization", "Kustomization", KUSTOMIZE_GROUP),
        convention(HELM_RELEASE_CONVENTION, "HelmRelease", HELM_GROUP),
    ]
}

/// What a Kustomization has applied to this cluster. An entry is `NAMESPACE_NAME_GROUP_KIND`, with `__` for a colon.
fn applied(kustomization: &Value) -> Facts {
    let read = |entry: &Value| {
        let (namespace, rest) = entry["id"].text().split_once('_')?;
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        Some(Applied::new(group, kind, namespace, &name.replace("__", ":")))
    };
    let (spec, status) = (&kustomization["spec"], &kustomization["status"]);
    if !spec["kubeConfig"].is_null() {
        return Facts::Applied(Box::new(AppliedList::empty(ListState::Idle)));
    }
    let is_at_rest = has_condition(status, "Ready")
        && !has_condition(status, "Reconciling")
        && status["observedGeneration"] == kustomization["metadata"]["generation"];
    let entries = status["inventory"]["entries"].items().iter().filter_map(read);
    Facts::Applied(Box::new(AppliedList::new(is_at_rest, entries)))
}
