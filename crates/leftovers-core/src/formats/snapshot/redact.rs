//! Taking out of an object whatever could hold a Secret's value.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::MultiGzDecoder;
use serde_json::Value;

use crate::inventory::redact;
use crate::model::kinds::{CLAIM, GroupKind, SECRET};
use crate::model::record::managers::writes_finalizers;
use crate::tools::{Convention, registry};

const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 8];
const LARGEST_INFLATED: u64 = 32 << 20;

/// Returns whether an embedded Secret was blanked, whose text may have named other objects.
pub(super) fn object(
    kind: &GroupKind,
    version: &str,
    object: &mut Value,
    conventions: &[Convention],
) -> bool {
    if let Some(fields) = object.as_object_mut() {
        redact(kind, version, fields);
    }
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        let is_private = |key: &str| *kind == SECRET && !registry::is_value_read(key, conventions);
        annotations.iter_mut().filter(|(key, _)| is_private(key)).for_each(|(_, value)| *value = "".into());
    }
    // Helm can keep a release's manifests, Secrets and all, in a ConfigMap.
    if registry::is_inventory(kind, object, "data") {
        blank(object.get_mut("data"));
    }
    // Field lists are half of a cluster's bytes. Only a claim's, and those that add a finalizer, are evidence.
    if let Some(Value::Array(managers)) =
        object.pointer_mut("/metadata/managedFields").filter(|_| *kind != CLAIM)
    {
        managers
            .iter_mut()
            .filter(|entry| !(kind.is_custom() && writes_finalizers(entry)))
            .filter_map(Value::as_object_mut)
            .for_each(|entry| drop(entry.remove("fieldsV1")));
    }
    // The object itself is no Secret, though its own kind may have that name.
    object.as_object_mut().is_some_and(|fields| blank_secrets_among(fields.values_mut()))
}

/// Empties each value of a map, or else the whole field. Returns whether there was such a field.
fn blank(field: Option<&mut Value>) -> bool {
    match field {
        None | Some(Value::Null) => return false,
        Some(Value::Object(map)) => map.values_mut().for_each(|value| *value = "".into()),
        Some(other) => *other = "".into(),
    }
    true
}

/// Returns whether there were any.
fn blank_secrets_among<'v>(values: impl Iterator<Item = &'v mut Value>) -> bool {
    values.map(blank_secrets).filter(|found| *found).count() > 0
}

fn blank_secrets(value: &mut Value) -> bool {
    let mut found = false;
    if value["kind"] == "Secret" {
        for field in ["/data", "/stringData", "/metadata/annotations"] {
            found |= blank(value.pointer_mut(field));
        }
    }
    match value {
        Value::String(text) if holds_secret_manifest(text) || encodes_secret_manifest(text) => {
            found = blank(Some(value));
        }
        Value::Array(items) => found |= blank_secrets_among(items.iter_mut()),
        Value::Object(map) => found |= blank_secrets_among(map.values_mut()),
        _ => {}
    }
    found
}

/// As base64, with or without gzip. That is how Fleet's bundles and a ConfigMap's `binaryData` hold manifests.
fn encodes_secret_manifest(text: &str) -> bool {
    // Most text shows within a few bytes that it is no base64, and is then not copied.
    if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte)) {
        return false;
    }
    let Ok(mut bytes) = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")) else { return false };
    if bytes.starts_with(&GZIP_MAGIC) {
        let mut inflated = Vec::new();
        // What cannot be searched to its end may hold anything.
        match MultiGzDecoder::new(&bytes[..]).take(LARGEST_INFLATED).read_to_end(&mut inflated) {
            Ok(length) if (length as u64) < LARGEST_INFLATED => bytes = inflated,
            _ => return true,
        }
    }
    holds_secret_manifest(&String::from_utf8_lossy(&bytes))
}

/// Goes by words, because such text is often a template that no YAML parser accepts, or is quoted within other text.
fn holds_secret_manifest(text: &str) -> bool {
    if !text.contains("Secret") {
        return false;
    }
    let words = || text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    // In quoted text, the `n` of an escaped line break sticks to the next word.
    let is_key = |word: &str, key| word.strip_prefix('n').unwrap_or(word) == key;
    words().zip(words().skip(1)).any(|(key, value)| is_key(key, "kind") && value == "Secret")
        && words().any(|word| is_key(word, "data") || is_key(word, "stringData"))
}
