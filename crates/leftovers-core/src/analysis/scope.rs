//! Narrowing what is reported or changed.

use crate::model::{Record, Selector};

/// Narrows what is reported or changed. The evidence is always the whole cluster.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub namespace: Option<String>,
    pub selector: Selector,
    /// If any are given, only the findings of these operators.
    pub owners: Vec<String>,
}

impl Scope {
    /// By namespace and labels.
    pub fn covers(&self, record: &Record) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| *namespace == record.key.namespace)
            && record.matches(&self.selector)
    }
}
