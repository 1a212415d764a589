//! What belongs to the objects that go, although deleting them would not take it along.

use super::search::{Search, Tie, is_data, must_stay};
use crate::analysis::Analysis;
use crate::graph::{User, Via, is_living};
use crate::guards;
use crate::key::ObjectKey;
use crate::kinds::{BINDINGS, CLAIM, CRD, ENDPOINTS, ROLES, SERVICE_ACCOUNT};
use crate::ownership::olm;
use crate::record::facts::Facts;
use crate::record::{Record, suffix};
use crate::rules::Rule;

impl<'a> Search<'_, 'a> {
    /// `after` is the cluster without what goes so far.
    pub(super) fn add_holdings(&mut self, after: &Analysis) {
        for record in self.inventory().records() {
            if self.is_going(record) {
                continue;
            }
            let claim = match &record.facts {
                Facts::Service { .. } => self.claim_on_service(record),
                Facts::Installer(_) => self.claim_on_installer(record),
                _ if record.is(&CRD) => self.claim_on_definition(record),
                _ => self.claim_by_use(record).or_else(|| self.claim_on_old_generation(record)),
            };
            let capped = || must_stay(&guards::doubts(after.graph(), after.settings, record));
            match claim.map(|claim| claim.and_then(|tie| capped().map_or(Ok(tie), Err))) {
                Some(Ok(tie)) => self.consider(record, tie),
                Some(Err(reason)) => self.keep(record, Some(reason)),
                None => {}
            }
        }
    }

    /// `None` if nothing that goes is tied to it; an error if it must stay all the same.
    fn claim_by_use(&self, record: &Record) -> Option<Result<Tie, String>> {
        // An account belongs to the workloads that run as it. Its bindings follow by their own rule.
        let counts = |user: &User| {
            self.analysis.settings.counts(*user)
                && !(record.is(&SERVICE_ACCOUNT) && user.record.is_any(&BINDINGS))
        };
        let users = self.analysis.graph().users(record).filter(counts);
        let (going, staying): (Vec<_>, Vec<_>) = users.partition(|user| self.is_going(user.record));
        let closest = going.first()?;
        // A role that names `aws-auth`, or an instance that names a password, does not make it the operator's.
        let is_firm =
            |user: &&User| user.via != Via::Mention && (!is_data(user.record) || user.record.is(&CLAIM));
        let firm = going.iter().find(is_firm);
        Some(match (staying.first(), firm) {
            (Some(_), None) => return None,
            (Some(user), Some(_)) => Err(format!("{}, which stays, {} it", user.record.key, user.via.verb())),
            (None, Some(user)) => Ok(Tie::to(user.record, "is used by nothing else")),
            (None, None) => Err(format!("{} only names it, so it may be someone else's", closest.record.key)),
        })
    }

    fn claim_on_old_generation(&self, record: &Record) -> Option<Result<Tie, String>> {
        let verdict =
            self.analysis.proof(record.id).filter(|verdict| verdict.rule == Rule::SupersededConfig)?;
        let base = suffix::base(&record.key.name)?;
        let siblings = self.inventory().in_namespace(&record.key.kind, &record.key.namespace);
        let successor = (siblings.iter()).find(|sibling| {
            self.is_going(sibling) && suffix::base(&sibling.key.name).unwrap_or(&sibling.key.name) == base
        })?;
        Some(must_stay(&verdict.doubts).map_or(Ok(Tie::to(successor, "is an old generation of it")), Err))
    }

    fn claim_on_service(&self, service: &Record) -> Option<Result<Tie, String>> {
        let ObjectKey { namespace, name, .. } = &service.key;
        let hand_made = self.inventory().get(&ObjectKey::new(&ENDPOINTS, namespace, name));
        let backend =
            self.backends(service).into_iter().chain(hand_made).find(|backend| self.is_going(backend))?;
        Some(match self.staying_backend(service) {
            Some(other) => Err(format!("it also leads to {}, which stays", other.key)),
            None => Ok(Tie::to(backend, "leads to nothing else")),
        })
    }

    pub(super) fn staying_backend(&self, service: &Record) -> Option<&'a Record> {
        self.backends(service).into_iter().find(|backend| !self.is_going(backend) && is_living(backend))
    }

    fn backends(&self, service: &Record) -> Vec<&'a Record> {
        match &service.facts {
            Facts::Service { selector, .. } if !selector.is_empty() => {
                self.analysis.graph().workloads.all_selected_by(&service.key.namespace, selector).collect()
            }
            _ => Vec::new(),
        }
    }

    fn claim_on_installer(&self, record: &Record) -> Option<Result<Tie, String>> {
        let csv = self.records().find(|going| olm::is_csv(&going.key) && olm::accompanies(record, going))?;
        Some(Ok(Tie::to(csv, "would install it again, or is a copy of it")))
    }

    /// The rule `abandoned-crd`, with the roles that go counted as findings.
    fn claim_on_definition(&self, crd: &Record) -> Option<Result<Tie, String>> {
        let settings = self.analysis.settings;
        let roles = self.analysis.graph().rbac.roles_naming_definition(crd);
        let going = roles.iter().find(|role| self.is_going(role))?;
        if !settings.runs(Rule::AbandonedCrd) || !settings.reports(Rule::AbandonedCrd) {
            return None;
        }
        let staying =
            roles.iter().find(|role| !self.is_going(role) && self.analysis.proof(role.id).is_none());
        let owner = self
            .analysis
            .graph()
            .owners(crd)
            .iter()
            .find_map(|owner| owner.record().filter(|o| !self.is_going(o)));
        let obstacle = (staying.map(|role| format!("{}, which stays, also names it", role.key)))
            .or(owner.map(|owner| format!("its owner, {}, stays", owner.key)))
            .or_else(|| self.inventory().why_unknown(&ROLES));
        Some(obstacle.map_or(Ok(Tie::to(going, "is named by no other role")), Err))
    }
}
