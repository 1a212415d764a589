//! Which objects have their names in the text of another.

use foldhash::{HashMap, HashSet};

use crate::inventory::Inventory;
use crate::model::kinds::GroupKind;
use crate::model::record::tokens::{Token, words};
use crate::model::{Position, Record};

/// A [`NameIndex`] with its inventory.
pub(crate) struct Mentions<'a>(&'a Inventory, NameIndex);

impl<'a> Mentions<'a> {
    pub(crate) fn new(inventory: &'a Inventory, kinds: &[&GroupKind]) -> Self {
        Self(inventory, NameIndex::new(&inventory.of_kinds(kinds).collect::<Vec<_>>()))
    }

    pub(crate) fn made_by(&self, user: &Record) -> Vec<&'a Record> {
        self.1.mentioned_by(self.0, user)
    }
}

/// Objects by the rarest word of their name, so that few share an entry. Each entry is sorted by
/// the namespace that it gives.
pub(super) struct NameIndex {
    by_word: HashMap<Token, Vec<(Token, Position)>>,
    /// Of those objects.
    namespaces: HashSet<Token>,
}

impl NameIndex {
    pub(super) fn new<'a>(targets: &[&'a Record]) -> Self {
        let tokens = |target: &'a Record| words(&target.key.name).map(Token::of);
        let mut counts = HashMap::<_, usize>::default();
        targets.iter().copied().flat_map(tokens).for_each(|token| *counts.entry(token).or_default() += 1);

        let mut index = HashMap::<_, Vec<_>>::default();
        for &target in targets {
            if let Some(rarest) = tokens(target).min_by_key(|token| counts.get(token)) {
                index
                    .entry(rarest)
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push((Token::of(&target.key.namespace), target.position));
            }
        }
        for entry in index.values_mut() {
            entry.sort_by_key(|(namespace, _)| *namespace);
        }
        let namespaces = index.values().flatten().map(|(namespace, _)| *namespace).collect();
        Self { by_word: index, namespaces }
    }

    pub(super) fn mentioned_by<'a>(&self, inventory: &'a Inventory, user: &Record) -> Vec<&'a Record> {
        let tokens = &user.references.tokens;
        // A cluster-wide custom resource often means its operator's namespace without saying so.
        let reaches_all = user.key.namespace.is_empty() && user.key.kind.is_custom();
        let near = [Token::of(&user.key.namespace), Token::of("")];
        let mut mentioned = Vec::<&Record>::new();
        for entry in tokens.iter().filter_map(|token| self.by_word.get(&token)) {
            if reaches_all || entry.len() <= tokens.iter().len() {
                let reaches = |namespace| reaches_all || near.contains(&namespace) || tokens.has(namespace);
                mentioned.extend(
                    entry
                        .iter()
                        .filter(|(namespace, _)| reaches(*namespace))
                        .map(|(_, target)| inventory.record(*target)),
                );
                continue;
            }
            for reached in tokens.iter().filter(|token| self.namespaces.contains(token)).chain(near) {
                let rest = entry.iter().skip(entry.partition_point(|(namespace, _)| *namespace < reached));
                mentioned.extend(
                    rest.take_while(|(namespace, _)| *namespace == reached)
                        .map(|(_, target)| inventory.record(*target)),
                );
            }
        }
        mentioned.retain(|target| tokens.mention(&target.key.name));
        mentioned
    }
}
