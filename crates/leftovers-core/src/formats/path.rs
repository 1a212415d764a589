//! An object's key as one word in a file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ObjectKey;

/// `Kind.group/namespace/name`. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(extend("pattern" = "^[^/]+/[^/]*/[^/]+$"))]
pub(super) struct ObjectPath(pub(super) ObjectKey);

impl TryFrom<String> for ObjectPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        ObjectKey::from_path(&text).map(Self)
    }
}

impl From<ObjectPath> for String {
    fn from(path: ObjectPath) -> Self {
        path.0.path()
    }
}
