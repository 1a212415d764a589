//! Labelled evidence: a label that one installation carries, and no other.

use foldhash::HashMap;

use super::evidence::Evidence;
use super::installation::{Installation, InstallationId};
use super::labels::{self, IDENTIFYING, INSTANCE, NAME, PART_OF};
use super::members::Claimants;
use super::search::{Search, claim_by};
use super::words::is_generic;
use crate::model::Record;
use crate::model::kinds::{BINDINGS, NAMESPACE, ROLES, VOLUME};

/// Who carries each label, by namespace and under the empty one in the whole cluster.
#[derive(Default)]
pub(super) struct LabelIndex<'a>(HashMap<(&'a str, &'a str, &'a str), Claimants>);

impl<'a> Search<'_, 'a> {
    /// Of anchors and their accounts. Any other member may be one that the installation merely uses.
    pub(super) fn index_labels(
        &mut self,
        index: &mut LabelIndex<'a>,
        wanted: impl Fn(&Installation<'a>) -> bool,
    ) {
        let inventory = self.graph.inventory;
        for id in self.ids() {
            if !wanted(self.get(id)) {
                continue;
            }
            for anchor in self.get(id).anchors.clone() {
                // Some manifests put the name label on everything but the workload.
                if labels::identifying(anchor.record, NAME).is_none() && !is_generic(anchor.name) {
                    self.add_label(index, id, (NAME, anchor.name), anchor.namespace);
                }
                let accounts = anchor.accounts().filter_map(|key| inventory.get(key));
                let own: Vec<_> = accounts.filter(|account| self.members.of(account) == [id]).collect();
                for record in [anchor.record].into_iter().chain(own) {
                    self.add_labels(index, id, record, anchor.namespace);
                    for label in labels::in_own_domain(record, [anchor.name, anchor.namespace]) {
                        self.add_label(index, id, label, anchor.namespace);
                    }
                }
            }
        }
    }

    /// A release with no workload is known by all that it declares.
    pub(super) fn index_labels_of_releases(&mut self, index: &mut LabelIndex<'a>) {
        for record in self.graph.inventory.records() {
            if let (&[id], Some(Evidence::Marked)) = (self.members.of(record), self.members.evidence(record))
                && !self.get(id).is_living()
                && let Some(instance) = labels::identifying(record, INSTANCE)
                && self.get(id).release.as_ref().is_some_and(|release| release.name == instance)
            {
                self.add_label(index, id, (INSTANCE, instance), &record.key.namespace);
            }
        }
    }

    pub(super) fn add_labels(
        &mut self,
        index: &mut LabelIndex<'a>,
        id: InstallationId,
        record: &'a Record,
        namespace: &'a str,
    ) {
        labels::all_identifying(record).for_each(|label| self.add_label(index, id, label, namespace));
    }

    fn add_label(
        &mut self,
        index: &mut LabelIndex<'a>,
        id: InstallationId,
        label: (&'a str, &'a str),
        namespace: &'a str,
    ) {
        let installation = self.get_mut(id);
        // What an operator makes for its users often carries its labels, and must not make them ambiguous.
        for scope in [namespace].into_iter().chain((!installation.is_dependent).then_some("")) {
            index.0.entry((scope, label.0, label.1)).or_default().add(id);
        }
        installation.labels.insert(label);
    }

    pub(super) fn add_labelled(&mut self, index: &LabelIndex<'a>) {
        self.place_among(self.graph.inventory.records(), |search, record| {
            let id = search
                .identified_by_labels(record, index)
                .filter(|_| !record.is_any(&[&NAMESPACE, &VOLUME]))?;
            search.may_take_by_label(id, record).then(|| claim_by(id, Evidence::Labelled))
        });
    }

    /// Users copy labels from samples, and an operator puts its own on what it makes for them.
    fn may_take_by_label(&self, id: InstallationId, record: &Record) -> bool {
        let namespace = record.key.namespace.as_str();
        let is_at_home = namespace.is_empty() || self.get(id).is_at_home_in(namespace);
        if record.is_instance() {
            is_at_home && self.was_made_with(id, record)
        } else {
            let is_usual_elsewhere =
                namespace == "kube-system" || record.is_any(&ROLES) || record.is_any(&BINDINGS);
            let names_the_whole = [PART_OF, INSTANCE].iter().any(|key| self.carries(id, record, key));
            is_at_home
                || (is_usual_elsewhere && names_the_whole)
                || ((is_usual_elsewhere || names_the_whole) && self.was_made_with(id, record))
        }
    }

    fn carries(&self, id: InstallationId, record: &Record, key: &str) -> bool {
        labels::identifying(record, key).is_some_and(|value| self.get(id).labels.contains(&(key, value)))
    }

    /// The installation with which it has the most labels in common, if there is only one.
    pub(super) fn identified_by_labels(&self, record: &Record, index: &LabelIndex) -> Option<InstallationId> {
        let in_scope = |scope| {
            let labels = record
                .labels
                .iter()
                .filter(|(key, _)| !IDENTIFYING.contains(key) || labels::identifying(record, key).is_some());
            let carriers = labels.filter_map(|(key, value)| index.0.get(&(scope, key, value)));
            let mut votes: Vec<_> = carriers.flat_map(Claimants::all).copied().collect();
            votes.retain(|id| !self.is_labelled_as_another(*id, record));
            Some(votes).filter(|votes| !votes.is_empty())
        };
        let mut votes = in_scope(record.key.namespace.as_str()).or_else(|| in_scope(""))?;
        votes.sort_unstable();
        let most = votes.chunk_by(PartialEq::eq).map(<[_]>::len).max()?;
        let leaders = votes.chunk_by(PartialEq::eq).filter(|same| same.len() == most).flatten();
        leaders.copied().collect::<Claimants>().only()
    }

    /// Whether it says that it is part of something else, or of another instance.
    pub(super) fn is_labelled_as_another(&self, id: InstallationId, record: &Record) -> bool {
        [PART_OF, INSTANCE].iter().any(|key| {
            let has_key = !self.get(id).labels.between(&(key, ""), &(key, "\u{10ffff}")).is_empty();
            has_key && labels::identifying(record, key).is_some() && !self.carries(id, record, key)
        })
    }

    /// Whether it has a label that identifies something, and none that identifies this installation.
    pub(super) fn has_foreign_label(&self, id: InstallationId, record: &Record) -> bool {
        let mut keys = labels::all_identifying(record).map(|(key, _)| key).peekable();
        keys.peek().is_some() && !keys.any(|key| self.carries(id, record, key))
    }
}
