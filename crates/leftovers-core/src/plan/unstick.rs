//! `unstick`: from the causes that hold a terminating object to actions.

use std::collections::{HashMap, HashSet};

use super::action::Action;
use super::approval::{Approved, Pin};
use super::change::Change;
use super::clean::change_for;
use super::gate::Gate;
use super::gate::causes::trace_causes;
use super::gate::consent::Consent;
use super::gate::request::GateRequest;
use super::refusal::{Refusal, RefusalCode};
use super::steps::Plan;
use super::{lost_namespace, order};
use crate::analysis::Analysis;
use crate::analysis::stuck::{Cause, Remedy};
use crate::analysis::verdict::Fix;
use crate::model::{ObjectRef, Patch, Record};

/// What to free.
#[derive(Clone, Debug)]
pub struct Unstick {
    /// A Namespace that was forced away has no UID.
    pub objects: Vec<ObjectRef>,
    /// Also lifts the finalizers whose controller exists.
    pub drop_finalizers: bool,
    /// Allows what it owns to go with it, though that holds data.
    pub delete_data: bool,
}

#[derive(Clone, Debug, Default)]
pub struct UnstickPlan {
    pub plan: Plan,
    /// Every cause that holds the object, or will.
    pub causes: Vec<String>,
    /// The causes that the plan does not end.
    pub staying: Vec<Refusal>,
    /// Whether one of the staying causes will not end by itself.
    pub stays_stuck: bool,
    /// What a person approves by agreeing to `plan`.
    pub approval: Approved,
}

impl Unstick {
    /// The Namespaces that were forced away, and have yet to be made again.
    pub fn lost(&self) -> impl Iterator<Item = &ObjectRef> {
        self.objects.iter().filter(|object| object.uid.is_empty())
    }
}

/// The object, or how many there are.
impl std::fmt::Display for Unstick {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.objects[..] {
            [only] => only.fmt(f),
            all => write!(f, "{} objects", all.len()),
        }
    }
}

/// Empty if the objects are gone.
pub fn plan_unstick(analysis: &Analysis, unstick: &Unstick) -> UnstickPlan {
    if unstick.lost().next().is_none() {
        return plan_for_terminating(analysis, unstick);
    }
    let world = |is_deleted| lost_namespace::inventory_with(analysis.inventory(), unstick.lost(), is_deleted);
    let closing =
        lost_namespace::plan_closing(&Analysis::new(&world(false), analysis.settings), unstick.lost());
    let is_refused =
        |object: &&ObjectRef| closing.left_out.iter().any(|left| left.object.key() == object.key());
    let rest = Unstick {
        objects: unstick.objects.iter().filter(|object| !is_refused(object)).cloned().collect(),
        ..unstick.clone()
    };
    let mut planned = plan_for_terminating(&Analysis::new(&world(true), analysis.settings), &rest);
    planned.stays_stuck |= !closing.left_out.is_empty();
    planned.approval = planned.approval.and(lost_namespace::approve_closing(&closing));
    planned.plan.actions.splice(..0, closing.actions);
    planned.plan.left_out.extend(closing.left_out);
    planned
}

fn plan_for_terminating(analysis: &Analysis, unstick: &Unstick) -> UnstickPlan {
    let inventory = analysis.inventory();
    let find = |object: &ObjectRef| inventory.get(&object.key()).filter(|found| found.uid == object.uid);
    let targets: Vec<_> = unstick.objects.iter().filter_map(find).collect();
    let mut causes: Vec<_> = targets.iter().flat_map(|target| analysis.causes(target)).collect();
    // One dead API holds every namespace.
    let mut seen = HashSet::new();
    causes.retain(|cause| seen.insert((cause.record.id, cause.why.clone())));
    let is_droppable = |cause: &Cause| matches!(cause.remedy, Remedy::Drop { .. });
    let is_wanted =
        |cause: &Cause| cause.remedy.is_proven() || (unstick.drop_finalizers && is_droppable(cause));
    let mut wanted = HashMap::<_, Vec<_>>::new();
    for cause in causes.iter().filter(|cause| is_wanted(cause)) {
        wanted.entry(cause.record.uid.as_str()).or_default().push(cause);
    }
    let plan = plan_to_end(analysis, &targets, &wanted, unstick.delete_data);

    let planned: HashSet<_> = plan.actions.iter().map(|action| &action.object.uid).collect();
    let staying: Vec<_> =
        causes.iter().filter(|cause| !is_wanted(cause) || !planned.contains(&cause.record.uid)).collect();
    let refusal = |cause: &&Cause| {
        let needs_consent = is_droppable(cause) && !unstick.drop_finalizers;
        let code = if needs_consent { RefusalCode::FinalizerHasController } else { RefusalCode::StillHeld };
        (cause.remedy != Remedy::Wait).then(|| code.saying(&cause.why))
    };
    // A write shows that an object's controller is alive after all. Whoever drops finalizers has accepted that.
    let pin = |action: &Action| match action.change {
        Change::RemoveFinalizers(_) if unstick.drop_finalizers => Pin::Uid,
        _ => Pin::LastWrite(inventory.by_uid(&action.object.uid).and_then(|record| record.last_write)),
    };
    UnstickPlan {
        causes: causes.iter().map(|cause| cause.why.clone()).collect(),
        staying: staying.iter().filter_map(refusal).collect(),
        stays_stuck: staying.iter().any(|cause| !cause.remedy.may_be_needless()),
        approval: Approved::of(&plan, pin),
        plan,
    }
}

/// The approved actions that a later reading still needs. `left_out` has those among them that have drifted.
pub fn confirm_unstick(analysis: &Analysis, unstick: &Unstick, approved: &Approved) -> Plan {
    let fresh = plan_unstick(analysis, unstick).plan.only(|action| approved.lists(&action.object.key()));
    approved.confirm(fresh, analysis)
}

/// `wanted` are the causes to end, by the UID of their object.
fn plan_to_end<'a>(
    analysis: &Analysis<'a>,
    targets: &[&'a Record],
    wanted: &HashMap<&str, Vec<&Cause<'a>>>,
    delete_data: bool,
) -> Plan {
    let inventory = analysis.inventory();
    let (turned_off, mut plan, mut requests) = (analysis.turned_off_rule(), Plan::new(inventory), Vec::new());
    for request in wanted.values().filter_map(|causes| request_to_end(analysis, causes)) {
        let turned_off = turned_off(request.record)
            .map(|rule| RefusalCode::RuleOff.saying(format!("{rule} is turned off")));
        match turned_off
            .or_else(|| Some(RefusalCode::TooYoung.saying(analysis.why_too_young(request.record)?)))
        {
            Some(reason) => plan.left_out.push(reason.of(request.record)),
            None => requests.push(request.and_if(delete_data, Consent::DeleteData)),
        }
    }
    let awaited: HashSet<_> = targets
        .iter()
        .flat_map(|target| analysis.graph().awaited_by(target))
        .map(|record| record.id)
        .collect();
    let is_awaited = |record: &Record| awaited.contains(&record.id);
    let admission = Gate::new(analysis, &is_awaited).admit(requests);
    plan.left_out.extend(admission.all_refused().map(|(record, refusal)| refusal.of(record)));
    plan.left_out.sort_by_key(|left| left.object.key());
    trace_causes(analysis, &mut plan.left_out, |_| None, "nobody has deleted it");

    for action in admission.clearances().map(Action::from) {
        let causes = wanted.get(action.object.uid.as_str()).into_iter().flatten();
        let loses_its_namespace = inventory.is_terminating(&action.object.namespace);
        plan.actions
            .push(action.unblocking(causes.map(|cause| cause.why.clone()).collect(), loses_its_namespace));
    }
    plan.actions.sort_by_cached_key(|action| order::for_cleaning(&action.object.key().kind, &action.change));
    plan
}

/// One request for all the causes that lie in one object.
fn request_to_end<'a>(analysis: &Analysis, causes: &[&Cause<'a>]) -> Option<GateRequest<'a>> {
    let record = causes.first()?.record;
    let (mut finalizers, mut webhooks) = (Vec::new(), Vec::new());
    for cause in causes {
        match &cause.remedy {
            Remedy::Lift(finalizer) | Remedy::Drop { finalizer, .. } => finalizers.push(finalizer.clone()),
            Remedy::RemoveWebhook(name) => {
                webhooks.extend(Some(name.clone()).filter(|name| !webhooks.contains(name)));
            }
            Remedy::Delete | Remedy::Repair | Remedy::Wait => {}
        }
    }
    let (fix, consent) = if !finalizers.is_empty() {
        (Fix::RemoveFinalizers(finalizers), Consent::StuckFinalizer)
    } else if !webhooks.is_empty() {
        (Fix::Patch(Patch::RemoveWebhook(webhooks)), Consent::DeadBlocker)
    } else {
        (Fix::Delete, Consent::DeadBlocker)
    };
    Some(GateRequest::new(record, change_for(analysis, &fix), consent))
}
