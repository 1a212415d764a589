//! The tools of which only marks and inventories are known.

use serde_json::Value;

use super::convention::NoProof::Always;
use super::convention::{ANYTHING, Convention, KIND, Mark, NAME, NAMESPACE, OwnerLookup};
use super::profile::{Profile, keys};
use super::tool::Tool;

/// On the Namespace of a Juju model, and on the model's objects.
pub(crate) const JUJU_MODEL: &str = "model.juju.is/name";

pub(super) const OPERATOR_FRAMEWORKS: Profile = Profile {
    conventions: framework_conventions,
    keep_marks: &[("opendatahub.io/managed", &["false"])],
    ..Profile::EMPTY
};

fn framework_conventions() -> Vec<Convention> {
    let (label, annotation) = (Mark::label, Mark::annotation);
    let juju = [
        label("app.juju.is/created-by", NAME),
        label(JUJU_MODEL, NAMESPACE).optional(),
        label("juju-model", NAMESPACE).optional(),
        label("operator.juju.is/target", &["model"]).forbidden(),
    ];
    let operator_sdk = [
        annotation("operator-sdk/primary-resource", &["{namespace}/{name}", "{name}"]),
        annotation("operator-sdk/primary-resource-type", KIND),
    ];
    let open_data_hub = [
        label("platform.opendatahub.io/part-of", KIND),
        annotation("platform.opendatahub.io/instance.name", NAME),
        annotation("platform.opendatahub.io/instance.uid", &["{uid}"]).optional(),
    ];
    vec![
        Convention::new("Juju", "", OwnerLookup::Application, juju)
            .installs_as(Tool::Juju)
            .no_proof(Always, "Juju also sets this label on objects that a charm only edited"),
        Convention::new("operator-sdk", "", OwnerLookup::Named, operator_sdk)
            .no_proof(Always, "the annotation names only the last writer of an object that may be shared")
            .like_an_owner_reference(),
        Convention::new("Open Data Hub", ".opendatahub.io", OwnerLookup::Instance, open_data_hub)
            .installs_as(Tool::OpenDataHub),
    ]
}

/// On the parent of an ApplySet.
pub(crate) const APPLY_SET_ID: &str = "applyset.kubernetes.io/id";
/// A managed cluster reconciles every object with this label.
pub(crate) const ADDON_MANAGER: &str = "addonmanager.kubernetes.io/mode";
/// On the ConfigMap in which kpt lists what it applied.
const INVENTORY_ID: &str = "cli-utils.sigs.k8s.io/inventory-id";

pub(super) const DEPLOY_TOOLS: Profile = Profile {
    conventions: deploy_conventions,
    keep_marks: &[
        ("resources.gardener.cloud/keep-object", &["true", "t", "1"]),
        // Gardener collects the objects with this mark itself.
        ("resources.gardener.cloud/garbage-collectable-reference", &["true"]),
        ("objectset.rio.cattle.io/prune", &["false"]),
    ],
    object_copies: &["objectset.rio.cattle.io/applied"],
    inventories: &[
        ("fleet.cattle.io", "BundleDeployment", "status"),
        ("kpt.dev", "ResourceGroup", "spec"),
        ("kpt.dev", "ResourceGroup", "status"),
        ("resources.gardener.cloud", "ManagedResource", "status"),
        ("work.open-cluster-management.io", "AppliedManifestWork", "status"),
        ("work.open-cluster-management.io", "ManifestWork", "status"),
    ],
    ..Profile::EMPTY
};

fn deploy_conventions() -> Vec<Convention> {
    let (label, annotation) = (Mark::label, Mark::annotation);
    let apply_set = [label("applyset.kubernetes.io/part-of", NAME)];
    let gardener =
        [annotation("resources.gardener.cloud/origin", &["{namespace}/{name}", "{_}:{namespace}/{name}"])];
    let rancher = [
        annotation("objectset.rio.cattle.io/owner-name", NAME),
        annotation("objectset.rio.cattle.io/owner-namespace", NAMESPACE).optional(),
        annotation("objectset.rio.cattle.io/owner-gvk", &["{group}/{_}, Kind={kind}"]),
    ];
    let ownerless = |name, mark| {
        Convention::new(name, "", OwnerLookup::Nowhere, [mark]).remote("the mark names no owner")
    };
    vec![
        Convention::new("ApplySet", "", OwnerLookup::ApplySetParent, apply_set)
            .installs_as(Tool::ApplySet)
            .no_proof(Always, "deleting the parent of an ApplySet is not meant to delete its members"),
        Convention::new("Gardener", "ManagedResource.resources.gardener.cloud", OwnerLookup::Named, gardener)
            .installs_as(Tool::Gardener)
            .remote("the ManagedResource may be in another cluster, or have been deleted with keepObjects"),
        Convention::new("Rancher", "", OwnerLookup::Named, rancher)
            .installs_as(Tool::Rancher)
            .remote("the owner may be in the management cluster"),
        ownerless("Rancher object set", annotation("objectset.rio.cattle.io/id", ANYTHING)),
        ownerless("addon-manager", label(ADDON_MANAGER, ANYTHING)),
        ownerless("Hive", label("hive.openshift.io/managed", ANYTHING)),
        Convention::new("Sveltos", "", OwnerLookup::Nowhere, [Mark::domain("projectsveltos.io/")])
            .remote("the owner is in the management cluster"),
    ]
}

pub(super) fn holds_inventory(object: &Value) -> bool {
    object["metadata"]["labels"][INVENTORY_ID].is_string()
}

/// The restore that set this label may not have reached the object's owner or backend yet.
pub(crate) const VELERO_RESTORED: &str = "velero.io/restore-name";
/// With `true`, it tells kor that the object is in use.
pub(crate) const KOR_USED: &str = "kor/used";

keys! { UTILITY_ANNOTATIONS:
    pub(crate) JANITOR_TTL = "janitor/ttl";
    pub(crate) JANITOR_EXPIRES = "janitor/expires";
}

/// The tools that restore, clean up or copy objects, and install nothing.
pub(super) const UTILITIES: Profile = Profile {
    annotations: UTILITY_ANNOTATIONS,
    synced_prefixes: &["vcluster.loft.sh/", "multicluster.kubernetes.io/", "offloading.liqo.io/"],
    ..Profile::EMPTY
};
