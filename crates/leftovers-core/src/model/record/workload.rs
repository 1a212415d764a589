//! What a record keeps of a workload.

use compact_str::CompactString;
use serde_json::Value;

use super::ports::PortNames;
use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::REPLICA_SET;
use crate::model::labels::Labels;

/// A workload, or one revision of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Workload {
    pub(crate) pod_labels: Labels,
    pub(super) ports: PortNames,
    /// Set on a revision that runs no Pod.
    pub(crate) idle: bool,
    pub(crate) activity: Activity,
    pub(crate) has_ready_pod: bool,
    pub(crate) revision: Option<i64>,
    /// The revisions from which a StatefulSet still makes Pods.
    pub(crate) pinned_revisions: Vec<CompactString>,
    /// `NAME:TAG` of its first container, less the registry. Not kept for a ReplicaSet.
    image: CompactString,
}

/// What a workload is asked to do, whether or not it succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    Finished,
    /// It is scaled to zero, or suspended.
    Stopped,
    Running,
}

impl Workload {
    pub(super) fn read(key: &ObjectKey, object: &Value) -> Self {
        let (spec, status) = (&object["spec"], &object["status"]);
        let template = &spec.pointer("/jobTemplate/spec").unwrap_or(spec)["template"];
        let numbered = object["metadata"]["annotations"].fields().find(|(key, _)| key.ends_with("/revision"));
        let runs_pods = spec["replicas"].as_i64().unwrap_or(1) > 0 || status["replicas"].as_i64() > Some(0);
        let pinned =
            ["currentRevision", "updateRevision"].into_iter().filter_map(|field| status[field].as_str());
        let image = template["spec"]["containers"][0]["image"].text().split('@').next();
        let image = image.filter(|_| key.kind != REPLICA_SET).and_then(|image| image.rsplit('/').next());
        Self {
            pod_labels: Labels::read(&template["metadata"]["labels"]),
            ports: PortNames::read(&template["spec"]),
            idle: spec.is_null() || !runs_pods,
            activity: if has_finished(status) {
                Activity::Finished
            } else if spec["replicas"] == 0 || spec["suspend"] == true {
                Activity::Stopped
            } else {
                Activity::Running
            },
            has_ready_pod: ["readyReplicas", "numberReady"]
                .iter()
                .any(|field| status[field].as_i64() > Some(0)),
            revision: object["revision"].as_i64().or_else(|| numbered?.1.text().parse().ok()),
            pinned_revisions: pinned.map(Into::into).collect(),
            image: image.unwrap_or_default().into(),
        }
    }

    /// The name and the tag of its image. Either may be empty.
    pub(crate) fn image(&self) -> (&str, &str) {
        self.image.split_once(':').unwrap_or((&self.image, ""))
    }
}

/// By the status of a Job.
pub(super) fn has_finished(status: &Value) -> bool {
    has_condition(status, "Complete") || has_condition(status, "Failed")
}

pub(super) fn has_condition(status: &Value, name: &str) -> bool {
    status["conditions"]
        .items()
        .iter()
        .any(|condition| condition["type"] == name && condition["status"] == "True")
}
