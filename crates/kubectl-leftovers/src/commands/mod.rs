//! One file a command.

mod backups;
mod clean;
mod explain;
mod restore;
mod rules;
mod scan;

use anyhow::Result;
use clap::Subcommand;

use crate::flags::ConnectionFlags;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Report leftovers; never writes
    Scan(scan::Scan),
    /// Say why an object is, or is not, a leftover
    Explain(explain::Explain),
    /// Show a plan, ask, back up, and remove
    Clean(clean::Clean),
    /// Undo a run of clean
    Restore(restore::Restore),
    /// List the runs that can be undone
    Backups(backups::Backups),
    /// List the rules, or describe one
    Rules(rules::Rules),
}

#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Done = 0,
    /// `--fail-on` matched. It outranks `Incomplete`.
    Findings = 1,
    Error = 2,
    /// A scan had a blind spot, or a planned action was not carried out.
    Incomplete = 3,
}

impl Exit {
    fn done_if(complete: bool) -> Self {
        if complete { Self::Done } else { Self::Incomplete }
    }
}

impl Command {
    pub(crate) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        match self {
            Self::Scan(scan) => scan.run(connection).await,
            Self::Explain(explain) => explain.run(connection).await,
            Self::Clean(clean) => clean.run(connection).await,
            Self::Restore(restore) => restore.run(connection).await,
            Self::Backups(backups) => backups.run(),
            Self::Rules(rules) => rules.run(),
        }
    }
}
