//! The only objects that can be certain. All others hold data, or act merely by existing.

use crate::graph::Graph;
use crate::inventory::Lookup;
use crate::model::kinds::{CONFIG_MAP, LEASE};
use crate::model::record::backends::Backends;
use crate::model::record::facts::Facts;
use crate::model::record::suffix::Suffix;
use crate::model::{ObjectKey, Record};

/// Why deleting the object could matter even though nothing refers to it.
pub(super) fn why_unsafe_to_delete(graph: &Graph, record: &Record) -> Option<String> {
    match &record.facts {
        Facts::Endpoints(_) | Facts::Config { suffix: Suffix::Verified, .. } => None,
        _ if record.is_any(&[&CONFIG_MAP, &LEASE]) => None,
        Facts::Config { .. } => {
            Some("a Secret that is not verified as generated may be the only copy".to_owned())
        }
        Facts::Backends(backends) => working_backend(graph, backends),
        Facts::Role(role) => (!role.aggregates.is_empty()).then(|| "it aggregates other roles".to_owned()),
        Facts::Binding(binding) => graph.absent_subjects(binding).err(),
        _ => Some(format!("objects of kind {} hold data, or act merely by existing", record.key.kind.kind)),
    }
}

fn working_backend(graph: &Graph, backends: &Backends) -> Option<String> {
    if backends.elsewhere {
        return Some("it has a backend that is no Service".to_owned());
    }
    backends.services.iter().find_map(|service| workload_behind(graph, service))
}

fn workload_behind(graph: &Graph, service: &ObjectKey) -> Option<String> {
    let selected = match graph.inventory.lookup(service) {
        Lookup::Present(found)
            if let Facts::Service { selector, .. } = &found.facts
                && !selector.is_empty() =>
        {
            graph.workloads.selected_by(&service.namespace, selector)
        }
        Lookup::Present(_) => {
            return Some(format!("{service} has no selector, so anything may be behind it"));
        }
        answer => answer,
    };
    match selected {
        Lookup::Present(workload) => Some(format!("{} is behind it", workload.key)),
        Lookup::Unknown(reason) => Some(reason),
        Lookup::Absent(_) => None,
    }
}
