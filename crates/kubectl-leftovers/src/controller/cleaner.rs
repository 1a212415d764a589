//! The leader's work: doing what its ledger says.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use leftovers_cluster::{BackupError, Event, Run, Store};
use leftovers_core::{Action, Duty, Ledger, Plan};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::{Cleaning, Controller};

const RETRY_PAUSE: Duration = Duration::from_secs(10);

impl Controller {
    /// Runs until it is dropped. It holds `acting` for as long as a duty takes.
    pub(super) async fn clean(&self, cleaning: &Cleaning, acting: &Mutex<()>) {
        // A grace period must not be cut short by somebody setting the clock.
        let (start, stopwatch) = (Timestamp::now(), Instant::now());
        let now = || start.saturating_add(stopwatch.elapsed()).unwrap_or(Timestamp::MAX);

        self.read_history(&cleaning.store).await;
        while !self.stop.is_cancelled() {
            match self.with_ledger(|ledger| ledger.next(now())).unwrap_or(Duty::Wait(None)) {
                Duty::Hold(held) => self.journal.holding(&held),
                Duty::Warn(actions) => drop(self.stop.run_until_cancelled(self.warn(&actions)).await),
                Duty::Remove(plan) => {
                    let guard = acting.lock().await;
                    self.remove(plan, cleaning).await;
                    drop(guard);
                    self.read_history(&cleaning.store).await;
                }
                Duty::Trip(total) => self.journal.tripped(total),
                Duty::Discard(id) => match cleaning.store.discard(&id).await {
                    Ok(()) => tracing::info!(backup = id, "discarded an old backup"),
                    Err(error) => self.journal.failed("cannot discard an old backup", error),
                },
                Duty::Wait(until) => {
                    self.journal.pending(self.with_ledger(|ledger| ledger.pending()).unwrap_or_default());
                    let pause = until.map(|time| time.duration_since(now()).try_into().unwrap_or_default());
                    let _ = timeout(pause.unwrap_or(Duration::MAX), self.reviewed.notified()).await;
                }
            }
        }
    }

    fn with_ledger<T>(&self, consult: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
        self.ledger.borrow_mut().as_mut().map(consult)
    }

    /// An Event that cannot be recorded does not hold a removal up: the dead webhook that refuses it may be
    /// the very object to remove.
    async fn warn(&self, actions: &[Action]) {
        let grace = self.options.grace;
        self.journal.warned(actions, grace);
        let warnings = actions.iter().filter_map(|action| {
            let finding = action.finding.as_ref()?;
            let message = format!(
                "leftovers will remove it in {}s ({}: {}). To keep it, give it the label leftovers/keep.",
                grace.as_secs(),
                finding.rule,
                finding.summary
            );
            Some((&action.object, message))
        });
        for (object, error) in self.options.cluster.announce(warnings).await {
            self.journal.failed(&format!("cannot record an Event on {object}"), error);
        }
    }

    /// The grace period has served as the time to settle. The second reading still goes to the server.
    async fn remove(&self, plan: Plan, Cleaning { store, policy, .. }: &Cleaning) {
        let tell = |event| match event {
            Event::Saved(id) => tracing::info!(backup = id, "saved a backup"),
            Event::Outcome(outcome) => self.journal.acted(&outcome),
            Event::Settling(_) | Event::Reading(_) | Event::Ownerless(_) => {}
        };
        let run = Run::new(&self.options.cluster, store, &self.options.settings, Duration::ZERO, &tell);
        let known = self.with_ledger(|ledger| ledger.records()).unwrap_or_default();
        match run.unattended(&known).until(self.stop.clone()).clean(plan, &policy.selection).await {
            Err(error) if !self.stop.is_cancelled() => self.journal.failed("nothing was removed", error),
            _ => {}
        }
    }

    /// Only the backups tell what came back, and how much was removed of late, so nothing goes on without them.
    async fn read_history(&self, store: &Store) {
        while let Err(error) = self.read_new_backups(store).await {
            self.journal.failed("cannot read the backups, so cleaning waits", error);
            sleep(RETRY_PAUSE).await;
        }
        self.review_wanted.notify_one();
    }

    async fn read_new_backups(&self, store: &Store) -> Result<(), BackupError> {
        let ids = store.ids().await?;
        for id in self.with_ledger(|ledger| ledger.reconcile(ids)).unwrap_or_default() {
            match store.load(&id).await {
                Ok(backup) => drop(self.with_ledger(|ledger| ledger.remember(backup.summary()))),
                Err(error) if error.may_pass() => return Err(error),
                // A run that did not finish its backup changed nothing.
                Err(error) => self.journal.failed("passing over a backup", error),
            }
        }
        Ok(())
    }
}
