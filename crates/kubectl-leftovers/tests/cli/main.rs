//! The binary, as an administrator runs it. Each test that needs a cluster starts a real one of its own.
#![cfg(test)]

mod adopting;
mod blind_spots;
mod chart;
mod controller;
mod manifests;
mod offline;
mod opting_in;
mod real_tools;
mod releasing;
mod restoring;
mod safeguards;
mod situations;
mod snapshots;
mod support;
mod uninstalling;
mod wedged;
