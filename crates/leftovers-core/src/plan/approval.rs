//! The one answer to "does the plan still hold?", for every command, the controller and saved plans.
//!
//! An approved plan is never carried out. Its command is planned afresh from a later reading, and the approval only
//! narrows that fresh plan.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::action::Action;
use super::change::Verb;
use super::refusal::{Refusal, RefusalCode};
use super::shown_doubts::{DoubtId, ShownDoubts};
use super::steps::Plan;
use crate::analysis::Analysis;
use crate::analysis::rules::Rule;
use crate::analysis::rules::definition::Basis;
use crate::inventory::{Inventory, Lookup};
use crate::model::kinds::{CRD, ENDPOINT_SLICE, ENDPOINTS, LEASE};
use crate::model::record::seconds::Seconds;
use crate::model::{ObjectKey, ObjectRef, Record};

/// A plan that a person has seen, reduced to what each of its steps was pinned to.
#[derive(Clone, Debug, Default)]
pub struct Approved {
    /// By object, and by whether the step is a move: `adopt` can both move and retire one object.
    steps: HashMap<(ObjectKey, bool), ApprovedStep>,
    leeway: Leeway,
    /// The objects of the plan's actions, in order.
    pub(super) objects: Vec<ObjectRef>,
    /// The resources that could not be read. Only an uninstall records them.
    pub(super) unread: HashSet<String>,
}

#[derive(Clone, Debug)]
pub(super) struct ApprovedStep {
    pub(super) object: ObjectRef,
    pub(super) verb: Verb,
    pub(super) pin: Pin,
    /// `None` allows any effect of that verb.
    pub(super) effect: Option<Effect>,
    pub(super) rule: Option<String>,
    pub(super) doubts: ShownDoubts,
    /// Whether the person was told that the step cannot be fully undone.
    pub(super) is_warned: bool,
    /// The UIDs of all that will or may go with the object.
    pub(super) dependents: HashSet<String>,
}

/// What a step takes out of its object, and the owners that it gives to it.
pub(super) type Effect = (Vec<String>, BTreeMap<String, String>);

/// How far an object may change and still be the one that was approved.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pin {
    /// In any way, as long as it is not created anew.
    Uid,
    /// It must keep this `resourceVersion` and this `generation`, as far as [`Pin::version`] gives one.
    Version(Option<String>, Option<u32>),
    /// Nothing may write to it after this time. Being deleted changes its version, so the version says nothing.
    LastWrite(Option<Seconds>),
    /// It may even be created anew, as long as it points at these same objects.
    Name(Vec<ObjectKey>),
}

/// What else may differ from the approved plan.
#[derive(Clone, Debug, Default)]
pub(super) enum Leeway {
    #[default]
    None,
    /// Days may have passed, and an earlier run may have done a part. `going` has every UID that the plan shows.
    SavedPlan { going: HashSet<String>, is_in_use: bool },
    /// The objects are alive, so their status may change and their Pods be replaced.
    InUse,
    /// An operator that still runs makes its objects anew, so a dependent is known by its name.
    Uninstall,
}

/// How a fresh action differs from what was approved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Drift {
    #[error("the plan does not list it")]
    Unlisted,
    #[error("it was created anew")]
    Recreated,
    #[error("it was changed")]
    Changed,
    #[error("something has written to it since, and may be its controller")]
    Written,
    #[error("the evidence has changed")]
    NewEvidence,
    #[error("it has a new doubt: {0}")]
    NewDoubt(String),
    #[error("it has a new dependent, {0}")]
    NewDependent(ObjectKey),
}

impl From<Drift> for Refusal {
    fn from(drift: Drift) -> Self {
        let code = match drift {
            Drift::Unlisted => RefusalCode::NotApproved,
            Drift::Recreated => RefusalCode::Recreated,
            Drift::Changed | Drift::Written => RefusalCode::Changed,
            Drift::NewEvidence => RefusalCode::NewEvidence,
            Drift::NewDoubt(_) => RefusalCode::NewDoubt,
            Drift::NewDependent(_) => RefusalCode::NewDependent,
        };
        code.saying(drift.to_string())
    }
}

impl Pin {
    /// Any write to a leftover shows that it is alive. An object that is only patched is in use, and may change.
    pub(super) fn of_leftover(action: &Action) -> Self {
        Self::Version((!action.change.is_patch()).then(|| action.resource_version.clone()), None)
    }

    /// An object that `is_in_use` may also change its status, and a lock may be renewed.
    pub(super) fn version(action: &Action, record: &Record, is_in_use: bool) -> Self {
        if !is_in_use || action.change.is_patch() {
            Self::of_leftover(action)
        } else if is_renewed_routinely(record) {
            Self::Version(None, None)
        } else if record.generation > 0 {
            Self::Version(None, Some(record.generation))
        } else {
            Self::of_leftover(action)
        }
    }
}

impl ApprovedStep {
    /// The deletion of an object that is approved whatever it turns out to involve, its dependents aside.
    pub(super) fn deletion(object: ObjectRef, pin: Pin) -> Self {
        let (doubts, dependents) = (ShownDoubts::Ids(Vec::new()), HashSet::new());
        Self {
            object,
            verb: Verb::Delete,
            pin,
            effect: None,
            rule: None,
            doubts,
            is_warned: true,
            dependents,
        }
    }

    fn of(action: &Action, pin: Pin) -> Option<Self> {
        let (verb, finding) = (action.change.verb()?, action.finding.as_ref());
        Some(Self {
            object: action.object.clone(),
            verb,
            pin,
            // A child that is moved keeps whatever other owners it has by then.
            effect: (verb != Verb::Move).then(|| action.effect()),
            rule: finding.map(|finding| finding.rule.to_string()),
            doubts: ShownDoubts::Ids(
                finding.iter().flat_map(|found| &found.doubts).map(DoubtId::from).collect(),
            ),
            is_warned: action.irreversible.is_some(),
            dependents: action.dependents().map(|dependent| dependent.uid.clone()).collect(),
        })
    }
}

impl Approved {
    pub(super) fn new(steps: impl IntoIterator<Item = ApprovedStep>, leeway: Leeway) -> Self {
        let keyed = steps.into_iter().map(|step| ((step.object.key(), step.verb == Verb::Move), step));
        Self { steps: keyed.collect(), leeway, ..Self::default() }
    }

    /// For a plan that was shown a moment ago.
    pub(super) fn of(plan: &Plan, pin: impl Fn(&Action) -> Pin) -> Self {
        let steps = plan.actions.iter().filter_map(|action| ApprovedStep::of(action, pin(action)));
        Self { objects: plan.objects(), ..Self::new(steps, Leeway::None) }
    }

    /// With the steps of `other` too, and its leeway.
    pub(super) fn and(mut self, other: Self) -> Self {
        self.steps.extend(other.steps);
        Self { steps: self.steps, objects: [other.objects, self.objects].concat(), ..other }
    }

    pub(super) fn of_objects_in_use(self) -> Self {
        Self { leeway: Leeway::InUse, ..self }
    }

    pub fn objects(&self) -> &[ObjectRef] {
        &self.objects
    }

    /// Whether it has a step, other than a move, for an object of this name.
    pub fn lists(&self, key: &ObjectKey) -> bool {
        self.steps.contains_key(&(key.clone(), false))
    }

    /// Why an object that a reading lacks may still exist, if it may. None outlives a CRD that the plan removed.
    pub fn why_unknown(&self, inventory: &Inventory, key: &ObjectKey) -> Option<Refusal> {
        let lost_its_definition = inventory.catalog().resource(&key.kind).is_some_and(|resource| {
            let definition = ObjectKey::new(&CRD, "", &resource.name());
            self.lists(&definition) && matches!(inventory.lookup(&definition), Lookup::Absent(_))
        });
        let why = inventory.why_unknown_in(&key.namespace, &[&key.kind]).filter(|_| !lost_its_definition)?;
        Some(RefusalCode::BlindSpot.saying(why))
    }

    /// Leaves out of `fresh`, which was planned from `analysis`, every action that has drifted. It never adds one.
    pub(super) fn confirm(&self, mut fresh: Plan, analysis: &Analysis) -> Plan {
        fresh.leave_out(|action| self.drift(action, analysis).map(Refusal::from));
        fresh
    }

    /// `None` if `fresh`, which was planned from `analysis`, is as it was approved.
    pub(super) fn drift(&self, fresh: &Action, analysis: &Analysis) -> Option<Drift> {
        let (key, verb) = (fresh.object.key(), fresh.change.verb());
        let record = analysis.inventory().get(&key);
        let Some((step, record)) = self.steps.get(&(key, verb == Some(Verb::Move))).zip(record) else {
            return Some(Drift::Unlisted);
        };
        let is_as_shown = verb == Some(step.verb)
            && step.effect.as_ref().is_none_or(|effect| *effect == fresh.effect())
            && (step.is_warned || fresh.irreversible.is_none());
        self.drift_of_object(step, fresh, record)
            .or_else(|| (!is_as_shown).then_some(Drift::NewEvidence))
            .or_else(|| self.drift_of_finding(step, fresh))
            .or_else(|| self.new_dependent(step, fresh, analysis).map(Drift::NewDependent))
    }

    fn drift_of_object(&self, step: &ApprovedStep, fresh: &Action, record: &Record) -> Option<Drift> {
        let is_in_use = matches!(self.leeway, Leeway::SavedPlan { is_in_use: true, .. } | Leeway::InUse);
        match &step.pin {
            Pin::Name(targets) if record.facts.uses().into_iter().eq(targets) => None,
            _ if record.uid != step.object.uid => Some(Drift::Recreated),
            // An earlier run of the plan has changed the object, by deleting it.
            Pin::Version(..) if fresh.change.verb() == Some(Verb::Delete) && record.is_terminating() => None,
            Pin::Version(..) => {
                (step.pin != Pin::version(fresh, record, is_in_use)).then_some(Drift::Changed)
            }
            Pin::LastWrite(approved) => (record.last_write > *approved).then_some(Drift::Written),
            Pin::Uid | Pin::Name(_) => None,
        }
    }

    fn drift_of_finding(&self, step: &ApprovedStep, fresh: &Action) -> Option<Drift> {
        let Some(finding) = &fresh.finding else { return step.rule.as_ref().map(|_| Drift::NewEvidence) };
        let was = |rule: &Rule| step.rule.as_deref() == Some(rule.name());
        // A run that stops midway can have removed an object's last user, and then only its installation speaks
        // against the object. The standing doubt of both rules is that someone may come to want it.
        let has_lost_its_users = matches!(self.leeway, Leeway::SavedPlan { .. })
            && finding.rule.basis() == Basis::RemovedInstallation
            && Rule::ALL.iter().any(|rule| was(rule) && rule.basis() == Basis::DeadUsers);
        if !was(&finding.rule) && !has_lost_its_users {
            return Some(Drift::NewEvidence);
        }
        let standing = finding.rule.standing_doubt().filter(|_| has_lost_its_users);
        let mut doubts = finding.doubts.iter().filter(|doubt| Some(*doubt) != standing.as_ref());
        doubts.find(|doubt| !step.doubts.contains(doubt)).map(|doubt| Drift::NewDoubt(doubt.to_string()))
    }

    fn new_dependent(&self, step: &ApprovedStep, fresh: &Action, analysis: &Analysis) -> Option<ObjectKey> {
        // The Pods of a workload that is in use are replaced in the normal course of things.
        let is_short_lived = |dependent: &ObjectRef| {
            let record = analysis.inventory().by_uid(&dependent.uid);
            record.is_some_and(|it| it.is_replaced_routinely() || analysis.graph().is_kubernetes_managed(it))
        };
        let is_allowed = |dependent: &ObjectRef| match &self.leeway {
            Leeway::None => false,
            Leeway::InUse => is_short_lived(dependent),
            Leeway::SavedPlan { going, is_in_use } => {
                going.contains(&dependent.uid) || (*is_in_use && is_short_lived(dependent))
            }
            Leeway::Uninstall => self.lists(&dependent.key()) || is_short_lived(dependent),
        };
        let is_new =
            |dependent: &&ObjectRef| !step.dependents.contains(&dependent.uid) && !is_allowed(dependent);
        fresh.dependents().find(is_new).map(ObjectRef::key)
    }
}

/// Whether a running operator writes the object all the time.
pub(super) fn is_renewed_routinely(record: &Record) -> bool {
    record.lock.is_some() || record.is_any(&[&LEASE, &ENDPOINTS, &ENDPOINT_SLICE])
}
