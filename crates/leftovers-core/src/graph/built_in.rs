//! The objects that Kubernetes makes and removes by itself.

use crate::inventory::Inventory;
use crate::model::kinds::{ENDPOINTS, SERVICE};
use crate::model::marks::DEFAULT_RBAC;
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};

/// A label or annotation that Kubernetes sets, with its value if that matters.
const KUBERNETES_MARKS: [(&str, Option<&str>); 9] = [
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

pub(super) fn is_maintained_by_kubernetes(inventory: &Inventory, record: &Record) -> bool {
    is_kubernetes_own(record) || follows_a_selector(inventory, record)
}

fn is_kubernetes_own(record: &Record) -> bool {
    let ObjectKey { kind, namespace, name } = &record.key;
    let known_by_name = matches!(
        (kind.kind.as_str(), namespace.as_str(), name.as_str()),
        ("ConfigMap", _, "kube-root-ca.crt")
            | (
                "ConfigMap",
                "kube-system",
                "extension-apiserver-authentication" | "kube-apiserver-legacy-service-account-token-tracking"
            )
            | ("Namespace", _, "default" | "kube-node-lease" | "kube-public" | "kube-system")
            | ("PriorityClass", _, "system-cluster-critical" | "system-node-critical")
            | ("Service" | "Endpoints" | "EndpointSlice", "default", "kubernetes")
            | ("ServiceAccount", _, "default")
            | ("ServiceCIDR", _, "kubernetes")
    );
    let carries = |(key, wanted): &(&str, Option<&str>)| {
        record.mark(key).is_some_and(|value| wanted.is_none_or(|wanted| wanted == value))
    };
    (known_by_name && !kind.is_custom()) || KUBERNETES_MARKS.iter().any(carries)
}

/// Older servers do not label the Endpoints that they maintain.
fn follows_a_selector(inventory: &Inventory, record: &Record) -> bool {
    let service = || inventory.get(&ObjectKey::new(&SERVICE, &record.key.namespace, &record.key.name));
    record.is(&ENDPOINTS)
        && service().is_some_and(
            |found| matches!(&found.facts, Facts::Service { selector, .. } if !selector.is_empty()),
        )
}
