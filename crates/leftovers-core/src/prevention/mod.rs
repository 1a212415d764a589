//! What manifests say before they are applied: what they will leave, and what would make their install fail.

mod bundle;
pub(crate) mod check;
pub(crate) mod hook;
pub(crate) mod lint;
pub(crate) mod manifests;
