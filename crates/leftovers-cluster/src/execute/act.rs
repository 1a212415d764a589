//! Taking the saved actions, in order.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use leftovers_core::model::kinds::{NAMESPACE, POD};
use leftovers_core::model::{Patch, Record};
use leftovers_core::plan::{Action, Change, Migration, RefusalCode, SavedObject};
use tokio::time::Instant;

use super::outcome::{Outcome, RunEvent, Status};
use super::save::{BackedUpAction, Saved};
use crate::client::{ApiError, CONCURRENCY};

/// How long an object and its dependents may take to go.
const DELETE_TIMEOUT: Duration = Duration::from_mins(1);
/// After this long, a run says what it is waiting for.
const QUIET_WAIT: Duration = Duration::from_secs(3);
/// How often finalizers are dropped afresh when something writes to their object meanwhile.
const ATTEMPTS: usize = 4;
const GONE: &str = "it was gone already";

impl Saved<'_> {
    /// Reports one outcome for each action of the approved plan, as it happens.
    pub(super) async fn execute(mut self, mut report: impl FnMut(Outcome)) {
        let mut staying = HashSet::new();
        for (uid, outcome) in std::mem::take(&mut self.dropped) {
            staying.insert(uid);
            report(outcome);
        }
        for wave in waves(&self.steps) {
            let mut failed = Vec::new();
            let take = async |step: &BackedUpAction| {
                let outcome = if self.stop.is_cancelled() {
                    Outcome::new(
                        step.copy.key(),
                        Status::Skipped(RefusalCode::NotReached),
                        "the run was interrupted",
                    )
                } else if step.action.after.iter().any(|user| staying.contains(user)) {
                    Outcome::new(
                        step.copy.key(),
                        Status::Skipped(RefusalCode::UserStays),
                        "an object that uses or owns it was not removed",
                    )
                } else {
                    self.take(step).await
                };
                (step.copy.uid().to_owned(), outcome)
            };
            let mut outcomes = stream::iter(wave).map(take).buffered(CONCURRENCY);
            while let Some((uid, outcome)) = outcomes.next().await {
                failed.extend((!outcome.status.is_done()).then_some(uid));
                report(outcome);
            }
            drop(outcomes);
            staying.extend(failed);
        }
    }
}

/// Runs of steps that may be taken side by side: none waits for another, for a patch, or for a webhook to go.
fn waves(steps: &[BackedUpAction]) -> impl Iterator<Item = &[BackedUpAction]> {
    let priority =
        |step: &BackedUpAction| (step.copy.key().kind.deletion_priority(), step.action.change.is_patch());
    let mut under_way = HashSet::new();
    steps.chunk_by(move |previous, next| {
        under_way.insert(previous.copy.uid().to_owned());
        let independent = priority(previous) == priority(next)
            && !next.action.after.iter().any(|user| under_way.contains(user));
        if !independent {
            under_way.clear();
        }
        independent
    })
}

impl Saved<'_> {
    async fn take(&self, step: &BackedUpAction) -> Outcome {
        let outcome = |status, notes| Outcome { object: step.copy.key(), status, notes };
        let took_out = |patch: &Patch| (Status::Patched, vec![format!("took out {patch}")]);
        let mut leaves_object = match &step.action.change {
            Change::SetOwners(_) => Some((Status::Moved, Vec::new())),
            Change::Patch(patch) => Some(took_out(patch)),
            // What holds it is for the rounds that follow.
            Change::Delete(_) if !self.awaits_finalized && step.copy.key().kind == NAMESPACE => {
                Some((Status::Removed, Vec::new()))
            }
            Change::RemoveFinalizers(names) if !self.awaits_finalized => {
                Some(took_out(&Patch::RemoveFinalizer(names.clone())))
            }
            _ => None,
        };
        if let Change::Patch(patch) = &step.action.change
            && let Some(migration) = Migration::of(patch, &step.copy.body)
        {
            match self.migrate(&step.copy.key(), &migration).await {
                Ok(number) => leaves_object
                    .iter_mut()
                    .for_each(|(_, notes)| notes.push(format!("instances written anew: {number}"))),
                Err(outcome) => return outcome,
            }
        }
        let answer = self.cluster.apply(&step.action, step.patched.as_ref().unwrap_or(&step.copy)).await;
        let (may_linger, mut notes) = match (answer, leaves_object) {
            (Ok(_), Some((status, notes))) => return outcome(status, notes),
            // An answer that is the object itself does not mean that it is gone.
            (Ok(answer), None) => (answer["kind"] != "Status", Vec::new()),
            (Err(ApiError::NoSuchObject(_)), Some(_)) => {
                return outcome(Status::Unchanged, vec![GONE.to_owned()]);
            }
            // Perhaps with an owner, a moment ago. Its dependents may then still be going.
            (Err(ApiError::NoSuchObject(_)), None) => (false, vec![GONE.to_owned()]),
            (Err(error), _) if error.has_code(409) => return Outcome::conflict(step.copy.key()),
            (Err(error), _) => return Outcome::failed(step.copy.key(), &error),
        };
        let (began, has_spoken) = (Cell::new(Instant::now()), Cell::new(false));
        let wait_for = async |object: &SavedObject| {
            let goes_on = |finalizers: &[String]| {
                if began.get().elapsed() >= QUIET_WAIT && !has_spoken.replace(true) {
                    (self.on_event)(RunEvent::Waiting(object.key(), finalizers.to_vec()));
                }
                began.get().elapsed() < DELETE_TIMEOUT && !self.stop.is_cancelled()
            };
            self.cluster.wait_until_gone(object, goes_on).await.map_err(|finalizers| match &finalizers[..] {
                [] => "is still there".to_owned(),
                _ => format!("is still there, and waits for {}", finalizers.join(", ")),
            })
        };
        if let Some(drop) = step.action.drop_finalizers.as_ref().filter(|_| may_linger)
            && (!drop.after_waiting || wait_for(&step.copy).await.is_err())
            && !self.stop.is_cancelled()
        {
            match self.drop_finalizers(&step.action, &step.copy).await {
                Ok(false) => {}
                Ok(true) => notes.push(format!("dropped {}", Patch::RemoveFinalizer(drop.names.clone()))),
                Err(error) => return Outcome::failed(step.copy.key(), &error),
            }
            began.set(Instant::now());
        }
        if may_linger && let Err(state) = wait_for(&step.copy).await {
            return outcome(Status::Terminating, vec![format!("it {state}")]);
        }
        // A restore that overtook the collector would find them present, and then lose them.
        let mut status = Status::Removed;
        for dependent in &step.dependents {
            if let Err(state) = wait_for(dependent).await {
                notes.push(format!("{} {state}", dependent.key()));
                // A Pod that is still there still acts.
                if dependent.key().kind == POD {
                    status = Status::Terminating;
                }
            }
        }
        outcome(status, notes)
    }

    /// Returns whether any of them still held the object.
    async fn drop_finalizers(&self, deletion: &Action, copy: &SavedObject) -> Result<bool, ApiError> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let Some(now) = self.cluster.fetch(copy.location()).await? else { return Ok(false) };
            let Some(action) = deletion.dropping_finalizers(&Record::of(&now.body)) else { return Ok(false) };
            match self.cluster.apply(&action, &now).await {
                Err(error) if error.has_code(409) && attempts.next().is_some() => {}
                Err(ApiError::NoSuchObject(_)) => return Ok(false),
                answer => return answer.map(|_| true),
            }
        }
    }
}
