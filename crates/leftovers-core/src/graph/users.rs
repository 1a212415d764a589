//! The users of each object.

use std::collections::HashMap;

use crate::inventory::Inventory;
use crate::kinds::{CLUSTER_ROLE, CONFIGS};
use crate::record::facts::Facts;
use crate::record::tokens::{Token, words};
use crate::record::{Id, Record};

/// How one object uses another, the most telling way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Via {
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

pub(super) fn find(inventory: &Inventory) -> Vec<Vec<(Id, Via)>> {
    let configs = ConfigIndex::new(inventory);
    let mut users = vec![Vec::<(Id, Via)>::new(); inventory.records().len()];
    for user in inventory.records().iter().filter(|user| !inventory.is_terminating(&user.key.namespace)) {
        let referenced =
            user.references.typed.iter().chain(user.facts.uses()).filter_map(|key| inventory.get(key));
        let used = (referenced.map(|used| (used, Via::Reference)))
            .chain(aggregated_by(inventory, user).map(|used| (used, Via::Aggregation)))
            .chain(configs.mentioned_by(user).into_iter().map(|used| (used, Via::Mention)));
        for (used, via) in used.filter(|(used, _)| used.id != user.id) {
            let known = &mut users[used.id.0];
            if known.last().is_none_or(|(last, _)| *last != user.id) {
                known.push((user.id, via));
            }
        }
    }
    // Messages name the first user, and a Deployment says more than its Pod.
    for known in &mut users {
        known.sort_by_key(|(user, _)| inventory.record(*user).has_owner_reference());
    }
    users
}

fn aggregated_by<'a>(inventory: &'a Inventory, user: &'a Record) -> impl Iterator<Item = &'a Record> {
    let selectors = if let Facts::Role(role) = &user.facts { role.aggregates.as_slice() } else { &[] };
    selectors.iter().flat_map(|selector| {
        inventory.of_kind(&CLUSTER_ROLE).iter().filter(|role| selector.matches(&role.labels))
    })
}

/// ConfigMaps and Secrets by the longest word of their name, then by their namespace.
struct ConfigIndex<'a>(HashMap<Token, HashMap<Token, Vec<&'a Record>>>);

impl<'a> ConfigIndex<'a> {
    fn new(inventory: &'a Inventory) -> Self {
        let mut index = HashMap::<_, HashMap<_, Vec<_>>>::new();
        for config in inventory.of_kinds(&CONFIGS) {
            let word = words(&config.key.name).max_by_key(|word| word.len()).unwrap_or_default();
            let namespace = Token::of(&config.key.namespace);
            index.entry(Token::of(word)).or_default().entry(namespace).or_default().push(config);
        }
        Self(index)
    }

    fn mentioned_by(&self, user: &Record) -> Vec<&'a Record> {
        let tokens = &user.references.tokens;
        // A cluster-wide custom resource often means its operator's namespace without saying so.
        let reaches_all = user.key.namespace.is_empty() && user.key.kind.is_custom();
        let own_namespace = Token::of(&user.key.namespace);
        let mut mentioned = Vec::<&Record>::new();
        for by_namespace in tokens.iter().filter_map(|token| self.0.get(&token)) {
            if reaches_all {
                mentioned.extend(by_namespace.values().flatten());
            } else {
                let namespaces = tokens.iter().chain([own_namespace]);
                mentioned.extend(namespaces.filter_map(|namespace| by_namespace.get(&namespace)).flatten());
            }
        }
        mentioned.retain(|config| tokens.mention(&config.key.name));
        mentioned
    }
}
