//! The frame of a list in JSON, around items that `serde_json` reads one by one.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::error::DecodeError;

/// The field that marks an item whose innermost part has been turned into text.
pub(crate) const TOO_DEEP: &str = "leftovers:tooDeep";
/// Far enough below the 128 levels that `serde_json` reads for a snapshot to hold the item.
const KEPT_LEVELS: usize = 100;

#[derive(Default)]
pub(super) struct List {
    position: Position,
    kind: Value,
    metadata: Value,
}

#[derive(Clone, Copy, Default)]
enum Position {
    #[default]
    Start,
    Fields,
    Items,
}

impl List {
    /// Reads one field or item. At the end, it returns the list's metadata instead.
    pub(super) fn step(
        &mut self,
        bytes: &mut &[u8],
        take: &mut dyn FnMut(Value),
    ) -> Result<Option<Value>, DecodeError> {
        match self.position {
            Position::Start if skip(bytes, b'{')? => self.position = Position::Fields,
            Position::Start => return Err(DecodeError::Unreadable),
            Position::Fields | Position::Items if skip(bytes, b',')? => {}
            Position::Items if skip(bytes, b']')? => self.position = Position::Fields,
            Position::Items => take(item(bytes)?),
            // Both are required, so that no other answer passes for an empty list.
            Position::Fields if skip(bytes, b'}')? => {
                let is_list = self.kind.is_string() && self.kind != "Status" && self.metadata.is_object();
                return if is_list { Ok(Some(self.metadata.clone())) } else { Err(DecodeError::Unreadable) };
            }
            Position::Fields => self.field(bytes)?,
        }
        Ok(None)
    }

    fn field(&mut self, bytes: &mut &[u8]) -> Result<(), DecodeError> {
        match (value::<String>(bytes)?.as_str(), skip(bytes, b':')?) {
            (_, false) => return Err(DecodeError::Unreadable),
            ("items", _) if skip(bytes, b'[')? => self.position = Position::Items,
            ("kind", _) => self.kind = value(bytes)?,
            ("metadata", _) => self.metadata = value(bytes)?,
            _ => drop(value::<Value>(bytes)?),
        }
        Ok(())
    }
}

/// Anyone who may create a custom resource can nest it deeply, and that must not hide the rest of its kind.
fn item(bytes: &mut &[u8]) -> Result<Value, DecodeError> {
    let start = *bytes;
    match value(bytes) {
        Err(DecodeError::Unreadable) => *bytes = start,
        parsed => return parsed,
    }
    let mut item = flattened(value(bytes)?, KEPT_LEVELS).map_err(|_| DecodeError::Unreadable)?;
    item.as_object_mut().ok_or(DecodeError::Unreadable)?.insert(TOO_DEEP.to_owned(), true.into());
    Ok(item)
}

/// What lies below `levels` becomes one string, so that the names in it are still seen.
fn flattened(raw: &RawValue, levels: usize) -> serde_json::Result<Value> {
    let text = raw.get();
    match (text.as_bytes().first(), levels.checked_sub(1)) {
        // Go escapes these, and an escape would run into the word after it.
        (Some(b'{' | b'['), None) => Ok([r"\u003c", r"\u003e", r"\u0026"]
            .iter()
            .fold(text.to_owned(), |all, one| all.replace(one, " "))
            .into()),
        (Some(b'{'), Some(levels)) => {
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
            fields.into_iter().map(|(name, field)| Ok((name, flattened(field, levels)?))).collect()
        }
        (Some(b'['), Some(levels)) => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            items.into_iter().map(|item| flattened(item, levels)).collect()
        }
        _ => serde_json::from_str(text),
    }
}

/// Consumes `wanted` if it comes next.
fn skip(bytes: &mut &[u8], wanted: u8) -> Result<bool, DecodeError> {
    let (next, rest) = bytes.trim_ascii_start().split_first().ok_or(DecodeError::Incomplete)?;
    if *next == wanted {
        *bytes = rest;
    }
    Ok(*next == wanted)
}

fn value<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, DecodeError> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let value = values.next().ok_or(DecodeError::Incomplete)?;
    *bytes = bytes.get(values.byte_offset()..).unwrap_or_default();
    value.map_err(|error| if error.is_eof() { DecodeError::Incomplete } else { DecodeError::Unreadable })
}
