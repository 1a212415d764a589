//! The words in an object's strings, kept as hashes, to tell whether it mentions a name.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// A word's hash. A collision can only invent a user, which spares an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Token(u64);

impl Token {
    pub(crate) fn of(word: &str) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(word))
    }
}

/// Dots part words too, so that `name.yaml` and `name.namespace.svc` mention `name`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|c| !is_word_char(c))
        .scan(None, |previous, piece: &str| {
            let word = piece.trim_end_matches(|c| !is_word_char(c));
            // After an escape (`\nname`, `%2Fname`) the word may begin a little later.
            let unescaped = match std::mem::replace(previous, piece.chars().next_back()) {
                Some('\\') => word.get(1..),
                Some('%') => word.get(2..),
                _ => None,
            };
            Some([Some(word), unescaped])
        })
        .flatten()
        .flatten()
        .map(|word| word.trim_matches('-'))
        .filter(|word| !word.is_empty())
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-'
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tokens(Box<[Token]>);

impl Tokens {
    pub(crate) fn new(mut tokens: Vec<Token>) -> Self {
        tokens.sort_unstable();
        tokens.dedup();
        Self(tokens.into())
    }

    /// Whether every word of `name` occurs.
    pub(crate) fn mention(&self, name: &str) -> bool {
        words(name).all(|word| self.0.binary_search(&Token::of(word)).is_ok())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Token> {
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
