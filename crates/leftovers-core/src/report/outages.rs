//! What refuses requests, holds up a deletion or stops scheduling now, whether it is a leftover or merely broken.

use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::impact::ImpactKind::{self, BlocksDeletion, BlocksRequests, BlocksScheduling};
use crate::analysis::stuck::state_of;
use crate::analysis::{Analysis, Scope};
use crate::manifests::Cure;
use crate::model::kinds::{API_SERVICE, DEPLOYMENT, NAMESPACE, STATEFUL_SET};
use crate::model::record::backends::Backend;
use crate::model::record::facts::Facts;
use crate::model::record::matcher::Matcher;
use crate::model::record::workload::Activity;
use crate::model::{ObjectKey, ObjectRef, Record};

/// Fields may be added here, but never changed or removed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outage {
    pub object: ObjectRef,
    pub kind: ImpactKind,
    pub message: String,
    /// The command for `cure`. Empty until the caller, who knows the flags, has put it here.
    pub remedy: String,
    #[serde(skip)]
    pub cure: Cure,
}

impl Outage {
    fn new(record: &Record, kind: ImpactKind, message: String, cure: Cure) -> Self {
        Self { object: record.into(), kind, message, remedy: String::new(), cure }
    }
}

impl<'a> Analysis<'a> {
    /// Those that refuse requests come first. With namespaces in `scope`, those of any scope that reach into one of them.
    pub(crate) fn outages(&self, scope: &Scope) -> Vec<Outage> {
        let is_owned = |record| {
            let group = || self.judgements.get(record).map(|judgement| self.group_of(judgement));
            let mut names = self.installations.of(record).map(|id| &self.installations.get(id).name);
            scope.owners.is_empty()
                || names.any(|name| scope.owners.contains(name))
                || group().is_some_and(|name| scope.owners.iter().any(|owner| *owner == name))
        };
        let outage = |record: &'a Record| {
            let outage = self.outage_of(record, scope)?;
            (record.matches(&scope.selector) && is_owned(record) && self.accepting(record).is_none())
                .then_some(outage)
        };
        let mut outages: Vec<_> = self.inventory().records().iter().filter_map(outage).collect();
        outages.sort_by_key(|outage| outage.kind);
        outages
    }

    /// `scope` counts only for its namespaces.
    pub(super) fn outage_of(&self, record: &'a Record, scope: &Scope) -> Option<Outage> {
        let (graph, inventory) = (self.graph(), self.inventory());
        let refusing = |message, cure| Some(Outage::new(record, BlocksRequests, message, cure));
        match &record.facts {
            Facts::Backends(backends) if record.is(&API_SERVICE) => {
                let down = backends.entries.iter().find_map(|entry| self.why_down(record, entry));
                // A cluster's discovery has asked the API itself. A dump can only show what is behind it.
                let fails =
                    self.breaks_discovery(record) || (down.is_some() && !inventory.catalog().is_complete());
                let (state, cure) = fails.then(|| {
                    down.unwrap_or_else(|| {
                        ("it does not answer".to_owned(), Cure::Describe(record.key.clone()))
                    })
                })?;
                refusing(format!("it fails discovery, so no namespace can end: {state}"), cure)
            }
            Facts::Backends(backends) => {
                let mut closed = backends.entries.iter().filter(|entry| entry.fails_closed);
                let (entry, (state, cure)) = closed.find_map(|entry| {
                    let down = self.why_down(record, entry)?;
                    (graph.refuses_while_down(entry) && self.reaches(scope, &[&entry.matcher]))
                        .then_some((entry, down))
                })?;
                refusing(format!("{} refuses all that it matches: {state}", entry.name), cure)
            }
            Facts::PolicyBinding(_) => {
                let denial = graph
                    .denial(record)
                    .ok()
                    .filter(|denial| self.reaches(scope, &denial.matchers().collect::<Vec<_>>()))?;
                refusing(
                    format!("it denies all that it matches: {}", denial.proof),
                    self.clean_or_explain(record),
                )
            }
            Facts::Crd(crd)
                if let Some(service) = &crd.conversion
                    && inventory.why_unknown(&[&crd.defines]).is_some() =>
            {
                let dead = graph
                    .dead_service(service, None)
                    .ok()
                    .map(|dead| (dead.to_string(), Cure::Explain(record.key.clone())));
                let (state, cure) = dead.or_else(|| self.why_unready(service))?;
                refusing(format!("nothing converts its instances: {state}"), cure)
            }
            Facts::Namespace { .. } if record.is_terminating() => {
                let message = format!("it has been Terminating since {}", self.stuck_since(record, scope)?);
                Some(Outage::new(record, BlocksDeletion, message, Cure::Unstick))
            }
            _ => self.outage_of_finding(record, scope),
        }
    }

    /// When a namespace of `scope` was deleted, if it has had time enough to end.
    pub(super) fn stuck_since(&self, namespace: &Record, scope: &Scope) -> Option<Timestamp> {
        let since = namespace.deleted.filter(|_| scope.covers_namespace(&namespace.key.name))?.time();
        (!self.inventory().is_within(self.settings.min_age, since)).then_some(since)
    }

    /// What a terminating namespace holds is a part of that outage.
    fn outage_of_finding(&self, record: &Record, scope: &Scope) -> Option<Outage> {
        let (judgement, namespace) = (self.judgements.get(record)?, &record.key.namespace);
        let is_listed = (namespace.is_empty() || scope.covers_namespace(namespace))
            && !self.inventory().is_terminating(namespace);
        let mut impacts = is_listed.then(|| self.impact(judgement))?.into_iter();
        let impact = impacts
            .find(|impact| matches!(impact.kind, BlocksRequests | BlocksDeletion | BlocksScheduling))?;
        Some(Outage::new(
            record,
            impact.kind,
            format!("{}: {}", impact.message, judgement.verdict.summary),
            self.clean_or_explain(record),
        ))
    }

    fn why_down(&self, caller: &Record, backend: &Backend) -> Option<(String, Cure)> {
        let Ok(dead) = self.graph().dead_backend(backend) else {
            return self.why_unready(backend.service.as_ref()?);
        };
        Some(match self.installations.running_behind(self.graph(), caller, dead.service) {
            Some(running) => (format!("{dead}, but {running}"), Cure::Explain(caller.key.clone())),
            None => (dead.to_string(), self.clean_or_explain(caller)),
        })
    }

    fn why_unready(&self, service: &ObjectKey) -> Option<(String, Cure)> {
        let workload = self.graph().unready_backend(service)?;
        let can_scale =
            workload.activity() == Activity::Stopped && workload.is_any(&[&DEPLOYMENT, &STATEFUL_SET]);
        let cure = if can_scale { Cure::ScaleUp } else { Cure::Describe };
        Some((format!("{} {}", workload.key, state_of(workload)), cure(workload.key.clone())))
    }

    fn reaches(&self, scope: &Scope, matchers: &[&Matcher]) -> bool {
        let inventory = self.inventory();
        let is_reached = |name: &String| match inventory.namespace(name) {
            Some(namespace) => matchers
                .iter()
                .all(|matcher| matcher.reaches(&namespace.labels, inventory.catalog().resources())),
            None => inventory.why_unknown(&[&NAMESPACE]).is_some(),
        };
        scope.namespaces.as_ref().is_none_or(|namespaces| namespaces.iter().any(is_reached))
    }
}
