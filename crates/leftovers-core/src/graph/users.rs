//! The users of each object.

use super::edges::Edges;
use super::mentions::Mentions;
use crate::inventory::Inventory;
use crate::model::kinds::{CLUSTER_ROLE, CONFIGS};
use crate::model::record::facts::Facts;
use crate::model::{Position, Record};

/// How one object uses another, the strongest evidence first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Via {
    #[default]
    Reference,
    Aggregation,
    /// The name of a ConfigMap or Secret stands somewhere in its text.
    Mention,
}

impl Via {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Reference => "refers to",
            Self::Aggregation => "aggregates",
            Self::Mention => "mentions",
        }
    }
}

pub(super) fn find(inventory: &Inventory) -> Edges<(Position, Via)> {
    let (configs, records) = (Mentions::new(inventory, &CONFIGS), inventory.records());
    // Messages name the first user, and a Deployment says more than its Pod.
    let owned = |wanted| records.iter().filter(move |record| record.has_owner_reference() == wanted);
    let (mut edges, mut used) = (Vec::new(), Vec::new());
    let (mut previous, mut mentioned) = (None::<&Record>, Vec::new());
    for user in owned(false).chain(owned(true)).filter(|user| !inventory.is_terminating(&user.key.namespace))
    {
        let referenced =
            user.references.typed.iter().chain(user.facts.uses()).filter_map(|key| inventory.get(key));
        used.extend(referenced.map(|other| (other.position, Via::Reference)));
        used.extend(parameters_of(inventory, user).iter().map(|other| (other.position, Via::Reference)));
        used.extend(aggregated_by(inventory, user).map(|other| (other.position, Via::Aggregation)));
        // A workload's Pods come one after another, and have the same words.
        let repeats = |other: &Record| {
            other.key.kind == user.key.kind
                && other.key.namespace == user.key.namespace
                && other.references.tokens == user.references.tokens
        };
        if !previous.replace(user).is_some_and(repeats) {
            mentioned = configs.made_by(user);
        }
        used.extend(mentioned.iter().map(|other| (other.position, Via::Mention)));
        used.sort_unstable();
        used.dedup_by_key(|(position, _)| *position);
        edges.extend(
            used.drain(..)
                .filter(|(position, _)| *position != user.position)
                .map(|(position, via)| (position, (user.position, via))),
        );
    }
    Edges::new(records.len(), &edges)
}

fn aggregated_by<'a>(inventory: &'a Inventory, user: &'a Record) -> impl Iterator<Item = &'a Record> {
    let selectors = if let Facts::Role(role) = &user.facts { role.aggregates.as_slice() } else { &[] };
    selectors.iter().flat_map(|selector| {
        inventory.of_kind(&CLUSTER_ROLE).iter().filter(|role| selector.matches(&role.labels))
    })
}

fn parameters_of<'a>(inventory: &'a Inventory, user: &Record) -> Vec<&'a Record> {
    let Facts::PolicyBinding(binding) = &user.facts else { return Vec::new() };
    let Some(reference) = &binding.parameters else { return Vec::new() };
    let kinds = match inventory.get(&binding.policy).map(|policy| &policy.facts) {
        Some(Facts::Policy(policy)) => policy.parameter_kind.iter().collect(),
        // The policy was not read, or is yet to be installed. These are the usual kinds.
        _ => CONFIGS.to_vec(),
    };
    inventory.of_kinds(&kinds).filter(|record| reference.picks(&record.key, &record.labels)).collect()
}
