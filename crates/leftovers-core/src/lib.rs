//! Decides what is a leftover. No I/O: objects and the time come in as values.
//!
//! [`Record`](model::Record)s make an [`Inventory`](inventory::Inventory). An [`Analysis`](analysis::Analysis) of it gives a [`Report`](report::Report), an [`Explanation`](report::Explanation) or a [`Plan`](plan::Plan).
//!
//! This crate is a part of `kubectl-leftovers`, and has no stable API of its own.

pub mod analysis;
pub mod formats;
pub mod graph;
pub mod installations;
pub mod inventory;
pub mod manifests;
pub mod model;
pub mod plan;
pub mod reasons;
pub mod report;
pub mod tools;
mod upgrades;
