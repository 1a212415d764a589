//! What an analysis says to people: findings, installations, explanations, diffs and the manual's page on rules.

mod diagnosis;
mod diff;
mod explain;
mod findings;
pub(crate) mod installations;
pub(crate) mod links;
mod outages;
pub(crate) mod rehearsal;
mod remarks;
mod rule_docs;
pub(crate) mod set_aside;
pub(crate) mod tree;
mod typos;
pub(crate) mod uncontrolled;
mod which_installation;

pub use diagnosis::Diagnosis;
pub use diff::{Diff, Duplicate};
pub use explain::{Blocker, Explanation, Termination};
pub use findings::{Finding, Report, StuckNamespace};
pub use installations::{InstallationEntry, InstallationList, InstallationSummary, Overview};
pub use links::{Link, Presence};
pub use outages::Outage;
pub use rehearsal::{Leak, Observation, Rehearsal};
pub use rule_docs::rules_page;
pub use set_aside::{Accepted, SetAside};
pub use tree::Branch;
pub use typos::did_you_mean;
pub use uncontrolled::UncontrolledApi;
pub use which_installation::NoInstallation;
