//! One run of a writing command: its readings, its one backup, and its rounds.

use std::time::Duration;

use leftovers_core::analysis::{Analysis, Settings};
use leftovers_core::inventory::Inventory;
use leftovers_core::model::Record;
use leftovers_core::plan::Plan;
use tokio_util::sync::CancellationToken;

use super::outcome::{Outcome, RunEvent, Status};
use crate::backup::{Backup, BackupError, Store};
use crate::client::{ApiError, Cluster};

/// How often a step is judged afresh when a living object keeps changing under it.
const ATTEMPTS: usize = 4;

pub struct Run<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) store: &'a Store,
    pub(super) on_event: &'a dyn Fn(RunEvent),
    pub(super) backup: Option<Backup>,
    /// What the run sets out to uninstall, for its backup.
    pub(super) uninstalls: Option<String>,
    pub(super) command: Option<String>,
    pub(super) unattended: bool,
    /// Whether lifting an object's finalizers is done only once that object is gone.
    pub(super) awaits_finalized: bool,
    pub(super) stop: CancellationToken,
    known: &'a [Record],
    settings: &'a Settings,
    settle: Duration,
}

/// A plan made from a reading that was taken just now.
pub(super) struct Confirmed {
    pub(super) inventory: Inventory,
    pub(super) plan: Plan,
}

/// It ends the run. The outcomes that were reported before it still hold.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot read the cluster again")]
    Reading(#[from] ApiError),
    #[error("interrupted")]
    Stopped,
    #[error(transparent)]
    Backup(#[from] BackupError),
}

impl<'a> Run<'a> {
    pub fn new(
        cluster: &'a Cluster,
        store: &'a Store,
        settings: &'a Settings,
        settle: Duration,
        on_event: &'a dyn Fn(RunEvent),
    ) -> Self {
        let stop = CancellationToken::new();
        Self {
            cluster,
            store,
            on_event,
            backup: None,
            uninstalls: None,
            command: None,
            unattended: false,
            awaits_finalized: true,
            known: &[],
            stop,
            settings,
            settle,
        }
    }

    /// Once `stop` is cancelled, the requests under way are finished, and no other action begins.
    #[must_use]
    pub fn until(self, stop: CancellationToken) -> Self {
        Self { stop, ..self }
    }

    /// Marks the run's backup as the controller's. Its readings share memory with the `known` records.
    #[must_use]
    pub fn unattended(self, known: &'a [Record]) -> Self {
        Self { unattended: true, known, ..self }
    }

    pub(super) fn report(&self, outcome: Outcome) {
        (self.on_event)(RunEvent::Outcome(outcome));
    }

    pub(super) async fn settle(&self) {
        (self.on_event)(RunEvent::Settling(self.settle));
        self.stop.run_until_cancelled(tokio::time::sleep(self.settle)).await;
    }

    /// Preconditions notice neither a new user nor an owner that came back: only a new reading does.
    pub(super) async fn read_again(
        &self,
        judge: impl FnOnce(&Analysis) -> Plan,
    ) -> Result<Confirmed, RunError> {
        let reading = self
            .cluster
            .read_sharing(self.known, self.settings, |progress| (self.on_event)(RunEvent::Reading(progress)));
        let inventory = self.stop.run_until_cancelled(reading).await.ok_or(RunError::Stopped)??;
        let plan = judge(&Analysis::new(&inventory, self.settings));
        Ok(Confirmed { inventory, plan })
    }

    /// Rounds until none meets a conflict. Hands over each action as it is done, and returns the last
    /// reading with the outcomes of what is not.
    pub(super) async fn converge(
        &mut self,
        mut judge: impl FnMut(&Analysis) -> Plan,
        mut done: impl FnMut(Outcome),
    ) -> Result<(Inventory, Vec<Outcome>), RunError> {
        let mut attempts = 0;
        loop {
            let confirmed = self.read_again(&mut judge).await?;
            let mut undone = Vec::new();
            let sort = |outcome: Outcome| {
                if outcome.status.is_done() { done(outcome) } else { undone.push(outcome) }
            };
            self.save(&confirmed).await?.execute(sort).await;
            attempts += 1;
            if attempts == ATTEMPTS || !undone.iter().any(|outcome| outcome.status == Status::Conflict) {
                return Ok((confirmed.inventory, undone));
            }
        }
    }
}
