//! The content hash that kustomize appends to the name of a generated ConfigMap or Secret.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::model::key::ObjectKey;
use crate::model::kinds::SECRET;

/// Hexadecimal digits, with `0`, `1`, `3`, `a` and `e` replaced so that no suffix spells a word.
const DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";
const LENGTH: usize = 10;
const IS_DIGIT: [bool; 256] = {
    let (mut table, mut at) = ([false; 256], 0);
    while at < DIGITS.len() {
        table[DIGITS[at] as usize] = true;
        at += 1;
    }
    table
};

/// Whether a name's suffix is the hash of the object's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Suffix {
    Absent,
    /// Only the metadata was read.
    Unchecked,
    Verified,
    Mismatch,
}

/// `BASE` of a name with the form `BASE-SUFFIX`.
pub(crate) fn base(name: &str) -> Option<&str> {
    let (base, suffix) = name.rsplit_once('-')?;
    is_hash(suffix).then_some(base)
}

pub(crate) fn is_hash(word: &str) -> bool {
    word.len() == LENGTH && word.bytes().all(|digit| IS_DIGIT[usize::from(digit)])
}

/// False only if no hash stands in `bytes`. It looks at little more than every tenth byte of a key or a certificate.
pub(super) fn may_occur_in(mut bytes: &[u8]) -> bool {
    while let Some(window) = bytes.get(..LENGTH) {
        let Some(other) = window.iter().rposition(|byte| !IS_DIGIT[usize::from(*byte)]) else { return true };
        bytes = &bytes[other + 1..];
    }
    false
}

impl Suffix {
    pub(super) fn check(key: &ObjectKey, object: &Value) -> Self {
        if base(&key.name).is_none() {
            Self::Absent
        } else if key.kind == SECRET && object.get("type").is_none() {
            Self::Unchecked
        } else if key.name.ends_with(&hash(key, object)) {
            Self::Verified
        } else {
            Self::Mismatch
        }
    }
}

fn hash(key: &ObjectKey, object: &Value) -> String {
    // kustomize hashes the name, and data that is missing, as empty strings.
    let data = object.get("data").cloned().unwrap_or_else(|| "".into());
    let mut hashed = json!({"data": data, "kind": key.kind.kind, "name": ""});
    let extra = if key.kind == SECRET { "type" } else { "binaryData" };
    if let Some(value) = object.get(extra) {
        hashed[extra] = value.clone();
    }
    hashed.sort_all_objects();
    let escape = |text: String, c| {
        if text.contains(c) { text.replace(c, &format!("\\u{:04x}", u32::from(c))) } else { text }
    };
    let escaped_as_in_go =
        ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(hashed.to_string(), escape);
    let nibbles = Sha256::digest(escaped_as_in_go).into_iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.take(LENGTH).map(|nibble| char::from(DIGITS[usize::from(nibble)])).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_hash_is_never_skipped(text in "[2bk]{0,12}([a=é][2bk]{0,12}){0,8}") {
            let occurs = text.as_bytes().windows(LENGTH).any(|window| str::from_utf8(window).is_ok_and(is_hash));
            prop_assert_eq!(may_occur_in(text.as_bytes()), occurs);
        }
    }
}
