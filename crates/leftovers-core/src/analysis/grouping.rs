//! Which operator left each finding. It decides how findings are shown and chosen, never their verdicts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::verdict::{Origin, Verdicts};
use crate::graph::Graph;
use crate::model::record::facts::Facts;
use crate::model::{Position, Record};

const PRODUCT_LABELS: [&str; 2] = ["app.kubernetes.io/part-of", "app.kubernetes.io/instance"];

pub(crate) fn operators(graph: &Graph, verdicts: &Verdicts) -> HashMap<Position, String> {
    let origins: BTreeMap<Position, Origin> = verdicts
        .iter()
        .map(|(position, verdict)| (*position, best_origin(graph, *position, &verdict.origin)))
        .collect();
    let by_namespace = operators_by_namespace(graph, &origins);

    let mut names = HashMap::new();
    let mut parts = BTreeSet::new();
    for (&position, origin) in &origins {
        match origin {
            Origin::Operator(name) => drop(names.insert(position, name.clone())),
            Origin::Namespace(name) => {
                names.insert(
                    position,
                    by_namespace.get(name.as_str()).copied().flatten().unwrap_or(name).to_owned(),
                );
            }
            Origin::Part(name) => drop(parts.insert((name.as_str(), position))),
            Origin::SameAs(_) => {}
        }
    }

    // `cert-manager-webhook` joins `cert-manager`. Sorted, a name comes before those that extend it.
    let mut groups: BTreeSet<String> = names.values().cloned().collect();
    for (part, position) in parts {
        let mut prefixes =
            [part].into_iter().chain(part.rmatch_indices(['-', ':']).map(|(end, _)| &part[..end]));
        let known = prefixes.find(|prefix| groups.contains(*prefix));
        let name = known.or_else(|| product_label(graph.inventory.record(position))).unwrap_or(part);
        groups.insert(name.to_owned());
        names.insert(position, name.to_owned());
    }

    for &position in origins.keys() {
        let (mut chain, mut cause) = (vec![position], position);
        while let (false, Some(Origin::SameAs(next))) = (names.contains_key(&cause), origins.get(&cause)) {
            cause = *next;
            chain.push(cause);
        }
        let name =
            names.get(&cause).cloned().unwrap_or_else(|| api_group_or_name(graph.inventory.record(cause)));
        names.extend(chain.into_iter().map(|link| (link, name.clone())));
    }
    names
}

/// A mark that names a missing owner says more than what a rule happened to find.
fn best_origin(graph: &Graph, position: Position, found: &Origin) -> Origin {
    let owners = graph.owners(graph.inventory.record(position));
    let marked = owners.iter().find(|owner| owner.convention.is_some() && owner.absence().is_some());
    marked.map_or_else(|| found.clone(), |owner| Origin::Operator(owner.operator.clone()))
}

/// For each vanished namespace that marked findings point into: their operator, if there is only one.
fn operators_by_namespace<'a>(
    graph: &'a Graph,
    origins: &'a BTreeMap<Position, Origin>,
) -> HashMap<&'a str, Option<&'a str>> {
    let mut by_namespace = HashMap::new();
    for (position, origin) in origins {
        let Origin::Operator(name) = origin else { continue };
        for key in graph.inventory.record(*position).facts.uses() {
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
