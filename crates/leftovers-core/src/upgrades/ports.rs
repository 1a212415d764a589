//! Webhooks and APIServices that call a port which their workload has stopped declaring.

use super::applies::is_well_after;
use super::suspects::{Sign, Suspects};
use crate::graph::Graph;
use crate::model::Record;
use crate::model::kinds::{API_SERVICE, EXTENSION_POINTS};
use crate::model::record::backends::Backend;
use crate::model::record::facts::Facts;
use crate::model::record::ports::TargetPort;
use crate::reasons::{Evidence, EvidenceCode};

pub(super) fn signs<'a>(suspects: &Suspects<'_, 'a>) -> Vec<Sign<'a>> {
    let sign = |caller: &'a Record| {
        let Facts::Backends(backends) = &caller.facts else { return None };
        let proofs: Option<Vec<_>> =
            backends.entries.iter().map(|entry| dropped_port(suspects.graph, caller, entry)).collect();
        Some((caller, proofs?.pop()?)).filter(|_| suspects.is_unmanaged(caller))
    };
    suspects.graph.inventory.of_kinds(&EXTENSION_POINTS).filter_map(sign).collect()
}

fn dropped_port<'a>(graph: &Graph<'a>, caller: &Record, backend: &Backend) -> Option<Evidence> {
    let service = graph.inventory.get(backend.service.as_ref()?)?;
    let Facts::Service { target_ports: Some(ports), .. } = &service.facts else { return None };
    let TargetPort::Numbered(port) = ports.of(backend.port)? else { return None };
    let declares_it =
        |record: &Record| record.workload().is_some_and(|workload| workload.port_numbers.contains(port));
    let mut workloads = graph.served_by(service);
    workloads.retain(|workload| !workload.has_owner_reference());
    let has_dropped_it = |workload: &&'a Record| {
        let revisions = graph.revisions_of(workload);
        let Some(last_with_it) = revisions.iter().rposition(|revision| declares_it(revision)) else {
            return false;
        };
        // A port works without being declared, so a caller or a Service that came with the change still means it.
        let is_after_both = |first_without: &&Record| {
            [caller, service].iter().all(|own| is_well_after(first_without.created, own.applied))
        };
        !declares_it(workload) && revisions.get(last_with_it + 1).is_some_and(is_after_both)
    };
    // The server has called an APIService and found it alive, whatever is declared.
    let answers = caller.is(&API_SERVICE) && !graph.inventory.catalog().is_unavailable(&caller.key.name);
    let first = workloads.first().filter(|_| !answers && workloads.iter().all(has_dropped_it))?;
    Some(EvidenceCode::PortDropped.about(&first.key).with(port))
}
