//! Which wishes the controller may act on.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::inventory::Catalog;
use crate::model::kinds::GroupKind;

/// Lets the controller remove what one rule finds among some kinds.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct UnattendedRule {
    /// `expired`, or the name of a rule of your own.
    pub(crate) rule: String,
    /// Each as `Kind` or `Kind.group`.
    #[schemars(with = "Vec<String>")]
    pub(crate) kinds: Vec<KindName>,
    /// Allows what may destroy data that no backup holds, as `--delete-data` does.
    #[serde(default)]
    pub(crate) delete_data: bool,
}

/// `Kind.group`. Without a group it is a built-in kind, so that a new CRD can never widen it.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct KindName(GroupKind);

impl From<String> for KindName {
    fn from(text: String) -> Self {
        Self(GroupKind::parse(&text))
    }
}

impl KindName {
    pub(crate) fn covers(&self, kind: &GroupKind) -> bool {
        let is_in_group =
            if self.0.group.is_empty() { !kind.is_custom() } else { self.0.group == kind.group };
        self.0.kind.eq_ignore_ascii_case(&kind.kind) && is_in_group
    }

    pub(crate) fn is_served(&self, catalog: &Catalog) -> bool {
        catalog.resources().any(|resource| self.covers(&resource.kind))
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
