//! Decoding a list as it streams, from JSON or protobuf, into the same JSON objects. No I/O.

mod error;
mod json;
mod message;
mod protobuf;
#[rustfmt::skip]
mod schema;

use serde_json::Value;

pub(crate) use error::DecodeError;
pub(crate) use json::TOO_DEEP;
pub(crate) use message::Message;
pub(crate) use protobuf::{PROTOBUF, schema_of};

/// An object that has not all arrived is tried again only after this much more, which keeps decoding linear.
const BATCH: usize = 128 << 10;

pub(crate) struct Decoder {
    list: List,
    pending: Vec<u8>,
    decode_at: usize,
}

enum List {
    Json(json::List),
    Protobuf(protobuf::List),
}

impl Decoder {
    /// For protobuf if the schema of an item is given, and otherwise for JSON.
    pub(crate) fn new(schema: Option<&'static Message>) -> Self {
        let list = schema.map_or_else(
            || List::Json(json::List::default()),
            |item| List::Protobuf(protobuf::List::new(item)),
        );
        Self { list, pending: Vec::new(), decode_at: BATCH }
    }

    pub(crate) fn feed(&mut self, chunk: &[u8], take: &mut dyn FnMut(Value)) -> Result<(), DecodeError> {
        self.pending.extend_from_slice(chunk);
        if self.pending.len() < self.decode_at {
            return Ok(());
        }
        match self.decode(take) {
            Ok(_) | Err(DecodeError::Incomplete) => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    /// The list's metadata.
    pub(crate) fn finish(&mut self, take: &mut dyn FnMut(Value)) -> Result<Value, DecodeError> {
        self.decode(take)
    }

    /// The list's metadata, once all of it has been read.
    fn decode(&mut self, take: &mut dyn FnMut(Value)) -> Result<Value, DecodeError> {
        let mut rest = self.pending.as_slice();
        let metadata = loop {
            // A step that fails consumes nothing.
            let mut ahead = rest;
            let step = match &mut self.list {
                List::Json(list) => list.step(&mut ahead, take),
                List::Protobuf(list) => list.step(&mut ahead, take),
            };
            match step.transpose() {
                None => rest = ahead,
                Some(end) => break end,
            }
        };
        self.pending.drain(..self.pending.len() - rest.len());
        self.decode_at = self.pending.len() * 2 + BATCH;
        metadata
    }
}

/// The `Status` of a failure, in either encoding, or else null.
pub(crate) fn status(body: &[u8]) -> Value {
    protobuf::status(body).or_else(|_| serde_json::from_slice(body)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn decode(
        schema: Option<&'static Message>,
        bytes: &[u8],
        chunk: usize,
    ) -> Result<(Vec<Value>, String), DecodeError> {
        let (mut decoder, mut items) = (Decoder::new(schema), Vec::new());
        for chunk in bytes.chunks(chunk) {
            decoder.decode_at = 0;
            decoder.feed(chunk, &mut |item| items.push(item))?;
        }
        decoder
            .finish(&mut |item| items.push(item))
            .map(|metadata| (items, metadata["continue"].as_str().unwrap_or_default().to_owned()))
    }

    fn field(number: u8, parts: &[&[u8]]) -> Vec<u8> {
        let content = parts.concat();
        [&[number << 3 | 2, content.len().try_into().unwrap()], content.as_slice()].concat()
    }

    /// Two ConfigMaps, the second of them with `extra` among its fields.
    fn protobuf_list(extra: &[u8]) -> Vec<u8> {
        let item = |name: &[u8], extra: &[u8]| field(2, &[&field(1, &[&field(1, &[name])]), extra]);
        let list = field(2, &[&field(1, &[&field(3, &[b"more"])]), &item(b"a", &[]), &item(b"b", extra)]);
        [b"k8s\0".to_vec(), field(1, &[&field(2, &[b"ConfigMapList"])]), list].concat()
    }

    const JSON_LIST: &str = r#" {"kind": "ConfigMapList", "other": [1], "items": [{"metadata": {"name": "a"}},
        {"metadata": {"name": "b"}}], "metadata": {"continue": "more"}}"#;

    #[test]
    fn a_list_reads_the_same_in_any_chunks_and_never_if_cut_short() {
        let items = ["a", "b"].map(|name| json!({"metadata": {"name": name}})).to_vec();
        for (schema, bytes) in [(None, JSON_LIST.into()), (Some(&schema::CONFIG_MAP), protobuf_list(&[]))] {
            for size in 1..bytes.len() {
                assert_eq!(decode(schema, &bytes, size), Ok((items.clone(), "more".to_owned())));
                assert_eq!(decode(schema, &bytes[..size], 7), Err(DecodeError::Incomplete), "{size}");
            }
        }
    }

    #[test]
    fn an_unknown_field_is_refused_unless_it_cannot_hold_a_name() {
        let decode = |extra: &[u8]| {
            decode(Some(&schema::CONFIG_MAP), &protobuf_list(extra), 99).map(|(items, _)| items.len())
        };
        assert_eq!(decode(&field(15, &[b"settings"])), Err(DecodeError::Unreadable));
        assert_eq!((decode(&field(15, &[])), decode(&[15 << 3, 1])), (Ok(2), Ok(2)));
    }

    #[test]
    fn a_schema_that_nests_without_end_is_left_to_json() {
        // Field 28 of a schema is `not`, another schema. Each length takes two bytes.
        let wrap = |inner: Vec<u8>, _| {
            let length = u16::try_from(inner.len()).unwrap();
            let [low, high] = [length & 0x7f | 0x80, length >> 7].map(|part| u8::try_from(part).unwrap());
            [vec![0xe2, 1, low, high], inner].concat()
        };
        let decode =
            |levels| message::decode(&schema::JSON_SCHEMA_PROPS, &(0..levels).fold(Vec::new(), wrap));
        assert_eq!(decode(2), Ok(json!({"not": {"not": {}}})));
        assert_eq!(decode(4000), Err(DecodeError::Unreadable));
    }

    #[test]
    fn only_a_list_passes_for_an_empty_one() {
        assert!(decode(None, br#"{"kind": "PodList", "metadata": {}, "items": null}"#, 9).is_ok());
        assert!(decode(None, br#"{"kind": "PodList", "metadata": {}}"#, 9).is_ok());
        for other in ["{}", "[]", "<html>", r#"{"kind": "Status", "metadata": {}}"#, r#"{"items": []}"#] {
            assert_eq!(decode(None, other.as_bytes(), 9), Err(DecodeError::Unreadable), "{other}");
        }
    }

    proptest! {
        #[test]
        fn a_damaged_list_yields_only_objects(at in 0..60_usize, damage in prop::collection::vec(any::<u8>(), 1..12)) {
            let mut bytes = protobuf_list(&[]);
            bytes.splice(at.min(bytes.len())..at.min(bytes.len()), damage);
            let items = decode(Some(&schema::POD), &bytes, 5).map(|(items, _)| items).unwrap_or_default();
            prop_assert!(items.iter().all(Value::is_object));
        }
    }
}
