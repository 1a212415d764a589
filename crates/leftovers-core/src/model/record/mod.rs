//! The compact form of an object: all that the rules need, and no Secret value.

pub(crate) mod admission;
pub(crate) mod applied;
pub(crate) mod backends;
pub(crate) mod facts;
pub(crate) mod holder;
mod id;
pub(crate) mod installer;
pub(crate) mod lock;
pub(crate) mod managers;
pub(crate) mod matcher;
mod owner_reference;
pub(crate) mod ports;
pub(crate) mod references;
pub(crate) mod seconds;
pub(crate) mod suffix;
pub(crate) mod tokens;
pub(crate) mod usage;
pub(crate) mod workload;

use std::ops::Deref;
use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;

use super::key::ObjectKey;
use super::kinds::{
    self, CLAIM, CONFIG_MAP, CONTROLLER_REVISION, ENDPOINT_SLICE, ENDPOINTS, GroupKind, JOB, POD,
    REPLICA_SET, SECRET, SERVICE, SERVICE_ACCOUNT,
};
use super::labels::{Labels, Selector};
use facts::{Facts, PodPhase};
pub(crate) use id::{Id, Position};
use lock::Lock;
use managers::Manager;
pub use owner_reference::OwnerReference;
use references::References;
use seconds::Seconds;
use usage::Usage;
use workload::Activity;

/// All that the rules need of one object. It is cheap to clone, and two inventories can share its contents.
///
/// ```
/// use leftovers_core::model::Record;
///
/// let record = Record::of(&serde_json::json!({
///     "apiVersion": "v1", "kind": "Secret", "data": {"password": "aHVudGVyMg=="},
///     "metadata": {"namespace": "shop", "name": "login", "labels": {"app": "web"}},
/// }));
/// assert_eq!(record.key.to_string(), "Secret shop/login");
/// assert!(record.matches(&"app=web".parse().unwrap()));
/// ```
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) id: Id,
    pub(crate) position: Position,
    contents: Arc<Contents>,
}

impl Deref for Record {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        &self.contents
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Contents {
    pub key: ObjectKey,
    pub uid: String,
    pub resource_version: CompactString,
    /// Zero for a kind that has none.
    pub(crate) generation: u32,
    pub(crate) version: Arc<CompactString>,
    pub(crate) created: Option<Seconds>,
    pub(crate) creator: Option<Manager>,
    pub(crate) latest_manager: Option<Manager>,
    /// When the latest manager last changed it.
    pub(crate) applied: Option<Seconds>,
    /// By the server's clock, rounded down to a second.
    pub(crate) last_write: Option<Seconds>,
    pub(crate) deleted: Option<Seconds>,
    pub(crate) finalizers: Box<[CompactString]>,
    pub(crate) labels: Labels,
    pub(crate) annotations: Labels,
    pub(crate) owner_references: Arc<[OwnerReference]>,
    pub(crate) references: References,
    /// `references` also covers the text that a list leaves out: a Secret's values, or a custom resource as it is stored.
    pub(crate) is_searched: bool,
    pub(crate) lock: Option<Box<Lock>>,
    pub(crate) facts: Facts,
    pub(crate) usage: Option<Box<Usage>>,
    /// The object itself, only if a user's own rule looks at its kind.
    pub(crate) body: Option<Arc<String>>,
}

// Every object has one, so each further field costs some MiB on a large cluster. Box what few objects have.
const _: () = assert!(size_of::<Contents>() <= 304);

impl Record {
    pub(crate) fn with_contents(contents: Contents) -> Self {
        Self { id: Id::default(), position: Position::default(), contents: Arc::new(contents) }
    }

    pub(crate) fn edit(&mut self) -> &mut Contents {
        Arc::make_mut(&mut self.contents)
    }

    /// Adds the references that a search of the text which a list leaves out has found.
    pub(crate) fn note_searched(&mut self, found: &References) {
        let own = self.edit();
        own.is_searched = true;
        if *found != References::default() {
            own.references = own.references.joined(found);
        }
    }

    /// Whether its text has any word that could name another object.
    pub fn mentions_anything(&self) -> bool {
        self.references.tokens.iter().len() > 0
    }

    /// Saves memory by sharing the contents of an equal record, if `known` has one. It is sorted by key. A Secret that has
    /// not been written since keeps what was learnt of its values, which then need not be read again.
    #[must_use]
    pub fn or_equal_in(self, known: &[Self]) -> Self {
        let same_key =
            known.binary_search_by(|other| other.key.cmp(&self.key)).ok().and_then(|at| known.get(at));
        let is_same_secret =
            |other: &Self| self.is(&SECRET) && !self.resource_version.is_empty() && self.is_same_write(other);
        same_key
            .filter(|other| is_same_secret(other) || other.contents == self.contents)
            .cloned()
            .unwrap_or(self)
    }

    /// Whether both are of one object, which was not written between their readings.
    pub(crate) fn is_same_write(&self, other: &Self) -> bool {
        (&self.uid, &self.resource_version) == (&other.uid, &other.resource_version)
    }

    /// Saves memory by sharing what it has in common with the record before it: a workload's Pods are listed
    /// one after another, and differ in little but their names.
    #[must_use]
    pub(crate) fn sharing(mut self, previous: Option<&Self>) -> Self {
        fn share<T: Clone + PartialEq>(own: &mut T, other: &T) {
            if own == other {
                own.clone_from(other);
            }
        }
        if let Some(previous) = previous {
            let own = self.edit();
            share(&mut own.key.kind, &previous.key.kind);
            share(&mut own.version, &previous.version);
            share(&mut own.labels, &previous.labels);
            share(&mut own.annotations, &previous.annotations);
            share(&mut own.owner_references, &previous.owner_references);
            share(&mut own.references.typed, &previous.references.typed);
            share(&mut own.references.tokens, &previous.references.tokens);
        }
        self
    }

    pub fn api_version(&self) -> String {
        kinds::api_version(&self.key.kind.group, &self.version)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches(&self.labels)
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted.is_some()
    }

    pub fn is_lock(&self) -> bool {
        self.lock.is_some()
    }

    pub fn has_owner_reference(&self) -> bool {
        !self.owner_references.is_empty()
    }

    /// A copy whose lock, if it is one, ran out long ago.
    pub(crate) fn with_expired_lock(&self) -> Self {
        let expired = |lock: &Lock| Box::new(Lock { renewed: Timestamp::UNIX_EPOCH, ..lock.clone() });
        let mut copy = self.clone();
        (copy.edit().lock, copy.edit().last_write) = (self.lock.as_deref().map(expired), None);
        copy
    }

    /// Whether a controller replaces it in the normal course of things, as it does a Pod.
    pub(crate) fn is_replaced_routinely(&self) -> bool {
        let is_controlled = self.owner_references.iter().any(|owner| owner.controller == Some(true));
        self.is(&ENDPOINT_SLICE)
            || (is_controlled && self.is_any(&[&POD, &REPLICA_SET, &CONTROLLER_REVISION, &JOB]))
    }

    /// Whether it is a lock whose term has not run out.
    pub(crate) fn is_held_lock(&self, now: Timestamp) -> bool {
        self.lock.as_ref().is_some_and(|lock| !lock.has_expired(self.last_write, now))
    }

    /// Its last write, or its deletion if that came later.
    pub(crate) fn last_activity(&self) -> Option<Timestamp> {
        self.last_write.max(self.deleted).map(Seconds::time)
    }

    pub(crate) fn is_unchecked(&self) -> bool {
        matches!(self.facts, Facts::Config { suffix: suffix::Suffix::Unchecked, .. })
    }

    /// Whether it is a ConfigMap or Secret whose name ends in a hash, as kustomize generates them.
    pub(crate) fn has_generated_name(&self) -> bool {
        matches!(self.facts, Facts::Config { suffix, .. } if suffix != suffix::Suffix::Absent)
    }

    /// What all generations of a ConfigMap or Secret have in common: the kind, the namespace, and the name less its hash.
    pub(crate) fn family(&self) -> (&GroupKind, &str, &str) {
        let ObjectKey { kind, namespace, name } = &self.key;
        (kind, namespace, suffix::base(name).unwrap_or(name))
    }

    /// What it says that a deploy tool has applied.
    pub(crate) fn applied_list(&self) -> Option<&applied::AppliedList> {
        match &self.facts {
            Facts::Applied(list) | Facts::Config { manifest: Some(list), .. } => Some(list),
            _ => None,
        }
    }

    pub(crate) fn workload(&self) -> Option<&workload::Workload> {
        if let Facts::Workload(workload) = &self.facts { Some(workload) } else { None }
    }

    /// Whether a ConfigMap has data, or Endpoints have addresses.
    pub(crate) fn carries_data(&self) -> bool {
        match &self.facts {
            Facts::Config { has_data, .. } => *has_data,
            Facts::Endpoints(endpoints) => !endpoints.addresses.is_empty(),
            _ => false,
        }
    }

    /// Anything but a Pod that has finished.
    pub(crate) fn is_living(&self) -> bool {
        !matches!(self.facts, Facts::Pod { phase: PodPhase::Succeeded | PodPhase::Failed, .. })
    }

    /// Of a Pod or a workload.
    pub(crate) fn activity(&self) -> Activity {
        match &self.facts {
            Facts::Workload(workload) => workload.activity,
            _ if self.is_living() => Activity::Running,
            _ => Activity::Finished,
        }
    }

    /// Whether it is a Pod that is ready, or a workload that has one.
    pub(crate) fn is_ready(&self) -> bool {
        match &self.facts {
            Facts::Workload(workload) => workload.has_ready_pod,
            facts => matches!(facts, Facts::Pod { is_ready: true, .. }),
        }
    }

    /// A Pod's labels, or those of the Pods that a workload makes.
    pub(crate) fn pod_labels(&self) -> &Labels {
        if let Facts::Workload(workload) = &self.facts { &workload.pod_labels } else { &self.labels }
    }

    /// Whether a Pod, or those that a workload makes, may have a port of this name.
    pub(crate) fn may_have_port(&self, name: &str) -> bool {
        match &self.facts {
            Facts::Workload(workload) => workload.ports.may_have(name),
            facts => matches!(facts, Facts::Pod { ports, .. } if ports.may_have(name)),
        }
    }

    /// Whether the body of a custom resource could be found to use it.
    pub(crate) fn is_usable_by_instances(&self) -> bool {
        self.is_any(&[&CLAIM, &CONFIG_MAP, &ENDPOINTS, &SECRET, &SERVICE, &SERVICE_ACCOUNT])
            || self.key.kind.is_class_or_driver()
            || matches!(&*self.key.kind.kind, "Gateway" | "ResourceClaim" | "ResourceClaimTemplate")
    }

    /// Whether it is a Service that selects no Pods. Its addresses are written by hand, or it has an external name.
    pub(crate) fn has_no_selector(&self) -> bool {
        matches!(&self.facts, Facts::Service { selector, .. } if selector.is_empty())
    }

    /// Whether it is a Service that leads only to addresses which are written by hand, as a leader's own are.
    pub(crate) fn takes_hand_made_addresses(&self) -> bool {
        self.has_no_selector() && self.usage.is_none()
    }

    pub(crate) fn is_volume_attachment(&self) -> bool {
        self.key.kind.kind == "VolumeAttachment" && self.key.kind.group == "storage.k8s.io"
    }

    pub(crate) fn is(&self, kind: &GroupKind) -> bool {
        self.key.kind == *kind
    }

    pub(crate) fn is_any(&self, kinds: &[&GroupKind]) -> bool {
        kinds.contains(&&self.key.kind)
    }

    /// Its labels and its annotations.
    pub(crate) fn marks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().chain(self.annotations.iter())
    }

    /// The value of a label, or else of an annotation.
    pub(crate) fn mark(&self, key: &str) -> Option<&str> {
        self.labels.get(key).or_else(|| self.annotations.get(key))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_counts_as_searched_only_until_it_is_written_or_made_again() {
        let listed = |uid: &str, version: &str| {
            Record::of(
                &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login", "uid": uid, "resourceVersion": version}}),
            )
        };
        let mut known = [listed("a", "7")];
        known[0].note_searched(&References::default());
        let later = [("a", "7"), ("a", "8"), ("b", "7")]
            .map(|(uid, version)| listed(uid, version).or_equal_in(&known));
        assert_eq!(later.map(|secret| secret.is_searched), [true, false, false]);
    }
}
