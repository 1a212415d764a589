//! When a dump was made, by what it holds. Judged by a later time, every lock in it would have expired.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::model::Json;
use crate::model::kinds::{GroupKind, LEASE, NODE};

/// How long a bundle that does not say when it was begun is taken to have been in the making.
const GATHERING: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug, Default)]
pub(super) struct Clock {
    pub(super) began: Option<Timestamp>,
    /// By the clocks of Kubernetes' own components, since an operator's may be far ahead.
    pub(super) newest_write: Option<Timestamp>,
}

impl Clock {
    pub(super) fn note(&mut self, kind: &GroupKind, object: &Value) {
        let meta = &object["metadata"];
        let is_own_lease =
            *kind == LEASE && matches!(meta["namespace"].text(), "kube-system" | "kube-node-lease");
        let conditions = if *kind == NODE { object["status"]["conditions"].items() } else { &[] };
        let times = (meta["managedFields"].items().iter().map(|entry| &entry["time"]))
            .chain(conditions.iter().map(|condition| &condition["lastHeartbeatTime"]))
            .chain(is_own_lease.then(|| &object["spec"]["renewTime"]))
            .chain([&meta["creationTimestamp"]]);
        self.newest_write = self.newest_write.max(times.filter_map(Json::time).max());
    }

    /// No later than when the first of a bundle's files was read.
    pub(super) fn start_of_bundle(&self) -> Option<Timestamp> {
        self.began.or_else(|| self.newest_write?.checked_sub(GATHERING).ok())
    }
}
