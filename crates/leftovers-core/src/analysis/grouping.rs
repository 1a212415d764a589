//! Which operator left each finding. It decides how findings are shown and chosen, never their verdicts.

use std::collections::{BTreeSet, HashMap};

use super::judgement::{Judgement, Judgements};
use super::verdict::Origin;
use crate::graph::Graph;
use crate::model::record::facts::Facts;
use crate::model::{Id, Record};

const PRODUCT_LABELS: [&str; 2] = ["app.kubernetes.io/part-of", "app.kubernetes.io/instance"];

pub(super) fn operators(graph: &Graph, judgements: &Judgements) -> HashMap<Id, String> {
    let with_origin =
        |Judgement { record, verdict, .. }: &Judgement<'_>| best_origin(graph, record, &verdict.origin);
    let origins: Vec<_> =
        judgements.iter().map(|judgement| (judgement.record, with_origin(judgement))).collect();
    let by_namespace = operators_by_namespace(&origins);

    let (mut names, mut parts, mut causes) = (HashMap::new(), Vec::new(), HashMap::new());
    for (record, origin) in &origins {
        match origin {
            Origin::Operator(name) => drop(names.insert(record.id, name.clone())),
            Origin::Namespace(name) => {
                let operator = by_namespace.get(name.as_str()).copied().flatten();
                names.insert(record.id, operator.unwrap_or(name).to_owned());
            }
            Origin::Part(name) => parts.push((name.as_str(), *record)),
            Origin::SameAs(cause) => drop(causes.insert(record.id, *cause)),
        }
    }

    // `cert-manager-webhook` joins `cert-manager`. Sorted, a name comes before those that extend it.
    parts.sort_by_key(|(part, _)| *part);
    let mut groups: BTreeSet<String> = names.values().cloned().collect();
    for (part, record) in parts {
        let mut prefixes =
            [part].into_iter().chain(part.rmatch_indices(['-', ':']).map(|(end, _)| &part[..end]));
        let known = prefixes.find(|prefix| groups.contains(*prefix));
        let name = known.or_else(|| product_label(record)).unwrap_or(part);
        groups.insert(name.to_owned());
        names.insert(record.id, name.to_owned());
    }

    for (record, _) in &origins {
        let (mut chain, mut cause) = (vec![record.id], record.id);
        while let Some(next) = causes.get(&cause).filter(|_| !names.contains_key(&cause)) {
            cause = *next;
            chain.push(cause);
        }
        let name = names.get(&cause).cloned().or_else(|| graph.inventory.by_id(cause).map(api_group_or_name));
        names.extend(chain.into_iter().map(|link| (link, name.clone().unwrap_or_default())));
    }
    names
}

/// A mark that names a missing owner says more than what a rule happened to find.
fn best_origin(graph: &Graph, record: &Record, found: &Origin) -> Origin {
    let owners = graph.owners(record);
    let marked = owners.iter().find(|owner| owner.convention.is_some() && owner.absence().is_some());
    marked.map_or_else(|| found.clone(), |owner| Origin::Operator(owner.operator.clone()))
}

/// For each deleted namespace that marked findings point into: their operator, if there is only one.
fn operators_by_namespace<'a>(origins: &'a [(&Record, Origin)]) -> HashMap<&'a str, Option<&'a str>> {
    let mut by_namespace = HashMap::new();
    for (record, origin) in origins {
        let Origin::Operator(name) = origin else { continue };
        for key in record.facts.uses() {
            let operator = by_namespace.entry(key.namespace.as_str()).or_insert(Some(name.as_str()));
            *operator = operator.filter(|known| known == name);
        }
    }
    by_namespace
}

fn product_label(record: &Record) -> Option<&str> {
    PRODUCT_LABELS.iter().find_map(|label| record.labels.get(label)).filter(|name| !name.is_empty())
}

fn api_group_or_name(record: &Record) -> String {
    if let Facts::Crd(crd) = &record.facts { &crd.defines.group } else { &record.key.name }.to_string()
}
