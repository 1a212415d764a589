//! What the writing commands share: consent, the backup store, and the account of a run.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use etcetera::BaseStrategy;
use leftovers_cluster::{Cluster, Run, RunError, RunEvent, Store};
use leftovers_core::{Action, Catalog, Plan, Settings};

use crate::args::{ConnectionFlags, flag_args, parse_duration};
use crate::render::{Line, suggest};
use crate::signal;
use crate::terminal::{self, OutcomeCounts, ProgressBar, YELLOW};

#[derive(Args)]
pub(crate) struct StoreFlags {
    /// The folder of backups [default: leftovers/backups in the user's state folder]
    #[arg(long, value_name = "DIR")]
    backup_dir: Option<PathBuf>,
    /// Keep backups as Secrets in this namespace instead
    #[arg(long, value_name = "NAMESPACE", conflicts_with = "backup_dir")]
    pub(crate) backup_namespace: Option<String>,
}

impl StoreFlags {
    /// Connects only if the backups are in the cluster.
    pub(crate) async fn open(&self, connection: &ConnectionFlags) -> Result<Store> {
        if let Some(namespace) = &self.backup_namespace {
            return Ok(Store::in_namespace(connection.open().await?, namespace.clone()));
        }
        if let Some(folder) = &self.backup_dir {
            return Ok(Store::in_folder(folder.clone()));
        }
        let home = etcetera::choose_base_strategy().context("there is no home folder; pass --backup-dir")?;
        Ok(Store::in_folder(
            home.state_dir().unwrap_or_else(|| home.data_dir()).join("leftovers").join("backups"),
        ))
    }

    fn ensure_it_outlives(&self, in_cluster: bool) -> Result<()> {
        let chosen = self.backup_dir.is_some() || self.backup_namespace.is_some();
        ensure!(
            chosen || !in_cluster,
            "a Pod's disk dies with it; pass --backup-namespace, or --backup-dir on a volume"
        );
        Ok(())
    }

    fn to_args(&self) -> Vec<String> {
        [
            flag_args("--backup-dir", self.backup_dir.as_deref().map(Path::display)),
            flag_args("--backup-namespace", &self.backup_namespace),
        ]
        .concat()
    }
}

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
            let can_ask = io::stdin().is_terminal() && io::stderr().is_terminal();
            ensure!(self.yes || can_ask, "there is no terminal to ask on; pass --yes, or --dry-run");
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
        let prompt = dialoguer::Confirm::new().with_prompt(question).default(false).wait_for_newline(true);
        ensure!(self.yes || prompt.interact()?, "declined; nothing was changed");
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

/// What a run has told so far.
#[derive(Default)]
struct RunProgress {
    bar: Option<ProgressBar>,
    backup: Option<String>,
    counts: OutcomeCounts,
}

impl RunFlags {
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
        if let Some(home) = &self.flags.write.store.backup_namespace {
            let mut removed = plan.removals().flat_map(Action::objects);
            let removes_home = removed.any(|object| object.kind == "Namespace" && object.name == *home);
            ensure!(!removes_home, "the plan removes namespace {home}, so it cannot hold the backup");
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
        command: impl AsyncFnOnce(Run) -> Result<(), RunError>,
    ) -> Result<bool> {
        let progress_so_far = RefCell::new(RunProgress::default());
        let on_event = |event| self.show(event, &mut progress_so_far.borrow_mut());
        let run = Run::new(&self.cluster, &self.store, settings, self.flags.settle, &on_event);
        let ending = command(run.until(signal::token()?)).await;
        let RunProgress { backup, counts, .. } = progress_so_far.into_inner();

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
        terminal::print_regardless(Line::plain(&(counts.summary(verb) + &undo)));
        Ok(finished && counts.not_done == 0)
    }

    fn show(&self, event: RunEvent, progress_so_far: &mut RunProgress) {
        if !matches!(event, RunEvent::Reading(_)) {
            progress_so_far.bar = None;
        }
        match event {
            RunEvent::Reading(progress) => {
                progress_so_far.bar.get_or_insert_with(ProgressBar::start).show(progress)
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
                self.store.locate(progress_so_far.backup.insert(id))
            ))),
            RunEvent::Outcome(outcome) => progress_so_far.counts.add(&outcome),
            RunEvent::Ownerless(key) => terminal::print_regardless(
                Line::styled(YELLOW, "ownerless")
                    .then(&format!(" {key}: it appeared meanwhile, and may be a retired owner's child")),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_a_pod_the_place_for_backups_must_be_chosen() {
        let flags = |dir: Option<&str>, namespace: Option<&str>| StoreFlags {
            backup_dir: dir.map(Into::into),
            backup_namespace: namespace.map(Into::into),
        };
        assert!(flags(None, None).ensure_it_outlives(true).is_err());
        assert!(flags(None, None).ensure_it_outlives(false).is_ok());
        assert!(flags(Some("/backups"), None).ensure_it_outlives(true).is_ok());
        assert!(flags(None, Some("ops")).ensure_it_outlives(true).is_ok());
    }
}
