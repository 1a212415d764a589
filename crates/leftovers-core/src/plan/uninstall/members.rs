//! What belongs to the objects that go, although deleting them would not take it along.

use super::planner::{Search, Tie, describes_an_installation};
use crate::analysis::rules::Rule;
use crate::graph::owners::olm;
use crate::graph::{User, Via};
use crate::model::kinds::{BINDINGS, CLAIM, CRD, ENDPOINTS, ROLES, SERVICE_ACCOUNT};
use crate::model::record::facts::Facts;
use crate::model::record::suffix;
use crate::model::{ObjectKey, Record};
use crate::plan::gate::holds_data;

/// `None` if nothing that goes is tied to an object, and an error if the tie is too weak to make it a part.
type Claim = Option<Result<Tie, String>>;

impl Search<'_, '_> {
    pub(super) fn add_holdings(&mut self) {
        for record in self.inventory().records() {
            if self.is_going(record) {
                continue;
            }
            let claim = match &record.facts {
                Facts::Service { .. } => self.claim_on_service(record).map(Ok),
                Facts::Installer(_) => self.claim_on_installer(record).map(Ok),
                _ if record.is(&CRD) => self.claim_on_definition(record),
                _ => self.claim_by_use(record).or_else(|| self.claim_on_old_generation(record).map(Ok)),
            };
            match claim {
                Some(Ok(tie)) => self.consider(record, tie),
                Some(Err(reason)) => self.keep(record, reason),
                None => {}
            }
        }
    }

    fn claim_by_use(&self, record: &Record) -> Claim {
        // An account belongs to the workloads that run as it. Its bindings follow by their own rule.
        let counts = |user: &User| {
            self.analysis.settings.counts(*user)
                && !(record.is(&SERVICE_ACCOUNT) && user.record.is_any(&BINDINGS))
        };
        let users = self.analysis.graph().users(record).filter(counts);
        let (going, staying): (Vec<_>, Vec<_>) = users.partition(|user| self.is_going(user.record));
        let closest = going.first()?;
        // A role that names `aws-auth`, or an instance that names a password, does not make it the operator's.
        let is_firm = |User { record: user, via, .. }: &&User| {
            *via != Via::Mention && (!holds_data(user) || describes_an_installation(user) || user.is(&CLAIM))
        };
        match going.iter().find(is_firm) {
            Some(user) => Some(Ok(Tie::to(user.record, "is used by nothing else"))),
            None if staying.is_empty() => {
                Some(Err(format!("{} only names it, so it may be someone else's", closest.record.key)))
            }
            None => None,
        }
    }

    fn claim_on_old_generation(&self, record: &Record) -> Option<Tie> {
        self.analysis.proof(record.id).filter(|verdict| verdict.rule == Rule::SupersededConfig)?;
        let base = suffix::base(&record.key.name)?;
        let siblings = self.inventory().in_namespace(&record.key.kind, &record.key.namespace);
        let successor = (siblings.iter()).find(|sibling| {
            self.is_going(sibling) && suffix::base(&sibling.key.name).unwrap_or(&sibling.key.name) == base
        })?;
        Some(Tie::to(successor, "is an old generation of it"))
    }

    fn claim_on_service(&self, service: &Record) -> Option<Tie> {
        let ObjectKey { namespace, name, .. } = &service.key;
        let hand_made = self.inventory().get(&ObjectKey::new(&ENDPOINTS, namespace, name));
        let mut backends = self.analysis.graph().served_by(service).into_iter().chain(hand_made);
        Some(Tie::to(backends.find(|backend| self.is_going(backend))?, "leads to nothing else"))
    }

    fn claim_on_installer(&self, record: &Record) -> Option<Tie> {
        let csv = self.records().find(|going| olm::is_csv(&going.key) && olm::accompanies(record, going))?;
        Some(Tie::to(csv, "would install it again, or is a copy of it"))
    }

    /// The rule `abandoned-crd`, with the roles that go counted as findings.
    fn claim_on_definition(&self, crd: &Record) -> Claim {
        let settings = self.analysis.settings;
        let roles = self.analysis.graph().rbac.roles_naming_definition(crd);
        let going = roles.iter().find(|role| self.is_going(role))?;
        if !settings.runs(Rule::AbandonedCrd) || !settings.reports(Rule::AbandonedCrd) {
            return None;
        }
        let staying =
            roles.iter().find(|role| !self.is_going(role) && self.analysis.proof(role.id).is_none());
        let doubt = (staying.map(|role| format!("{}, which stays, also names it", role.key)))
            .or_else(|| self.inventory().why_unknown(&ROLES));
        Some(doubt.map_or(Ok(Tie::to(going, "is named by no other role")), Err))
    }
}
