//! Decides what is a leftover. No I/O: objects and the time come in as values.
//!
//! [`Record`]s make an [`Inventory`]. An [`Analysis`] of it gives a [`Report`], an [`Explanation`] or a [`Plan`].
//!
//! This crate is a part of `kubectl-leftovers`, and has no stable API of its own.

mod analysis;
mod config;
mod explain;
mod graph;
mod grouping;
mod guards;
mod inventory;
mod json;
mod key;
pub mod kinds;
mod labels;
mod manual;
mod ownership;
mod plan;
mod record;
mod report;
mod rules;
mod verdict;

pub use analysis::{Analysis, Scope};
pub use config::{Config, Settings};
pub use explain::{Blocker, Explanation};
pub use graph::Propagation;
pub use inventory::{Access, BlindSpot, Catalog, Dump, Inventory, NotAnObject, Recording};
pub use json::Json;
pub use key::ObjectKey;
pub use labels::Selector;
pub use manual::rules_page;
pub use plan::{Action, Change, LeftOut, Plan, Selection};
pub use record::Record;
pub use report::{Finding, ObjectRef, Report};
pub use rules::Rule;
pub use verdict::{Confidence, Reason};
