//! What a record keeps of a workload.

use compact_str::CompactString;
use serde_json::Value;

use super::ports::PortNames;
use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::REPLICA_SET;
use crate::model::labels::Labels;
use crate::model::record::ports::declared_ports;

/// A workload, or one revision of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Workload {
    pub(crate) pod_labels: Labels,
    pub(super) ports: PortNames,
    pub(crate) port_numbers: Box<[i64]>,
    /// Set on a revision that runs no Pod.
    pub(crate) idle: bool,
    pub(crate) activity: Activity,
    pub(crate) has_ready_pod: bool,
    pub(crate) revision: Option<i64>,
    /// The revisions from which a StatefulSet still makes Pods.
    pub(crate) pinned_revisions: Vec<CompactString>,
    /// `PATH:TAG` of its main container, less the registry. Not kept for a ReplicaSet.
    pub(crate) image: CompactString,
}

/// What a workload is asked to do, whether or not it succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    Finished,
    /// It is scaled to zero, or suspended.
    Stopped,
    Running,
}

impl Activity {
    /// By the `spec` of a custom resource. `None` if it has no Pod template.
    pub(super) fn of_template(spec: &Value) -> Option<Self> {
        let is_stopped = spec["replicas"] == 0 || spec["suspend"] == true;
        has_pod_template(spec).then_some(if is_stopped { Self::Stopped } else { Self::Running })
    }
}

/// A policy's pattern also lists `containers`, so the field must be named like a template.
fn has_pod_template(value: &Value) -> bool {
    let is_one = |(field, child): (&str, &Value)| {
        let is_named_so = field == "template" || field.ends_with("Template");
        (is_named_so && !child["spec"]["containers"].items().is_empty()) || has_pod_template(child)
    };
    value.fields().any(is_one) || value.items().iter().any(has_pod_template)
}

impl Workload {
    pub(super) fn read(key: &ObjectKey, object: &Value) -> Self {
        let (spec, status) = (&object["spec"], &object["status"]);
        let template = &spec.pointer("/jobTemplate/spec").unwrap_or(spec)["template"];
        let numbered = object["metadata"]["annotations"].fields().find(|(key, _)| key.ends_with("/revision"));
        let runs_pods = spec["replicas"].as_i64().unwrap_or(1) > 0 || status["replicas"].as_i64() > Some(0);
        let pinned =
            ["currentRevision", "updateRevision"].into_iter().filter_map(|field| status[field].as_str());
        let image = Some(main_image(&template["spec"])).filter(|_| key.kind != REPLICA_SET);
        Self {
            pod_labels: Labels::read(&template["metadata"]["labels"]),
            ports: PortNames::read(&template["spec"]),
            port_numbers: declared_ports(&template["spec"])
                .filter_map(|port| port["containerPort"].as_i64())
                .collect(),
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
        let last = self.image.rsplit('/').next().unwrap_or_default();
        last.split_once(':').unwrap_or((last, ""))
    }

    /// Its image with the whole path, such as `ingress-nginx/controller`, and no tag.
    pub(crate) fn repository(&self) -> &str {
        self.image.split(':').next().unwrap_or_default()
    }
}

/// Less its registry and digest. Scaffolding puts one proxy in front of many operators, which says nothing of them.
fn main_image(pod_spec: &Value) -> &str {
    let mut images = pod_spec["containers"].items().iter().map(|container| container["image"].text());
    let image = images.find(|image| !image.contains("kube-rbac-proxy")).unwrap_or_default();
    let image = image.split('@').next().unwrap_or_default();
    image
        .split_once('/')
        .filter(|(registry, _)| registry.contains(['.', ':']))
        .map_or(image, |(_, path)| path)
}

/// By the status of a Job.
pub(super) fn has_finished(status: &Value) -> bool {
    has_condition(status, "Complete") || has_condition(status, "Failed")
}

pub(crate) fn has_condition(status: &Value, name: &str) -> bool {
    status["conditions"]
        .items()
        .iter()
        .any(|condition| condition["type"] == name && condition["status"] == "True")
}
