//! Which finalizers wait for something other than Kubernetes.

use super::record::Record;

/// The control plane removes these itself, and is no workload.
const BUILT_IN: [&str; 12] = [
    "batch.kubernetes.io/job-tracking",
    "customresourcecleanup.apiextensions.k8s.io",
    "foregroundDeletion",
    "kubernetes.io/pv-controller",
    "kubernetes.io/pv-protection",
    "kubernetes.io/pvc-protection",
    "kubernetes.io/vac-protection",
    "networking.k8s.io/service-cidr-finalizer",
    "orphan",
    "resource.kubernetes.io/delete-protection",
    "scheduling.k8s.io/podgroup-protection",
    "service.kubernetes.io/load-balancer-cleanup",
];

/// The finalizers that wait for something other than Kubernetes.
pub(crate) fn foreign_finalizers(record: &Record) -> Vec<String> {
    record
        .finalizers
        .iter()
        .filter(|name| !BUILT_IN.contains(&name.as_str()))
        .map(ToString::to_string)
        .collect()
}
