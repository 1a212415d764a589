//! A kind, whatever its version, and the kinds that the rules know by name.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, ptr};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::groups::{self, qualified, split_api_version, stores_nothing};

/// Every record and reference holds one, so it is only a pointer to its names.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "KindNames", into = "KindNames")]
pub struct GroupKind(Pointer);

#[derive(Clone)]
enum Pointer {
    Known(&'static KindNames),
    Shared(Arc<KindNames>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KindNames {
    pub group: CompactString,
    pub kind: CompactString,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> Self {
        match KNOWN.iter().map(|known| known.kind).find(|known| known.kind == kind && known.group == group) {
            Some(known) => known.clone(),
            None => Self(Pointer::Shared(Arc::new(KindNames { group: group.into(), kind: kind.into() }))),
        }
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
        groups::is_custom(&self.group)
    }

    /// What can refuse the deletion of others goes first. A policy is asked even about webhook configurations.
    pub fn deletion_priority(&self) -> u8 {
        match self {
            _ if self.group == ADMISSION && self.kind.ends_with("PolicyBinding") => 3,
            _ if *self == API_SERVICE => 1,
            _ => 2 * u8::from(EXTENSION_POINTS.contains(&self)),
        }
    }

    /// Whether objects of this kind are short-lived or computed on request, so that no evidence lies in them.
    pub fn is_ephemeral(&self) -> bool {
        match (self.group.as_str(), self.kind.as_str()) {
            ("", "Event" | "ComponentStatus")
            | ("events.k8s.io", _)
            // OpenShift shows its image streams and RBAC a second time as these, with the same UIDs.
            | ("image.openshift.io", "ImageStreamTag" | "ImageTag")
            | ("authorization.openshift.io", "Role" | "RoleBinding" | "ClusterRole" | "ClusterRoleBinding") => true,
            (group, _) => stores_nothing(group),
        }
    }
}

impl Deref for GroupKind {
    type Target = KindNames;

    fn deref(&self) -> &KindNames {
        match &self.0 {
            Pointer::Known(names) => names,
            Pointer::Shared(names) => names,
        }
    }
}

impl From<KindNames> for GroupKind {
    fn from(names: KindNames) -> Self {
        Self::new(&names.group, &names.kind)
    }
}

impl From<GroupKind> for KindNames {
    fn from(kind: GroupKind) -> Self {
        Self::clone(&kind)
    }
}

impl PartialEq for GroupKind {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Pointer::Shared(one), Pointer::Shared(other)) => one == other,
            // `new` never makes a second copy of a known kind.
            _ => ptr::eq(&raw const **self, &raw const **other),
        }
    }
}

impl Eq for GroupKind {}

impl Ord for GroupKind {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { KindNames::cmp(self, other) }
    }
}

impl PartialOrd for GroupKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for GroupKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        KindNames::hash(self, state);
    }
}

impl fmt::Debug for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&qualified(&self.kind, &self.group))
    }
}

pub(super) struct KnownKind {
    pub(super) kind: &'static GroupKind,
    pub(super) plural: &'static str,
    pub(super) namespaced: bool,
    pub(super) short_names: &'static [&'static str],
}

macro_rules! known_kinds {
    ($($name:ident: $group:expr, $kind:literal, $plural:literal, $namespaced:literal $(, $short:literal)*;)*) => {
        $(pub static $name: GroupKind = {
            static NAMES: KindNames =
                KindNames { group: CompactString::const_new($group), kind: CompactString::const_new($kind) };
            GroupKind(Pointer::Known(&NAMES))
        };)*

        pub(super) static KNOWN: &[KnownKind] =
            &[$(KnownKind { kind: &$name, plural: $plural, namespaced: $namespaced, short_names: &[$($short),*] }),*];
    };
}

pub const RBAC: &str = "rbac.authorization.k8s.io";
pub(crate) const ADMISSION: &str = "admissionregistration.k8s.io";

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
/// The kinds in which a leader election keeps its lock.
pub(crate) static LOCKS: [&GroupKind; 3] = [&LEASE, &CONFIG_MAP, &ENDPOINTS];
pub(crate) static CONFIGS: [&GroupKind; 2] = [&CONFIG_MAP, &SECRET];

/// The kinds that the API server calls out to. A dead one blocks other requests.
pub(crate) static EXTENSION_POINTS: [&GroupKind; 3] =
    [&API_SERVICE, &MUTATING_WEBHOOKS, &VALIDATING_WEBHOOKS];

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, RandomState};

    use super::*;

    /// Many groups define a `Cluster`, and a table of kinds that collide takes quadratic time.
    #[test]
    fn kinds_of_one_name_in_two_groups_hash_apart() {
        let hasher = RandomState::new();
        let hash = |group| hasher.hash_one(GroupKind::new(group, "Cluster"));
        assert_ne!(hash("one.example"), hash("two.example"));
    }
}
