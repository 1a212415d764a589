//! The order in which a footprint goes, and the check of each step against a fresh reading.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::planner::UninstallPlanner;
use super::request::describes_an_installation;
use crate::analysis::Analysis;
use crate::graph::Propagation;
use crate::graph::owners::{Owner, OwnerId};
use crate::inventory::{BlindSpot, Inventory, Lookup};
use crate::model::kinds::{API_SERVICE, CRD, ENDPOINT_SLICE, ENDPOINTS, LEASE, NAMESPACE, split_api_version};
use crate::model::record::facts::Facts;
use crate::model::{ClusterIdentity, ObjectKey, ObjectRef, Record};
use crate::plan::action::Action;
use crate::plan::gate::Gate;
use crate::plan::gate::admission::Admission;
use crate::plan::gate::request::{Request, Waiver};
use crate::plan::order::Stage;
use crate::plan::{LeftOut, Plan};

#[derive(Clone, Debug)]
pub struct Schedule {
    cluster: ClusterIdentity,
    steps: Vec<ScheduledAction>,
    /// By name, since an operator that is still running makes some of them anew.
    members: HashSet<ObjectKey>,
    /// What may go too, since no other owner is sure to keep it.
    at_risk: HashSet<ObjectKey>,
    /// The members that are replaced in the normal course of things, and what Kubernetes maintains.
    short_lived: HashSet<ObjectKey>,
    /// The resources that could not be read.
    unread: HashSet<String>,
    /// Less those that end with the operator's own API.
    blind_spots: Vec<BlindSpot>,
}

#[derive(Clone, Debug)]
struct ScheduledAction {
    stage: Stage,
    action: Action,
    waivers: Vec<Waiver>,
    /// Its owners when the plan was approved, which later readings waive. Once such an owner is deleted, it may look
    /// like one in another cluster.
    owners: Vec<OwnerId>,
    /// A running operator writes its locks, Endpoints and webhooks by itself. Kubernetes fills in an aggregating
    /// role by applying it, which brings it back if it has only just gone.
    may_be_remade: bool,
    /// The Services of a webhook. One that is made anew with others is not the same.
    backends: Vec<ObjectKey>,
}

impl Schedule {
    pub(super) fn new<'a>(planner: &UninstallPlanner<'_, 'a>, admission: &Admission<'_, 'a>) -> Self {
        let (inventory, graph) = (planner.inventory(), planner.analysis.graph());
        let stage = |record: &Record| {
            Stage::of(
                record,
                inventory.definition(&record.key.kind).is_some_and(|crd| planner.will_delete(crd)),
            )
        };
        let taken_along_in_time = |record: &'a Record| {
            let cascade =
                graph.cascade_where(record, Propagation::Background, |child, _| planner.will_delete(child));
            cascade.into_iter().filter(move |other| stage(record) <= stage(other)).map(|other| other.position)
        };
        let taken_along_in_time: HashSet<_> = planner.records().flat_map(taken_along_in_time).collect();

        let step = |record: &'a Record| {
            let request = planner.request(record);
            let mut action = Action::from(admission.clearance(&request)?);
            action.drop_finalizers = planner.finalizers_to_drop(record, stage(record));
            Some(ScheduledAction {
                stage: stage(record),
                action,
                waivers: request.waivers,
                owners: graph.owners(record).iter().map(Owner::id).collect(),
                may_be_remade: record.lock.is_some()
                    || record.is_any(&[&LEASE, &ENDPOINTS, &ENDPOINT_SLICE])
                    || record.key.kind.deletion_priority() > 0
                    || matches!(&record.facts, Facts::Role(role) if !role.aggregates.is_empty()),
                backends: record.facts.uses().into_iter().cloned().collect(),
            })
        };
        let own = planner.records().filter(|record| {
            let is_held = planner.finalizers_to_drop(record, stage(record)).is_some();
            (is_held || !taken_along_in_time.contains(&record.position))
                && !graph.is_kubernetes_managed(record)
        });
        let mut steps: Vec<_> = own.filter_map(step).collect();
        // The others would wait in vain for a dependent whose finalizer is yet to be dropped.
        let drops_at_once =
            |action: &Action| action.drop_finalizers.as_ref().is_some_and(|drop| !drop.after_waiting);
        steps.sort_by_key(|step| (step.stage, !drops_at_once(&step.action)));
        let short_lived = planner.records().filter(|record| is_short_lived(planner.analysis, record));
        Self {
            cluster: inventory.cluster(),
            at_risk: steps.iter().flat_map(|step| &step.action.may_cascade).map(ObjectRef::key).collect(),
            steps,
            members: planner.records().map(|record| record.key.clone()).collect(),
            short_lived: short_lived.map(|record| record.key.clone()).collect(),
            unread: inventory.blind_spots().iter().map(|spot| spot.resource.clone()).collect(),
            blind_spots: planner.blind_spots.clone(),
        }
    }

    /// Every action, stage by stage, as it was judged.
    pub fn plan(&self) -> Plan {
        let actions = self.steps.iter().map(|step| step.action.clone()).collect();
        Plan { cluster: self.cluster.clone(), actions, left_out: Vec::new() }
    }

    /// The stages that have an action, in order.
    pub fn stages(&self) -> Vec<Stage> {
        self.steps
            .chunk_by(|a, b| a.stage == b.stage)
            .filter_map(|steps| Some(steps.first()?.stage))
            .collect()
    }

    /// What `later` would remove that this one did not show, the replacements of Pods and the like aside.
    pub fn growth(&self, later: &Self) -> Option<ObjectKey> {
        let approved: HashSet<_> =
            self.steps.iter().flat_map(|step| step.action.objects_at_stake()).map(|o| &o.uid).collect();
        let is_new = |step: &ScheduledAction, object: &ObjectRef| {
            let key = object.key();
            let may_differ = if *object == step.action.object {
                step.may_be_remade && self.members.contains(&key)
            } else {
                later.short_lived.contains(&key) || self.members.contains(&key)
            };
            !approved.contains(&object.uid) && !may_differ
        };
        let new = later
            .steps
            .iter()
            .find_map(|step| step.action.objects_at_stake().find(|object| is_new(step, object)));
        new.map(ObjectRef::key)
    }

    /// A kind that `later` could not read, though this one could.
    pub fn new_blind_spot(&self, later: &Self) -> Option<String> {
        later.unread.iter().find(|resource| !self.unread.contains(*resource)).cloned()
    }

    /// Why an object that a reading lacks may still exist, if it may.
    pub fn why_unknown(&self, inventory: &Inventory, key: &ObjectKey) -> Option<String> {
        let lost_its_definition = inventory.catalog().resource(&key.kind).is_some_and(|resource| {
            let definition = ObjectKey::new(&CRD, "", &resource.name());
            self.members.contains(&definition) && matches!(inventory.lookup(&definition), Lookup::Absent(_))
        });
        inventory.why_unknown_in(&key.namespace, &[&key.kind]).filter(|_| !lost_its_definition)
    }

    /// The actions of `stage` and those before it whose objects a fresh reading still has.
    /// If any action no longer holds there are none, since the others may rest on it.
    pub fn due<'a>(&self, analysis: &Analysis<'a>, stage: Stage) -> Plan {
        let (inventory, graph) = (analysis.inventory(), analysis.graph());
        let request = |step: &ScheduledAction| {
            let record: &'a Record = inventory.get(&step.action.object.key())?;
            let mut request = Request::new(record, step.action.change.clone(), step.waivers.clone());
            request.waived_owners.clone_from(&step.owners);
            Some(request)
        };
        let given_up = |record: &Record| {
            describes_an_installation(record) || (record.is(&NAMESPACE) && self.members.contains(&record.key))
        };
        let members = self.members.iter().filter_map(|key| inventory.get(key));
        let deleted = members.filter(|member| graph.is_being_removed(member)).collect();
        let gate = Gate::new(analysis, &given_up).with_blind_spots(&self.blind_spots).after_deleting(deleted);
        let admission = gate.admit(self.steps.iter().filter_map(request));

        let mut plan = Plan::new(inventory);
        plan.left_out
            .extend(admission.refused().map(|(record, obstacle)| LeftOut::new(record, obstacle.to_string())));
        let unread = inventory.blind_spots().iter().find(|spot| !self.is_known(spot, inventory));
        let mut steps: Vec<_> = self.steps.iter().take_while(|step| step.stage <= stage).collect();
        steps.sort_by_key(|step| Reverse(step.action.object.key().kind.deletion_priority()));
        for step in steps {
            let object = &step.action.object;
            let objection = match (unread, request(step)) {
                (Some(spot), _) if step.stage == stage => {
                    Some(format!("{} can no longer be read", spot.resource))
                }
                (_, None) => self.why_unknown(inventory, &object.key()),
                (_, Some(request)) => {
                    admission.clearance(&request).map(Action::from).and_then(|mut action| {
                        action.drop_finalizers.clone_from(&step.action.drop_finalizers);
                        let objection = self.why_not_as_approved(analysis, step, request.record, &action);
                        plan.actions.push(action);
                        objection
                    })
                }
            };
            plan.left_out.extend(objection.map(|reason| LeftOut::new(object.clone(), reason)));
        }
        if !plan.left_out.is_empty() {
            plan.actions.clear();
            plan.left_out.sort_by_key(|left| left.object.key());
            plan.left_out.dedup_by_key(|left| left.object.key());
        }
        plan
    }

    /// Discovery still lists a kind for a moment after the run has removed what served it.
    fn is_known(&self, spot: &BlindSpot, inventory: &Inventory) -> bool {
        let group =
            spot.kind.as_ref().map_or_else(|| split_api_version(&spot.resource).0, |kind| &kind.group);
        let served_it = |key: &&ObjectKey| {
            (key.kind == CRD && key.name == spot.resource)
                || (key.kind == API_SERVICE
                    && key.name.split_once('.').is_some_and(|(_, served)| served == group))
        };
        self.unread.contains(&spot.resource)
            || self.members.iter().filter(served_it).any(|key| inventory.get(key).is_none())
    }

    fn why_not_as_approved(
        &self,
        analysis: &Analysis,
        step: &ScheduledAction,
        record: &Record,
        action: &Action,
    ) -> Option<String> {
        let is_remade = step.may_be_remade && record.facts.uses().into_iter().eq(&step.backends);
        if record.uid != step.action.object.uid && !is_remade {
            return Some("it was created anew".to_owned());
        }
        // A Pod that is still terminating would make the lock again.
        if let Some(pod) = analysis.graph().holder_of(record).filter(|_| step.stage > Stage::Workloads) {
            return Some(format!("its holder, {}, is still there", pod.key));
        }
        let cascade = action.cascade.iter().chain(&action.may_cascade);
        let was_shown = |key| self.members.contains(key) || self.at_risk.contains(key);
        let mut cascade = cascade.filter_map(|object| analysis.inventory().get(&object.key()));
        let new = cascade.find(|other| !was_shown(&other.key) && !is_short_lived(analysis, other));
        new.map(|new| format!("it has a new dependent, {}", new.key))
    }
}

pub(crate) fn is_short_lived(analysis: &Analysis, record: &Record) -> bool {
    record.is_replaced_routinely() || analysis.graph().is_kubernetes_managed(record)
}
