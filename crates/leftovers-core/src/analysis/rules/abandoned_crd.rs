use super::dead_backend::origin;
use super::list::Rule;
use super::{Checked, NoVerdict, absent, cleared, missing_owner};
use crate::analysis::verdict::{Origin, Verdict, Verdicts};
use crate::graph::Graph;
use crate::model::Record;
use crate::model::kinds::ROLES;
use crate::model::record::facts::Facts;

/// Runs last, since it asks which roles are findings.
pub(crate) fn check(graph: &Graph, verdicts: &Verdicts, record: &Record) -> Checked {
    let Facts::Crd(crd) = &record.facts else { return Err(NoVerdict::NotApplicable) };
    let inventory = graph.inventory;
    let mut signs = Vec::new();

    if let Ok(Verdict { evidence, origin, .. }) = missing_owner::judge(graph, record) {
        signs.push((evidence, origin));
    }
    if let Some(service) = &crd.conversion
        && let Ok(proof) = absent(inventory.lookup(service))
    {
        signs.push((vec![format!("its conversion webhook is dead: {proof}")], origin(graph, service)));
    }
    let roles = graph.rbac.roles_naming_definition(record);
    if let Some(first) = roles.first()
        && roles.iter().all(|role| verdicts.contains_key(&role.position))
        && inventory.why_unknown(&ROLES).is_none()
    {
        let names: Vec<_> = roles.iter().map(|role| role.key.to_string()).collect();
        let proof = format!("every role that names it is a leftover: {}", names.join(", "));
        signs.push((vec![proof], Origin::SameAs(first.position)));
    }

    let Some((_, origin)) = signs.first().cloned() else {
        return cleared("nothing shows that its operator is gone");
    };
    let instances = match inventory.why_unknown(&[&crd.defines]) {
        Some(_) => "unread".to_owned(),
        None => inventory.of_kind(&crd.defines).len().to_string(),
    };
    Ok(Verdict::new(Rule::AbandonedCrd, format!("its operator is gone (instances: {instances})"), origin)
        .with_evidence(signs.into_iter().flat_map(|(evidence, _)| evidence))
        .with_doubts(["a reinstall would want it, and its instances"]))
}
