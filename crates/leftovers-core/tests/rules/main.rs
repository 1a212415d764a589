//! The rules, guards and plans on fixtures. Behaviour against Kubernetes is tested in `kubectl-leftovers`.
#![cfg(test)]

mod approvals;
mod bodies;
mod fixture;
mod footprints;
mod gate;
mod installations;
mod linting;
mod opt_in;
mod patches;
mod plans;
mod properties;
mod refusals;
mod releases;
mod settings;
mod snapshots;
mod unattended;
mod unsticking;
mod verdicts;
mod watching;
