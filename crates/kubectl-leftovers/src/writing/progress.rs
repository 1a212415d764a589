//! Showing the events of a run as they come.

use std::time::{Duration, Instant};

use leftovers_cluster::{RunEvent, Store};
use leftovers_core::model::ObjectKey;

use crate::render::{Line, YELLOW, count};
use crate::terminal::{self, OutcomeCounts, ProgressBar};

/// A log gets a line about a long wait this often, at most.
const REMINDER: Duration = Duration::from_secs(15);

const MIGRATION_REMINDER: Duration = Duration::from_secs(3);

pub(super) type Holding = (Vec<ObjectKey>, Vec<String>);

/// What a run has reported so far.
pub(super) struct RunProgress {
    pub(super) backup: Option<String>,
    pub(super) counts: OutcomeCounts,
    /// The objects that an `unstick` has not freed, and what holds them. `None` until it has ended.
    pub(super) holding: Option<Holding>,
    reading: Option<ProgressBar>,
    waiting: Option<ProgressBar>,
    last_reminder: Option<Instant>,
}

impl RunProgress {
    pub(super) fn new(counts: OutcomeCounts) -> Self {
        Self { backup: None, counts, holding: None, reading: None, waiting: None, last_reminder: None }
    }

    pub(super) fn clear(&mut self) {
        (self.reading, self.waiting) = (None, None);
    }

    pub(super) fn show(&mut self, event: RunEvent, store: &Store) {
        let reading = self.reading.take().filter(|_| matches!(event, RunEvent::Reading(_)));
        self.clear();
        let say = |text: String| terminal::print_to_stderr(&Line::plain(&text));
        match event {
            RunEvent::Reading(progress) => {
                self.reading.insert(reading.unwrap_or_else(ProgressBar::start)).show(progress);
            }
            RunEvent::Settling(time) => {
                say(format!("Waiting {}s, then reading the cluster again.", time.as_secs_f32()));
                self.waiting = Some(ProgressBar::waiting(Some(time)));
            }
            // Said before the first change too, for a run that is killed.
            RunEvent::Saved(id) => say(format!("Saved backup {}", store.locate(self.backup.insert(id)))),
            RunEvent::Waiting(key, finalizers) => {
                let cause = (!finalizers.is_empty())
                    .then(|| format!(", which has the finalizer {}", finalizers.join(", ")));
                say(format!("Waiting for {key}{}.", cause.unwrap_or_default()));
                self.waiting = Some(ProgressBar::waiting(None));
            }
            RunEvent::Awaiting(key, time) => {
                if self.last_reminder.is_none_or(|last| last.elapsed() >= REMINDER) {
                    self.last_reminder = Some(Instant::now());
                    say(format!("Waiting up to {:.0}s for {key} to go.", time.as_secs_f32()));
                }
                self.waiting = Some(ProgressBar::waiting(Some(time)));
            }
            RunEvent::Migrating { crd, done, total } => {
                if done == 1 || self.last_reminder.is_none_or(|last| last.elapsed() >= MIGRATION_REMINDER) {
                    self.last_reminder = Some(Instant::now());
                    say(format!("Migrating {crd}: {done} of {}.", count(total, "instance")));
                }
            }
            RunEvent::Outcome(outcome) => self.counts.add(&outcome),
            RunEvent::Unstuck { staying, causes } => self.holding = Some((staying, causes)),
            RunEvent::Ownerless(key) => terminal::print_regardless(
                Line::styled(YELLOW, "ownerless")
                    .then(&format!(" {key}: it appeared meanwhile, and may be a retired owner's child")),
            ),
        }
    }
}
