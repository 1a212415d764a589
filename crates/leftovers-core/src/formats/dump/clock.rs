//! When a dump was made, by what it holds. Judged by a later time, every lock in it would have expired.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::model::Json;
use crate::model::kinds::{GroupKind, LEASE, NODE};

/// How long a bundle that does not say when it was begun is taken to have been in the making.
const GATHERING: SignedDuration = SignedDuration::from_mins(15);
/// How often an API server renews its own Lease.
const SERVER_RENEWAL: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Clock {
    pub(super) began: Option<Timestamp>,
    /// Only by Kubernetes' own components, since an operator's clock may be far ahead.
    latest_activity: Option<Timestamp>,
    server_heartbeat: Option<Timestamp>,
}

impl Clock {
    pub(super) fn note(&mut self, kind: &GroupKind, object: &Value) {
        let time = |value: &Value| value.as_str()?.parse::<Timestamp>().ok();
        let meta = &object["metadata"];
        let is_own_lease =
            *kind == LEASE && matches!(meta["namespace"].text(), "kube-system" | "kube-node-lease");
        let renewed = time(&object["spec"]["renewTime"]).filter(|_| is_own_lease);
        if meta["labels"]["apiserver.kubernetes.io/identity"].is_string() {
            self.server_heartbeat = self.server_heartbeat.max(renewed);
        }
        let conditions = if *kind == NODE { object["status"]["conditions"].items() } else { &[] };
        let times = (meta["managedFields"].items().iter().map(|entry| &entry["time"]))
            .chain(conditions.iter().map(|condition| &condition["lastHeartbeatTime"]))
            .chain([&meta["creationTimestamp"]]);
        self.latest_activity = self.latest_activity.max(times.filter_map(time).max()).max(renewed);
    }

    /// No later than when the first of its files was read.
    pub(super) fn of_bundle(&self) -> Option<Timestamp> {
        self.began.or_else(|| self.latest_activity?.checked_sub(GATHERING).ok())
    }

    /// Copying a file changes `written`, so the API server's own Lease, if it is there, sets bounds to it.
    pub(super) fn of_files(&self, written: Timestamp) -> Timestamp {
        let next_renewal = self.server_heartbeat.and_then(|time| time.checked_add(SERVER_RENEWAL).ok());
        match (next_renewal, self.latest_activity) {
            (Some(latest), Some(earliest)) => written.min(latest).max(earliest),
            _ => written,
        }
    }
}
