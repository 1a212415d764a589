//! The order in which a footprint goes, and the check of each step against a fresh reading.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::planner::{NO_MEMBER, UninstallPlanner};
use super::request::describes_an_installation;
use crate::analysis::Analysis;
use crate::graph::Propagation;
use crate::graph::owners::{Owner, OwnerId};
use crate::inventory::{BlindSpot, Inventory};
use crate::model::kinds::{API_SERVICE, CRD, NAMESPACE, split_api_version};
use crate::model::record::facts::Facts;
use crate::model::{ClusterIdentity, ObjectKey, Record};
use crate::plan::action::Action;
use crate::plan::approval::{Approved, ApprovedStep, Leeway, Pin, is_renewed_routinely};
use crate::plan::gate::Gate;
use crate::plan::gate::admission::Admission;
use crate::plan::gate::causes::trace_causes;
use crate::plan::gate::consent::Consent;
use crate::plan::gate::request::GateRequest;
use crate::plan::order::Stage;
use crate::plan::refusal::{Refusal, RefusalCode};
use crate::plan::steps::Plan;
use crate::tools::olm;

#[derive(Clone, Debug)]
pub struct Schedule {
    cluster: ClusterIdentity,
    steps: Vec<ScheduledAction>,
    /// By name, since an operator that is still running makes some of them anew.
    members: HashSet<ObjectKey>,
    approval: Approved,
    /// The blind spots, less those that end with the operator's own API.
    blind_spots: Vec<BlindSpot>,
}

#[derive(Clone, Debug)]
struct ScheduledAction {
    stage: Stage,
    action: Action,
    consents: Vec<Consent>,
    /// Its owners when the plan was approved, which later readings waive. Once such an owner is deleted, it may look
    /// like one in another cluster.
    owners: Vec<OwnerId>,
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
            let action = Action::from(admission.clearance(&request)?);
            Some(ScheduledAction {
                stage: stage(record),
                action: action.with_finalizers_to_drop(planner.finalizers_to_drop(record, stage(record))),
                consents: request.consents().to_vec(),
                owners: graph.owners(record).iter().map(Owner::id).collect(),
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

        let at_risk = steps.iter().flat_map(|step| &step.action.may_cascade);
        let at_risk = at_risk.map(|object| ApprovedStep::deletion(object.clone(), Pin::Uid));
        let members = planner.records().map(|record| ApprovedStep::deletion(record.into(), pin(record)));
        let mut approval = Approved::new(at_risk.chain(members), Leeway::Uninstall);
        approval.objects = steps.iter().map(|step| step.action.object.clone()).collect();
        approval.unread = inventory.blind_spots().iter().map(|spot| spot.resource.clone()).collect();
        Self {
            cluster: inventory.cluster(),
            steps,
            members: planner.records().map(|record| record.key.clone()).collect(),
            approval,
            blind_spots: planner.blind_spots.clone(),
        }
    }

    /// What a person approves by agreeing to [`Self::plan`].
    pub fn approval(&self) -> &Approved {
        &self.approval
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

    /// The actions of `stage` and those before it whose objects a fresh reading still has.
    /// If any action no longer holds there are none, since the others may rest on it.
    pub fn due<'a>(&self, analysis: &Analysis<'a>, stage: Stage) -> Plan {
        let (inventory, graph) = (analysis.inventory(), analysis.graph());
        let request = |step: &ScheduledAction| {
            let record: &'a Record = inventory.get(&step.action.object.key())?;
            let request = GateRequest::with_consents(record, step.action.change.clone(), &step.consents);
            Some(request.despite_owners(step.owners.iter().cloned()))
        };
        let given_up = |record: &Record| {
            describes_an_installation(record) || (record.is(&NAMESPACE) && self.members.contains(&record.key))
        };
        let members = self.members.iter().filter_map(|key| inventory.get(key));
        let deleted = members.filter(|member| graph.is_being_removed(member)).collect();
        let gate = Gate::new(analysis, &given_up).with_blind_spots(&self.blind_spots).after_deleting(deleted);
        let admission = gate.admit(self.steps.iter().filter_map(request));

        let mut plan = Plan::new(inventory);
        plan.left_out.extend(admission.refused().map(|(record, refusal)| refusal.of(record)));
        let unread = inventory.blind_spots().iter().find(|spot| !self.is_known(spot, inventory));
        let mut steps: Vec<_> = self.steps.iter().take_while(|step| step.stage <= stage).collect();
        steps.sort_by_key(|step| Reverse(step.action.object.key().kind.deletion_priority()));
        for step in steps {
            let object = &step.action.object;
            let objection = match (unread, request(step)) {
                (Some(spot), _) if step.stage == stage => {
                    Some(RefusalCode::BlindSpot.saying(format!("{} can no longer be read", spot.resource)))
                }
                (_, None) => self.approval.why_unknown(inventory, &object.key()),
                (_, Some(request)) => admission.clearance(&request).map(Action::from).and_then(|action| {
                    let action = action.with_finalizers_to_drop(step.action.drop_finalizers.clone());
                    let drift = self.approval.drift(&action, analysis).map(Refusal::from);
                    let objection = drift.or_else(|| lingering_holder(analysis, step.stage, request.record));
                    plan.actions.push(action);
                    objection
                }),
            };
            plan.left_out.extend(objection.map(|reason| reason.of(object.clone())));
        }
        if !plan.left_out.is_empty() {
            plan.actions.clear();
            plan.left_out.sort_by_key(|left| left.object.key());
            plan.left_out.dedup_by_key(|left| left.object.key());
            trace_causes(analysis, &mut plan.left_out, |_| None, NO_MEMBER);
        }
        plan
    }

    /// Discovery still lists a kind for a moment after the run has removed what served it.
    fn is_known(&self, spot: &BlindSpot, inventory: &Inventory) -> bool {
        let group =
            spot.kind.as_ref().map_or_else(|| split_api_version(&spot.resource).0, |kind| &kind.group);
        let served_it = |key: &&ObjectKey| {
            (key.kind == CRD && key.name == spot.resource)
                || (key.kind == API_SERVICE && key.served_group() == group)
        };
        self.approval.unread.contains(&spot.resource)
            || self.members.iter().filter(served_it).any(|key| inventory.get(key).is_none())
    }
}

/// A running operator writes its locks, Endpoints and webhooks by itself. Kubernetes fills in an aggregating role by
/// applying it, which brings the role back if it has only just gone. OLM puts back whatever it has made.
fn pin(member: &Record) -> Pin {
    let may_be_remade = is_renewed_routinely(member)
        || member.key.kind.deletion_priority() > 0
        || olm::is_made_by_olm(member)
        || matches!(&member.facts, Facts::Role(role) if !role.aggregates.is_empty());
    if may_be_remade { Pin::Name(member.facts.uses().into_iter().cloned().collect()) } else { Pin::Uid }
}

/// A Pod that is still terminating would make its lock again.
fn lingering_holder(analysis: &Analysis, stage: Stage, lock: &Record) -> Option<Refusal> {
    let pod = analysis.graph().holder_of(lock).filter(|_| stage > Stage::Workloads)?;
    Some(RefusalCode::LockHeld.saying(format!("its holder, {}, is still there", pod.key)))
}
