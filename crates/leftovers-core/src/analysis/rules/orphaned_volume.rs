use super::list::Rule;
use super::{Checked, NoVerdict, absent, cleared};
use crate::analysis::verdict::{Origin, Verdict};
use crate::graph::Graph;
use crate::graph::owners::Owner;
use crate::model::kinds::{STATEFUL_SET, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};

const HOLDS_DATA: [&str; 1] = ["its data may be kept on purpose"];

pub(super) fn check(graph: &Graph, record: &Record) -> Checked {
    match &record.facts {
        Facts::ReleasedVolume { claim } => {
            Ok(Verdict::new(Rule::OrphanedVolume, "its claim is gone", Origin::Part("volumes".to_owned()))
                .with_evidence([format!("it is Released: its claim {claim} was deleted")])
                .with_doubts(HOLDS_DATA))
        }
        Facts::Claim { made_by_kubernetes } => claim(graph, record, *made_by_kubernetes),
        _ => Err(NoVerdict::NotApplicable),
    }
}

fn claim(graph: &Graph, record: &Record, made_by_kubernetes: bool) -> Checked {
    // A StatefulSet names its claims TEMPLATE-SET-ORDINAL, and gives them its selector's labels.
    let (stem, ordinal) = record.key.name.rsplit_once('-').ok_or(NoVerdict::NotApplicable)?;
    let possible_sets: Vec<_> = stem.match_indices('-').map(|(at, _)| &stem[at + 1..]).collect();
    let mut labels = record.labels.iter().map(|(_, value)| value);
    let labelled =
        labels.find(|value| !value.is_empty() && format!("{stem}-").contains(&format!("-{value}-")));
    let set = labelled.or(possible_sets.first().copied().filter(|_| made_by_kubernetes));
    let (Some(set), Ok(_)) = (set, ordinal.parse::<u32>()) else { return Err(NoVerdict::NotApplicable) };

    let namespace = &record.key.namespace;
    let mut sets = possible_sets.iter().map(|name| ObjectKey::new(&STATEFUL_SET, namespace, name));
    if let Some(living) = sets.find_map(|key| graph.inventory.get(&key)) {
        return cleared(format!("{} exists", living.key));
    }
    if graph.users(record).next().is_some() || graph.owners(record).iter().any(Owner::lives) {
        return cleared("it has a user or an owner");
    }
    let proof = format!(
        "it is named like a StatefulSet's claim, and {namespace} has no StatefulSet that would make it"
    );
    Ok(Verdict::new(Rule::OrphanedVolume, "its StatefulSet is gone", Origin::Part(set.to_owned()))
        .with_evidence([
            absent(graph.inventory.missing_in(namespace, &WORKLOADS, proof))?,
            "no Pod mounts it".to_owned(),
        ])
        .with_doubts(HOLDS_DATA))
}
