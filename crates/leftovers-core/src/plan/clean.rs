//! `clean`: from findings to actions.

use std::collections::HashSet;

use super::action::Action;
use super::approval::{Approved, Pin};
use super::change::Change;
use super::gate::Gate;
use super::gate::causes::trace_causes;
use super::gate::consent::Consent;
use super::gate::nested::without_nested;
use super::gate::request::GateRequest;
use super::order;
use super::refusal::RefusalCode;
use super::steps::Plan;
use crate::analysis::judgement::Judgements;
use crate::analysis::rules::definition::Basis;
use crate::analysis::verdict::{Confidence, Fix};
use crate::analysis::{Analysis, Judgement, Scope};
use crate::graph::Propagation;
use crate::model::{ObjectKey, ObjectRef, Record};
use crate::plan::refusal::Refused;
use crate::reasons::{Doubt, Reason};
use crate::report::Finding;

/// Which findings to act on.
#[derive(Clone, Debug)]
pub struct Selection {
    pub scope: Scope,
    /// If any are named, only these, whatever their confidence.
    pub named: Vec<ObjectKey>,
    pub at_least: Confidence,
    /// Allows the actions that may destroy what no backup holds.
    pub delete_data: bool,
    /// Also takes the policy findings that the configuration lets the controller act on.
    pub unattended: bool,
}

pub fn plan_clean(analysis: &Analysis, selection: &Selection) -> Plan {
    plan_among(analysis, selection, |_| true)
}

/// For a plan of [`plan_clean`] that a person has seen, or whose grace period is over.
pub fn approve_clean(plan: &Plan) -> Approved {
    Approved::of(plan, Pin::of_leftover)
}

/// What a later reading supports of an `approved` plan. Every other approved object is in `left_out`.
pub fn confirm_clean(analysis: &Analysis, selection: &Selection, approved: &Approved) -> Plan {
    confirm_findings(
        analysis,
        plan_among(analysis, selection, |record| approved.lists(&record.key)),
        approved,
    )
}

pub(super) fn confirm_findings(analysis: &Analysis, fresh: Plan, approved: &Approved) -> Plan {
    let mut plan = approved.confirm(fresh, analysis);
    let judged =
        plan.actions.iter().map(|action| &action.object).chain(plan.left_out.iter().map(|left| &left.object));
    let judged: HashSet<_> = judged.map(ObjectRef::key).collect();
    let lapsed = RefusalCode::NoLongerPlanned.saying("it is gone, or no longer qualifies");
    let missing = approved.objects.iter().filter(|object| !judged.contains(&object.key()));
    plan.left_out.extend(missing.map(|object| lapsed.clone().of(object.clone())));
    plan
}

fn plan_among(analysis: &Analysis, selection: &Selection, is_candidate: impl Fn(&Record) -> bool) -> Plan {
    let named: HashSet<_> = selection.named.iter().collect();
    let is_named = |record: &Record| named.contains(&record.key);
    let (mut left_out, mut requests) = (Vec::new(), Vec::new());
    // The gate would refuse spared objects too, but nobody wants each of them listed as left out.
    let is_open = |record| is_candidate(record) && analysis.why_spared(record, is_named(record)).is_none();
    for judgement in analysis.in_scope(&selection.scope).filter(|judgement| is_open(judgement.record)) {
        let Judgement { record, rule, verdict } = judgement;
        let unattended =
            analysis.settings.unattended_rule(*rule, &record.key.kind).filter(|_| selection.unattended);
        // The configuration has accepted the rule and the kind. Any other doubt holds the object back.
        let is_accepted = |doubt: &Doubt| {
            doubt.reason == Reason::UnsafeKind || rule.standing_doubt().as_ref() == Some(doubt)
        };
        if let Some(doubt) = unattended.and_then(|_| verdict.doubts.iter().find(|doubt| !is_accepted(doubt)))
        {
            left_out.push(RefusalCode::Doubt.saying(doubt.to_string()).of(*record));
        } else if is_named(record)
            || (named.is_empty() && judgement.confidence() >= selection.at_least)
            || unattended.is_some()
        {
            let delete_data = selection.delete_data || unattended.is_some_and(|rule| rule.delete_data);
            requests
                .push(request_for(analysis, judgement, delete_data).and_if(is_named(record), Consent::Named));
        }
    }

    admit_findings(analysis, requests, left_out, &is_named, &analysis.judgements)
}

pub(super) fn request_for<'a>(
    analysis: &Analysis,
    judgement: &Judgement<'a>,
    delete_data: bool,
) -> GateRequest<'a> {
    let Judgement { record, rule, verdict } = judgement;
    GateRequest::new(record, change_for(analysis, &verdict.fix), Consent::Finding)
        .and_if(matches!(verdict.fix, Fix::DeleteDespiteOwner | Fix::RemoveFinalizers(_)), Consent::Abandoned)
        .and_if(rule.basis() == Basis::Upgrade, Consent::Dropped)
        .and_if(judgement.is_opt_in(), Consent::OptIn)
        .and_if(delete_data, Consent::DeleteData)
}

/// The plan for those `requests` that the gate admits, each with its finding among `judgements`.
pub(super) fn admit_findings<'a>(
    analysis: &Analysis<'a>,
    requests: Vec<GateRequest<'a>>,
    left_out: Vec<Refused>,
    is_named: &dyn Fn(&Record) -> bool,
    judgements: &Judgements<'a>,
) -> Plan {
    let mut plan = Plan { left_out, ..Plan::new(analysis.inventory()) };
    let requested: HashSet<_> = requests.iter().map(|request| request.record.position).collect();
    let (requests, nested) = without_nested(analysis.inventory(), requests);
    let admission = Gate::new(analysis, is_named).admit(requests);
    plan.left_out.extend(admission.refused().map(|(record, refusal)| refusal.of(record)));
    let passed_over = |record: &Record| {
        let judgement = analysis.judgements.get(record).filter(|_| !requested.contains(&record.position))?;
        let message =
            format!("this run does not select its finding ({} {})", judgement.confidence(), judgement.rule);
        Some(RefusalCode::NotSelected.saying(message))
    };
    trace_causes(analysis, &mut plan.left_out, passed_over, "it is not a leftover");

    let stays = RefusalCode::OwnerStays.saying("it can go only with a long chain of owners, and those stay");
    plan.left_out.extend(
        nested.into_iter().filter(|record| !admission.removes(record)).map(|record| stays.clone().of(record)),
    );
    let actions = admission.clearances().map(|clearance| {
        let (judgement, action) = (judgements.get(clearance.record), Action::from(clearance));
        let cascade = action.dependents().cloned().collect();
        action.with_finding(judgement.map(|judgement| Finding { cascade, ..analysis.finding(judgement) }))
    });
    let mut actions: Vec<_> = actions.collect();
    actions.sort_by_cached_key(|action| order::for_cleaning(&action.object.key().kind, &action.change));
    plan.actions = order::dependencies_first(
        actions,
        |action| &action.object.uid,
        |action| action.after.iter().map(String::as_str).collect(),
    );
    plan
}

pub(super) fn change_for(analysis: &Analysis, fix: &Fix) -> Change {
    // An unread kind may hold children, which would then go with no backup.
    let is_blind = !analysis.inventory().blind_spots().is_empty();
    match fix {
        Fix::Delete | Fix::DeleteDespiteOwner if is_blind => Change::Delete(Propagation::Orphan),
        Fix::Delete | Fix::DeleteDespiteOwner => Change::Delete(Propagation::Background),
        Fix::RemoveFinalizers(names) => Change::RemoveFinalizers(names.clone()),
        Fix::Patch(patch) => Change::Patch(patch.clone()),
    }
}
