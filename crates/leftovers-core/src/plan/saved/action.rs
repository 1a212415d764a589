//! An action as a saved plan lists it. The comments on its fields become the JSON schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::inventory::Inventory;
use crate::model::record::facts::Facts;
use crate::model::{ObjectRef, Record};
use crate::plan::action::Action;
use crate::plan::approval::{ApprovedStep, Pin};
use crate::plan::change::Verb;
use crate::plan::shown_doubts::{DoubtId, ShownDoubts};
use crate::tools::helm;
use crate::upgrades::retired;

/// One change to one object. Delete it from the plan to leave that object alone.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an action")]
#[schemars(rename = "Action")]
pub struct SavedAction {
    pub action: Verb,
    pub object: ObjectRef,
    /// The version that was judged. Any other is skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_version: Option<String>,
    /// Likewise, for an object that is in use, and whose status may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    generation: Option<u32>,
    /// What a patch takes out, or the finalizers that a deletion drops.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removes: Vec<String>,
    /// All its owners after a move, with their UIDs.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub owners: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// What the object is doing to the cluster now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub impact: Vec<String>,
    /// Why it is not certain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// The same doubts as data, in the same order. `apply` compares these, so a doubt can be reworded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    doubt_codes: Vec<DoubtId>,
    /// What cannot be undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What will go with it, with the UIDs.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub takes_along: BTreeMap<String, String>,
    /// What may, since no other owner is sure to keep it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub may_take_along: BTreeMap<String, String>,
}

impl SavedAction {
    /// `None` for the changes of `restore` and `release`. An object that `is_in_use` need not be a leftover.
    pub(super) fn new(action: &Action, record: &Record, is_in_use: bool) -> Option<Self> {
        let (removes, owners) = action.effect();
        let Pin::Version(resource_version, generation) = Pin::version(action, record, is_in_use) else {
            return None;
        };
        let finding = action.finding.as_ref();
        let evidence = finding.iter().flat_map(|finding| &finding.evidence).map(ToString::to_string);
        let impact = finding.iter().flat_map(|finding| &finding.impact);
        let doubts = finding.iter().flat_map(|finding| &finding.doubts);
        let by_path = |all: &[ObjectRef]| all.iter().map(|one| (one.key().path(), one.uid.clone())).collect();
        Some(Self {
            action: action.change.verb()?,
            object: action.object.clone(),
            resource_version,
            generation,
            removes,
            owners,
            rule: finding.map(|finding| finding.rule.to_string()),
            confidence: finding.map(|finding| finding.confidence.to_string()),
            summary: finding.map(|finding| finding.summary.clone()),
            evidence: evidence.chain(action.unblocks.clone()).collect(),
            impact: impact.map(|impact| format!("{}: {}", impact.kind, impact.message)).collect(),
            doubt_codes: doubts.clone().map(DoubtId::from).collect(),
            doubts: doubts.map(ToString::to_string).collect(),
            warnings: action
                .irreversible
                .iter()
                .map(|why| format!("cannot be fully undone: {why}"))
                .collect(),
            takes_along: by_path(&action.cascade),
            may_take_along: by_path(&action.may_cascade),
        })
    }

    pub(super) fn as_approved(&self) -> ApprovedStep {
        ApprovedStep {
            object: self.object.clone(),
            verb: self.action,
            pin: Pin::Version(self.resource_version.clone(), self.generation),
            effect: Some((self.removes.clone(), self.owners.clone())),
            rule: self.rule.clone(),
            doubts: if self.doubt_codes.len() == self.doubts.len() {
                ShownDoubts::Ids(self.doubt_codes.clone())
            } else {
                ShownDoubts::Sentences(self.doubts.clone())
            },
            is_warned: !self.warnings.is_empty(),
            dependents: self.takes_along.values().chain(self.may_take_along.values()).cloned().collect(),
        }
    }

    /// Whether its object, which still exists, is as the action would leave it.
    pub(super) fn is_done_to(&self, record: &Record, inventory: &Inventory) -> bool {
        let is_removed = |name: &str| self.removes.iter().any(|removed| removed == name);
        match (self.action, &record.facts) {
            (Verb::RemoveFinalizer, _) => !record.finalizers.iter().any(|name| is_removed(name)),
            (Verb::RemoveWebhook, Facts::Backends(all)) => {
                !all.entries.iter().any(|one| is_removed(&one.name))
            }
            (Verb::RemoveTaint, Facts::Node(node)) => !node.taints.iter().any(|key| is_removed(key)),
            (Verb::RemoveCondition, Facts::Node(node)) => node.network_down.is_none(),
            (Verb::FailRelease, _) => record.labels.get("status") == Some(helm::FAILED),
            (Verb::Migrate, Facts::Crd(crd)) => {
                crd.stored_version.is_some() && retired::migration(inventory, crd).is_none()
            }
            (Verb::TrimRelease, _) => record
                .applied_list()
                .is_some_and(|list| !list.entries.iter().any(|entry| is_removed(&entry.api()))),
            (Verb::Move, _) => {
                let is_listed = |uid: &String| self.owners.values().any(|listed| listed == uid);
                record.owner_references.len() == self.owners.len()
                    && record.owner_references.iter().all(|owner| is_listed(&owner.uid))
            }
            _ => false,
        }
    }
}
