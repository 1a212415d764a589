//! The parts of an object that name others only to keep track of them. Bookkeeping is not use.

use serde_json::Value;

use super::json::Json;
use super::kinds::GroupKind;
use super::marks::HELM_RECORD;

/// Where deploy tools list what they applied, and where Kubernetes lists a Node's images, who has an address, and how much
/// room a class has. Each entry is a group, a kind and a top-level field.
const INVENTORIES: [(&str, &str, &str); 14] = [
    ("", "Node", "status"),
    ("argoproj.io", "Application", "status"),
    ("fleet.cattle.io", "BundleDeployment", "status"),
    ("helm.toolkit.fluxcd.io", "HelmRelease", "status"),
    ("kpt.dev", "ResourceGroup", "spec"),
    ("kpt.dev", "ResourceGroup", "status"),
    ("kustomize.toolkit.fluxcd.io", "Kustomization", "status"),
    ("networking.k8s.io", "IPAddress", "spec"),
    ("operators.coreos.com", "InstallPlan", "status"),
    ("operators.coreos.com", "Operator", "status"),
    ("resources.gardener.cloud", "ManagedResource", "status"),
    ("storage.k8s.io", "CSIStorageCapacity", "storageClassName"),
    ("work.open-cluster-management.io", "AppliedManifestWork", "status"),
    ("work.open-cluster-management.io", "ManifestWork", "status"),
];

/// Whether a top-level field of `object` is a deploy tool's inventory.
pub(crate) fn is_inventory(kind: &GroupKind, object: &Value, field: &str) -> bool {
    let labels = &object["metadata"]["labels"];
    let in_config_map = labels["cli-utils.sigs.k8s.io/inventory-id"].is_string()
        || (labels[HELM_RECORD.0].text() == HELM_RECORD.1 && object["data"]["release"].is_string());
    (in_config_map && field == "data") || INVENTORIES.contains(&(&kind.group, &kind.kind, field))
}

/// Whether an annotation holds an earlier copy of its own object, Secret values included.
pub(crate) fn is_copy_of_object(annotation: &str) -> bool {
    annotation.contains("last-applied")
        || matches!(annotation, "kapp.k14s.io/original" | "objectset.rio.cattle.io/applied")
}

/// Whether an annotation only restates which object it is on.
pub(crate) fn is_own_identity(annotation: &str) -> bool {
    matches!(annotation, "argocd.argoproj.io/tracking-id" | "kapp.k14s.io/identity")
}

/// Whether a label or an annotation says which installation its object is a part of. That is often the name of a namespace
/// and of a ConfigMap in it too, which an object outside that namespace would otherwise seem to name.
pub(crate) fn says_whose(key: &str) -> bool {
    matches!(key, "app" | "k8s-app")
        || key.starts_with("app.kubernetes.io/")
        || key.starts_with("meta.helm.sh/")
}
