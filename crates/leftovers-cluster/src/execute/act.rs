//! Taking the saved actions, in order.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use leftovers_core::kinds::POD;
use leftovers_core::{Change, SavedObject};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::outcome::{Outcome, RunEvent, Status};
use super::save::{Saved, SavedAction};
use crate::client::{ApiError, CONCURRENCY, Cluster};

/// How long an object and its dependents may take to go.
const DELETE_TIMEOUT: Duration = Duration::from_mins(1);
/// After this long, a run says what it is waiting for.
const QUIET_WAIT: Duration = Duration::from_secs(3);
const GONE: &str = "it was gone already";

impl Saved<'_> {
    /// Reports one outcome for each action of the approved plan, as it happens.
    pub(super) async fn execute(self, mut report: impl FnMut(Outcome)) {
        let mut staying = HashSet::new();
        for (uid, outcome) in self.dropped {
            staying.insert(uid);
            report(outcome);
        }
        for wave in waves(&self.steps) {
            let mut failed = Vec::new();
            let take = async |step: &SavedAction| {
                let outcome = if self.stop.is_cancelled() {
                    Outcome::new(step.copy.key(), Status::Skipped, "the run was interrupted")
                } else if step.action.after.iter().any(|user| staying.contains(user)) {
                    Outcome::new(
                        step.copy.key(),
                        Status::Skipped,
                        "an object that uses or owns it was not removed",
                    )
                } else {
                    self.cluster.take(step, &self.stop, self.on_event).await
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

/// Runs of steps that may be taken side by side: none waits for another, or for a webhook to go.
fn waves(steps: &[SavedAction]) -> impl Iterator<Item = &[SavedAction]> {
    let priority = |step: &SavedAction| step.copy.key().kind.deletion_priority();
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

impl Cluster {
    async fn take(
        &self,
        step: &SavedAction,
        stop: &CancellationToken,
        on_event: &dyn Fn(RunEvent),
    ) -> Outcome {
        let outcome = |status, notes| Outcome { object: step.copy.key(), status, notes };
        let moves = matches!(step.action.change, Change::SetOwners(_));
        let (may_linger, mut notes) = match self.apply(&step.action, &step.copy).await {
            Ok(_) if moves => return outcome(Status::Moved, Vec::new()),
            // An answer that is the object itself does not mean that it is gone.
            Ok(answer) => (answer["kind"] != "Status", Vec::new()),
            Err(ApiError::NoSuchObject(_)) if moves => {
                return outcome(Status::Unchanged, vec![GONE.to_owned()]);
            }
            // Perhaps with an owner, a moment ago. Its dependents may then still be going.
            Err(ApiError::NoSuchObject(_)) => (false, vec![GONE.to_owned()]),
            Err(error) if error.has_code(409) => return Outcome::conflict(step.copy.key()),
            Err(error) => return outcome(Status::Failed, vec![error.to_string()]),
        };
        let (began, has_spoken) = (Instant::now(), Cell::new(false));
        let wait_for = async |object: &SavedObject| {
            let goes_on = |finalizers: &[String]| {
                if began.elapsed() >= QUIET_WAIT && !has_spoken.replace(true) {
                    on_event(RunEvent::Waiting(object.key(), finalizers.to_vec()));
                }
                began.elapsed() < DELETE_TIMEOUT && !stop.is_cancelled()
            };
            self.wait_until_gone(object, goes_on).await.map_err(|finalizers| match &finalizers[..] {
                [] => "is still there".to_owned(),
                _ => format!("is still there, and waits for {}", finalizers.join(", ")),
            })
        };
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
}
