//! The frame of a list in JSON, around items that `serde_json` reads one by one.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::DecodeError;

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
            Position::Items => take(value(bytes)?),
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

/// Consumes `wanted` if it comes next.
fn skip(bytes: &mut &[u8], wanted: u8) -> Result<bool, DecodeError> {
    let (next, rest) = bytes.trim_ascii_start().split_first().ok_or(DecodeError::Incomplete)?;
    if *next == wanted {
        *bytes = rest;
    }
    Ok(*next == wanted)
}

fn value<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, DecodeError> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let value = values.next().ok_or(DecodeError::Incomplete)?;
    *bytes = bytes.get(values.byte_offset()..).unwrap_or_default();
    value.map_err(|error| if error.is_eof() { DecodeError::Incomplete } else { DecodeError::Unreadable })
}
