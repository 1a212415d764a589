//! Narrowing a fresh plan to the actions that a saved one lists, and that still hold.

use std::collections::{HashMap, HashSet};

use super::action::SavedAction;
use super::command::WriteCommand;
use crate::analysis::{Analysis, Settings};
use crate::inventory::Inventory;
use crate::model::ObjectRef;
use crate::plan::approval::{Approved, Drift, Leeway};
use crate::plan::refusal::{Refusal, RefusalCode, Refused};
use crate::plan::steps::Plan;

/// What has become of a saved plan's actions.
#[derive(Debug, Default)]
pub struct Recheck {
    /// How many the command will now plan.
    pub holding: usize,
    pub done: Vec<ObjectRef>,
    pub skipped: Vec<Refused>,
}

impl WriteCommand {
    /// Spares all else in `settings`, so that the command plans nothing but actions of `listed`.
    pub fn narrow_to(
        &self,
        listed: &[SavedAction],
        inventory: &Inventory,
        settings: &mut Settings,
    ) -> Recheck {
        let steps: Vec<_> = listed.iter().map(SavedAction::as_approved).collect();
        let going =
            steps.iter().flat_map(|step| step.dependents.iter().chain([&step.object.uid])).cloned().collect();
        let approved =
            Approved::new(steps, Leeway::SavedPlan { going, is_in_use: self.acts_on_objects_in_use() });

        let mut reasons = HashMap::new();
        let (fresh, otherwise) = match self.spare_what_drifted(&approved, inventory, settings, &mut reasons) {
            Ok(fresh) => (fresh, RefusalCode::NoLongerPlanned.saying(self.why_not_planned())),
            Err(refusal) => (Plan::default(), refusal),
        };
        for Refused { object, reason } in fresh.left_out {
            reasons.entry(object.uid).or_insert(reason);
        }
        let holding: HashSet<_> =
            fresh.actions.iter().map(|action| (&action.object.uid, action.change.verb())).collect();

        let mut recheck = Recheck { holding: holding.len(), ..Recheck::default() };
        for action in
            listed.iter().filter(|action| !holding.contains(&(&action.object.uid, Some(action.action))))
        {
            let (object, key) = (action.object.clone(), action.object.key());
            let reason = match inventory.get(&key) {
                None => inventory
                    .why_unknown_in(&key.namespace, &[&key.kind])
                    .map(|why| RefusalCode::BlindSpot.saying(why)),
                Some(record) if record.uid != object.uid => Some(Drift::Recreated.into()),
                Some(record) if action.is_done_to(record, inventory) => None,
                Some(_) => Some(reasons.get(&object.uid).unwrap_or(&otherwise).clone()),
            };
            match reason {
                Some(reason) => recheck.skipped.push(reason.of(object)),
                None => recheck.done.push(object),
            }
        }
        recheck
    }

    /// Sparing one object can change the plan for others, so it plans again until nothing more is spared.
    /// `reasons` learns, by UID, why each was spared.
    fn spare_what_drifted(
        &self,
        approved: &Approved,
        inventory: &Inventory,
        settings: &mut Settings,
        reasons: &mut HashMap<String, Refusal>,
    ) -> Result<Plan, Refusal> {
        loop {
            let analysis = Analysis::new(inventory, settings);
            let fresh = self.draft(&analysis)?.plan;
            let drifted = drifted(approved, &fresh, &analysis);
            drop(analysis);
            if drifted.is_empty() {
                return Ok(fresh);
            }
            for Refused { object, reason } in drifted {
                let is_new = settings.spared.insert(object.uid.clone(), reason.to_string()).is_none();
                reasons.insert(object.uid.clone(), reason.clone());
                // Without its workload, a webhook or an APIService would wedge the cluster.
                let wedges =
                    matches!(self, Self::Uninstall { .. }) && object.key().kind.deletion_priority() > 0;
                if wedges || !is_new {
                    return Err(reason.after(format_args!("the rest cannot go without {object}, and ")));
                }
            }
        }
    }

    fn why_not_planned(&self) -> &'static str {
        match self {
            Self::Clean(_) => "it is no longer a finding that the plan's settings take",
            Self::Prune(_) => "it is no longer dropped",
            Self::Uninstall { .. } => "it is no longer part of the footprint",
            Self::Adopt { .. } => "it can no longer be moved or retired",
            Self::Unstick { .. } => "it no longer holds what was stuck",
        }
    }
}

/// Each object at most once. Strangers to the plan come first and alone, since they widen the cascades of the others.
fn drifted(approved: &Approved, fresh: &Plan, analysis: &Analysis) -> Vec<Refused> {
    let drifts =
        fresh.actions.iter().filter_map(|action| Some((&action.object, approved.drift(action, analysis)?)));
    let (strangers, others): (Vec<_>, _) =
        drifts.partition(|(_, drift)| matches!(drift, Drift::Unlisted | Drift::Recreated));
    let (first, mut seen) = (if strangers.is_empty() { others } else { strangers }, HashSet::new());
    let distinct = first.into_iter().filter(|(object, _)| seen.insert(&object.uid));
    distinct.map(|(object, drift)| Refusal::from(drift).of(object.clone())).collect()
}
