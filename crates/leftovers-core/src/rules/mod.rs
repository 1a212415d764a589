//! The rules. Each is a file with one `check`, beside the Markdown that documents it.

mod abandoned_crd;
mod dangling_binding;
mod dead_backend;
mod missing_owner;
mod orphaned_endpoints;
mod orphaned_volume;
mod stale_lock;
pub(crate) mod stranded;
mod stuck_finalizer;
mod superseded_config;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::inventory::Lookup;
use crate::record::Record;
use crate::verdict::Verdict;
pub(crate) use abandoned_crd::check as abandoned_crd;
pub(crate) use dangling_binding::absent_subjects;
pub(crate) use stuck_finalizer::foreign_finalizers;
use superseded_config::Families;

macro_rules! rules {
    ($($variant:ident $name:literal $doc:literal,)*) => {
        /// Between verdicts of equal confidence, the rule that comes first here wins.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
        #[schemars(description = "The name of a rule.")]
        pub enum Rule {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Markdown: a line of summary, then meaning, evidence and limits.
            pub fn doc(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!($doc),)*
                }
            }
        }
    };
}

rules! {
    StaleLock "stale-lock" "stale_lock.md",
    SupersededConfig "superseded-config" "superseded_config.md",
    MissingOwner "missing-owner" "missing_owner.md",
    DeadBackend "dead-backend" "dead_backend.md",
    DanglingBinding "dangling-binding" "dangling_binding.md",
    OrphanedEndpoints "orphaned-endpoints" "orphaned_endpoints.md",
    Stranded "stranded" "stranded.md",
    StuckFinalizer "stuck-finalizer" "stuck_finalizer.md",
    OrphanedVolume "orphaned-volume" "orphaned_volume.md",
    AbandonedCrd "abandoned-crd" "abandoned_crd.md",
}

impl Rule {
    /// Whether it runs after the guards, since it asks what the other rules found.
    pub(crate) fn runs_late(self) -> bool {
        matches!(self, Self::Stranded | Self::AbandonedCrd)
    }

    pub fn summary(self) -> &'static str {
        self.doc().lines().next().unwrap_or_default()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no rule is named `{0}`")]
pub struct UnknownRule(String);

impl FromStr for Rule {
    type Err = UnknownRule;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.iter().copied().find(|rule| rule.name() == name).ok_or_else(|| UnknownRule(name.to_owned()))
    }
}

/// Why a rule has no verdict.
#[derive(Debug)]
pub(crate) enum Pass {
    NotApplicable,
    /// The rule looked, and found this. `explain` shows it.
    Cleared(String),
}

pub(crate) type Checked = Result<Verdict, Pass>;

fn cleared<T>(reason: impl Into<String>) -> Result<T, Pass> {
    Err(Pass::Cleared(reason.into()))
}

/// The proof of absence. An object that is present, or may be, clears the one under test.
fn absent(lookup: Lookup) -> Result<String, Pass> {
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
}

impl<'a> Context<'a> {
    pub(crate) fn new(graph: Graph<'a>) -> Self {
        Self { families: Families::new(&graph), graph }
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
            Rule::StuckFinalizer => stuck_finalizer::check(graph, record),
            Rule::OrphanedVolume => orphaned_volume::check(graph, record),
            Rule::Stranded | Rule::AbandonedCrd => Err(Pass::NotApplicable),
        }
    }
}
