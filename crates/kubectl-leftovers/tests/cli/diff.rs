//! The GitHub Action, whose script is run as the runner would run it.

use std::path::{Path, PathBuf};
use std::process::Command;

use leftovers_testbed::{actionlint, output_of};
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use crate::support::manifests::{config_map, orphaned};
use crate::support::{Cluster, Run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn folder() -> PathBuf {
    Path::new(ROOT).join(".github/actions/upgrade-gate")
}

fn action() -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(folder().join("action.yml")).unwrap()).unwrap()
}

/// The action's last step, with its own variables and defaults.
pub(crate) fn gate(cluster: &Cluster, inputs: &[(&str, &str)]) -> Run {
    let action = action();
    let step = action["runs"]["steps"].as_array().unwrap().last().unwrap();
    let mut bash = cluster.bash();
    for (variable, expression) in step["env"].as_object().unwrap() {
        let input = expression.as_str().unwrap().trim_start_matches("${{ inputs.").trim_end_matches(" }}");
        let given =
            inputs.iter().chain(&[("wait", "0")]).find(|(name, _)| *name == input).map(|(_, value)| *value);
        bash.env(variable, given.or(action["inputs"][input]["default"].as_str()).unwrap());
    }
    cluster.write("summary", "");
    bash.env("GITHUB_ACTION_PATH", folder()).env("RUNNER_TEMP", cluster.0.folder());
    bash.env("GITHUB_STEP_SUMMARY", "summary").env("GITHUB_OUTPUT", "outputs");
    Run::of(bash.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]))
}

/// actionlint reads an action's metadata but not its steps, so those are also given to it as a workflow's.
#[test]
fn the_workflows_and_the_action_pass_actionlint() {
    let action = action();
    let inputs: Map<_, _> = action["inputs"]
        .as_object()
        .unwrap()
        .keys()
        .map(|name| (name.clone(), json!({"type": "string"})))
        .collect();
    let job = json!({"runs-on": "ubuntu-24.04", "steps": action["runs"]["steps"]});
    let steps = NamedTempFile::new().unwrap();
    serde_json::to_writer(
        &steps,
        &json!({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"gate": job}}),
    )
    .unwrap();

    // The other linters would make the result depend on what this machine has.
    let flags = ["-shellcheck=", "-pyflakes="];
    let workflows = std::fs::read_dir(Path::new(ROOT).join(".github/workflows"))
        .unwrap()
        .map(|file| file.unwrap().path());
    output_of(
        Command::new(actionlint().unwrap()).args(flags).args(workflows).arg(steps.path()).current_dir(ROOT),
    )
    .unwrap();
}

#[test]
fn it_fails_on_what_an_upgrade_leaves_unless_that_is_accepted() {
    let cluster = Cluster::start();
    cluster.apply(&[&orphaned(config_map("earlier"))]);
    cluster.write("release.json", orphaned(config_map("left")).to_string());
    let upgrade = ("upgrade", "kubectl apply -f release.json");
    gate(&cluster, &[upgrade]).exits(1).says("configmap/left");
    let summary = cluster.read("summary");
    assert!(summary.contains("ConfigMap apps/left") && !summary.contains("earlier"), "{summary}");
    let report = cluster.read(cluster.read("outputs").trim().strip_prefix("report=").unwrap());
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["findings"][0]["object"]["name"], "left");

    cluster.kubectl("delete -f release.json");
    cluster.write(
        "my baseline.yaml",
        "{apiVersion: leftovers/v1, kind: Baseline, accepted: [{object: ConfigMap/apps/left}]}",
    );
    gate(&cluster, &[upgrade, ("baseline", "my baseline.yaml"), ("fail-on", "added")]).exits(0);
    assert_eq!(cluster.shell("find . -name '*.gz'").exits(0).stdout, "");
}

#[test]
fn it_does_not_pass_without_having_compared() {
    let cluster = Cluster::start();
    gate(&cluster, &[("upgrade", "false | cat\ntrue")]).exits(2).says("the upgrade failed");
    let mistyped = [("upgrade", "kubectl create configmap new -n apps"), ("fail-on", "likley")];
    gate(&cluster, &mistyped).exits(2).warns("likley");
    assert!(!cluster.has("cm/new") && cluster.read("summary").contains("did not finish"));
}
