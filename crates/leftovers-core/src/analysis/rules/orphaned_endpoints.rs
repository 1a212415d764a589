use super::list::Rule;
use super::{Checked, NoVerdict, absent, cleared};
use crate::analysis::verdict::{Origin, Verdict};
use crate::graph::owners::Convention;
use crate::graph::{Graph, is_living};
use crate::inventory::Lookup;
use crate::model::kinds::SERVICE;
use crate::model::record::facts::{Address, Facts};
use crate::model::record::lock::LEADER_ANNOTATION;
use crate::model::{ObjectKey, Record};

pub(super) fn check(graph: &Graph, record: &Record) -> Checked {
    let Facts::Endpoints(endpoints) = &record.facts else { return Err(NoVerdict::NotApplicable) };
    let Some(service) = &endpoints.service else { return cleared("it names no Service") };
    if record.annotations.has(LEADER_ANNOTATION) && endpoints.addresses.is_empty() {
        return cleared("it is a leader lock, which needs no Service");
    }
    if record.is_held_lock(graph.inventory.now()) {
        return cleared("it holds a lock that is being renewed");
    }
    let origin = Origin::Part(service.to_string());
    let pods: Vec<_> = endpoints.addresses.iter().map(|address| pod_behind(graph, address)).collect();

    match absent(graph.inventory.lookup(&ObjectKey::new(&SERVICE, &record.key.namespace, service))) {
        Ok(proof) => {
            let living = pods.iter().flatten().find_map(|pod| match pod {
                Lookup::Present(pod) => Some(format!("one of its addresses is {}, which lives", pod.key)),
                Lookup::Unknown(reason) => Some(reason.clone()),
                Lookup::Absent(_) => None,
            });
            let state = state_annotation(record, &graph.owners.conventions);
            Ok(Verdict::new(Rule::OrphanedEndpoints, "its Service is gone", origin)
                .with_evidence([proof])
                .with_doubts(living)
                .with_doubts(
                    state.map(|key| format!("its annotation {key} may hold an application's state")),
                ))
        }
        Err(pass) => {
            let proofs = pods.into_iter().map(|pod| absent(pod?).ok()).collect::<Option<Vec<_>>>();
            Ok(Verdict::new(Rule::OrphanedEndpoints, "it points only at Pods that are gone", origin)
                .with_evidence(proofs.filter(|proofs| !proofs.is_empty()).ok_or(pass)?)
                .with_doubts(["its Service is not known to be gone, and a new leader may write to it"]))
        }
    }
}

/// `None` for an address outside the Pod network.
fn pod_behind<'a>(graph: &Graph<'a>, address: &Address) -> Option<Lookup<'a>> {
    let by_ip = address.ip.map(|ip| graph.workloads.pod_at(ip));
    let by_name = address.pod.as_ref().map(|key| match graph.inventory.lookup(key) {
        Lookup::Present(pod) if !is_living(pod) => Lookup::Absent(format!("{key} has finished")),
        answer => answer,
    });
    match by_ip {
        Some(Lookup::Present(_) | Lookup::Unknown(_)) => by_ip,
        _ => by_name.or(by_ip.filter(|_| address.ip.is_some_and(|ip| graph.workloads.is_pod_address(ip)))),
    }
}

fn state_annotation<'a>(record: &'a Record, conventions: &[Convention]) -> Option<&'a str> {
    let is_ownership_mark = |key| conventions.iter().any(|convention| convention.reads_annotation(key));
    let mut keys = record.annotations.iter().map(|(key, _)| key);
    keys.find(|key| !key.starts_with("endpoints.kubernetes.io/") && !is_ownership_mark(key))
}
