//! A kind as the configuration names it.

use std::fmt;

use serde::Deserialize;

use super::group_kind::GroupKind;

/// `Kind.group`. Without a group it is a built-in kind, so that a new CRD can never widen it.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct KindPattern(GroupKind);

impl From<String> for KindPattern {
    fn from(text: String) -> Self {
        Self(GroupKind::parse(&text))
    }
}

impl KindPattern {
    pub(crate) fn covers(&self, kind: &GroupKind) -> bool {
        let is_in_group =
            if self.0.group.is_empty() { !kind.is_custom() } else { self.0.group == kind.group };
        self.0.kind.eq_ignore_ascii_case(&kind.kind) && is_in_group
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
