//! API groups, and the names that are made from them.

/// Whether an aggregated group only computes its answers.
pub(crate) fn stores_nothing(group: &str) -> bool {
    group.ends_with("metrics.k8s.io")
        || matches!(group, "packages.operators.coreos.com" | "project.openshift.io")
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

/// Whether something other than Kubernetes itself serves the group.
pub(super) fn is_custom(group: &str) -> bool {
    match group.strip_suffix(".k8s.io") {
        Some(prefix) => !BUILT_IN_GROUP_PREFIXES.contains(&prefix),
        None => group.contains('.'),
    }
}

// The suffix alone does not tell: Gateway API and volume snapshots are custom resources under `k8s.io`.
const BUILT_IN_GROUP_PREFIXES: [&str; 19] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "lifecycle",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];
