//! One file a command.

mod adopt;
mod apply;
mod backups;
mod baseline;
mod check;
mod clean;
pub(crate) mod complete;
mod completion;
mod controller;
mod diff;
mod explain;
mod hook;
mod installations;
mod lint;
mod prune;
mod rehearse;
mod release;
mod restore;
mod rules;
mod scan;
mod snapshot;
mod uninstall;
mod unstick;
mod version;

use anyhow::Result;
use clap::Subcommand;

use crate::args::{ConnectionFlags, connection_flags};
use crate::exit::Exit;
use crate::terminal;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Report outages and leftovers
    Scan(scan::Scan),
    /// List what is installed, and what was half removed
    Installations(installations::Installations),
    /// Say what is behind an error, or why an object is a leftover
    Explain(explain::Explain),
    /// Show a plan, ask, back up, and remove
    Clean(clean::Clean),
    /// Free a Namespace or other object that is stuck in Terminating
    Unstick(unstick::UnstickCommand),
    /// Move children to a new owner, then retire the old
    Adopt(adopt::Adopt),
    /// Remove an operator with its whole footprint, in order
    Uninstall(uninstall::UninstallCommand),
    /// Remove what earlier versions of an operator left
    Prune(prune::PruneCommand),
    /// Carry out a saved plan, as far as it still holds
    Apply(apply::Apply),
    /// Accept today's findings in a file to commit
    Baseline(baseline::BaselineCommand),
    /// Save the state of the cluster, with no Secret value, for diff
    Snapshot(snapshot::SnapshotCommand),
    /// Show what an upgrade or uninstall added, duplicated or left
    Diff(diff::DiffCommand),
    /// Predict from manifests alone what an operator will leave
    Lint(lint::LintCommand),
    /// Run an operator's whole life, and say what it leaked
    Rehearse(rehearse::Rehearse),
    /// Print a post-delete hook that releases an operator's locks
    Hook(hook::HookCommand),
    /// Say what on this cluster would make an install fail
    Check(check::Check),
    /// Delete locks or Endpoints at once, from a hook
    Release(release::ReleaseCommand),
    /// Undo a run of clean, prune, unstick, adopt, uninstall or apply
    Restore(restore::Restore),
    /// List the runs that can be undone
    Backups(backups::Backups),
    /// Run the rules continuously, and report or remove findings
    Controller(controller::ControllerCommand),
    /// List the rules, or describe one
    Rules(rules::Rules),
    /// List the connection flags, which every command takes
    Options,
    /// Print a completion script for a shell, or for kubectl
    Completion(completion::Completion),
    /// Print the version; needs no cluster
    Version(version::Version),
}

impl Command {
    /// `definition` gives that of the whole command line, for completion scripts.
    pub(crate) async fn run(
        self,
        connection: &ConnectionFlags,
        definition: fn() -> clap::Command,
    ) -> Result<Exit> {
        match self {
            Self::Scan(scan) => scan.run(connection).await,
            Self::Installations(installations) => installations.run(connection).await,
            Self::Explain(explain) => explain.run(connection).await,
            Self::Clean(clean) => Box::pin(clean.run(connection)).await,
            Self::Unstick(unstick) => Box::pin(unstick.run(connection)).await,
            Self::Restore(restore) => restore.run(connection).await,
            Self::Backups(backups) => backups.run(connection).await,
            Self::Release(release) => release.run(connection).await,
            Self::Adopt(adopt) => Box::pin(adopt.run(connection)).await,
            Self::Uninstall(uninstall) => Box::pin(uninstall.run(connection)).await,
            Self::Prune(prune) => Box::pin(prune.run(connection)).await,
            Self::Apply(apply) => Box::pin(apply.run(connection)).await,
            Self::Baseline(baseline) => baseline.run(connection).await,
            Self::Snapshot(snapshot) => snapshot.run(connection).await,
            Self::Diff(diff) => diff.run(connection).await,
            Self::Lint(lint) => lint.run(),
            Self::Hook(hook) => hook.run(connection).await,
            Self::Rehearse(rehearse) => Box::pin(rehearse.run(connection)).await,
            Self::Check(check) => check.run(connection).await,
            Self::Controller(controller) => controller.run(connection).await,
            Self::Rules(rules) => rules.run(),
            Self::Completion(completion) => completion.run(definition()),
            Self::Options => {
                terminal::print_document(&connection_flags(definition()))?;
                Ok(Exit::Done)
            }
            Self::Version(version) => version.run(),
        }
    }
}
