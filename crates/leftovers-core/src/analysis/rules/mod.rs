//! The rules. Each is a file with one `check`, beside the Markdown that documents it.

pub(crate) mod abandoned_crd;
pub(crate) mod custom;
mod dangling_binding;
mod dead_backend;
pub(crate) mod expired;
mod list;
mod missing_owner;
mod orphaned_endpoints;
mod orphaned_volume;
mod stale_lock;
pub(crate) mod stranded;
mod stuck_finalizer;
mod superseded_config;
pub(crate) mod unused;

use jiff::SignedDuration;

use super::verdict::Verdict;
use crate::graph::Graph;
use crate::inventory::Lookup;
use crate::model::Record;
pub(crate) use dangling_binding::absent_subjects;
pub use list::Rule;
pub(crate) use stuck_finalizer::foreign_finalizers;
use superseded_config::Families;

/// Why a rule has no verdict.
#[derive(Debug)]
pub(crate) enum NoVerdict {
    NotApplicable,
    /// The rule looked, and found this. `explain` shows it.
    Cleared(String),
}

pub(crate) type Checked = Result<Verdict, NoVerdict>;

fn cleared<T>(reason: impl Into<String>) -> Result<T, NoVerdict> {
    Err(NoVerdict::Cleared(reason.into()))
}

/// The proof of absence. An object that is present, or may be, clears the one under test.
fn absent(lookup: Lookup) -> Result<String, NoVerdict> {
    match lookup {
        Lookup::Absent(proof) => Ok(proof),
        Lookup::Present(record) => cleared(format!("{} exists", record.key)),
        Lookup::Unknown(reason) => cleared(reason),
    }
}

/// What the rules look at.
pub(crate) struct Context<'a> {
    pub(crate) graph: Graph<'a>,
    families: Families<'a>,
    min_age: SignedDuration,
}

impl<'a> Context<'a> {
    pub(crate) fn new(graph: Graph<'a>, min_age: SignedDuration) -> Self {
        Self { families: Families::new(&graph), graph, min_age }
    }

    /// Runs a rule that needs no other finding.
    pub(crate) fn check(&self, rule: Rule, record: &Record) -> Checked {
        let graph = &self.graph;
        match rule {
            Rule::StaleLock => stale_lock::check(graph, record),
            Rule::SupersededConfig => superseded_config::check(&self.families, record),
            Rule::MissingOwner => missing_owner::check(graph, record),
            Rule::DeadBackend => dead_backend::check(graph, record),
            Rule::DanglingBinding => dangling_binding::check(graph, record),
            Rule::OrphanedEndpoints => orphaned_endpoints::check(graph, record),
            Rule::StuckFinalizer => stuck_finalizer::check(graph, self.min_age, record),
            Rule::OrphanedVolume => orphaned_volume::check(graph, record),
            Rule::Stranded | Rule::AbandonedCrd | Rule::Expired | Rule::Unused | Rule::Custom(_) => {
                Err(NoVerdict::NotApplicable)
            }
        }
    }
}
