//! What people have asked to stay, beyond keep marks and exclusions.

use super::engine::Analysis;
use super::guards::baseline::BaselineEntry;
use crate::model::Record;

impl Analysis<'_> {
    /// The baseline's entries for an object and its finding, expired or not, each with its index.
    pub(crate) fn entries_for(&self, record: &Record) -> impl Iterator<Item = (usize, &BaselineEntry)> {
        let rule = self.judgements.get(record).map(|judgement| judgement.rule.name());
        self.settings.baseline.naming(&record.key).filter(move |(_, entry)| entry.admits(rule))
    }

    pub(crate) fn accepting(&self, record: &Record) -> Option<&BaselineEntry> {
        let now = self.inventory().now();
        self.entries_for(record).map(|(_, entry)| entry).find(|entry| !entry.has_expired(now))
    }

    /// Why no plan may change the object, if none may. Naming it overrules only the baseline.
    pub(crate) fn why_spared(&self, record: &Record, is_named: bool) -> Option<&str> {
        let accepted = || self.accepting(record).filter(|_| !is_named).map(|_| "the baseline accepts it");
        self.settings.spared.get(&record.uid).map(String::as_str).or_else(accepted)
    }
}
