use jiff::SignedDuration;

use super::list::Rule;
use super::{Checked, NoVerdict, absent, cleared};
use crate::analysis::verdict::{Origin, Verdict};
use crate::graph::Graph;
use crate::inventory::Lookup;
use crate::model::Record;

/// The control plane removes these itself, and is no workload.
const BUILT_IN: [&str; 11] = [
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

pub(super) fn check(graph: &Graph, min_age: SignedDuration, record: &Record) -> Checked {
    let since = record.deleted.ok_or(NoVerdict::NotApplicable)?.time();
    let resource = graph.inventory.catalog().resource(&record.key.kind).ok_or(NoVerdict::NotApplicable)?;
    let finalizers = foreign_finalizers(record);
    let Some(first) = finalizers.first() else { return cleared("it waits only for Kubernetes itself") };
    // A controller that retries writes its progress, and may have wildcard rights or run elsewhere.
    if let Some(time) = record.last_activity().filter(|time| graph.inventory.is_within(min_age, *time)) {
        return cleared(format!(
            "it was written at {time}, less than {min_age:#} ago, so it may not be stuck"
        ));
    }
    let proof = match graph.rbac.writer_of(resource, &record.key.namespace) {
        Lookup::Present(workload) => return cleared(format!("{} may still finalize it", workload.key)),
        answer => absent(answer)?,
    };
    let origin = match graph.inventory.definition(&record.key.kind) {
        Some(crd) => Origin::SameAs(crd.position),
        None => Origin::Part(first.split('/').next().unwrap_or_default().to_owned()),
    };
    Ok(Verdict::new(Rule::StuckFinalizer, format!("nothing will remove its finalizer {first}"), origin)
        .with_evidence([format!("it has waited for {} since {since}", finalizers.join(", ")), proof])
        .with_doubts(["a controller outside the cluster, or with wildcard rights, may still finalize it"]))
}
