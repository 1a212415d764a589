//! The faint traces of a generated ConfigMap or Secret. Its name ends in a hash, so even a part of it is no coincidence.

use foldhash::HashMap;

use crate::inventory::Inventory;
use crate::model::record::suffix;
use crate::model::record::tokens::{Token, words};
use crate::model::{Position, Record};

#[derive(Default)]
pub(super) struct GeneratedNames {
    /// By the last word of the name, which includes the hash.
    names: HashMap<Token, Vec<Position>>,
    /// By namespace and hash.
    hashes: HashMap<(Token, Token), Vec<Position>>,
    /// By namespace and the last word of the name.
    local_names: HashMap<(Token, Token), Vec<Position>>,
}

impl GeneratedNames {
    pub(super) fn new(configs: &[&Record]) -> Self {
        let mut index = Self::default();
        for config in configs.iter().filter(|config| config.has_generated_name()) {
            let (namespace, name) = (Token::of(&config.key.namespace), &config.key.name);
            let last_word = Token::of(words(name).last().unwrap_or_default());
            let hash = Token::of(name.rsplit('-').next().unwrap_or_default());
            index.names.entry(last_word).or_default().push(config.position);
            index.hashes.entry((namespace, hash)).or_default().push(config.position);
            index.local_names.entry((namespace, last_word)).or_default().push(config.position);
        }
        index
    }

    /// The objects whose hash stands in the text of `user`, and those that a custom resource names from afar.
    pub(super) fn traced_in<'a>(&self, inventory: &'a Inventory, user: &Record) -> Vec<&'a Record> {
        let (tokens, namespace) = (&user.references.tokens, Token::of(&user.key.namespace));
        let records = |positions: Option<&Vec<Position>>| -> Vec<&'a Record> {
            positions.into_iter().flatten().map(|position| inventory.record(*position)).collect()
        };
        let mut traced = Vec::new();
        for token in tokens.iter().take_while(|_| !self.names.is_empty()) {
            let local = self.local_names.get(&(namespace, token));
            traced.extend(records(
                local.or_else(|| self.names.get(&token).filter(|_| user.key.kind.is_custom())),
            ));

            // Equal content gives equal hashes. If the text has the rest of a name too, it means that one.
            let (named, unnamed): (Vec<_>, Vec<_>) = records(self.hashes.get(&(namespace, token)))
                .into_iter()
                .partition(|config| suffix::base(&config.key.name).is_some_and(|base| tokens.mention(base)));
            traced.extend(if named.is_empty() { unnamed } else { named });
        }
        traced
    }
}
