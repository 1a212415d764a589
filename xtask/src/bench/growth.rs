//! Whether the time of the other commands grows in step with their input. Each is timed on one input, and on ten times that.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use leftovers_cluster::files;
use leftovers_core::analysis::{Analysis, Confidence, Scope, Settings};
use leftovers_core::formats::Snapshot;
use leftovers_core::model::Json;
use leftovers_core::plan::{Selection, plan_clean};
use serde_json::{Value, json};

use super::population::object;
use super::sample::{binary, median};
use super::snapshots::{nested_finding, operator, write};

pub(super) fn measure() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let snapshot = folder.join("cluster.gz");

    compare("lint, objects", 1600, |objects| {
        let manifests = (0..objects / 16).flat_map(|number| electing_operator(&format!("operator{number}")));
        fs::write(
            folder.join("manifests.json"),
            manifests.map(|object| object.to_string()).collect::<String>(),
        )?;
        time(folder, "lint -f manifests.json", "lock")
    })?;
    for (command, shows) in [
        ("scan -f cluster.gz", "planted"),
        ("installations -f cluster.gz", "running"),
        ("diff cluster.gz cluster.gz", "No new"),
        ("scan -o html -f cluster.gz", "planted"),
    ] {
        compare(&format!("{command}, operators with one part-of"), 200, |operators| {
            let mut unit = [operator("runningTHIS", true), operator("plantedTHIS", false)].concat();
            for object in &mut unit {
                object["metadata"]["labels"]["app.kubernetes.io/part-of"] = "suite".into();
            }
            write(&snapshot, &unit, operators / 2)?;
            time(folder, command, shows)
        })?;
    }
    compare("scan, entries of a baseline and CRDs", 600, |entries| {
        let entry = |number| json!({"object": format!("Hat.operator{number}.example/apps/gone")});
        let baseline = json!({"apiVersion": "leftovers/v1", "kind": "Baseline", "accepted": (0..entries).map(entry).collect::<Vec<_>>()});
        fs::write(folder.join("baseline.yaml"), baseline.to_string())?;
        write(&snapshot, &operator("operatorTHIS", false)[..1], entries)?;
        time(folder, "scan -o json -f cluster.gz --baseline baseline.yaml", "findings")
    })?;
    compare("a plan, findings that own each other", 1000, |findings| {
        write(&snapshot, &[nested_finding()], findings)?;
        time_plan(&snapshot)
    })
}

fn compare(name: &str, size: u32, time: impl Fn(u32) -> Result<f64>) -> Result<()> {
    let (small, large) = (time(size)?, time(10 * size)?);
    println!("{name}: {size} in {small:.3} s, {} in {large:.3} s ({:.1}×)", 10 * size, large / small);
    Ok(())
}

/// It fails unless the command prints `shows`.
fn time(folder: &Path, arguments: &str, shows: &str) -> Result<f64> {
    let run = || {
        let began = Instant::now();
        let output =
            Command::new(binary()).env_clear().current_dir(folder).args(arguments.split(' ')).output()?;
        let seconds = began.elapsed().as_secs_f64();
        ensure!(
            String::from_utf8_lossy(&output.stdout).contains(shows),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(seconds)
    };
    Ok(median(std::iter::repeat_with(run).take(3).collect::<Result<Vec<_>>>()?))
}

/// No command plans from a file, so this runs in the benchmark's own build.
fn time_plan(snapshot: &Path) -> Result<f64> {
    let settings = Settings::default();
    let inventory = files::parse_compressed::<Snapshot>(File::open(snapshot)?)?.inventory(&settings)?;
    let analysis = Analysis::new(&inventory, &settings);
    let selection = Selection {
        scope: Scope::default(),
        named: Vec::new(),
        at_least: Confidence::Likely,
        delete_data: false,
        unattended: false,
    };
    let began = Instant::now();
    ensure!(!plan_clean(&analysis, &selection).actions.is_empty(), "nothing was planned");
    Ok(began.elapsed().as_secs_f64())
}

/// Sixteen manifests.
fn electing_operator(name: &str) -> Vec<Value> {
    let mut manifests = operator(name, true);
    let rule = json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["create"]});
    manifests
        .iter_mut()
        .filter(|object| object["kind"].text() == "Role")
        .for_each(|role| role["rules"] = json!([rule]));
    manifests.push(object("v1", "Service", "operators", &format!("{name}-leader"), json!({})));
    manifests
}
