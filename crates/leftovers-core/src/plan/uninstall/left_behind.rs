//! For a target that is some objects: what the rules would report once those are gone.

use super::planner::{Membership, UninstallPlanner};
use crate::analysis::rules::definition::Basis;
use crate::analysis::verdict::{Confidence, Fix, Verdict};
use crate::analysis::{Analysis, Judgement};
use crate::inventory::Inventory;
use crate::model::Record;
use crate::model::kinds::{CRD, SERVICE};
use crate::model::record::facts::Facts;
use crate::model::record::holder::deployments_of;
use crate::plan::refusal::{Refusal, RefusalCode};
use crate::reasons::{Doubt, Reason};

impl<'a> UninstallPlanner<'_, 'a> {
    /// The cluster as it would be. A Service that must stay will have nothing behind it, so it counts as gone.
    pub(super) fn remaining(&self) -> Inventory {
        let has_no_backend_left = |record: &Record| {
            record.is(&SERVICE)
                && self.why_kept(record).is_some()
                && self.analysis.graph().served_by(record).iter().all(|backend| self.will_delete(backend))
        };
        let staying = self
            .inventory()
            .records()
            .iter()
            .filter(|record| !self.will_delete(record) && !has_no_backend_left(record));
        self.inventory().with_only(
            staying
                .map(|record| if self.holds(record) { record.with_expired_lock() } else { record.clone() }),
        )
    }

    /// Whether the object is a lock that nobody will renew once the operator is gone.
    fn holds(&self, record: &Record) -> bool {
        match self.analysis.graph().holder_of(record) {
            Some(pod) => self.will_delete(pod),
            None => record.lock.is_some() && self.cause_of(record).is_some(),
        }
    }

    /// The part of the footprint without which `record` is a leftover.
    fn cause_of(&self, record: &Record) -> Option<&'a Record> {
        let graph = self.analysis.graph();
        let holder = graph.holder_of(record);
        let names = record.lock.as_ref().map(|lock| deployments_of(&lock.holder)).unwrap_or_default();
        // A lock in a third namespace may be that of a namesake, which runs outside the cluster.
        let is_in_reach = |workload: &&Record| {
            [workload.key.namespace.as_str(), "kube-system"].contains(&record.key.namespace.as_str())
        };
        let workloads =
            names.into_iter().filter_map(|name| graph.workloads.named(name).present()).filter(is_in_reach);
        let pointed_at = record.facts.uses().into_iter().filter_map(|key| self.inventory().get(key));
        let owners = graph.owners(record).into_iter().filter_map(|owner| owner.record());
        workloads.chain(holder).chain(pointed_at).chain(owners).find(|cause| self.will_delete(cause))
    }

    pub(super) fn add_new_findings(&mut self, after: &Analysis) {
        for found in after.judgements.iter().filter(|found| !found.is_opt_in()) {
            let Judgement { rule, verdict, .. } = found;
            let Some(record) = self.inventory().by_id(found.record.id) else { continue };
            // What only parts use has been judged, CRDs go by membership alone, and a patch removes nothing.
            let applies =
                !matches!(rule.basis(), Basis::DeadUsers | Basis::RemovedInstallation | Basis::Upgrade)
                    && !record.is(&CRD)
                    && matches!(verdict.fix, Fix::Delete | Fix::DeleteDespiteOwner)
                    && after.settings.reports(*rule);
            // Someone else's binding is a reason for its role to stay, rather than a leftover of it.
            let only_loses_its_role = rule.basis() == Basis::DeadLink
                && matches!(&record.facts, Facts::Binding(binding) if after.graph().absent_subjects(binding).is_err());
            let is_new = self.analysis.judgements.proof(record).is_none_or(|before| differs(before, found));
            if !applies || only_loses_its_role || !is_new {
                continue;
            }
            // Removing Argo CD or Flux must not remove all that it has deployed.
            let owners = after.graph().owners(found.record);
            let deployer = owners.iter().find(|owner| owner.remote && owner.absence().is_some());
            let deployer = deployer.filter(|_| rule.basis() == Basis::MissingOwner);
            let deployed = deployer
                .map(|owner| RefusalCode::NotSelected.saying(format!("{} only deployed it", owner.name)));
            let runs = self
                .analysis
                .graph()
                .is_living_workload(record)
                .then(|| RefusalCode::NotSelected.saying("it is a workload that was not asked for"));
            if let Some(reason) = why_not_left_behind(&verdict.doubts).or(deployed).or(runs) {
                self.keep(record, reason);
                continue;
            }
            // A dead link to an object that goes is no guess, though the rule allows for that object's return.
            let cause = self.cause_of(record);
            let is_certain = found.confidence() == Confidence::Certain
                || (rule.basis() == Basis::DeadLink && cause.is_some());
            let membership = Membership {
                parent: cause.map(|cause| cause.position),
                why: format!("would be left behind ({rule})"),
            };
            self.consider_member(
                record,
                membership,
                is_certain && !self.likely.contains_key(&record.position),
            );
        }
    }
}

/// The doubts which show that something else may take the object over, as a twin does a lock.
fn why_not_left_behind(doubts: &[Doubt]) -> Option<Refusal> {
    let binding = [Reason::InUse, Reason::RollbackHistory, Reason::BlindSpot];
    doubts
        .iter()
        .find(|doubt| binding.contains(&doubt.reason))
        .map(|doubt| RefusalCode::Doubt.saying(doubt.to_string()))
}

/// A leftover that the operator's removal does not bear on is someone else's.
fn differs(before: &Judgement, after: &Judgement) -> bool {
    let doubts = |verdict: &Verdict| {
        verdict.doubts.iter().filter(|doubt| doubt.reason != Reason::BlindSpot).cloned().collect::<Vec<_>>()
    };
    before.rule != after.rule
        || before.verdict.evidence != after.verdict.evidence
        || doubts(&before.verdict) != doubts(&after.verdict)
}
