//! What an analysis says to people: findings, explanations, diffs and the manual's page on rules.

mod diff;
mod explain;
mod findings;
pub(crate) mod links;
mod rule_docs;
mod typos;

pub use diff::{Diff, Duplicate};
pub use explain::{Blocker, Explanation};
pub use findings::{Finding, Report};
pub use rule_docs::rules_page;
pub use typos::did_you_mean;
