//! From an inventory to verdicts: rules give them, and guards weaken them.

mod bodies;
mod context;
mod engine;
mod group;
pub(crate) mod guards;
pub(crate) mod impact;
pub(crate) mod judgement;
mod patching;
pub(crate) mod rules;
mod scope;
pub(crate) mod settings;
mod sparing;
pub(crate) mod stuck;
pub(crate) mod verdict;
mod wanted;
mod watchlist;

pub use bodies::are_generations;
pub use engine::Analysis;
pub use guards::baseline::{Baseline, BaselineEntry};
pub use impact::{Impact, ImpactKind};
pub(crate) use judgement::Judgement;
pub use judgement::Warning;
pub use rules::Rule;
pub use rules::definition::Basis;
pub use scope::Scope;
pub use settings::{Config, DEFAULT_MIN_AGE, Settings};
pub use verdict::Confidence;
pub use wanted::{Wanted, WantedPart};
pub use watchlist::Watchlist;
