//! When a dump was made, by what it holds. Judged by a later time, every lock in it would have expired.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::model::Json;
use crate::model::kinds::{GroupKind, LEASE, NODE};

/// How long a bundle that does not say when it was begun is taken to have been in the making.
const GATHERING: SignedDuration = SignedDuration::from_mins(15);

/// A heartbeat that is older than the newest write by more than this has stopped, and dates nothing.
const LONGEST_DUMP: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Default)]
pub(super) struct Clock {
    pub(super) began: Option<Timestamp>,
    /// By the clocks of Kubernetes' own components, since an operator's may be far ahead.
    newest_write: Option<Timestamp>,
    /// The last renewal of a Lease by Kubernetes' own components, which shows when the Leases were read.
    heartbeat: Option<Timestamp>,
    /// Leases that come in several lists were read at several times.
    pub(super) lists_of_leases: usize,
}

impl Clock {
    pub(super) fn note(&mut self, kind: &GroupKind, object: &Value) {
        let meta = &object["metadata"];
        if *kind == LEASE && is_a_heartbeat(meta) {
            self.heartbeat = self.heartbeat.max(object["spec"]["renewTime"].time());
        }
        let conditions = if *kind == NODE { object["status"]["conditions"].items() } else { &[] };
        let times = (meta["managedFields"].items().iter().map(|entry| &entry["time"]))
            .chain(conditions.iter().map(|condition| &condition["lastHeartbeatTime"]))
            .chain([&meta["creationTimestamp"]]);
        self.newest_write = self.newest_write.max(times.filter_map(Json::time).max()).max(self.heartbeat);
    }

    /// No later than when its locks were read, so that one which was held then does not look stale.
    pub(super) fn time(&self, is_a_bundle: bool) -> Option<Timestamp> {
        let Some(newest) = self.newest_write.filter(|_| self.began.is_none()) else { return self.began };
        if is_a_bundle || self.lists_of_leases > 1 {
            return newest.checked_sub(GATHERING).ok();
        }
        self.heartbeat.filter(|beat| newest.duration_since(*beat) < LONGEST_DUMP).or(Some(newest))
    }
}

fn is_a_heartbeat(lease: &Value) -> bool {
    match (lease["namespace"].text(), lease["name"].text()) {
        ("kube-node-lease", _) | ("kube-system", "kube-controller-manager" | "kube-scheduler") => true,
        _ => lease["labels"]["apiserver.kubernetes.io/identity"].is_string(),
    }
}
