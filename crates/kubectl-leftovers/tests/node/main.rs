//! Scenarios whose Pods run under a kubelet. `cargo xtask node-test` prepares and runs them.
//!
//! This program has three roles. It starts itself in a sandbox for each scenario, and it is the widget operator.
#![cfg(test)]

mod census;
mod chart;
mod hook;
mod leader;
mod rehearse;
mod support;
mod uninstall;
mod widgets;

use std::env;
use std::process::ExitCode;

use anyhow::{Context, Result};
use leftovers_testbed::{Node, run_in_sandbox};
use libtest_mimic::{Arguments, Trial};

type Scenario = fn(&Node) -> Result<()>;

macro_rules! named {
    ($($scenario:path),* $(,)?) => { &[$((stringify!($scenario), $scenario)),*] };
}

const SCENARIOS: &[(&str, Scenario)] = named![
    chart::reports_under_its_probes_and_security_context,
    chart::cleans_through_changes_of_leader,
    hook::releases_the_lock_that_helm_uninstall_leaves,
    leader::hands_over_when_pods_are_deleted_and_killed,
    rehearse::passes_once_its_hook_and_baseline_are_added,
    rehearse::our_own_chart_leaks_nothing,
    uninstall::undoes_a_helm_install_and_restore_undoes_that,
    uninstall::undoes_a_kubectl_apply_and_restore_undoes_that,
];

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--operator", ..] => widgets::operate().map(|()| ExitCode::SUCCESS),
        ["--scenario", name] => run_on_a_node(name).map(|()| ExitCode::SUCCESS),
        _ => {
            let trials = SCENARIOS.iter().map(|&(name, _)| {
                Trial::test(name, move || {
                    let outcome = run_in_sandbox(&env::current_exe()?, &["--scenario", name]);
                    outcome.map_err(|error| format!("{error:#}").into())
                })
            });
            Ok(libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code())
        }
    }
}

fn run_on_a_node(name: &str) -> Result<()> {
    let (_, scenario) = SCENARIOS.iter().find(|(known, _)| *known == name).context("no such scenario")?;
    let node = Node::start()?;
    scenario(&node).inspect_err(|_| eprintln!("\n{}", node.describe()))
}
