//! The kinds that the rules know by name.

use compact_str::CompactString;

use super::Resource;
use super::group_kind::{GroupKind, KindNames, Pointer};

macro_rules! known_kinds {
    ($($name:ident: $group:expr, $kind:literal, $plural:literal, $namespaced:literal $(, $short:literal)*;)*) => {
        $(pub static $name: GroupKind = {
            static NAMES: KindNames =
                KindNames { group: CompactString::const_new($group), kind: CompactString::const_new($kind) };
            GroupKind(Pointer::Known(&NAMES))
        };)*

        pub(super) static KNOWN: &[&GroupKind] = &[$(&$name),*];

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
