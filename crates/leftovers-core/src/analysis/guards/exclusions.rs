//! The objects that the configuration excludes.

use wildmatch::WildMatch;

use crate::model::kinds::NAMESPACE;
use crate::model::{Record, Selector};

/// One match of any sort is enough.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exclusions {
    pub(crate) namespaces: Vec<WildMatch>,
    pub(crate) labels: Vec<Selector>,
    pub(crate) names: Vec<NamePattern>,
}

/// Names of roles may have capitals, and any name may have a dot. So `Shop` or `sh.*` can be right, though each is more
/// often a slip.
#[derive(Clone, Debug)]
pub(crate) struct NamePattern {
    written: WildMatch,
    /// In lower case, and with the `.*` of a regular expression as `*`. It protects too, since nobody may see an error.
    meant: WildMatch,
}

impl NamePattern {
    pub(crate) fn new(text: &str) -> Self {
        Self { written: WildMatch::new(text), meant: WildMatch::new(&text.to_lowercase().replace(".*", "*")) }
    }

    fn matches(&self, name: &str) -> bool {
        self.written.matches(name) || self.meant.matches(name)
    }
}

impl Exclusions {
    /// Fails for a name that matches no object as it is written, and would if it were spelled as it seems to be meant.
    pub(crate) fn check(&self, records: &[Record]) -> Result<(), String> {
        let first_match =
            |pattern: &WildMatch| records.iter().find(|record| pattern.matches(&record.key.name));
        for NamePattern { written, meant } in
            self.names.iter().filter(|pattern| pattern.written != pattern.meant)
        {
            if let Some(record) = first_match(meant).filter(|_| first_match(written).is_none()) {
                return Err(format!(
                    "exclude.names: `{written}` matches no name; to exclude {}, write `{meant}`",
                    record.key
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn cover(&self, record: &Record) -> bool {
        let key = &record.key;
        let namespace = if record.is(&NAMESPACE) { &key.name } else { &key.namespace };
        (!namespace.is_empty() && self.namespaces.iter().any(|pattern| pattern.matches(namespace)))
            || self.names.iter().any(|pattern| pattern.matches(&key.name))
            || self.labels.iter().any(|selector| selector.matches(&record.labels))
    }
}
