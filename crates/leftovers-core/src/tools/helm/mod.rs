//! Helm: its marks, its hooks, and its records of releases.

mod manifest;
mod payload;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::convention::NoProof::{IfConfigMapOrSecret, IfReleaseHasNamesake, UnlessNamespaceIsGone};
use super::convention::{Convention, Mark, NAME, NAMESPACE, OwnerLookup, Weight};
use super::kubernetes::{INSTANCE, MANAGED_BY};
use super::olm;
use super::profile::{Profile, keys};
use super::tool::Tool;
use crate::model::Record;
use crate::model::kinds::{CONFIGS, GroupKind};
use crate::model::record::applied::{AppliedList, ListState};
pub(crate) use manifest::trimmed;
pub(crate) use payload::{FAILED, Payload, UNINSTALLED, UNINSTALLING, is_under_way};

const OWNER: &str = "owner";
const RELEASE: &str = "name";
const REVISION: &str = "version";
const STATUS: &str = "status";
pub(crate) const DEPLOYED: &str = "deployed";

keys! { ANNOTATIONS:
    pub(crate) RELEASE_NAME = "meta.helm.sh/release-name";
    pub(crate) RELEASE_NAMESPACE = "meta.helm.sh/release-namespace";
    /// On the objects that Helm makes outside a release's manifest, and so never uninstalls.
    pub(crate) HOOK = "helm.sh/hook";
    pub(crate) HOOK_DELETE_POLICY = "helm.sh/hook-delete-policy";
}

/// What [`is_blocking_hook`] means for the next install.
pub(crate) const LEFTOVER_HOOK: &str = "Helm 3 fails to create this hook again, while Helm 4 applies over it";

/// The label, with its value, without which Helm adopts no object.
pub(crate) const MANAGED_BY_HELM: (&str, &str) = (MANAGED_BY, "Helm");

/// An operation counts as given up after this many times `--min-age`. That is an hour by default, and Helm's own
/// `--timeout` is five minutes.
const PATIENCE: i32 = 6;

pub(super) const PROFILE: Profile = Profile {
    conventions,
    annotations: ANNOTATIONS,
    keep_marks: &[("helm.sh/resource-policy", &["keep"])],
    ..Profile::EMPTY
};

fn conventions() -> Vec<Convention> {
    let marks = [
        Mark::annotation(RELEASE_NAME, NAME),
        Mark::annotation(RELEASE_NAMESPACE, NAMESPACE),
        Mark::label(MANAGED_BY, &[MANAGED_BY_HELM.1]),
    ];
    let convention = Convention::new("Helm", "", OwnerLookup::HelmRelease, marks)
        .installs_as(Tool::Helm)
        .no_proof(
            UnlessNamespaceIsGone,
            "the release's namespace remains: its record may be in a database, or the marks set for an adoption",
        )
        .no_proof(IfConfigMapOrSecret, "it is a ConfigMap or Secret, which a program may read through the API")
        .no_proof(IfReleaseHasNamesake, "another namespace has the record of a release of that name")
        .weight(Weight::YieldsTo(olm::V1_CONVENTION));
    vec![convention]
}

pub(crate) fn has_label(record: &Record) -> bool {
    record.labels.get(MANAGED_BY) == Some(MANAGED_BY_HELM.1)
}

/// The namespace and name of the release that an object's annotations name.
pub(crate) fn marked_release(record: &Record) -> Option<(&str, &str)> {
    record.annotations.get(RELEASE_NAMESPACE).zip(record.annotations.get(RELEASE_NAME))
}

/// The merge patch after which Helm adopts an object into a release.
pub(crate) fn adoption_patch(namespace: &str, release: &str) -> Value {
    json!({"metadata": {
        "labels": {MANAGED_BY: MANAGED_BY_HELM.1},
        "annotations": {RELEASE_NAME: release, RELEASE_NAMESPACE: namespace},
    }})
}

/// A hook names its release only in the label that its chart gives it.
pub(crate) fn release_of_hook(record: &Record) -> Option<&str> {
    record.annotations.get(HOOK).and(record.labels.get(INSTANCE)).filter(|name| !name.is_empty())
}

/// Whether the object is a hook that the next install fails to create. With no policy, Helm replaces the old hook.
pub(crate) fn is_blocking_hook(record: &Record) -> bool {
    let policy = record.annotations.get(HOOK).and(record.annotations.get(HOOK_DELETE_POLICY));
    policy.is_some_and(|policy| !policy.contains("before-hook-creation"))
}

/// The metadata of the record that Helm would write for a release.
pub(crate) fn new_record(namespace: &str, release: &str) -> Value {
    let name = format!("sh.helm.release.v1.{release}");
    json!({"metadata": {"namespace": namespace, "name": name, "labels": {OWNER: "helm", RELEASE: release}}})
}

pub(crate) fn holds_release(object: &Value) -> bool {
    object["metadata"]["labels"][OWNER] == "helm" && object["data"]["release"].is_string()
}

/// What a record lists, if it is that of a deployed release and has its content. Nothing else of the content is kept.
pub(crate) fn deployed_manifest(record: &Value, kind: &GroupKind) -> Option<AppliedList> {
    if !holds_release(record) || record["metadata"]["labels"][STATUS] != DEPLOYED {
        return None;
    }
    let entries =
        Payload::stored_in(record, kind).and_then(|payload| manifest::entries(&payload.manifest()?));
    Some(
        entries.map_or(AppliedList::empty(ListState::Undecodable), |entries| AppliedList::new(true, entries)),
    )
}

impl Record {
    /// Whether the object is Helm's record of one revision of a release.
    pub(crate) fn is_helm_record(&self) -> bool {
        self.is_any(&CONFIGS) && self.labels.get(OWNER) == Some("helm")
    }
}

/// One revision of a release, as the labels of its record show it.
#[derive(Clone, Copy)]
pub(crate) struct Release<'a> {
    pub(crate) record: &'a Record,
    pub(crate) name: &'a str,
}

impl<'a> Release<'a> {
    pub(crate) fn of(record: &'a Record) -> Option<Self> {
        record.labels.get(RELEASE).filter(|_| record.is_helm_record()).map(|name| Self { record, name })
    }

    /// The namespace of its record, and its name.
    pub(crate) fn id(self) -> (&'a str, &'a str) {
        (&self.record.key.namespace, self.name)
    }

    pub(crate) fn revision(self) -> Option<u64> {
        self.record.labels.get(REVISION)?.parse().ok()
    }

    pub(crate) fn status(self) -> &'a str {
        self.record.labels.get(STATUS).unwrap_or_default()
    }

    /// When Helm last wrote the record, if it shows an operation as under way. Helm copies the labels `createdAt` and
    /// `modifiedAt` from the first revision, so those say nothing of a later one.
    pub(crate) fn under_way_since(self) -> Option<Timestamp> {
        self.record.last_activity().filter(|_| is_under_way(self.status()))
    }

    /// The time from which the operation that is under way counts as given up.
    pub(crate) fn stuck_from(self, min_age: SignedDuration) -> Option<Timestamp> {
        self.under_way_since()?.checked_add(min_age.checked_mul(PATIENCE)?).ok()
    }
}
