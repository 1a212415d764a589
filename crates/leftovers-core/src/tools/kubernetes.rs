//! The marks that Kubernetes sets or recommends.

use super::profile::{Profile, keys};
use crate::model::Record;

pub(crate) const PART_OF: &str = "app.kubernetes.io/part-of";
/// Charts set this label to the name of their release.
pub(crate) const INSTANCE: &str = "app.kubernetes.io/instance";
pub(crate) const NAME: &str = "app.kubernetes.io/name";
pub(crate) const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub(crate) const APP: &str = "app";
pub(crate) const K8S_APP: &str = "k8s-app";
pub(crate) const COMPONENT: &str = "app.kubernetes.io/component";
/// On a Pod of a DaemonSet or a StatefulSet, the end of the name of its revision.
pub(crate) const REVISION_HASH: &str = "controller-revision-hash";
/// A writer that keeps both Endpoints and slices sets this on the Endpoints.
pub(crate) const SKIP_MIRROR: &str = "endpointslice.kubernetes.io/skip-mirror";
/// On the roles and bindings that Kubernetes ships.
pub(crate) const DEFAULT_RBAC: &str = "kubernetes.io/bootstrapping";

keys! { ANNOTATIONS:
    /// A token Secret names its ServiceAccount with this.
    pub(crate) ACCOUNT_OF_TOKEN = "kubernetes.io/service-account.name";
}

pub(super) const PROFILE: Profile = Profile {
    annotations: ANNOTATIONS,
    // A Node's images, who has an address, and how much room a class has.
    inventories: &[
        ("", "Node", "status"),
        ("networking.k8s.io", "IPAddress", "spec"),
        ("storage.k8s.io", "CSIStorageCapacity", "storageClassName"),
    ],
    ..Profile::EMPTY
};

/// The labels and annotations on the objects that Kubernetes maintains, each with its value if that matters.
const MAINTAINED: [(&str, Option<&str>); 9] = [
    ("apf.kubernetes.io/autoupdate-spec", None),
    ("apiserver.kubernetes.io/identity", None),
    ("endpoints.kubernetes.io/managed-by", Some("endpoint-controller")),
    ("endpointslice.kubernetes.io/managed-by", Some("endpointslice-controller.k8s.io")),
    ("endpointslice.kubernetes.io/managed-by", Some("endpointslicemirroring-controller.k8s.io")),
    ("ipaddress.kubernetes.io/managed-by", None),
    ("k8s.io/component", Some("kube-apiserver")),
    ("kube-aggregator.kubernetes.io/automanaged", None),
    (DEFAULT_RBAC, Some("rbac-defaults")),
];

/// Each kind of class has this annotation in a domain of its own.
const DEFAULT_CLASS: &str = "/is-default-class";

pub(super) fn names_installation(key: &str) -> bool {
    [APP, K8S_APP].contains(&key) || key.starts_with("app.kubernetes.io/")
}

pub(crate) fn is_marked_as_maintained(record: &Record) -> bool {
    MAINTAINED.iter().any(|(key, wanted)| {
        record.mark(key).is_some_and(|value| wanted.is_none_or(|wanted| wanted == value))
    })
}

impl Record {
    pub(crate) fn is_default_class(&self) -> bool {
        self.annotations.iter().any(|(key, value)| key.ends_with(DEFAULT_CLASS) && value == "true")
    }
}
