//! For a target that may be only a part of an installation: what belongs to the objects that go, although deleting
//! them would not take it along.

use super::planner::{Membership, UninstallPlanner};
use super::request::describes_an_installation;
use crate::analysis::rules::definition::Basis;
use crate::graph::owners::successors::accompanies;
use crate::graph::{User, Via};
use crate::model::kinds::{BINDINGS, CLAIM, ENDPOINTS, SERVICE_ACCOUNT};
use crate::model::record::facts::Facts;
use crate::model::record::{olm, suffix};
use crate::model::{ObjectKey, Record};
use crate::plan::gate::data::holds_data;

/// Whether an object is a member: `None` if nothing links it to one, and an error if the link is too weak.
type Candidacy = Option<Result<Membership, String>>;

impl UninstallPlanner<'_, '_> {
    pub(super) fn add_loose_parts(&mut self) {
        for record in self.inventory().records() {
            if self.will_delete(record) {
                continue;
            }
            let candidacy = match &record.facts {
                Facts::Service { .. } => self.as_service(record).map(Ok),
                Facts::Installer(_) => self.as_installer(record).map(Ok),
                _ => self.by_use(record).or_else(|| self.as_old_generation(record).map(Ok)),
            };
            match candidacy {
                Some(Ok(membership)) => self.consider_unless_anothers(record, membership),
                Some(Err(reason)) => self.keep(record, reason),
                None => {}
            }
        }
    }

    fn by_use(&self, record: &Record) -> Candidacy {
        // An account belongs to the workloads that run as it. Its bindings follow by their own rule.
        let counts = |user: &User| {
            self.analysis.guards().counts(*user)
                && !(record.is(&SERVICE_ACCOUNT) && user.record.is_any(&BINDINGS))
        };
        let users = self.analysis.graph().users(record).filter(counts);
        let (to_delete, staying): (Vec<_>, Vec<_>) = users.partition(|user| self.will_delete(user.record));
        let closest = to_delete.first()?;
        // A role that names `aws-auth`, or an instance that names a password, does not make it the operator's.
        let is_reference = |User { record: user, via, .. }: &&User| {
            *via != Via::Mention && (!holds_data(user) || describes_an_installation(user) || user.is(&CLAIM))
        };
        match to_delete.iter().find(is_reference) {
            Some(user) => Some(Ok(Membership::to(user.record, "is used by nothing else"))),
            None if staying.is_empty() => {
                Some(Err(format!("{} only names it, so it may be someone else's", closest.record.key)))
            }
            None => None,
        }
    }

    fn as_old_generation(&self, record: &Record) -> Option<Membership> {
        self.analysis.judgements.proof(record).filter(|found| found.rule.basis() == Basis::Replacement)?;
        let base = suffix::base(&record.key.name)?;
        let siblings = self.inventory().in_namespace(&record.key.kind, &record.key.namespace);
        let successor = (siblings.iter()).find(|sibling| {
            self.will_delete(sibling) && suffix::base(&sibling.key.name).unwrap_or(&sibling.key.name) == base
        })?;
        Some(Membership::to(successor, "is an old generation of it"))
    }

    fn as_service(&self, service: &Record) -> Option<Membership> {
        let ObjectKey { namespace, name, .. } = &service.key;
        let hand_made = self.inventory().get(&ObjectKey::new(&ENDPOINTS, namespace, name));
        let mut backends = self.analysis.graph().served_by(service).into_iter().chain(hand_made);
        Some(Membership::to(backends.find(|backend| self.will_delete(backend))?, "leads to nothing else"))
    }

    fn as_installer(&self, record: &Record) -> Option<Membership> {
        let csv = self.records().find(|member| olm::is_csv(&member.key) && accompanies(record, member))?;
        Some(Membership::to(csv, "would install it again, or is a copy of it"))
    }
}
