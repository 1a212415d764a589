//! What is installed: each installation with its members, their evidence, its state and its name.
//!
//! `found.rs` has the order in which evidence is weighed. Nothing here reads a verdict.

mod anchor;
mod classes;
mod coincides;
mod controls;
mod declared;
mod domains;
mod evidence;
mod finalizers;
mod found;
mod history;
mod installation;
mod labelled;
mod labels;
mod members;
mod merge;
mod namespaces;
mod naming;
mod remains;
mod rights;
mod search;
mod ships;
mod small_set;
mod state;
mod wired;
mod wording;
mod words;
mod workloads;

pub(crate) use anchor::{Anchor, Sign};
pub(crate) use coincides::LONGEST_COINCIDENCE;
pub(crate) use evidence::Evidence;
pub(crate) use finalizers::Finalizing;
pub(crate) use found::Installations;
pub use history::History;
pub use installation::State;
pub(crate) use installation::{Installation, InstallationId};
