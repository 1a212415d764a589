//! Which installations carry each identifying label.

use foldhash::HashMap;

use super::installation::InstallationId;
use super::labels::{self, IDENTIFYING};
use super::members::Claimants;
use crate::model::Record;

/// By namespace, key and value. The empty namespace stands for the whole cluster.
#[derive(Default)]
pub(super) struct LabelIndex<'a>(HashMap<(&'a str, &'a str, &'a str), Claimants>);

impl<'a> LabelIndex<'a> {
    pub(super) fn insert(
        &mut self,
        namespace: &'a str,
        (key, value): (&'a str, &'a str),
        id: InstallationId,
    ) {
        self.0.entry((namespace, key, value)).or_default().add(id);
    }

    /// Those that carry a label of the object in `scope`, once for each label.
    pub(super) fn carriers<'s>(
        &'s self,
        scope: &'s str,
        record: &'s Record,
    ) -> impl Iterator<Item = InstallationId> {
        let is_telling =
            |key: &str| !IDENTIFYING.contains(&key) || labels::identifying(record, key).is_some();
        let labels = record.labels.iter().filter(move |(key, _)| is_telling(key));
        labels
            .filter_map(move |(key, value)| self.0.get(&(scope, key, value)))
            .flat_map(Claimants::all)
            .copied()
    }

    /// The installation with which the object has the most labels in common, if there is only one. Those of its own
    /// namespace come first.
    pub(super) fn best_match(
        &self,
        record: &Record,
        is_possible: impl Fn(InstallationId) -> bool,
    ) -> Option<InstallationId> {
        let in_scope = |scope| {
            let votes = self.carriers(scope, record).filter(|id| is_possible(*id));
            Some(votes.collect::<Vec<_>>()).filter(|votes| !votes.is_empty())
        };
        let mut votes = in_scope(record.key.namespace.as_str()).or_else(|| in_scope(""))?;
        votes.sort_unstable();
        let most = votes.chunk_by(PartialEq::eq).map(<[_]>::len).max()?;
        let leaders = votes.chunk_by(PartialEq::eq).filter(|same| same.len() == most).flatten();
        leaders.copied().collect::<Claimants>().only()
    }
}
