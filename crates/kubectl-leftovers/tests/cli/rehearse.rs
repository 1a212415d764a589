//! `rehearse`. There is no kubelet, so the commands also do what an operator would do as it ran.

use std::process::Stdio;

use leftovers_testbed::wait_until;
use serde_json::{Value, json};

use crate::support::manifests::{cluster_role, config_map, deployment, lease, object};
use crate::support::operator_chart::stream;
use crate::support::{BINARY, Cluster, Run, signal};

const INSTALL: &str = "kubectl apply -f new; kubectl apply --server-side --field-manager mill -f made";
const UNINSTALL: &str = "kubectl delete -f new";

fn cluster() -> Cluster {
    let cluster = Cluster::start();
    let shipped = [deployment("mill", &[]), cluster_role("mill")];
    cluster.write("new", stream(&shipped));
    cluster.write("old", stream(&[&shipped[..], &[config_map("retired")]].concat()));
    cluster.write("made", stream(&[lease("mill-leader", "mill-5c9d8879fd-7xk2p"), config_map("state")]));
    cluster
}

fn rehearse(cluster: &Cluster, install: &str, more: &str) -> Run {
    cluster.shell(&format!(
        "kubectl leftovers rehearse --yes --settle 1s --install '{install}' --uninstall '{UNINSTALL}' {more}"
    ))
}

fn leaks(rehearsal: &Value) -> Vec<String> {
    let text = |leak: &Value| {
        ["/phase", "/change", "/object/name", "/madeBy", "/origin"]
            .map(|field| leak.pointer(field).unwrap().as_str().unwrap())
            .join(" ")
    };
    rehearsal["leaks"].as_array().unwrap().iter().map(text).collect()
}

#[test]
fn each_leak_has_its_maker_and_a_second_rehearsal_says_the_same() {
    let cluster = cluster();
    cluster.write(
        "output",
        object("v1", "ConfigMap", "", json!({"metadata": {"generateName": "output-"}, "data": {"a": "b"}}))
            .to_string(),
    );
    let flags = "--from 'kubectl apply -f old' --use 'kubectl create -f output --field-manager mill' -o json";
    let first = rehearse(
        &cluster,
        INSTALL,
        &format!("{flags} --write-hook hook.yaml --write-baseline baseline.yaml"),
    )
    .exits(1)
    .json();
    let expected = [
        "upgrade added retired kubectl-client-side-apply shipped",
        "uninstall added state mill run-time",
        "uninstall added mill-leader mill run-time",
        "uninstall added output-* mill custom-resource",
    ];
    assert_eq!(leaks(&first), expected);
    assert_eq!(
        first["leaks"][1]["remedy"],
        "give it an ownerReference to Deployment apps/mill, which the uninstall removes"
    );
    assert!(cluster.read("hook.yaml").contains("lease/apps/mill-leader"));

    let second = rehearse(&cluster, INSTALL, &format!("{flags} --baseline baseline.yaml")).exits(1).json();
    assert_eq!(
        (leaks(&second), second["accepted"].as_array().unwrap().len()),
        (vec![expected[2].to_owned()], 3)
    );
}

#[test]
fn what_was_there_is_reported_if_it_changes_and_is_never_cleared_away() {
    let cluster = cluster();
    cluster.apply(&[&config_map("theirs"), &config_map("doomed")]);
    let meddle = "kubectl label cm/theirs -n apps a=b; kubectl delete cm/doomed -n apps --ignore-not-found";
    let install =
        format!("kubectl apply -f new; {meddle}; kubectl create configmap once -n apps --from-literal a=b");
    let found = rehearse(&cluster, &install, "-o json").exits(1).warns("already exists").json();
    let expected = [
        "uninstall removed doomed test shipped",
        "uninstall added once kubectl-create shipped",
        "uninstall changed theirs kubectl-label shipped",
        "reinstall added once kubectl-create shipped",
    ];
    assert_eq!(leaks(&found), expected);
    assert!(cluster.has("cm/theirs") && !cluster.has("cm/once"));
}

#[test]
fn a_clean_operator_passes_in_the_action_too() {
    let cluster = cluster();
    let inputs =
        [("mode", "rehearse"), ("install", "kubectl apply -f new"), ("uninstall", UNINSTALL), ("wait", "1")];
    crate::diff::gate(&cluster, &inputs).exits(0);
    assert!(cluster.read("summary").contains("No leaks"));
}

#[test]
fn what_goes_wrong_is_named() {
    let cluster = cluster();
    rehearse(&cluster, INSTALL, "--context testbed").fails_with(&["could reach another cluster"]);
    rehearse(&cluster, "true", "").exits(2).warns("made nothing here");
    rehearse(&cluster, "echo no such chart; exit 7", "")
        .exits(2)
        .warns("no such chart")
        .warns("--install failed");
    rehearse(&cluster, "sleep 600", "--timeout 2s").exits(2).warns("did not end within 2s");
    let busy = "kubectl apply -f new; (while test ! -e stop && kubectl annotate -n apps deploy/mill --overwrite at=$(date +%N); do :; done) &";
    rehearse(&cluster, busy, "--timeout 5s").exits(2).warns("keep changing: ").warns("Deployment apps/mill");
    cluster.write("stop", "");
}

#[test]
fn an_interruption_says_what_is_still_installed() {
    let cluster = cluster();
    let mut command = cluster.0.command(BINARY);
    command
        .args([
            "rehearse",
            "--yes",
            "--settle=0s",
            "--install",
            "echo >started; /bin/sleep 600",
            "--uninstall",
            UNINSTALL,
        ])
        .env("PATH", "/bin");
    let process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the install runs", || Ok(cluster.0.folder().join("started").exists())).unwrap();
    signal(process.id(), "INT");
    Run::from(process.wait_with_output().unwrap())
        .exits(2)
        .warns(&format!("may still be installed. To remove it: {UNINSTALL}"));
}
