//! Findings as they are published. Fields may be added here, but never changed or removed.

use serde::Serialize;

use super::links::Link;
use crate::analysis::rules::Rule;
use crate::analysis::verdict::{Confidence, Doubt};
use crate::inventory::BlindSpot;
use crate::model::kinds::GroupKind;
use crate::model::{ObjectKey, Record};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    api_version: &'static str,
    kind: &'static str,
    /// One an object, by API group, kind, namespace and name.
    pub findings: Vec<Finding>,
    pub blind_spots: Vec<BlindSpot>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

/// Why an opt-in rule could not judge an object, or any.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub rule: Rule,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectRef>,
    pub message: String,
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let object = self.object.as_ref().map(|object| format!("{object}: ")).unwrap_or_default();
        write!(f, "{}: {object}{}", self.rule, self.message)
    }
}

impl Report {
    pub fn new(findings: Vec<Finding>, blind_spots: Vec<BlindSpot>, warnings: Vec<Warning>) -> Self {
        Self { api_version: "leftovers/v1", kind: "Report", findings, blind_spots, warnings }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub confidence: Confidence,
    pub object: ObjectRef,
    /// The operator that left it, as well as can be told.
    pub owner: String,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    /// Why it is not certain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    /// What a deletion would take along.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cascade: Vec<ObjectRef>,
    /// Empty until [`Analysis::add_links`](crate::Analysis::add_links).
    #[serde(skip)]
    pub links: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub message: String,
}

/// One incarnation of an object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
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
