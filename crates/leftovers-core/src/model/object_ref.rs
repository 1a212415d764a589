//! How reports and plans name an object.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::key::ObjectKey;
use super::kinds::GroupKind;
use super::record::Record;

/// An object by name and UID, so that a later one of the same name is another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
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
            api_version: record.api_version(),
            kind: record.key.kind.kind.to_string(),
            namespace: record.key.namespace.to_string(),
            name: record.key.name.to_string(),
            uid: record.uid.clone(),
        }
    }
}

impl std::fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.key().fmt(f)
    }
}
