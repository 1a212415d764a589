use super::list::Rule;
use super::missing_owner::{self, owners_that_may_recreate};
use super::{Checked, NoVerdict, absent, cleared};
use crate::analysis::verdict::{Origin, Verdict};
use crate::graph::Graph;
use crate::model::kinds::API_SERVICE;
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};

pub(super) fn check(graph: &Graph, record: &Record) -> Checked {
    let Facts::Backends(backends) = &record.facts else { return Err(NoVerdict::NotApplicable) };
    let (Some(first), false) = (backends.services.first(), backends.elsewhere) else {
        return cleared("it has a backend that is no Service, or none at all");
    };
    let services = backends.services.iter().map(|service| absent(graph.inventory.lookup(service)));
    let services = services.collect::<Result<Vec<_>, _>>()?;
    let namespaces = namespaces_gone(graph, &backends.services);

    // A Service can be missing for a moment, and a webhook may be all that enforces a policy.
    let owner_gone = missing_owner::judge(graph, record).is_ok_and(|verdict| verdict.is_certain());
    let proven = record.is(&API_SERVICE) || namespaces.is_some() || owner_gone;
    let summary = format!("its Service {}/{} is gone", first.namespace, first.name);
    Ok(Verdict::new(Rule::DeadBackend, summary, origin(graph, first))
        .with_evidence(services)
        .with_evidence(namespaces.unwrap_or_default())
        .with_doubts((!proven).then_some("the Service's namespace remains, so the Service may come back"))
        .with_doubts(owners_that_may_recreate(graph, record)))
}

/// The proofs, if the namespace of every one of `objects` is gone.
pub(super) fn namespaces_gone(graph: &Graph, objects: &[ObjectKey]) -> Option<Vec<String>> {
    let proofs = objects.iter().map(|key| absent(graph.inventory.lookup_namespace(&key.namespace)).ok());
    proofs.collect::<Option<Vec<_>>>().filter(|proofs| !proofs.is_empty())
}

/// An operator is best known by the namespace that went with it, or else by the part that is missing.
pub(super) fn origin(graph: &Graph, missing: &ObjectKey) -> Origin {
    match absent(graph.inventory.lookup_namespace(&missing.namespace)) {
        Ok(_) => Origin::Namespace(missing.namespace.to_string()),
        Err(_) => Origin::Part(missing.name.to_string()),
    }
}
