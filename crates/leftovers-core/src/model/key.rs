//! The name by which an object is looked up.

use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::Json;
use super::kinds::{GroupKind, qualified};

/// Kind, namespace and name. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    #[serde(flatten)]
    pub kind: GroupKind,
    #[serde(default, skip_serializing_if = "CompactString::is_empty")]
    pub namespace: CompactString,
    pub name: CompactString,
}

impl ObjectKey {
    pub fn new(kind: &GroupKind, namespace: &str, name: &str) -> Self {
        Self { kind: kind.clone(), namespace: namespace.into(), name: name.into() }
    }

    /// The key of a whole manifest.
    pub fn of(object: &Value) -> Self {
        let kind = GroupKind::of(object["apiVersion"].text(), object["kind"].text());
        Self::new(&kind, object["metadata"]["namespace"].text(), object["metadata"]["name"].text())
    }

    /// `Kind.group/namespace/name`, as files name an object.
    pub fn path(&self) -> String {
        format!("{}/{}/{}", self.kind, self.namespace, self.name)
    }

    /// The reverse of [`Self::path`].
    pub(crate) fn from_path(text: &str) -> Result<Self, String> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [kind, namespace, name] if !kind.is_empty() && !name.is_empty() => {
                Ok(Self::new(&GroupKind::parse(kind), namespace, name))
            }
            _ => Err(format!(
                "`{text}` is not Kind.group/namespace/name, or Kind.group//name with no namespace"
            )),
        }
    }

    /// The API group in the name of a CRD, which is `PLURAL.GROUP`, or of an APIService, which is `VERSION.GROUP`.
    pub(crate) fn served_group(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, group)| group)
    }

    /// `kind.group/name`, as `kubectl get -o name` prints it.
    pub fn kubectl_name(&self) -> String {
        format!("{}/{}", qualified(&self.kind.kind.to_lowercase(), &self.kind.group), self.name)
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind.kind, self.name),
        }
    }
}
