//! What a workload's revisions say of its past.

use super::Graph;
use crate::model::Record;
use crate::model::kinds::{CONTROLLER_REVISION, REPLICA_SET};
use crate::model::record::facts::Facts;
use crate::tools::kubernetes::REVISION_HASH;

impl<'a> Graph<'a> {
    /// The present one comes last.
    pub(crate) fn revisions_of(&self, workload: &'a Record) -> Vec<&'a Record> {
        let mut all: Vec<_> = self
            .children(workload)
            .filter(|child| child.is_any(&[&REPLICA_SET, &CONTROLLER_REVISION]))
            .collect();
        all.sort_by_key(|revision| (revision.workload().and_then(|facts| facts.revision), revision.created));
        all
    }

    /// Whether a Pod of an earlier revision is still at work, and so may need all that its version shipped.
    pub(crate) fn is_rolling_out(&self, workload: &'a Record) -> bool {
        let revisions = self.revisions_of(workload);
        let Some((present, earlier)) = revisions.split_last() else { return false };
        let is_of_earlier = |pod: &Record| {
            pod.labels.get(REVISION_HASH).is_some_and(|hash| !present.key.name.ends_with(hash))
        };
        earlier.iter().any(|revision| self.has_started(revision))
            || self.children(workload).any(|pod| self.has_started(pod) && is_of_earlier(pod))
    }

    /// Whether it is an earlier revision that still wants Pods, or one of those Pods, and none of them has ever started.
    pub(crate) fn is_abandoned_revision(&self, record: &'a Record) -> bool {
        let Some(revision) = self.inventory.ancestors(record).into_iter().find(|one| one.is(&REPLICA_SET))
        else {
            return false;
        };
        let is_earlier =
            |workload| self.revisions_of(workload).last().is_some_and(|present| present.id != revision.id);
        self.inventory.parents(revision).any(is_earlier) && !self.has_started(revision)
    }

    /// A Pod gets its address when it starts.
    fn has_started(&self, record: &'a Record) -> bool {
        let has_address =
            |pod: &Record| pod.is_living() && matches!(&pod.facts, Facts::Pod { ips, .. } if !ips.is_empty());
        record.is_ready() || has_address(record) || self.children(record).any(has_address)
    }
}
