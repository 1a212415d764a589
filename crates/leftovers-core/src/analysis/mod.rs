//! From an inventory to verdicts: rules give them, and guards weaken them.

mod engine;
mod grouping;
pub(crate) mod guards;
mod opt_in;
pub(crate) mod rules;
mod scope;
pub(crate) mod settings;
mod unattended_rule;
pub(crate) mod verdict;

pub use engine::Analysis;
pub use scope::{Scope, did_you_mean};
pub use settings::{Config, Settings};
