//! `unstick`: from the causes that hold a terminating object to actions.

use std::collections::{HashMap, HashSet};

use super::action::Action;
use super::change::Change;
use super::gate::Gate;
use super::gate::request::{Request, Waiver};
use super::{LeftOut, Plan, order};
use crate::analysis::Analysis;
use crate::analysis::stuck::{Cause, Remedy};
use crate::model::record::seconds::Seconds;
use crate::model::{ObjectRef, Patch, Record};

/// Someone has deleted the object, or what holds it, so nothing else has a say in whether it goes.
const WAIVED_FOR_FINALIZERS: [Waiver; 7] = [
    Waiver::RunningWorkloads,
    Waiver::Owners,
    Waiver::Users,
    Waiver::LockTerm,
    Waiver::ForeignKeepMark,
    Waiver::BlindSpots,
    Waiver::ContainedData,
];

/// What to free.
#[derive(Clone, Debug)]
pub struct Unstick {
    pub object: ObjectRef,
    /// Also lifts the finalizers whose controller exists.
    pub drop_finalizers: bool,
    /// Allows what it owns to go with it, though that holds data.
    pub delete_data: bool,
}

#[derive(Clone, Debug, Default)]
pub struct UnstickPlan {
    pub plan: Plan,
    /// Every cause that holds the object, or will.
    pub causes: Vec<String>,
    /// Those that the plan does not end.
    pub staying: Vec<String>,
    /// One of those will not end by itself.
    pub stays_stuck: bool,
    /// By UID, the last write to each object that is taken for dead.
    last_writes: HashMap<String, Option<Seconds>>,
}

impl<'a> Analysis<'a> {
    /// Empty if the object is gone.
    pub fn unstick(&self, unstick: &Unstick) -> UnstickPlan {
        let (inventory, mut result) = (self.inventory(), UnstickPlan::default());
        result.plan = Plan::new(inventory);
        let Some(target) = inventory.by_uid(&unstick.object.uid) else { return result };
        let causes = self.causes(target);
        let is_wanted = |cause: &&Cause| {
            cause.remedy.is_proven()
                || (unstick.drop_finalizers && matches!(cause.remedy, Remedy::Drop { .. }))
        };
        let mut wanted = HashMap::<_, Vec<_>>::new();
        for cause in causes.iter().filter(is_wanted) {
            wanted.entry(cause.record.uid.as_str()).or_default().push(cause);
        }
        self.admit(target, &wanted, unstick.delete_data, &mut result.plan);

        let planned: HashSet<_> =
            result.plan.actions.iter().map(|action| action.object.uid.clone()).collect();
        for cause in &causes {
            result.causes.push(cause.why.clone());
            if !is_wanted(&cause) || !planned.contains(&cause.record.uid) {
                let is_droppable = matches!(cause.remedy, Remedy::Drop { .. }) && !unstick.drop_finalizers;
                let advice = if is_droppable { "; --drop-finalizers lifts it" } else { "" };
                result
                    .staying
                    .extend((cause.remedy != Remedy::Wait).then(|| format!("{}{advice}", cause.why)));
                result.stays_stuck |= !cause.remedy.may_be_needless();
            } else if !unstick.drop_finalizers
                || !matches!(cause.remedy, Remedy::Lift(_) | Remedy::Drop { .. })
            {
                result.last_writes.insert(cause.record.uid.clone(), cause.record.last_write);
            }
        }
        result
    }

    /// `wanted` are the causes to end, by the UID of their object.
    fn admit(
        &self,
        target: &'a Record,
        wanted: &HashMap<&str, Vec<&Cause<'a>>>,
        delete_data: bool,
        plan: &mut Plan,
    ) {
        let (turned_off, mut requests) = (self.turned_off_rule(), Vec::new());
        for mut request in wanted.values().filter_map(|causes| self.request_to_end(causes)) {
            request.waivers.extend(delete_data.then_some(Waiver::Data));
            let turned_off = turned_off(request.record).map(|rule| format!("{rule} is turned off"));
            match turned_off.or_else(|| self.why_too_young(request.record)) {
                Some(reason) => plan.left_out.push(LeftOut::new(request.record, reason)),
                None => requests.push(request),
            }
        }
        let awaited: HashSet<_> = self.graph().awaited_by(target).iter().map(|record| record.id).collect();
        let is_awaited = |record: &Record| awaited.contains(&record.id);
        let admission = Gate::new(self, &is_awaited).admit(requests);
        let refused = admission.all_refused();
        plan.left_out.extend(
            refused.map(|(record, obstacle)| LeftOut::new(record, obstacle.explain("pass --delete-data"))),
        );
        plan.left_out.sort_by_key(|left| left.object.key());

        for mut action in admission.clearances().map(Action::from) {
            let (causes, namespace) = (wanted.get(action.object.uid.as_str()), &action.object.namespace);
            action.unblocks = causes.into_iter().flatten().map(|cause| cause.why.clone()).collect();
            if let Some(risk) =
                action.irreversible.as_mut().filter(|_| self.inventory().is_terminating(namespace))
            {
                *risk = format!("its namespace will be gone, so it cannot be restored, and {risk}");
            }
            // These objects are going in any case, so none rests on another.
            action.after.clear();
            plan.actions.push(action);
        }
        plan.actions
            .sort_by_cached_key(|action| order::for_cleaning(&action.object.key().kind, &action.change));
    }

    /// One request for all the causes that lie in one object.
    fn request_to_end(&self, causes: &[&Cause<'a>]) -> Option<Request<'a>> {
        let record = causes.first()?.record;
        let (mut finalizers, mut webhooks) = (Vec::new(), Vec::new());
        for cause in causes {
            match &cause.remedy {
                Remedy::Lift(finalizer) | Remedy::Drop { finalizer, .. } => {
                    finalizers.push(finalizer.clone());
                }
                Remedy::RemoveWebhook(name) => webhooks.push(name.clone()),
                Remedy::Delete | Remedy::Repair | Remedy::Wait => {}
            }
        }
        Some(if !finalizers.is_empty() {
            Request::new(record, Change::RemoveFinalizers(finalizers), WAIVED_FOR_FINALIZERS)
        } else if !webhooks.is_empty() {
            Request::new(record, Change::Patch(Patch::RemoveWebhook(webhooks)), [])
        } else {
            // Its release may live on, with only the workload deleted.
            Request::new(record, self.deletion(), [Waiver::Owners])
        })
    }
}

impl UnstickPlan {
    /// The actions of a `later` plan that this one has shown. Nothing is ever added: only this one was approved.
    pub fn confirmed_by(&self, later: &Self) -> Plan {
        let approved: HashMap<_, _> =
            self.plan.actions.iter().map(|action| (&action.object.uid, action)).collect();
        let mut plan = Plan { cluster: later.plan.cluster.clone(), ..Plan::default() };
        for action in &later.plan.actions {
            let Some(first) = approved.get(&action.object.uid) else { continue };
            match self.why_not_as_approved(first, action, later) {
                Some(reason) => plan.left_out.push(LeftOut::new(action.object.clone(), reason)),
                None => plan.actions.push(action.clone()),
            }
        }
        plan
    }

    fn why_not_as_approved(&self, first: &Action, action: &Action, later: &Self) -> Option<&'static str> {
        let uid = &action.object.uid;
        let shown: HashSet<_> =
            first.cascade.iter().chain(&first.may_cascade).map(|other| &other.uid).collect();
        // Being deleted changes an object too, so its version says nothing.
        if later.last_writes.get(uid) > self.last_writes.get(uid) {
            Some("something has written to it since, and may be its controller")
        } else if !first.change.is_like(&action.change) {
            Some("the evidence has changed")
        } else {
            let mut cascade = action.cascade.iter().chain(&action.may_cascade);
            cascade.any(|other| !shown.contains(&other.uid)).then_some("it has a new dependent")
        }
    }
}
