//! Which objects are workloads, whatever their kind, and what each is asked to do.

use super::Graph;
use crate::model::Record;
use crate::model::kinds::WORKLOADS;
use crate::model::record::facts::Facts;
use crate::model::record::workload::Activity;

/// How many custom resources may lie between an object and its Pods. A Knative Service has two.
const DEEPEST_NESTING: usize = 4;

impl Graph<'_> {
    /// `None` unless it is a workload. A custom resource is one if it has a Pod template, or owns a living workload.
    pub(crate) fn activity(&self, record: &Record) -> Option<Activity> {
        self.activity_within(record, DEEPEST_NESTING)
    }

    fn activity_within(&self, record: &Record, depth: usize) -> Option<Activity> {
        match record.facts {
            Facts::Instance { template, .. } if record.is_instance() => {
                let children = self.children(record).filter(|_| depth > 0);
                let owned = children.filter_map(|child| self.activity_within(child, depth - 1));
                owned.filter(|activity| *activity > Activity::Finished).chain(template).max()
            }
            _ => record.is_any(&WORKLOADS).then(|| record.activity()),
        }
    }

    /// Whether it is a workload that runs, or could be scaled up again.
    pub(crate) fn is_living_workload(&self, record: &Record) -> bool {
        self.activity(record) > Some(Activity::Finished)
    }
}
