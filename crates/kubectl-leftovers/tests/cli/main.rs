//! The binary, as an administrator runs it. Each test that needs a cluster has a real one to itself.
#![cfg(test)]

mod adopt;
mod apply;
mod baseline;
mod check;
mod clean;
mod connecting;
mod controller;
mod diff;
mod faults;
mod flags;
mod hook;
mod lint;
mod manual;
mod outages;
mod pages;
mod rehearse;
mod release;
mod restore;
mod scan;
mod snapshot;
mod summary;
mod support;
mod uninstall;
mod unstick;
mod upgrades;
mod wording;
