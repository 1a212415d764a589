use super::dead_backend::{namespaces_gone, origin};
use super::list::Rule;
use super::missing_owner::owners_that_may_recreate;
use super::{Checked, NoVerdict, absent, cleared};
use crate::analysis::verdict::{Origin, Reason, Verdict};
use crate::graph::Graph;
use crate::inventory::Lookup;
use crate::model::Record;
use crate::model::record::facts::{Binding, Facts};

pub(super) fn check(graph: &Graph, record: &Record) -> Checked {
    let Facts::Binding(binding) = &record.facts else { return Err(NoVerdict::NotApplicable) };
    let role = absent(graph.inventory.lookup(&binding.role)).ok();
    let verdict = match (absent_subjects(graph, binding), binding.accounts.first()) {
        (Ok(accounts), Some(first)) => {
            let namespaces = namespaces_gone(graph, &binding.accounts);
            let summary = format!("its ServiceAccount {}/{} is gone", first.namespace, first.name);
            let verdict = Verdict::new(Rule::DanglingBinding, summary, origin(graph, first));
            doubt_beside_a_workload(verdict, graph, record)
                .with_doubts(
                    namespaces
                        .is_none()
                        .then_some("an account's namespace remains, so it may be created again"),
                )
                .with_evidence(accounts)
                .with_evidence(namespaces.unwrap_or_default())
        }
        _ if role.is_some() => {
            let name = binding.role.name.to_string();
            Verdict::new(Rule::DanglingBinding, format!("its role {name} is gone"), Origin::Part(name))
                .with_doubts(["it takes effect again as soon as the role is created"])
        }
        (Err(pass), _) => return Err(pass),
        (Ok(_), None) => return cleared("it has no subject that could be gone"),
    };
    Ok(verdict.with_evidence(role).with_doubts(owners_that_may_recreate(graph, record)))
}

/// A running installation may bind the account of another that is yet to come. `kube-system` is no one's own.
fn doubt_beside_a_workload(verdict: Verdict, graph: &Graph, binding: &Record) -> Verdict {
    let namespace = binding.key.namespace.as_str();
    if matches!(namespace, "" | "kube-system") {
        return verdict;
    }
    match graph.workloads.any_in(namespace) {
        Lookup::Absent(_) => verdict,
        Lookup::Present(workload) => verdict.with_doubts([format!(
            "it may be a part of {}, for an account that is installed later",
            workload.key
        )]),
        Lookup::Unknown(reason) => verdict.with_doubt(Reason::BlindSpot, reason),
    }
}

/// The proofs, if every subject is an absent ServiceAccount.
pub(crate) fn absent_subjects(graph: &Graph, binding: &Binding) -> Result<Vec<String>, NoVerdict> {
    if let Some(person) = binding.users_and_groups.first() {
        return cleared(format!("it binds the User or Group {person}, who lives outside the API"));
    }
    let proof = |account| {
        if graph.rbac.is_built_in(account) {
            return cleared(format!("{account} belongs to Kubernetes itself"));
        }
        absent(graph.inventory.lookup(account))
    };
    binding.accounts.iter().map(proof).collect()
}
