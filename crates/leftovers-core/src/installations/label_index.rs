//! Which installations carry each identifying label.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::installation::InstallationId;
use super::labels::{self, IDENTIFYING};
use super::members::Claimants;
use crate::model::Record;

/// A label with more carriers than this, such as a platform's `part-of`, singles none of them out.
pub(super) const CROWD: usize = 16;

/// By namespace, key and value. The empty namespace stands for the whole cluster.
#[derive(Default)]
pub(super) struct LabelIndex<'a>(HashMap<(&'a str, &'a str, &'a str), BTreeSet<InstallationId>>);

impl<'a> LabelIndex<'a> {
    pub(super) fn insert(
        &mut self,
        namespace: &'a str,
        (key, value): (&'a str, &'a str),
        id: InstallationId,
    ) {
        self.0.entry((namespace, key, value)).or_default().insert(id);
    }

    /// For each label of the object, those that carry it in `scope`.
    pub(super) fn carriers<'s>(
        &'s self,
        scope: &'s str,
        record: &'s Record,
    ) -> impl Iterator<Item = &'s BTreeSet<InstallationId>> {
        let is_telling =
            |key: &str| !IDENTIFYING.contains(&key) || labels::identifying(record, key).is_some();
        let labels = record.labels.iter().filter(move |(key, _)| is_telling(key));
        labels.filter_map(move |(key, value)| self.0.get(&(scope, key, value)))
    }

    /// The installation with which the object has the most labels in common, if there is only one. Those of its own
    /// namespace come first.
    pub(super) fn best_match(
        &self,
        record: &Record,
        is_possible: impl Fn(InstallationId) -> bool,
    ) -> Option<InstallationId> {
        let in_scope = |scope| {
            let labels: Vec<_> = self.carriers(scope, record).collect();
            let telling = labels.iter().filter(|carriers| carriers.len() <= CROWD);
            let candidates: BTreeSet<_> = telling.flat_map(|carriers| carriers.iter().copied()).collect();
            let votes = |id| (id, labels.iter().filter(|carriers| carriers.contains(&id)).count());
            let votes: Vec<_> = candidates.into_iter().filter(|id| is_possible(*id)).map(votes).collect();
            (!votes.is_empty() || labels.iter().any(|carriers| carriers.len() > CROWD)).then_some(votes)
        };
        let votes = in_scope(record.key.namespace.as_str()).or_else(|| in_scope(""))?;
        let most = votes.iter().map(|(_, count)| count).max()?;
        votes.iter().filter(|(_, count)| count == most).map(|(id, _)| *id).collect::<Claimants>().only()
    }
}
