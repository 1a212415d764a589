//! How reports and plans name an object.

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::key::ObjectKey;
use super::kinds::GroupKind;
use super::record::Record;

/// An object by name and UID, so that a later one of the same name is another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ObjectRef {
    #[schemars(with = "String")]
    pub api_version: CompactString,
    #[schemars(with = "String")]
    pub kind: CompactString,
    #[serde(default, skip_serializing_if = "CompactString::is_empty")]
    #[schemars(with = "String")]
    pub namespace: CompactString,
    #[schemars(with = "String")]
    pub name: CompactString,
    pub uid: String,
}

impl ObjectRef {
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&GroupKind::of(&self.api_version, &self.kind), &self.namespace, &self.name)
    }
}

impl From<&Record> for ObjectRef {
    fn from(record: &Record) -> Self {
        Self {
            api_version: record.api_version().as_str().into(),
            kind: record.key.kind.kind.clone(),
            namespace: record.key.namespace.clone(),
            name: record.key.name.clone(),
            uid: record.uid.clone(),
        }
    }
}

impl std::fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.key().fmt(f)
    }
}
