//! Removing a footprint stage by stage, with a fresh reading before each.

use std::collections::BTreeSet;

use leftovers_core::{Analysis, Footprint, Inventory, ObjectKey, Plan, Schedule, Stage, Uninstall};

use super::outcome::{Outcome, RunEvent, Status};
use super::run::{Run, RunError};
use crate::client::ServerMessage;

impl Run<'_> {
    /// `name` goes into the backup, by which a later run finds what this one left unfinished.
    pub async fn uninstall(
        mut self,
        uninstall: &Uninstall,
        approved: &Schedule,
        name: String,
    ) -> Result<(), RunError> {
        self.uninstalls = Some(name);
        self.settle().await;
        let mut again = Err(String::new());
        let judge = |analysis: &Analysis| {
            again = confirm(analysis, uninstall, approved);
            again.as_ref().map(Schedule::plan).unwrap_or_default()
        };
        let confirmed = self.read_again(judge).await?;
        let schedule = match again {
            Ok(schedule) => schedule,
            Err(reason) => {
                self.report_all(keys(&approved.plan()), Status::Skipped, &reason);
                return Ok(());
            }
        };
        let mut pending = keys(&confirmed.plan);
        let dropped = keys(&approved.plan()).into_iter().filter(|key| !pending.contains(key));
        self.report_untouched(dropped, approved, &confirmed.inventory);
        self.save_ahead(&confirmed).await?;
        drop(confirmed);

        let (on_event, stages) = (self.on_event, schedule.stages());
        let mut last_reading = None;
        // The last stage runs twice, for whatever was made again while it was under way.
        for &stage in stages.iter().chain(stages.last()) {
            let done = |outcome: Outcome| {
                pending.remove(&outcome.object);
                on_event(RunEvent::Outcome(outcome));
            };
            drop(last_reading.take());
            let (reading, undone) = self.converge(|analysis| schedule.due(analysis, stage), done).await?;
            last_reading = Some(reading);
            // The operator's own webhook may be what refuses. The next stage removes it, and tries again.
            let may_recover = stage < Stage::Webhooks
                && stages.contains(&Stage::Webhooks)
                && undone.iter().all(|outcome| {
                    outcome.status == Status::Failed
                        && ServerMessage::AdmissionWebhookFailed.is_in(&outcome.notes.concat())
                });
            if !undone.is_empty() && !may_recover {
                for outcome in undone {
                    pending.remove(&outcome.object);
                    self.report(outcome);
                }
                self.report_all(
                    pending,
                    Status::Skipped,
                    "an earlier step did not finish; run again to go on",
                );
                return Ok(());
            }
        }
        if let Some(reading) = last_reading {
            self.report_untouched(pending, &schedule, &reading);
        }
        Ok(())
    }

    /// Of objects that were approved and met no action, only those that `reading` proves absent are gone.
    fn report_untouched(
        &self,
        objects: impl IntoIterator<Item = ObjectKey>,
        schedule: &Schedule,
        reading: &Inventory,
    ) {
        for object in objects {
            let (status, note) = match (reading.get(&object), schedule.why_unknown(reading, &object)) {
                (Some(_), _) => (Status::Skipped, "it is no longer part of the footprint".to_owned()),
                (None, Some(reason)) => (Status::Skipped, reason),
                (None, None) => (Status::Removed, "it was gone already".to_owned()),
            };
            self.report(Outcome::new(object, status, note));
        }
    }

    fn report_all(&self, objects: impl IntoIterator<Item = ObjectKey>, status: Status, note: &str) {
        objects.into_iter().for_each(|object| self.report(Outcome::new(object, status, note)));
    }
}

/// A footprint may shrink. One that has grown needs a new approval, since half of it could wedge the cluster.
fn confirm(analysis: &Analysis, uninstall: &Uninstall, approved: &Schedule) -> Result<Schedule, String> {
    let Footprint { schedule: later, traps, .. } =
        analysis.footprint(uninstall).map_err(|refusal| refusal.to_string())?;
    if let Some(trap) = traps.into_iter().next() {
        return Err(trap);
    }
    // It would shrink the footprint, and with the workload gone no later run could find the rest.
    if let Some(resource) = approved.new_blind_spot(&later) {
        return Err(format!("{resource} can no longer be read; run again"));
    }
    match approved.growth(&later) {
        Some(new) => Err(format!("the footprint has gained {new}; run again to see it")),
        None => Ok(later),
    }
}

fn keys(plan: &Plan) -> BTreeSet<ObjectKey> {
    plan.actions.iter().map(|action| action.object.key()).collect()
}
