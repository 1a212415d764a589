//! The outcomes of a run.

use leftovers_cluster::{Outcome, Status};

use super::streams::print_regardless;
use crate::render::{DIM, GREEN, Line, RED, YELLOW};

/// Prints outcomes as they come, and counts them.
#[derive(Default)]
pub(crate) struct OutcomeCounts {
    done: usize,
    unchanged: usize,
    pub(crate) not_done: usize,
}

impl OutcomeCounts {
    pub(crate) fn add(&mut self, outcome: &Outcome) {
        let style = match outcome.status {
            Status::Removed | Status::Emptied | Status::Moved | Status::Restored => GREEN,
            Status::Unchanged => DIM,
            Status::Conflict | Status::Skipped | Status::Terminating => YELLOW,
            Status::Failed => RED,
        };
        let notes =
            if outcome.notes.is_empty() { String::new() } else { format!(": {}", outcome.notes.join("; ")) };
        print_regardless(
            Line::styled(style, outcome.status.name()).then(&format!(" {}{notes}", outcome.object)),
        );
        match outcome.status {
            Status::Unchanged => self.unchanged += 1,
            status if status.is_done() => self.done += 1,
            _ => self.not_done += 1,
        }
    }

    /// `verb` is what the run did to those that it changed.
    pub(crate) fn summary(&self, verb: &str) -> String {
        let total = self.done + self.unchanged + self.not_done;
        let rest =
            if self.unchanged > 0 { format!(" {} needed no change.", self.unchanged) } else { String::new() };
        format!("{verb} {} of {total}.{rest}", self.done)
    }
}
