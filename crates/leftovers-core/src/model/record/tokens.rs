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
    let (bytes, mut end, mut unescaped) = (text.as_bytes(), 0, None);
    let class = |byte: &u8| CLASSES[usize::from(*byte)];
    let trimmed = |word| Some(str::trim_matches(word, '-')).filter(|word| !word.is_empty());
    std::iter::from_fn(move || {
        loop {
            if unescaped.is_some() {
                return unescaped.take();
            }
            let start = end + bytes[end..].iter().position(|byte| class(byte) != 0)?;
            let mut seen = 0;
            end = start
                + bytes[start..].iter().map(class).take_while(|c| *c != 0).inspect(|c| seen |= c).count();
            // After an escape (`\nname`, `%2Fname`) the word may begin a little later.
            let later = match bytes[..start].last() {
                Some(b'\\') => text.get(start + 1..end),
                Some(b'%') => text.get(start + 2..end),
                _ => None,
            };
            unescaped =
                later.filter(|word| !word.bytes().any(|byte| byte.is_ascii_uppercase())).and_then(trimmed);
            if seen & CAPITAL == 0
                && let Some(word) = trimmed(&text[start..end])
            {
                return Some(word);
            }
        }
    })
}

const IN_WORDS: u8 = 1;
const CAPITAL: u8 = 2;

/// By byte, and zero for a separator. A table has no branches to mispredict on random text.
const CLASSES: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = match byte {
            b'A'..=b'Z' => IN_WORDS | CAPITAL,
            b'a'..=b'z' | b'0'..=b'9' | b'-' => IN_WORDS,
            _ => 0,
        };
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
