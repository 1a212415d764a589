//! Decides what is a leftover. No I/O: objects and the time come in as values.
//!
//! [`Record`]s make an [`Inventory`]. An [`Analysis`] of it gives a [`Report`], an [`Explanation`] or a [`Plan`].
//!
//! This crate is a part of `kubectl-leftovers`, and has no stable API of its own.

mod analysis;
mod config;
mod diff;
mod explain;
mod footprint;
mod graph;
mod grouping;
mod guards;
mod identity;
mod inventory;
mod json;
mod key;
pub mod kinds;
mod labels;
mod ledger;
mod links;
mod manual;
mod optional;
mod ownership;
mod plan;
mod record;
mod report;
mod rules;
mod scope;
mod tenure;
mod verdict;

pub use analysis::Analysis;
pub use config::{Config, Settings};
pub use diff::{Diff, Duplicate};
pub use explain::{Blocker, Explanation};
pub use footprint::{Branch, Footprint, Refusal, Schedule, Stage, Subject, Uninstall};
pub use graph::Propagation;
pub use identity::{ClusterIdentity, ClusterMatch};
pub use inventory::{Access, BlindSpot, Catalog, Dump, Inventory, NotAnObject, Reduced, Snapshot};
pub use json::Json;
pub use key::ObjectKey;
pub use labels::Selector;
pub use ledger::{Duty, Ledger, PastRun, Policy};
pub use links::{Link, Presence};
pub use manual::rules_page;
pub use ownership::keep::{BACKUP_LABEL, KEEP};
pub use plan::restore::{Found, Location, Restoration, RestoreStep, SavedObject, take_server_fields};
pub use plan::{Action, Adoption, Change, LeftOut, Plan, Release, ReleaseStep, Selection};
pub use record::{Contents, OwnerReference, Record};
pub use report::{Finding, ObjectRef, Report, Warning};
pub use rules::Rule;
pub use scope::{Scope, did_you_mean};
pub use tenure::{PodQuery, Tenure, Withdrawal};
pub use verdict::{Confidence, Reason};
