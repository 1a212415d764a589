//! The only code that writes to a cluster.
//!
//! A [`Run`] works in rounds. Each step of a round returns the one value that the next accepts, so none can be
//! left out: a plan from a fresh reading (`Confirmed`), a backup that holds its objects (`Saved`), and then
//! the [`Outcome`]s. A release and a restore make no backup. Every action of every command becomes a request in
//! `apply`.

mod act;
mod adopt;
mod apply;
mod command;
mod dry_run;
mod events;
mod fetch;
mod migrate;
mod outcome;
mod preflight;
mod release;
mod restore;
mod run;
mod save;
mod uninstall;
mod unstick;
mod wait;

pub use dry_run::DryRunAnswer;
pub use outcome::{Outcome, RunEvent, Status};
pub use release::ReleaseTerms;
pub use restore::PlannedRestore;
pub use run::{Run, RunError};
