//! From findings to actions, and the check that a second reading still supports them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::analysis::{Analysis, Scope};
use crate::graph::Propagation;
use crate::key::ObjectKey;
use crate::kinds::{BINDINGS, CLAIM, CRD, NAMESPACE, VOLUME};
use crate::record::facts::Facts;
use crate::record::{Id, Record};
use crate::report::{Finding, ObjectRef};
use crate::rules::{Rule, foreign_finalizers};
use crate::verdict::Confidence;

/// Which findings to act on.
#[derive(Clone, Debug)]
pub struct Selection {
    pub scope: Scope,
    /// If any are named, only these, whatever their confidence.
    pub named: Vec<ObjectKey>,
    pub at_least: Confidence,
    /// Allows the actions that may destroy what no backup holds.
    pub delete_data: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In the order of acting.
    pub actions: Vec<Action>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug)]
pub struct Action {
    /// Its `cascade` is what this action will take along.
    pub finding: Finding,
    /// The version that was judged. No other may be changed.
    pub resource_version: String,
    pub change: Change,
    /// What it may destroy that no backup holds.
    pub irreversible: Option<String>,
    /// The UIDs of its users in the plan. If one of them stays, so must this object.
    pub after: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Delete(Propagation),
    RemoveFinalizers(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct LeftOut {
    pub object: ObjectRef,
    pub reason: String,
}

impl<'a> Analysis<'a> {
    pub fn plan(&self, selection: &Selection) -> Plan {
        let named: HashSet<_> = selection.named.iter().collect();
        let mut plan = Plan::default();
        let mut chosen = BTreeMap::new();
        for record in
            self.in_scope(&selection.scope).filter(|record| named.is_empty() || named.contains(&record.key))
        {
            let Some(finding) = self.finding(record) else { continue };
            if named.is_empty() && finding.confidence < selection.at_least {
                continue;
            }
            match self.action(record, finding, |key| selection.delete_data || named.contains(key)) {
                Ok(action) => drop(chosen.insert(record.id, action)),
                Err(reason) => plan.left_out.push(LeftOut { object: record.into(), reason }),
            }
        }

        let uids: HashSet<_> = chosen.values().map(|action| action.finding.object.uid.clone()).collect();
        for (id, mut action) in self.users_first(chosen) {
            let users = self
                .graph()
                .users(self.graph().inventory.record(id))
                .filter(|user| self.settings.counts(*user));
            // Such a verdict rests on its users going too. Naming the object overrules that.
            let relies_on_users =
                action.finding.confidence == Confidence::Certain || action.finding.rule == Rule::Stranded;
            let dead = users.map(|user| user.record).filter(|user| self.verdicts.contains_key(&user.id));
            action.after = dead
                .filter(|user| uids.contains(&user.uid) || (relies_on_users && named.is_empty()))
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
        may_destroy: impl Fn(&ObjectKey) -> bool,
    ) -> Result<Action, String> {
        let stuck = finding.rule == Rule::StuckFinalizer;
        // An unread kind may hold children, which would then go with no backup.
        let blind = !self.graph().inventory.blind_spots().is_empty();
        let propagation = if blind && !stuck { Propagation::Orphan } else { Propagation::Background };
        let cascade = self.cascade(record, propagation);
        for dependent in &cascade {
            if let Some(wish) = self.exemption(dependent).filter(|exemption| exemption.is_wish()) {
                return Err(format!("it would take {} along, and {}", dependent.key, wish.describe()));
            }
        }

        // Naming a Namespace or a CustomResourceDefinition covers what it holds.
        let at_risk: Vec<_> = if stuck || holds_data(record) {
            vec![record]
        } else {
            cascade.iter().copied().filter(|r| holds_data(r)).collect()
        };
        let describe = |risk: &&Record| {
            if stuck {
                "what its finalizer would clean up stays behind".to_owned()
            } else {
                format!("no backup holds what {} stands for", risk.key)
            }
        };
        if let Some(risk) = at_risk.iter().find(|risk| !may_destroy(&risk.key)) {
            return Err(format!("{}; name it, or pass --delete-data", describe(risk)));
        }
        finding.cascade = cascade.into_iter().map(Into::into).collect();
        Ok(Action {
            finding,
            resource_version: record.resource_version.to_string(),
            change: if stuck {
                Change::RemoveFinalizers(foreign_finalizers(record))
            } else {
                Change::Delete(propagation)
            },
            irreversible: at_risk.first().map(describe),
            after: Vec::new(),
        })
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

fn holds_data(record: &Record) -> bool {
    record.is_any(&[&NAMESPACE, &CRD, &CLAIM, &VOLUME])
        || record.key.kind.is_custom()
        || matches!(record.facts, Facts::Service { load_balancer: true, .. })
}

impl Plan {
    /// How many objects it removes, cascades included.
    pub fn deletions(&self) -> usize {
        let findings = self.actions.iter().map(|action| &action.finding);
        let objects = findings.flat_map(|finding| finding.cascade.iter().chain([&finding.object]));
        objects.map(|object| &object.uid).collect::<HashSet<_>>().len()
    }

    /// Keeps the actions that `second`, planned from a later reading, supports unchanged.
    /// The others make up `left_out`. Nothing is ever added: only the first plan was approved.
    #[must_use]
    pub fn confirmed_by(self, second: Self) -> Self {
        let mut again: HashMap<_, _> =
            second.actions.into_iter().map(|action| (action.finding.object.key(), action)).collect();
        let mut confirmed = Self::default();
        for first in self.actions {
            let later = again.remove(&first.finding.object.key());
            match later.ok_or("it is gone, or no longer qualifies").and_then(|later| first.still_holds(later))
            {
                Ok(action) => confirmed.actions.push(action),
                Err(reason) => confirmed
                    .left_out
                    .push(LeftOut { object: first.finding.object, reason: reason.to_owned() }),
            }
        }
        confirmed.leave_out_what_stays_in_use();
        confirmed
    }

    fn leave_out_what_stays_in_use(&mut self) {
        loop {
            let mut going: HashSet<_> =
                self.actions.iter().map(|action| action.finding.object.uid.clone()).collect();
            let before = self.actions.len();
            // Users come first, so one pass follows a whole chain. Only a cycle needs another.
            self.actions.retain(|action| {
                let free = action.after.iter().all(|user| going.contains(user));
                if !free {
                    going.remove(&action.finding.object.uid);
                    let reason = "a leftover that this run does not remove still uses it".to_owned();
                    self.left_out.push(LeftOut { object: action.finding.object.clone(), reason });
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
        let (was, is) = (&self.finding, &later.finding);
        let approved: HashSet<_> = was.cascade.iter().map(|dependent| &dependent.uid).collect();
        if is.object.uid != was.object.uid {
            Err("it was created anew")
        } else if later.resource_version != self.resource_version {
            Err("it was changed")
        } else if is.rule != was.rule || is.doubts.iter().any(|doubt| !was.doubts.contains(doubt)) {
            Err("the evidence has changed")
        } else if is.cascade.iter().any(|dependent| !approved.contains(&dependent.uid)) {
            Err("it has a new dependent")
        } else {
            Ok(later)
        }
    }
}
