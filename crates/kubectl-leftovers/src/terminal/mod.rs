//! The terminal. Results go to stdout; progress and warnings to stderr.

mod progress;

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use leftovers_cluster::{ApiError, Outcome, Status};
use leftovers_core::{Analysis, BlindSpot, Scope, Warning};
use serde::Serialize;

use crate::render::Line;
pub(crate) use progress::ProgressBar;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

pub(crate) fn print(lines: impl IntoIterator<Item = Line>) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    lines.into_iter().try_for_each(|line| writeln!(stdout, "{line}"))
}

pub(crate) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

pub(crate) fn print_yaml(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(write!(io::stdout(), "{}", serde_saphyr::to_string(value)?)?)
}

pub(crate) fn print_document(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())
}

/// For use once the cluster is being changed: a closed pipe must not stop a run halfway.
pub(crate) fn print_regardless(line: Line) {
    let _ = print([line]);
}

pub(crate) fn print_to_stderr(line: &Line) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub(crate) fn warn(message: &str) {
    print_to_stderr(&Line::styled(YELLOW, "warning: ").then(message));
}

pub(crate) fn error(error: &anyhow::Error) {
    print_to_stderr(&Line::styled(RED, "error: ").then(&describe(error)));
}

/// An error with its causes, on one line.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    // Some libraries repeat their cause in their own message.
    let mut causes: Vec<_> = error.chain().map(ToString::to_string).collect();
    causes.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    let advice = error.chain().find_map(|cause| cause.downcast_ref::<ApiError>()?.advice());
    causes.join(": ") + &advice.map(|advice| format!("; {advice}")).unwrap_or_default()
}

/// Blind spots with one reason, such as the kinds that a dump lacks, share a line.
pub(crate) fn warn_of_blind_spots(spots: &[BlindSpot]) {
    let mut by_reason = std::collections::BTreeMap::<_, Vec<_>>::new();
    let is_refusal = |spot: &BlindSpot| spot.reason.contains(" is forbidden: ");
    let has_many_refusals = spots.iter().filter(|spot| is_refusal(spot)).count() > 1;
    for spot in spots {
        let reason =
            if has_many_refusals && is_refusal(spot) { "listing them is forbidden" } else { &spot.reason };
        by_reason.entry(reason).or_default().push(spot.resource.as_str());
    }
    for (reason, resources) in by_reason {
        warn(&format!("blind spot: {}: {reason}", resources.join(", ")));
    }
}

/// A rule that fails on one object tends to fail on many, so only the first few are shown.
pub(crate) fn warn_of(warnings: &[Warning]) {
    const SHOWN: usize = 10;
    for warning in warnings.iter().take(SHOWN) {
        warn(&warning.to_string());
    }
    if warnings.len() > SHOWN {
        warn(&format!("{} more; scan -o json lists them", warnings.len() - SHOWN));
    }
}

/// Of a namespace, a selector or an owner that matches nothing.
pub(crate) fn warn_of_mismatches(scope: &Scope, analysis: &Analysis) {
    for mismatch in scope.mismatches(analysis) {
        warn(&mismatch);
    }
}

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
