//! The users of each object.

use foldhash::HashMap;

use super::Edges;
use crate::inventory::Inventory;
use crate::kinds::{CLUSTER_ROLE, CONFIGS};
use crate::record::facts::Facts;
use crate::record::tokens::{Token, words};
use crate::record::{Id, Record};

/// How one object uses another, the most telling way first.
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

pub(super) fn find(inventory: &Inventory) -> Edges<(Id, Via)> {
    let (configs, records) = (ConfigIndex::new(inventory), inventory.records());
    // Messages name the first user, and a Deployment says more than its Pod.
    let owned = |wanted| records.iter().filter(move |record| record.has_owner_reference() == wanted);
    let (mut edges, mut used) = (Vec::new(), Vec::new());
    for user in owned(false).chain(owned(true)).filter(|user| !inventory.is_terminating(&user.key.namespace))
    {
        let referenced =
            user.references.typed.iter().chain(user.facts.uses()).filter_map(|key| inventory.get(key));
        used.extend(referenced.map(|other| (other.id, Via::Reference)));
        used.extend(aggregated_by(inventory, user).map(|other| (other.id, Via::Aggregation)));
        used.extend(configs.mentioned_by(user).iter().map(|other| (other.id, Via::Mention)));
        used.sort_unstable();
        used.dedup_by_key(|(id, _)| *id);
        edges.extend(used.drain(..).filter(|(id, _)| *id != user.id).map(|(id, via)| (id, (user.id, via))));
    }
    Edges::new(records.len(), &edges)
}

fn aggregated_by<'a>(inventory: &'a Inventory, user: &'a Record) -> impl Iterator<Item = &'a Record> {
    let selectors = if let Facts::Role(role) = &user.facts { role.aggregates.as_slice() } else { &[] };
    selectors.iter().flat_map(|selector| {
        inventory.of_kind(&CLUSTER_ROLE).iter().filter(|role| selector.matches(&role.labels))
    })
}

/// ConfigMaps and Secrets by the rarest word of their name, so that few share an entry. Each entry is sorted by
/// the namespace that it gives.
struct ConfigIndex<'a>(HashMap<Token, Vec<(Token, &'a Record)>>);

impl<'a> ConfigIndex<'a> {
    fn new(inventory: &'a Inventory) -> Self {
        let tokens = |config: &'a Record| words(&config.key.name).map(Token::of);
        let mut counts = HashMap::<_, usize>::default();
        inventory
            .of_kinds(&CONFIGS)
            .flat_map(tokens)
            .for_each(|token| *counts.entry(token).or_default() += 1);

        let mut index = HashMap::<_, Vec<_>>::default();
        for config in inventory.of_kinds(&CONFIGS) {
            if let Some(rarest) = tokens(config).min_by_key(|token| counts.get(token)) {
                index.entry(rarest).or_default().push((Token::of(&config.key.namespace), config));
            }
        }
        for entry in index.values_mut() {
            entry.sort_by_key(|(namespace, _)| *namespace);
        }
        Self(index)
    }

    fn mentioned_by(&self, user: &Record) -> Vec<&'a Record> {
        let tokens = &user.references.tokens;
        // A cluster-wide custom resource often means its operator's namespace without saying so.
        let reaches_all = user.key.namespace.is_empty() && user.key.kind.is_custom();
        let own_namespace = Token::of(&user.key.namespace);
        let mut mentioned = Vec::<&Record>::new();
        for entry in tokens.iter().filter_map(|token| self.0.get(&token)) {
            if reaches_all || entry.len() <= tokens.iter().len() {
                let reaches = |namespace| reaches_all || namespace == own_namespace || tokens.has(namespace);
                mentioned.extend(
                    entry.iter().filter(|(namespace, _)| reaches(*namespace)).map(|(_, config)| config),
                );
                continue;
            }
            for reached in tokens.iter().chain([own_namespace]) {
                let rest = entry.iter().skip(entry.partition_point(|(namespace, _)| *namespace < reached));
                mentioned.extend(
                    rest.take_while(|(namespace, _)| *namespace == reached).map(|(_, config)| config),
                );
            }
        }
        mentioned.retain(|config| tokens.mention(&config.key.name));
        mentioned
    }
}
