//! From findings to actions, and the check that a second reading still supports them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::action::{Action, Change};
use super::gate::{Gate, Request, Waiver};
use super::{LeftOut, Plan};
use crate::analysis::rules::definition::Fix;
use crate::analysis::verdict::{Confidence, Doubt, Reason};
use crate::analysis::{Analysis, Judgement, Scope};
use crate::graph::Propagation;
use crate::model::kinds::{BINDINGS, CRD, NAMESPACE};
use crate::model::{ObjectKey, Record, foreign_finalizers};
use crate::report::Finding;

/// These are doubts of a likely finding, which the caller has chosen to accept.
const WAIVED_FOR_ANY_FINDING: [Waiver; 2] = [Waiver::RemoteOwners, Waiver::RollbackHistory];

const WAIVED_BY_NAME: [Waiver; 6] = [
    Waiver::Owners,
    Waiver::Users,
    Waiver::LockTerm,
    Waiver::ForeignKeepMark,
    Waiver::BlindSpots,
    Waiver::ContainedData,
];

/// Which findings to act on.
#[derive(Clone, Debug)]
pub struct Selection {
    pub scope: Scope,
    /// If any are named, only these, whatever their confidence.
    pub named: Vec<ObjectKey>,
    pub at_least: Confidence,
    /// Allows the actions that may destroy what no backup holds.
    pub delete_data: bool,
    /// Also takes the policy findings that the configuration lets the controller act on.
    pub unattended: bool,
}

impl<'a> Analysis<'a> {
    pub fn plan(&self, selection: &Selection) -> Plan {
        self.plan_among(selection, |_| true)
    }

    /// What this later reading supports of an `approved` plan. The rest makes up `left_out`.
    pub fn confirm(&self, approved: Plan, selection: &Selection) -> Plan {
        let keys: HashSet<_> = approved.actions.iter().map(|action| action.object.key()).collect();
        approved.confirmed_by(self.plan_among(selection, |record| keys.contains(&record.key)))
    }

    fn plan_among(&self, selection: &Selection, is_candidate: impl Fn(&Record) -> bool) -> Plan {
        let named: HashSet<_> = selection.named.iter().collect();
        let is_named = |record: &Record| named.contains(&record.key);
        let (mut plan, mut requests) = (Plan::new(self.inventory()), Vec::new());
        for judgement in self.in_scope(&selection.scope).filter(|judgement| is_candidate(judgement.record)) {
            let Judgement { record, rule, verdict } = judgement;
            let unattended =
                self.settings.unattended_rule(*rule, &record.key.kind).filter(|_| selection.unattended);
            // The configuration has accepted the rule and the kind. Any other doubt holds the object back.
            let is_accepted = |doubt: &Doubt| {
                doubt.reason == Reason::UnsafeKind || rule.standing_doubt().as_ref() == Some(doubt)
            };
            if let Some(doubt) =
                unattended.and_then(|_| verdict.doubts.iter().find(|doubt| !is_accepted(doubt)))
            {
                plan.left_out.push(LeftOut::new(*record, &doubt.message));
            } else if is_named(record)
                || (named.is_empty() && judgement.confidence() >= selection.at_least)
                || unattended.is_some()
            {
                let delete_data = selection.delete_data || unattended.is_some_and(|rule| rule.delete_data);
                requests.push(self.request(record, rule.fix(), is_named(record), delete_data));
            }
        }

        let admission = Gate::new(self, &is_named).admit(requests);
        let remedy = if selection.unattended { "set deleteData" } else { "name it, or pass --delete-data" };
        plan.left_out.extend(
            admission.refused().map(|(record, obstacle)| LeftOut::new(record, obstacle.explain(remedy))),
        );
        let with_finding = |(record, mut action): (&'a Record, Action)| {
            let cascade = [&action.cascade[..], &action.may_cascade].concat();
            action.finding =
                self.judgements.get(record).map(|judgement| Finding { cascade, ..self.finding(judgement) });
            (record, action)
        };
        plan.actions = in_order(admission.actions().map(with_finding).collect());
        plan
    }

    fn request(&self, record: &'a Record, fix: Fix, is_named: bool, delete_data: bool) -> Request<'a> {
        let change = if fix == Fix::RemoveFinalizers {
            Change::RemoveFinalizers(foreign_finalizers(record))
        } else if self.inventory().blind_spots().is_empty() {
            Change::Delete(Propagation::Background)
        } else {
            // An unread kind may hold children, which would then go with no backup.
            Change::Delete(Propagation::Orphan)
        };
        let mut waivers = WAIVED_FOR_ANY_FINDING.to_vec();
        if is_named {
            waivers.extend(WAIVED_BY_NAME);
        } else if matches!(fix, Fix::DeleteDespiteOwner | Fix::RemoveFinalizers) {
            waivers.push(Waiver::Owners);
        }
        waivers.extend(delete_data.then_some(Waiver::Data));
        Request::new(record, change, waivers)
    }
}

/// Orders by stage, and moves each action behind those on which it rests.
fn in_order(mut actions: Vec<(&Record, Action)>) -> Vec<Action> {
    actions.sort_by_key(|(record, _)| Reverse((stage(record), record.position)));
    let mut pending: Vec<_> = actions.iter().map(|(record, _)| (record.uid.clone(), false)).collect();
    let mut unplaced: HashMap<_, _> =
        actions.into_iter().map(|(record, action)| (&record.uid, action)).collect();
    let (mut ordered, mut visited) = (Vec::new(), HashSet::new());
    while let Some((uid, is_ready)) = pending.pop() {
        if is_ready {
            ordered.extend(unplaced.remove(&uid));
        } else if let Some(action) = unplaced.get(&uid).filter(|_| visited.insert(uid.clone())) {
            pending.push((uid, true));
            pending.extend(action.after.iter().map(|earlier| (earlier.clone(), false)));
        }
    }
    ordered
}

/// Dead webhooks and APIServices go first, since they block other requests; containers go last.
fn stage(record: &Record) -> impl Ord + use<> {
    (
        Reverse(record.key.kind.deletion_priority()),
        !record.is_any(&BINDINGS),
        record.is_any(&[&CRD, &NAMESPACE]),
    )
}

impl Plan {
    /// Keeps the actions that `second`, planned from a later reading, supports unchanged.
    /// The others make up `left_out`. Nothing is ever added: only the first plan was approved.
    #[must_use]
    pub fn confirmed_by(self, second: Self) -> Self {
        let mut again: HashMap<_, _> =
            second.actions.into_iter().map(|action| (action.object.key(), action)).collect();
        let refusals: HashMap<_, _> =
            second.left_out.iter().map(|left| (&left.object.uid, &*left.reason)).collect();
        let mut confirmed = Self { cluster: second.cluster, ..Self::default() };
        for first in self.actions {
            let refusal =
                refusals.get(&first.object.uid).copied().unwrap_or("it is gone, or no longer qualifies");
            let later = again.remove(&first.object.key());
            match later.ok_or(refusal).and_then(|later| first.still_holds(later)) {
                Ok(action) => confirmed.actions.push(action),
                Err(reason) => confirmed.left_out.push(LeftOut::new(first.object, reason)),
            }
        }
        confirmed.leave_out_what_stays_in_use();
        confirmed
    }

    /// Leaves out each action for which `reason` gives one, and all that its object keeps in use.
    pub(crate) fn leave_out(&mut self, reason: impl Fn(&Action) -> Option<String>) {
        self.actions.retain(|action| {
            let left = reason(action).map(|reason| LeftOut::new(action.object.clone(), reason));
            left.map(|left| self.left_out.push(left)).is_none()
        });
        self.leave_out_what_stays_in_use();
    }

    /// The `wanted` actions, less those whose objects the others keep in use.
    pub(crate) fn only(&self, wanted: impl Fn(&Action) -> bool) -> Self {
        let actions = self.actions.iter().filter(|action| wanted(action)).cloned().collect();
        let mut part = Self { cluster: self.cluster.clone(), actions, left_out: Vec::new() };
        part.leave_out_what_stays_in_use();
        part.left_out.clear();
        part
    }

    fn leave_out_what_stays_in_use(&mut self) {
        let mut going: HashSet<_> = self.actions.iter().map(|action| action.object.uid.clone()).collect();
        loop {
            let before = self.actions.len();
            // Users come first, so one pass follows a whole chain. Only a cycle needs another.
            self.actions.retain(|action| {
                let free = action.after.iter().all(|user| going.contains(user));
                if !free {
                    going.remove(&action.object.uid);
                    let reason = "a leftover that this run does not remove still uses or owns it";
                    self.left_out.push(LeftOut::new(action.object.clone(), reason));
                }
                free
            });
            if self.actions.len() == before {
                return;
            }
        }
    }
}

impl Action {
    fn still_holds(&self, later: Self) -> Result<Self, &'static str> {
        let approved: HashSet<_> =
            self.cascade.iter().chain(&self.may_cascade).map(|dependent| &dependent.uid).collect();
        let weakened = |(was, is): (&Finding, &Finding)| {
            is.rule != was.rule || is.doubts.iter().any(|doubt| !was.doubts.contains(doubt))
        };
        if later.object.uid != self.object.uid {
            Err("it was created anew")
        } else if later.resource_version != self.resource_version {
            Err("it was changed")
        } else if self.finding.as_ref().zip(later.finding.as_ref()).is_none_or(weakened) {
            Err("the evidence has changed")
        } else if later
            .cascade
            .iter()
            .chain(&later.may_cascade)
            .any(|dependent| !approved.contains(&dependent.uid))
        {
            Err("it has a new dependent")
        } else {
            Ok(later)
        }
    }
}
