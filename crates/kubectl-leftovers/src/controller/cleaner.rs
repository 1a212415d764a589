//! The leader's work: doing what its scheduler says.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use leftovers_cluster::{BackupError, Run, RunEvent, Store};
use leftovers_core::model::{ObjectKey, kinds};
use leftovers_core::plan::{
    Action, CleanupScheduler, NextStep, Plan, RESET_BREAKER, WriteCommand, approve_clean,
};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::leading::LEASE;
use super::removal::Removal;
use super::{Cleaning, Controller};
use crate::render::advice;

const RETRY_PAUSE: Duration = Duration::from_secs(10);

impl Cleaning {
    fn scheduler(&self) -> CleanupScheduler {
        let lease = ObjectKey::new(&kinds::LEASE, &self.namespace, LEASE);
        CleanupScheduler::new(self.policy.clone()).with_lease(lease)
    }

    fn reset_command(&self) -> String {
        format!(
            "kubectl annotate lease {LEASE} -n {} --overwrite {RESET_BREAKER}=$(date +%s)",
            self.namespace
        )
    }
}

impl Controller {
    /// Cleans during each term, until no more can come.
    pub(super) async fn lead(&self, mut terms: UnboundedReceiver<CancellationToken>) {
        let Some(cleaning) = &self.options.cleaning else { return };
        while let Some(term) = terms.recv().await {
            self.scheduler.replace(Some(cleaning.scheduler()));
            self.shared.telemetry.leading(true);
            tokio::select! {
            // No further step may begin once the Lease is lost.
            biased;
            () = term.cancelled() => {}
            () = Box::pin(self.clean(cleaning)) => {}
            }
            self.scheduler.take();
            self.shared.telemetry.leading(false);
        }
    }

    /// Runs until it is dropped, or asked to stop.
    async fn clean(&self, cleaning: &Cleaning) {
        // A grace period must not be cut short by somebody setting the clock.
        let (start, stopwatch) = (Timestamp::now(), Instant::now());
        let now = || start.saturating_add(stopwatch.elapsed()).unwrap_or(Timestamp::MAX);

        self.read_history(&cleaning.store).await;
        while !self.shared.stop.is_cancelled() {
            if self.with_scheduler(|scheduler| scheduler.is_tripped()) == Some(false) {
                self.shared.telemetry.not_tripped();
            }
            match self.with_scheduler(|scheduler| scheduler.next(now())).unwrap_or(NextStep::Wait(None)) {
                NextStep::ReportOnly(held) => {
                    let command = WriteCommand::Clean(cleaning.policy.selection.clone());
                    self.shared.telemetry.holding(&advice::worded(&held, &command));
                }
                NextStep::Warn(actions) => {
                    self.shared.stop.run_until_cancelled(self.warn(&actions)).await;
                }
                NextStep::Remove(plan) => {
                    let guard = self.shared.acting.lock().await;
                    self.remove(plan, cleaning).await;
                    drop(guard);
                    self.read_history(&cleaning.store).await;
                }
                NextStep::StopAtLimit(total) => {
                    self.shared.telemetry.tripped(total, &cleaning.reset_command());
                }
                NextStep::Discard(id) => match cleaning.store.discard(&id).await {
                    Ok(()) => tracing::info!(backup = id, "discarded an old backup"),
                    Err(error) => self.shared.telemetry.failed("cannot discard an old backup", error),
                },
                NextStep::Wait(until) => {
                    self.shared
                        .telemetry
                        .pending(self.with_scheduler(|scheduler| scheduler.pending()).unwrap_or_default());
                    let pause = until.map(|time| time.duration_since(now()).try_into().unwrap_or_default());
                    let _ = timeout(pause.unwrap_or(Duration::MAX), self.reviewed.notified()).await;
                }
            }
        }
    }

    fn with_scheduler<T>(&self, consult: impl FnOnce(&mut CleanupScheduler) -> T) -> Option<T> {
        self.scheduler.borrow_mut().as_mut().map(consult)
    }

    /// An Event that cannot be recorded does not hold a removal up: the dead webhook that refuses it may be
    /// the very object to remove.
    async fn warn(&self, actions: &[Action]) {
        let grace = self.options.grace;
        self.shared.telemetry.warned(actions, grace);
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
            self.shared.telemetry.failed(&format!("cannot record an Event on {object}"), error);
        }
    }

    /// The grace period has served as the time to settle. The second reading still goes to the server.
    async fn remove(&self, plan: Plan, Cleaning { store, policy, backup_namespace, .. }: &Cleaning) {
        let actions: HashMap<_, _> =
            plan.actions.iter().map(|action| (action.object.key(), action)).collect();
        let (backup, events) = (RefCell::new(None), RefCell::new(Vec::new()));
        let on_event = |event| match event {
            RunEvent::Saved(id) => {
                tracing::info!(backup = id, "saved a backup");
                backup.replace(Some(id));
            }
            RunEvent::Outcome(outcome) => {
                let Some(action) = actions.get(&outcome.object) else {
                    return self.shared.telemetry.noted(&outcome);
                };
                let removal = Removal::new(action, outcome, backup.borrow().clone(), backup_namespace);
                self.shared.telemetry.acted(&removal);
                if removal.took_effect() {
                    events.borrow_mut().push((&action.object, format!("leftovers: {removal}")));
                }
            }
            RunEvent::Settling(_)
            | RunEvent::Reading(_)
            | RunEvent::Waiting(..)
            | RunEvent::Awaiting(..)
            | RunEvent::Unstuck { .. }
            | RunEvent::Migrating { .. }
            | RunEvent::Ownerless(_) => {}
        };
        let run = Run::new(&self.options.cluster, store, &self.options.settings, Duration::ZERO, &on_event);
        let known = self.with_scheduler(|scheduler| scheduler.records()).unwrap_or_default();
        let (command, approved) = (WriteCommand::Clean(policy.selection.clone()), approve_clean(&plan));
        match Box::pin(run.unattended(&known).until(self.shared.stop.clone()).carry_out(&command, &approved))
            .await
        {
            Err(error) if !self.shared.stop.is_cancelled() => {
                self.shared.telemetry.failed("nothing was removed", error);
            }
            _ => {}
        }
        for (object, error) in self.options.cluster.record_removals(events.take()).await {
            self.shared.telemetry.failed(&format!("cannot record an Event on {object}"), error);
        }
    }

    /// Only the backups tell what came back, and how much was removed recently, so nothing goes on without them.
    async fn read_history(&self, store: &Store) {
        while let Err(error) = self.read_new_backups(store).await {
            self.shared.telemetry.failed("cannot read the backups, so cleaning waits", error);
            sleep(RETRY_PAUSE).await;
        }
        self.review_wanted.notify_one();
    }

    async fn read_new_backups(&self, store: &Store) -> Result<(), BackupError> {
        let ids = store.ids().await?;
        for id in self.with_scheduler(|scheduler| scheduler.reconcile(ids)).unwrap_or_default() {
            match store.load(&id).await {
                Ok(backup) => drop(self.with_scheduler(|scheduler| scheduler.remember(backup.summary()))),
                Err(error) if error.is_transient() => return Err(error),
                // A run that did not finish its backup changed nothing.
                Err(error) => self.shared.telemetry.failed("passing over a backup", error),
            }
        }
        Ok(())
    }
}
