//! What may be kept of a whole object, by a record or by a snapshot.

use serde_json::{Map, Value};

use super::bookkeeping;
use super::kinds::{GroupKind, SECRET, api_version};

/// Says which objects a record must keep whole, beyond the facts that every record has.
pub trait Capture {
    fn keeps_body(&self, kind: &GroupKind) -> bool;
}

/// Drops a Secret's values, and the annotations in which tools copy an object. It sets `apiVersion` and `kind`, which
/// the items of a list lack.
pub(crate) fn redact(kind: &GroupKind, version: &str, fields: &mut Map<String, Value>) {
    fields.retain(|field, _| *kind != SECRET || field == "metadata");
    fields.insert("apiVersion".to_owned(), api_version(&kind.group, version).into());
    fields.insert("kind".to_owned(), kind.kind.as_str().into());
    let annotations = fields.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
    if let Some(Value::Object(annotations)) = annotations {
        annotations.retain(|key, _| !bookkeeping::is_copy_of_object(key));
    }
}
