//! `prune`: removing what an installation's earlier versions left, running workloads included.

use std::collections::BTreeSet;

use super::approval::{Approved, Pin};
use super::clean::{admit_findings, confirm_findings, request_for};
use super::gate::consent::Consent;
use super::refusal::{Refusal, RefusalCode};
use super::steps::Plan;
use crate::analysis::judgement::{Judgement, Judgements};
use crate::analysis::rules::dropped;
use crate::analysis::{Analysis, Rule};
use crate::inventory::Inventory;
use crate::manifests::Manifests;
use crate::model::Record;
use crate::model::record::seconds::Seconds;
use crate::plan::action::Action;
use crate::upgrades::{Comparison, Dropped, Shipped, Suspects};

#[derive(Clone, Debug)]
pub struct Prune {
    /// The installations or groups of findings, by their exact names.
    pub names: Vec<String>,
    /// The manifests of the version that is installed, if they were given.
    pub(crate) shipped: Option<Shipped>,
    pub delete_data: bool,
}

impl Prune {
    /// For what the cluster itself shows to be dropped.
    pub fn by_names(names: Vec<String>, delete_data: bool) -> Self {
        Self { names, shipped: None, delete_data }
    }

    pub fn has_manifests(&self) -> bool {
        self.shipped.is_some()
    }

    /// For the installations that have the workloads of `manifests`. Each of `names` must be among those.
    pub fn by_manifests(
        analysis: &Analysis,
        manifests: &Manifests,
        names: &[String],
        delete_data: bool,
    ) -> Result<Self, Refusal> {
        let (suspects, shipped) =
            (Suspects::new(analysis.graph(), &analysis.installations), manifests.shipped());
        let comparison = Comparison::new(&suspects, &shipped);
        let own: Vec<_> =
            comparison.installations.iter().map(|id| analysis.installations.get(*id).name.clone()).collect();
        let stranger = names
            .iter()
            .find(|name| !own.contains(name))
            .map(|name| format!("the manifests have no workload of {name}"));
        let relabelled = || {
            manifests
                .other_version(analysis.inventory())
                .map(|why| format!("the manifests are not what is applied: {why}"))
        };
        if let Some(why) = stranger.or_else(relabelled).or_else(|| comparison.objection()) {
            return Err(RefusalCode::WrongManifests.saying(why));
        }
        let applied = comparison.last_apply().map(Seconds::time);
        Ok(Self { names: own, shipped: Some(Shipped { applied, ..shipped }), delete_data })
    }
}

impl Analysis<'_> {
    /// The installations and other groups that have a finding of the rule `dropped`.
    pub fn prunable(&self) -> BTreeSet<String> {
        let found = self.judgements.iter().filter(|judgement| judgement.rule == Rule::DROPPED);
        found.map(|judgement| self.group_of(judgement).into_owned()).collect()
    }
}

pub fn plan_prune(analysis: &Analysis, prune: &Prune) -> Result<Plan, Refusal> {
    plan_among(analysis, prune, |_| true)
}

/// A dropped workload still runs, and its status changes.
pub fn approve_prune(plan: &Plan, inventory: &Inventory) -> Approved {
    let pin = |action: &Action| {
        let record = inventory.by_uid(&action.object.uid);
        record.map_or_else(|| Pin::of_leftover(action), |record| Pin::version(action, record, true))
    };
    Approved::of(plan, pin).of_objects_in_use()
}

/// What a later reading supports of an `approved` plan. Every other approved object is in `left_out`.
pub fn confirm_prune(analysis: &Analysis, prune: &Prune, approved: &Approved) -> Plan {
    let fresh =
        plan_among(analysis, prune, |record| approved.lists(&record.key)).unwrap_or_else(|refusal| Plan {
            left_out: approved.objects.iter().map(|object| refusal.clone().of(object.clone())).collect(),
            ..Plan::new(analysis.inventory())
        });
    confirm_findings(analysis, fresh, approved)
}

fn plan_among(
    analysis: &Analysis,
    prune: &Prune,
    is_candidate: impl Fn(&Record) -> bool,
) -> Result<Plan, Refusal> {
    let (suspects, context) = (Suspects::new(analysis.graph(), &analysis.installations), analysis.context());
    let comparison = prune.shipped.as_ref().map(|shipped| Comparison::new(&suspects, shipped));
    if let Some(why) = comparison.as_ref().and_then(Comparison::objection) {
        return Err(RefusalCode::WrongManifests.saying(why));
    }
    let is_shipped =
        |record: &Record| prune.shipped.as_ref().is_some_and(|shipped| shipped.objects.contains(&record.key));
    let signs = comparison.as_ref().map(Comparison::signs).unwrap_or_default();
    let found = Dropped::find(&suspects, signs, &|record| is_shipped(record) || context.is_exempt(record));
    let judge = |record| {
        let mut verdict = dropped::verdict(context, record, found.evidence(record)?);
        verdict.doubts.splice(..0, Rule::DROPPED.standing_doubt());
        verdict.doubts.extend(analysis.guards().doubts(record));
        Some(Judgement { record, rule: Rule::DROPPED, verdict })
    };
    let is_wanted = |judgement: &Judgement| {
        let record = judgement.record;
        prune.names.iter().any(|name| *name == analysis.group_of(judgement))
            && is_candidate(record)
            && analysis.why_spared(record, false).is_none()
    };
    let mut judgements = Judgements::default();
    judgements.extend(found.records().filter_map(judge).filter(is_wanted));
    let (mut requests, mut left_out) = (Vec::new(), Vec::new());
    for judgement in judgements.iter() {
        match analysis.why_too_young(judgement.record) {
            Some(why) => left_out.push(RefusalCode::TooYoung.saying(why).of(judgement.record)),
            None => requests
                .push(request_for(analysis, judgement, prune.delete_data).and_if(true, Consent::Pruned)),
        }
    }
    Ok(admit_findings(analysis, requests, left_out, &|_| false, &judgements))
}
