//! The objects that the configuration excludes.

use wildmatch::WildMatch;

use crate::model::kinds::NAMESPACE;
use crate::model::{Record, Selector};

/// One match of any sort is enough.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exclusions {
    pub(crate) namespaces: Vec<WildMatch>,
    pub(crate) labels: Vec<Selector>,
    pub(crate) names: Vec<WildMatch>,
}

impl Exclusions {
    pub(crate) fn cover(&self, record: &Record) -> bool {
        let key = &record.key;
        let namespace = if record.is(&NAMESPACE) { &key.name } else { &key.namespace };
        (!namespace.is_empty() && self.namespaces.iter().any(|pattern| pattern.matches(namespace)))
            || self.names.iter().any(|pattern| pattern.matches(&key.name))
            || self.labels.iter().any(|selector| selector.matches(&record.labels))
    }
}
