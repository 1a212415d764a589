//! Narrowing what is reported or changed.

use std::collections::BTreeSet;

use crate::model::{Record, Selector};

/// Narrows what is reported or changed. The evidence is always the whole cluster.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// `None` covers every namespace, and the cluster-scoped objects too.
    pub namespaces: Option<BTreeSet<String>>,
    pub selector: Selector,
    /// If any are given, only the findings of these operators.
    pub owners: Vec<String>,
}

impl Scope {
    pub fn in_namespace(namespace: Option<&str>) -> Self {
        Self { namespaces: namespace.map(|name| BTreeSet::from([name.to_owned()])), ..Self::default() }
    }

    pub fn covers_namespace(&self, name: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(name))
    }

    /// By namespace and labels.
    pub fn covers(&self, record: &Record) -> bool {
        self.covers_namespace(&record.key.namespace) && record.matches(&self.selector)
    }
}
