//! The README's examples, and the plugin as kubectl finds it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::manifests::{lease, object};
use crate::support::{Cluster, Home, Run};

#[test]
fn the_readmes_examples_run_through_the_real_kubectl_which_completes_them() {
    let cluster = Cluster::start();
    cluster.apply(&[&lease("my-lock", "gone-5c9d8879fd-7xk2p")]);
    cluster.await_verdicts(&["lease/my-lock certain"]);
    let held = json!({"metadata": {"finalizers": ["example.com/cleanup"]}});
    cluster.apply(&[&object("v1", "Namespace", "staging", held)]);
    cluster.kubectl("delete namespace staging --wait=false");
    let folder = cluster.with_plugin();
    let kubectl =
        |arguments: &[&str]| Run::of(cluster.0.tool("kubectl").env("PATH", folder).args(arguments)).exits(0);

    let examples =
        include_str!("../../../../README.md").lines().filter_map(|line| line.strip_prefix("kubectl "));
    let mut printed = String::new();
    for example in examples.map(|line| line.split('#').next().unwrap()) {
        // There is no terminal, and no time for the lock to age.
        let hurry = match example.split(' ').nth(1).unwrap() {
            "clean" | "unstick" => "--min-age=0s --settle=0s --yes",
            "restore" => "--yes",
            "installations" => "",
            _ => "--min-age=0s",
        };
        printed += &kubectl(&format!("{example} {hurry}").split_whitespace().collect::<Vec<_>>()).stdout;
    }
    for step in [
        "Namespace staging is gone.",
        "1 certain, 1 likely.",
        "is a certain leftover",
        "Removed 1 of 1.",
        "Restored 1 of 1.",
    ] {
        assert!(printed.contains(step), "no `{step}` in:\n{printed}");
    }

    let adapter = folder.join("kubectl_complete-leftovers");
    fs::write(&adapter, cluster.run("completion kubectl").exits(0).stdout).unwrap();
    fs::set_permissions(adapter, fs::Permissions::from_mode(0o755)).unwrap();
    let complete = |words: &[&str]| kubectl(&[&["__complete", "leftovers"], words].concat()).stdout;
    assert_eq!(complete(&["re"]), "release\nrestore\n:4\n");
    assert_eq!(complete(&["scan", "--fail"]), "--fail-on\n:4\n");
    assert_eq!(complete(&["scan", "-o", "j"]), "json\njunit\njsonpath=\n:4\n");
}

#[test]
fn bash_completes_the_binary() {
    let home = Home::with(&[]);
    let script = home.run("completion bash").exits(0).stdout
        + r#"COMP_WORDS=(kubectl-leftovers clean --dry); COMP_CWORD=2
           $(complete -p kubectl-leftovers | sed 's/.*-F \([^ ]*\).*/\1/') kubectl-leftovers --dry clean; echo "${COMPREPLY[@]}""#;
    fs::write(home.0.path().join("script"), script).unwrap();
    Run::of(std::process::Command::new("bash").arg(home.0.path().join("script"))).says("--dry-run");
}
