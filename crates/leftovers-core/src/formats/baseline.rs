//! Format `leftovers/v1` of a baseline. The comments on its fields become the JSON schema.

use std::borrow::Cow;

use jiff::civil::Date;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::path::ObjectPath;
use super::version::Format;
use crate::analysis::guards::baseline::{Baseline, BaselineEntry, ObjectPattern};

/// Findings that are accepted: they fail no gate, and are removed only by name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a baseline")]
struct BaselineFile {
    api_version: Format,
    kind: Kind,
    accepted: Option<Vec<Entry>>,
}

#[derive(Deserialize, JsonSchema)]
enum Kind {
    Baseline,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an entry such as {object: Kind.group/namespace/name}")]
struct Entry {
    /// `*` matches any text in any of its parts.
    object: ObjectPath,
    /// Accepts only a finding of this rule, or a risk of this check of `lint`. Without it, the entry also accepts an addition in `diff`.
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    /// For people, such as a ticket.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// The last day on which it holds, in UTC, as YYYY-MM-DD.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date"))]
    until: Option<Date>,
}

impl<'de> Deserialize<'de> for Baseline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let BaselineFile { api_version: Format::V1, kind: Kind::Baseline, accepted } =
            BaselineFile::deserialize(deserializer)?;
        let entry = |Entry { object, rule, reason, until }| BaselineEntry {
            object: ObjectPattern::new(object.0),
            rule,
            reason,
            until,
        };
        Ok(Self::new(accepted.into_iter().flatten().map(entry).collect()))
    }
}

impl Serialize for BaselineEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { object, rule, reason, until } = self.clone();
        Entry { object: ObjectPath(object.written), rule, reason, until }.serialize(serializer)
    }
}

impl JsonSchema for Baseline {
    fn schema_name() -> Cow<'static, str> {
        "Baseline".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        BaselineFile::json_schema(generator)
    }
}
