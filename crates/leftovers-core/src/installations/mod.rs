//! What is installed: each installation with its members, their evidence and confidence, its state and its name.
//!
//! `identify/` finds the installations. Each file of `evidence/` then makes claims on objects, `resolve.rs` gives each
//! object to the strongest claim, and `confidence.rs` says which members are certain. Nothing here reads a verdict.

mod anchor;
mod claim;
mod confidence;
mod controllers;
mod domains;
mod evidence;
mod finalizers;
mod focus;
mod found;
mod history;
mod identify;
mod installation;
mod label_index;
mod labels;
mod loose_ends;
mod members;
mod name_index;
mod names;
mod outside;
mod resolve;
mod rights;
mod signs;
mod small_set;
mod state;
mod times;
mod usage;
mod view;
mod wording;
mod words;

pub(crate) use anchor::{Anchor, Sign};
pub(crate) use claim::Evidence;
pub(crate) use finalizers::Finalizing;
pub(crate) use found::Installations;
pub use history::History;
pub use installation::State;
pub(crate) use installation::{Installation, InstallationId};
pub(crate) use times::MARGIN;
