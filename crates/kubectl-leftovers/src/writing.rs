//! What the writing commands share: show the plan, ask, execute, and report.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use leftovers_cluster::{Cluster, Run, RunError, RunEvent, Store};
use leftovers_core::{Action, Catalog, Plan, Settings};

use crate::args::{ConnectionFlags, StoreFlags, parse_duration};
use crate::render::{Line, YELLOW, suggest};
use crate::signal;
use crate::terminal::{self, OutcomeCounts, ProgressBar};

#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub(crate) struct WriteFlags {
    /// Show the plan, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pub(crate) store: StoreFlags,
}

impl WriteFlags {
    /// Refuses before the cluster is read, so that a script learns of its mistake at once.
    pub(crate) async fn open(&self, connection: &ConnectionFlags) -> Result<(Cluster, Store)> {
        if !self.dry_run {
            ensure!(
                self.yes || terminal::can_ask(),
                "there is no terminal to ask on; pass --yes, or --dry-run"
            );
            self.store.ensure_it_outlives(connection.connection().is_in_cluster())?;
        }
        Ok((connection.open().await?, self.store.open(connection).await?))
    }

    /// Whether to go ahead. Declining is an error, and a dry run is not.
    pub(crate) fn consents(&self, question: &str) -> Result<bool> {
        if self.dry_run {
            terminal::print([Line::plain("Dry run: nothing was changed.")])?;
            return Ok(false);
        }
        ensure!(self.yes || terminal::confirm(question)?, "declined; nothing was changed");
        Ok(true)
    }
}

/// The flags of the commands that carry out a plan.
#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub(crate) struct RunFlags {
    /// Refuse a plan that removes more objects than this, cascades included
    #[arg(long, value_name = "N")]
    max_deletions: Option<usize>,
    /// How long to wait before reading the cluster a second time
    #[arg(long, default_value = "20s", value_name = "DURATION", value_parser = parse_duration)]
    settle: Duration,
    #[command(flatten)]
    write: WriteFlags,
}

pub(crate) struct Writer<'a> {
    pub(crate) cluster: Cluster,
    pub(crate) store: Store,
    flags: &'a RunFlags,
    connection: &'a ConnectionFlags,
}

/// What a run has reported so far.
#[derive(Default)]
struct RunProgress {
    bar: Option<ProgressBar>,
    backup: Option<String>,
    counts: OutcomeCounts,
}

impl RunFlags {
    pub(crate) fn is_dry_run(&self) -> bool {
        self.write.dry_run
    }

    pub(crate) async fn open<'a>(&'a self, connection: &'a ConnectionFlags) -> Result<Writer<'a>> {
        let (cluster, store) = self.write.open(connection).await?;
        Ok(Writer { cluster, store, flags: self, connection })
    }
}

impl Writer<'_> {
    /// Checks a plan that has been shown, and asks. Returns whether to go ahead.
    pub(crate) async fn approves(&self, plan: &Plan, catalog: &Catalog, question: &str) -> Result<bool> {
        let deletions = plan.deletions();
        if let Some(limit) = self.flags.max_deletions {
            ensure!(
                deletions <= limit,
                "the plan removes {deletions}, but --max-deletions is {limit}; nothing was changed"
            );
        }
        if let Some(backups) = &self.flags.write.store.backup_namespace {
            let mut removed = plan.removals().flat_map(Action::objects);
            let removes_backups = removed.any(|object| object.kind == "Namespace" && object.name == *backups);
            ensure!(!removes_backups, "the plan removes namespace {backups}, so it cannot hold the backup");
        }
        for warning in self.cluster.restore_warnings(catalog, plan).await {
            terminal::warn(&warning);
        }
        self.flags.write.consents(question)
    }

    /// Returns whether every action was carried out. `verb` begins the closing line.
    pub(crate) async fn run(
        &self,
        settings: &Settings,
        verb: &str,
        counts: OutcomeCounts,
        command: impl AsyncFnOnce(Run) -> Result<(), RunError>,
    ) -> Result<bool> {
        let state = RefCell::new(RunProgress { counts, ..RunProgress::default() });
        let on_event = |event| self.show(event, &mut state.borrow_mut());
        let run = Run::new(&self.cluster, &self.store, settings, self.flags.settle, &on_event);
        let ending = command(run.until(signal::token()?)).await;
        let RunProgress { backup, counts, .. } = state.into_inner();

        let finished = match ending.map_err(anyhow::Error::from) {
            Ok(()) => true,
            Err(error) if backup.is_none() => return Err(error.context("nothing was changed")),
            Err(error) => {
                terminal::error(&error.context("the run stopped partway"));
                false
            }
        };
        let undo = backup.map(|id| {
            suggest("restore", &[vec![id], self.flags.write.store.to_args(), self.connection.to_args()])
        });
        let undo = undo.map(|command| format!(" To undo: {command}")).unwrap_or_default();
        if !counts.is_empty() || !undo.is_empty() {
            terminal::print_regardless(Line::plain(&(counts.summary(verb) + &undo)));
        }
        Ok(finished && counts.not_done == 0)
    }

    fn show(&self, event: RunEvent, state: &mut RunProgress) {
        if !matches!(event, RunEvent::Reading(_)) {
            state.bar = None;
        }
        match event {
            RunEvent::Reading(progress) => {
                state.bar.get_or_insert_with(ProgressBar::start).show(progress);
            }
            RunEvent::Settling(time) => {
                terminal::print_to_stderr(&Line::plain(&format!(
                    "Waiting {}s, then reading the cluster again.",
                    time.as_secs_f32()
                )));
            }
            // Said before the first change too, for a run that is killed.
            RunEvent::Saved(id) => terminal::print_to_stderr(&Line::plain(&format!(
                "Saved backup {}",
                self.store.locate(state.backup.insert(id))
            ))),
            RunEvent::Waiting(key, finalizers) => {
                let cause = if finalizers.is_empty() {
                    String::new()
                } else {
                    format!(", which has the finalizer {}", finalizers.join(", "))
                };
                terminal::print_to_stderr(&Line::plain(&format!("Waiting for {key}{cause}.")));
            }
            RunEvent::Awaiting(key, time) => terminal::print_to_stderr(&Line::plain(&format!(
                "Waiting up to {}s for {key} to go.",
                time.as_secs_f32()
            ))),
            RunEvent::Outcome(outcome) => state.counts.add(&outcome),
            RunEvent::Ownerless(key) => terminal::print_regardless(
                Line::styled(YELLOW, "ownerless")
                    .then(&format!(" {key}: it appeared meanwhile, and may be a retired owner's child")),
            ),
        }
    }
}
