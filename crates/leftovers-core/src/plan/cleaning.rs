//! From findings to actions, and the check that a second reading still supports them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Action, Change, LeftOut, Plan, data_at_risk, holds_data};
use crate::analysis::{Analysis, Scope};
use crate::graph::Propagation;
use crate::key::ObjectKey;
use crate::kinds::{BINDINGS, CRD, NAMESPACE};
use crate::record::{Id, Record};
use crate::report::Finding;
use crate::rules::{Rule, foreign_finalizers};
use crate::verdict::{Confidence, Reason};

/// Which findings to act on.
#[derive(Clone, Debug)]
pub struct Selection {
    pub scope: Scope,
    /// If any are named, only these, whatever their confidence.
    pub named: Vec<ObjectKey>,
    pub at_least: Confidence,
    /// Allows the actions that may destroy what no backup holds.
    pub delete_data: bool,
    /// Also takes the wishes that the configuration lets the controller act on.
    pub unattended: bool,
}

impl<'a> Analysis<'a> {
    pub fn plan(&self, selection: &Selection) -> Plan {
        let named: HashSet<_> = selection.named.iter().collect();
        let mut plan = Plan::default();
        let mut chosen = BTreeMap::new();
        for record in self.in_scope(&selection.scope) {
            let Some(finding) = self.finding(record) else { continue };
            let permit =
                self.settings.config.permit(finding.rule, &record.key.kind).filter(|_| selection.unattended);
            // A wish's first doubt is that it is one. Any other but its kind holds it back.
            let doubt = finding.doubts.iter().skip(1).find(|doubt| doubt.reason != Reason::UnsafeKind);
            if let Some(doubt) = doubt.filter(|_| permit.is_some()) {
                plan.left_out.push(LeftOut::new(record, &doubt.message));
            } else if named.contains(&record.key)
                || (named.is_empty() && finding.confidence >= selection.at_least)
                || permit.is_some()
            {
                let delete_data = selection.delete_data || permit.is_some_and(|permit| permit.delete_data);
                let remedy =
                    if selection.unattended { "set deleteData" } else { "name it, or pass --delete-data" };
                match self.action(record, finding, remedy, |key| delete_data || named.contains(key)) {
                    Ok(action) => drop(chosen.insert(record.id, action)),
                    Err(reason) => plan.left_out.push(LeftOut::new(record, reason)),
                }
            }
        }

        let ids: HashSet<_> = chosen.keys().copied().collect();
        for (id, mut action) in self.users_first(chosen) {
            // Such a verdict rests on its users going too. Naming the object overrules that.
            let relies_on_users = named.is_empty()
                && self
                    .verdicts
                    .get(&id)
                    .is_some_and(|verdict| verdict.is_certain() || verdict.rule == Rule::Stranded);
            let users = self.graph().users(self.inventory().record(id));
            action.after = (users.filter(|user| self.settings.counts(*user)).map(|user| user.record))
                .filter(|user| {
                    ids.contains(&user.id) || (relies_on_users && self.verdicts.contains_key(&user.id))
                })
                .map(|user| user.uid.clone())
                .collect();
            plan.actions.push(action);
        }
        plan.leave_out_what_stays_in_use();
        plan
    }

    fn action(
        &self,
        record: &'a Record,
        mut finding: Finding,
        remedy: &str,
        may_destroy: impl Fn(&ObjectKey) -> bool,
    ) -> Result<Action, String> {
        let stuck = finding.rule == Rule::StuckFinalizer;
        // An unread kind may hold children, which would then go with no backup.
        let blind = !self.inventory().blind_spots().is_empty();
        let propagation = if blind && !stuck { Propagation::Orphan } else { Propagation::Background };
        let cascade = self.cascade(record, propagation);
        self.ensure_none_is_kept(&cascade)?;

        let mut action = Action::delete(record, propagation, &cascade);
        if propagation == Propagation::Orphan {
            action.orphans = self.graph().children(record).map(Into::into).collect();
        }
        if stuck {
            action.change = Change::RemoveFinalizers(foreign_finalizers(record));
            action.irreversible = Some("what its finalizer would clean up stays behind".to_owned());
        }
        // Naming a Namespace or a CustomResourceDefinition covers what it holds.
        let unasked = if stuck || holds_data(record) {
            action.irreversible.clone().filter(|_| !may_destroy(&record.key))
        } else {
            cascade.into_iter().find(|other| holds_data(other) && !may_destroy(&other.key)).map(data_at_risk)
        };
        if let Some(risk) = unasked {
            return Err(format!("{risk}; {remedy}"));
        }
        finding.cascade.clone_from(&action.cascade);
        Ok(Action { finding: Some(finding), ..action })
    }

    /// Orders by stage, and moves each user ahead of what it uses.
    fn users_first(&self, mut chosen: BTreeMap<Id, Action>) -> Vec<(Id, Action)> {
        let graph = self.graph();
        let mut pending: Vec<_> = chosen.keys().map(|id| (graph.inventory.record(*id), false)).collect();
        pending.sort_by_key(|(record, _)| Reverse((stage(record), record.id)));
        let (mut ordered, mut visited) = (Vec::new(), HashSet::new());
        while let Some((record, users_done)) = pending.pop() {
            if users_done {
                ordered.extend(chosen.remove_entry(&record.id));
            } else if chosen.contains_key(&record.id) && visited.insert(record.id) {
                pending.push((record, true));
                pending.extend(graph.users(record).map(|user| (user.record, false)));
            }
        }
        ordered
    }
}

/// Dead webhooks and APIServices go first, since they block other requests; containers go last.
fn stage(record: &Record) -> impl Ord + use<> {
    (Reverse(record.key.kind.power_to_block()), !record.is_any(&BINDINGS), record.is_any(&[&CRD, &NAMESPACE]))
}

impl Plan {
    /// Keeps the actions that `second`, planned from a later reading, supports unchanged.
    /// The others make up `left_out`. Nothing is ever added: only the first plan was approved.
    #[must_use]
    pub fn confirmed_by(self, second: Self) -> Self {
        let mut again: HashMap<_, _> =
            second.actions.into_iter().map(|action| (action.object.key(), action)).collect();
        let mut confirmed = Self::default();
        for first in self.actions {
            let later = again.remove(&first.object.key());
            match later.ok_or("it is gone, or no longer qualifies").and_then(|later| first.still_holds(later))
            {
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
        let mut part = Self { actions, left_out: Vec::new() };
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
                    let reason = "a leftover that this run does not remove still uses it";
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
        let approved: HashSet<_> = self.cascade.iter().map(|dependent| &dependent.uid).collect();
        let weakened = |(was, is): (&Finding, &Finding)| {
            is.rule != was.rule || is.doubts.iter().any(|doubt| !was.doubts.contains(doubt))
        };
        if later.object.uid != self.object.uid {
            Err("it was created anew")
        } else if later.resource_version != self.resource_version {
            Err("it was changed")
        } else if self.finding.as_ref().zip(later.finding.as_ref()).is_none_or(weakened) {
            Err("the evidence has changed")
        } else if later.cascade.iter().any(|dependent| !approved.contains(&dependent.uid)) {
            Err("it has a new dependent")
        } else {
            Ok(later)
        }
    }
}
