//! The words in an object's strings, kept as hashes, to tell whether it mentions a name.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

use crate::model::shared::shared_slice;

/// A word's hash. A collision can only invent a user, which spares an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Token(u64);

impl Token {
    pub(crate) fn of(word: &str) -> Self {
        Self(FixedState::default().hash_one(word))
    }
}

/// The words that could be part of a name, which has no capitals. That leaves next to nothing of base64.
/// Dots separate words too, so that `name.yaml` and `name.namespace.svc` mention `name`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let pieces = text.as_bytes().split(|byte| !IS_IN_WORDS[usize::from(*byte)]);
    pieces
        .flat_map(move |piece| {
            let (word, before) =
                (text.get(start..start + piece.len()), text.as_bytes()[..start.min(text.len())].last());
            start += piece.len() + 1;
            // After an escape (`\nname`, `%2Fname`) the word may begin a little later.
            let unescaped = match before {
                Some(b'\\') => word.and_then(|word| word.get(1..)),
                Some(b'%') => word.and_then(|word| word.get(2..)),
                _ => None,
            };
            word.into_iter().chain(unescaped)
        })
        .filter(|word| !word.bytes().any(|byte| byte.is_ascii_uppercase()))
        .map(|word| word.trim_matches('-'))
        .filter(|word| !word.is_empty())
}

/// By byte. A table has no branches to mispredict on random text.
const IS_IN_WORDS: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'-';
        byte += 1;
    }
    table
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tokens(Arc<[Token]>);

impl Tokens {
    pub(crate) fn new(mut tokens: Vec<Token>) -> Self {
        tokens.sort_unstable();
        tokens.dedup();
        Self(shared_slice(tokens))
    }

    /// Whether every word of `name` occurs.
    pub(crate) fn mention(&self, name: &str) -> bool {
        words(name).all(|word| self.has(Token::of(word)))
    }

    pub(crate) fn has(&self, token: Token) -> bool {
        self.0.binary_search(&token).is_ok()
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Token> {
        self.0.iter().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mentions(text: &str, name: &str) -> bool {
        Tokens::new(words(text).map(Token::of).collect()).mention(name)
    }

    #[test]
    fn a_name_is_found_however_it_is_embedded() {
        for text in ["--from=shop/a-1", "/etc/a-1.yaml", r"x\na-1", "shop%2Fa-1", "${X:-a-1}", "é a-1—"] {
            assert!(mentions(text, "a-1"), "{text}");
        }
        assert!(mentions("see lock.example.com.", "lock.example.com"));
    }

    #[test]
    fn a_longer_name_is_another_name() {
        for text in ["a-12", "old-a-1", "a-1-copy", "Xa-1"] {
            assert!(!mentions(text, "a-1"), "{text}");
        }
    }
}
