//! What people have asked to stay, beyond keep marks and exclusions.

use super::engine::Analysis;
use super::guards::baseline::BaselineEntry;
use crate::model::Record;
use crate::model::record::seconds::Seconds;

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

    /// Why `--min-age` keeps an object from `uninstall` or `unstick`, if it does. A lock is written all the time.
    pub(crate) fn why_too_young(&self, record: &Record) -> Option<String> {
        let (inventory, min_age) = (self.inventory(), self.settings.min_age);
        let namespace = inventory.namespace(&record.key.namespace).and_then(|namespace| namespace.deleted);
        let time = record.last_activity().max(namespace.map(Seconds::time)).filter(|_| !record.is_lock())?;
        inventory
            .is_within(min_age, time)
            .then(|| format!("it was written or deleted at {time}, less than {min_age:#} ago"))
    }

    /// Why no plan may change the object, if none may. Naming it overrules only the baseline.
    pub(crate) fn why_spared(&self, record: &Record, is_named: bool) -> Option<&str> {
        let accepted = || self.accepting(record).filter(|_| !is_named).map(|_| "the baseline accepts it");
        self.settings.spared.get(&record.uid).map(String::as_str).or_else(accepted)
    }
}
