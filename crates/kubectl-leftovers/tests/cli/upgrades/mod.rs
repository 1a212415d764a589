//! What upgrades leave, with the real kubectl and Helm.

mod prune;
pub(crate) mod retired;
