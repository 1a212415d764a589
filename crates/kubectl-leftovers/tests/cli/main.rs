//! The binary, as an administrator runs it. Each test that needs a cluster has a real one to itself.
#![cfg(test)]

mod adopting;
mod baselines;
mod blind_spots;
mod bystanders;
mod chart;
mod controller;
mod faults;
mod fleets;
mod installations;
mod manifests;
mod manual;
mod mishaps;
mod offline;
mod opting_in;
mod pages;
mod patching;
mod prompts;
mod real_tools;
mod releasing;
mod reports;
mod restoring;
mod safeguards;
mod saved_plans;
mod situations;
mod snapshots;
mod support;
mod typos;
mod undoing;
mod uninstalling;
mod unsticking;
mod wedged;
mod wording;
