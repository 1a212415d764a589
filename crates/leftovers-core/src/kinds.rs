//! Kinds of object, and the ones that the rules know by name.

use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// A kind, whatever its version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupKind {
    pub group: CompactString,
    pub kind: CompactString,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.into(), kind: kind.into() }
    }

    /// The kind of a manifest.
    pub fn of(api_version: &str, kind: &str) -> Self {
        Self::new(split_api_version(api_version).0, kind)
    }

    /// Reads `Kind.group`, or a bare `Kind` of the core group.
    pub fn parse(text: &str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, kind)
    }

    /// Whether something other than Kubernetes itself defines this kind.
    pub fn is_custom(&self) -> bool {
        match self.group.strip_suffix(".k8s.io") {
            Some(prefix) => !BUILT_IN_GROUP_PREFIXES.contains(&prefix),
            None => self.group.contains('.'),
        }
    }

    /// How much a dead object of this kind blocks. A webhook can even block removing an APIService.
    pub fn power_to_block(&self) -> u8 {
        if *self == API_SERVICE { 1 } else { 2 * u8::from(EXTENSION_POINTS.contains(&self)) }
    }

    /// Whether objects of this kind are fleeting or computed on request, so that no evidence lies in them.
    pub fn is_ephemeral(&self) -> bool {
        let core = self.group.is_empty() && matches!(self.kind.as_str(), "Event" | "ComponentStatus");
        core || self.group == "events.k8s.io" || stores_nothing(&self.group)
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&qualified(&self.kind, &self.group))
    }
}

// The suffix alone does not tell: Gateway API and volume snapshots are custom resources under `k8s.io`.
const BUILT_IN_GROUP_PREFIXES: [&str; 17] = [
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
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];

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

macro_rules! known_kinds {
    ($($name:ident: $group:expr, $kind:literal, $plural:literal, $namespaced:literal $(, $short:literal)*;)*) => {
        $(pub static $name: GroupKind =
            GroupKind { group: CompactString::const_new($group), kind: CompactString::const_new($kind) };)*

        /// What stands in for discovery when there is no cluster to ask.
        pub fn known_resources() -> Vec<Resource> {
            vec![$(Resource {
                kind: $name.clone(),
                plural: $plural.to_owned(),
                namespaced: $namespaced,
                versions: vec!["v1".to_owned()],
                short_names: vec![$($short.to_owned()),*],
            }),*]
        }
    };
}

pub const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";

known_kinds! {
    API_SERVICE: "apiregistration.k8s.io", "APIService", "apiservices", false;
    CLAIM: "", "PersistentVolumeClaim", "persistentvolumeclaims", true, "pvc";
    CLUSTER_ROLE: RBAC, "ClusterRole", "clusterroles", false;
    CLUSTER_ROLE_BINDING: RBAC, "ClusterRoleBinding", "clusterrolebindings", false;
    CONFIG_MAP: "", "ConfigMap", "configmaps", true, "cm";
    CONTROLLER_REVISION: "apps", "ControllerRevision", "controllerrevisions", true;
    CRD: "apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions", false, "crd", "crds";
    CRON_JOB: "batch", "CronJob", "cronjobs", true, "cj";
    DAEMON_SET: "apps", "DaemonSet", "daemonsets", true, "ds";
    DEPLOYMENT: "apps", "Deployment", "deployments", true, "deploy";
    ENDPOINTS: "", "Endpoints", "endpoints", true, "ep";
    ENDPOINT_SLICE: "discovery.k8s.io", "EndpointSlice", "endpointslices", true;
    INGRESS: "networking.k8s.io", "Ingress", "ingresses", true, "ing";
    JOB: "batch", "Job", "jobs", true;
    LEASE: "coordination.k8s.io", "Lease", "leases", true;
    MUTATING_WEBHOOKS: ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", false;
    NAMESPACE: "", "Namespace", "namespaces", false, "ns";
    NODE: "", "Node", "nodes", false, "no";
    POD: "", "Pod", "pods", true, "po";
    REPLICA_SET: "apps", "ReplicaSet", "replicasets", true, "rs";
    REPLICATION_CONTROLLER: "", "ReplicationController", "replicationcontrollers", true, "rc";
    ROLE: RBAC, "Role", "roles", true;
    ROLE_BINDING: RBAC, "RoleBinding", "rolebindings", true;
    SECRET: "", "Secret", "secrets", true;
    SERVICE: "", "Service", "services", true, "svc";
    SERVICE_ACCOUNT: "", "ServiceAccount", "serviceaccounts", true, "sa";
    STATEFUL_SET: "apps", "StatefulSet", "statefulsets", true, "sts";
    VALIDATING_WEBHOOKS: ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", false;
    VOLUME: "", "PersistentVolume", "persistentvolumes", false, "pv";
}

/// The built-in kinds that run Pods, and Pods themselves.
pub(crate) static WORKLOADS: [&GroupKind; 8] =
    [&DEPLOYMENT, &STATEFUL_SET, &DAEMON_SET, &CRON_JOB, &JOB, &REPLICA_SET, &REPLICATION_CONTROLLER, &POD];

pub(crate) static ROLES: [&GroupKind; 2] = [&CLUSTER_ROLE, &ROLE];
pub(crate) static BINDINGS: [&GroupKind; 2] = [&CLUSTER_ROLE_BINDING, &ROLE_BINDING];
pub(crate) static CONFIGS: [&GroupKind; 2] = [&CONFIG_MAP, &SECRET];

/// The kinds that the API server calls out to. A dead one blocks other requests.
pub(crate) static EXTENSION_POINTS: [&GroupKind; 3] =
    [&API_SERVICE, &MUTATING_WEBHOOKS, &VALIDATING_WEBHOOKS];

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
