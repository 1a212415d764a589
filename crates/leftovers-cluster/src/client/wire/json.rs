//! The frame of a list in JSON, around items that `serde_json` reads one by one.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Fault;

#[derive(Default)]
pub(super) struct List {
    place: Place,
    kind: Value,
    metadata: Value,
}

#[derive(Clone, Copy, Default)]
enum Place {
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
    ) -> Result<Option<Value>, Fault> {
        match self.place {
            Place::Start if skip(bytes, b'{')? => self.place = Place::Fields,
            Place::Start => return Err(Fault::Unreadable),
            Place::Fields | Place::Items if skip(bytes, b',')? => {}
            Place::Items if skip(bytes, b']')? => self.place = Place::Fields,
            Place::Items => take(value(bytes)?),
            // Both are required, so that no other answer passes for an empty list.
            Place::Fields if skip(bytes, b'}')? => {
                let is_list = self.kind.is_string() && self.kind != "Status" && self.metadata.is_object();
                return if is_list { Ok(Some(self.metadata.clone())) } else { Err(Fault::Unreadable) };
            }
            Place::Fields => self.field(bytes)?,
        }
        Ok(None)
    }

    fn field(&mut self, bytes: &mut &[u8]) -> Result<(), Fault> {
        match (value::<String>(bytes)?.as_str(), skip(bytes, b':')?) {
            (_, false) => return Err(Fault::Unreadable),
            ("items", _) if skip(bytes, b'[')? => self.place = Place::Items,
            ("kind", _) => self.kind = value(bytes)?,
            ("metadata", _) => self.metadata = value(bytes)?,
            _ => drop(value::<Value>(bytes)?),
        }
        Ok(())
    }
}

/// Consumes `wanted` if it comes next.
fn skip(bytes: &mut &[u8], wanted: u8) -> Result<bool, Fault> {
    let (next, rest) = bytes.trim_ascii_start().split_first().ok_or(Fault::Incomplete)?;
    if *next == wanted {
        *bytes = rest;
    }
    Ok(*next == wanted)
}

fn value<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, Fault> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let value = values.next().ok_or(Fault::Incomplete)?;
    *bytes = bytes.get(values.byte_offset()..).unwrap_or_default();
    value.map_err(|error| if error.is_eof() { Fault::Incomplete } else { Fault::Unreadable })
}
