//! The checks for keep marks, owners and users, on one request and given what else goes.

use super::consent::Waiver;
use super::data::is_container;
use super::obstacle::{Obstacle, Passed, refuse_if};
use super::request::GateRequest;
use super::{Gate, Removed};
use crate::graph::owners::Owner;
use crate::graph::{User, Via};
use crate::installations::Installation;
use crate::inventory::Lookup;
use crate::model::kinds::{
    BINDINGS, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, NAMESPACE, NODE, SERVICE, SERVICE_ACCOUNT,
};
use crate::model::record::workload::Activity;
use crate::model::{Position, Record};
use crate::tools::{Tool, keep, olm};

pub(super) struct GateCheck<'c, 'a> {
    gate: &'c Gate<'c, 'a>,
    removed: &'c Removed,
    request: &'c GateRequest<'a>,
    /// The owners and users that were no obstacle because they go too.
    needed: Vec<Position>,
}

impl<'c, 'a> GateCheck<'c, 'a> {
    /// On success, returns the objects that must go as well.
    pub(super) fn run(
        gate: &'c Gate<'c, 'a>,
        removed: &'c Removed,
        request: &'c GateRequest<'a>,
    ) -> Result<Vec<Position>, Obstacle> {
        let mut check = Self { gate, removed, request, needed: Vec::new() };
        check.spared(request.record)?;
        if request.change.is_patch() {
            refuse_if(gate.analysis.guards().protection(request.record).map(Obstacle::Exempt))?;
        } else {
            check.object(request.record)?;
        }
        let cascade = gate.reach(request, &removed.may);
        for dependent in &cascade {
            check
                .dependent(dependent)
                .map_err(|why| Obstacle::Cascade(dependent.key.clone(), Box::new(why)))?;
        }
        // Last, so that nobody is told to give up data for an object that stays anyway.
        gate.check_data(request, &cascade)?;
        Ok(check.needed)
    }

    fn spared(&self, record: &Record) -> Passed {
        refuse_if(Obstacle::spared(self.gate.analysis, record, (self.gate.given_up)(record)))
    }

    fn object(&mut self, record: &'a Record) -> Passed {
        let (graph, request) = (self.gate.analysis.graph(), self.request);
        let unless =
            |waiver, obstacle: Option<Obstacle>| refuse_if(obstacle.filter(|_| !request.waives(waiver)));
        let guards = self.gate.analysis.guards();
        if request.lifts_finalizers() && graph.is_being_removed(record) {
            // Someone else has decided that it goes, whatever it is.
            refuse_if(guards.user_protection(record).map(Obstacle::Exempt))?;
        } else {
            refuse_if(record.is(&NODE).then_some(Obstacle::Node))?;
            refuse_if(guards.protection(record).map(Obstacle::Exempt))?;
        }
        unless(Waiver::ForeignKeepMark, keep::foreign_mark(record).map(Obstacle::ForeignKeepMark))?;
        refuse_if(self.staying_controller(record))?;
        refuse_if(self.staying_olm_operator(record))?;
        unless(Waiver::RunningWorkloads, self.living_workload(record))?;
        unless(Waiver::Owners, self.staying_owner(graph.owners(record)))?;
        unless(Waiver::Users, self.staying_user(record))?;
        let served = graph.served_by(record).into_iter().find(|workload| self.stays(workload));
        let served = served
            .filter(|_| !graph.has_only_dead_backends(record) && !request.waives(Waiver::Beneficiaries));
        unless(Waiver::Users, served.map(|workload| Obstacle::Serves(workload.key.clone())))?;
        unless(Waiver::LockTerm, record.is_held_lock(graph.inventory.now()).then_some(Obstacle::LockTerm))?;
        self.hidden_user(record)
    }

    /// An object that the deletion may take along.
    fn dependent(&mut self, dependent: &'a Record) -> Passed {
        let (graph, root) = (self.gate.analysis.graph(), self.request.record);
        refuse_if(self.gate.analysis.guards().user_protection(dependent).map(Obstacle::Exempt))?;
        refuse_if(dependent.is(&NODE).then_some(Obstacle::Node))?;
        if graph.is_being_removed(dependent) || graph.is_kubernetes_managed(dependent) {
            return Ok(());
        }
        self.spared(dependent)?;
        refuse_if(self.staying_controller(dependent))?;
        refuse_if(
            self.living_workload(dependent).filter(|_| !self.request.waives(Waiver::RunningWorkloads)),
        )?;
        // Controllers copy an owner's marks to its children.
        let is_copy = |mark: &String| !is_container(root) && keep::foreign_mark(root).as_ref() == Some(mark);
        refuse_if(
            keep::foreign_mark(dependent).filter(|mark| !is_copy(mark)).map(Obstacle::ForeignKeepMark),
        )?;
        if !(is_container(root) && self.request.waives(Waiver::Owners)) {
            let mut owners = graph.owners.by_reference(dependent);
            owners.retain(|owner| {
                owner.record().is_some_and(|found| {
                    !self.removed.may.contains(&found.position) && !graph.is_being_removed(found)
                })
            });
            refuse_if(self.staying_owner(owners))?;
        }
        refuse_if(self.staying_user(dependent))?;
        self.hidden_user(dependent)
    }

    fn stays(&mut self, other: &Record) -> bool {
        let goes = self.removed.will.contains(&other.position);
        self.needed.extend(goes.then_some(other.position));
        !goes
    }

    fn living_workload(&self, record: &Record) -> Option<Obstacle> {
        let graph = self.gate.analysis.graph();
        match graph.activity(record).filter(|_| !graph.is_being_removed(record))? {
            Activity::Running => Some(Obstacle::Running),
            // Deploy tools lose their records, and autoscalers stop what is idle.
            Activity::Stopped => {
                graph.owners(record).iter().any(|owner| owner.is_deploy_tool).then_some(Obstacle::Stopped)
            }
            Activity::Finished => None,
        }
    }

    fn staying_controller(&mut self, record: &Record) -> Option<Obstacle> {
        let analysis = self.gate.analysis;
        let controllers = analysis.installations.possible_controllers(record);
        let (all, waives_own) = (&analysis.installations, self.request.waives(Waiver::OwnControllers));
        let is_waived =
            |controller| waives_own && all.of(controller).any(|id| all.of(record).any(|own| own == id));
        let mut present = controllers
            .iter()
            .filter(|controller| !analysis.graph().is_being_removed(record) && !is_waived(controller));
        present
            .find(|controller| self.stays(controller))
            .map(|controller| Obstacle::Controller(controller.key.clone()))
    }

    /// OLM's CRDs hold the Subscriptions, CSVs and groups of every operator that it has installed.
    fn staying_olm_operator(&mut self, record: &Record) -> Option<Obstacle> {
        let all = &self.gate.analysis.installations;
        let installations = all.ids().take_while(|_| olm::is_own_crd(record)).map(|id| all.get(id));
        let installed =
            installations.filter(|one| one.release.as_ref().is_some_and(|own| own.tool == Tool::Olm));
        let mut workloads = installed.flat_map(Installation::workloads);
        workloads.find(|workload| self.stays(workload)).map(|workload| Obstacle::Serves(workload.key.clone()))
    }

    fn staying_owner(&mut self, owners: Vec<Owner<'a>>) -> Option<Obstacle> {
        let (request, is_blind) = (self.request, !self.gate.blind_spots.is_empty());
        let mut unwaived = owners.into_iter().filter(|owner| !request.waived_owners.contains(&owner.id()));
        unwaived.find_map(|owner| {
            let is_elsewhere = owner.remote && request.waives(Waiver::RemoteOwners);
            let why = match &owner.lookup {
                Lookup::Present(found) => {
                    return self.stays(found).then(|| Obstacle::Owner(found.key.clone()));
                }
                Lookup::Unknown(why) => Some(why.clone()).filter(|_| !is_elsewhere || is_blind),
                Lookup::Absent(_) => {
                    owner.no_proof.first().filter(|_| owner.remote && !is_elsewhere).map(ToString::to_string)
                }
            };
            Some(Obstacle::UnknownOwner { why: why?, name: owner.name })
        })
    }

    fn staying_user(&mut self, record: &'a Record) -> Option<Obstacle> {
        let (analysis, request) = (self.gate.analysis, self.request);
        let graph = analysis.graph();
        let is_passive = |user: &User| {
            (record.is(&SERVICE_ACCOUNT) && user.record.is_any(&BINDINGS))
                || (record.is(&SERVICE) && user.record.is(&CRD))
                || (user.via == Via::Aggregation && graph.is_kubernetes_managed(user.record))
        };
        // Labels and image names repeat an installation's name, which is often that of its namespace and its ConfigMap.
        let is_incidental = |user: &User| {
            user.via.is_textual()
                && user.record.is_any(&[&NODE, &NAMESPACE, &CRD, &CLUSTER_ROLE, &CLUSTER_ROLE_BINDING])
        };
        let is_contained = record.position != request.record.position && is_container(request.record);
        let removed = self.removed;
        let loses_its_apis = || {
            analysis
                .installations
                .grants_only_on_dead_apis(graph, record, |api| removed.will.contains(&api.position))
        };
        let is_waived = |user: &User<'a>| {
            (user.via == Via::Aggregation && loses_its_apis())
                || (is_passive(user) && (is_contained || request.waives(Waiver::PassiveUsers)))
                || (is_incidental(user) && is_contained)
                || (graph.is_a_beneficiary(user, record) && request.waives(Waiver::Beneficiaries))
                || (user.revisions_back.is_some() && request.waives(Waiver::RollbackHistory))
        };
        // Every user is asked, so that those which go are ordered first even if one that stays is waived.
        let staying: Vec<_> = graph
            .users(record)
            .filter(|user| analysis.guards().counts(*user, record) && self.stays(user.record))
            .collect();
        let user = staying.into_iter().find(|user| !is_waived(user));
        let user = user.map(|user| Obstacle::User { user: user.record.key.clone(), via: user.via });
        user.or_else(|| {
            graph.holder_of(record).filter(|pod| self.stays(pod)).map(|pod| Obstacle::Holder(pod.key.clone()))
        })
    }

    fn hidden_user(&self, record: &Record) -> Passed {
        let mut spots = self.gate.blind_spots.iter().filter(|_| !self.request.waives(Waiver::BlindSpots));
        let spot = spots.find(|spot| spot.could_hide_a_user_of(record));
        refuse_if(spot.map(|spot| Obstacle::BlindSpot(spot.resource.clone())))
    }
}
