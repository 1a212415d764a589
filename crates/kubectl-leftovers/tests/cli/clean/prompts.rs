//! Questions, answered on a real terminal that `script` provides.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::manifests::{binding, cluster_role, config_map, orphaned};
use crate::support::{BINARY, Cluster, Run};

/// Types each answer once its question is on the screen. Both streams end up in `stdout`.
fn converse(cluster: &Cluster, arguments: &str, exchanges: &[(&str, &str)]) -> Run {
    let mut command = cluster.0.command("script");
    command
        .args(["-qec", &format!("timeout --foreground 120 {BINARY} {arguments}"), "/dev/null"])
        .env("TERM", "xterm");
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keyboard, mut screen) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
    let mut shown = Vec::new();
    for (question, answer) in exchanges {
        let start = shown.len();
        while !shown[start..].ends_with(question.as_bytes()) {
            let mut byte = [0];
            let read = screen.read_exact(&mut byte);
            assert!(read.is_ok(), "no `{question}` in:\n{}", String::from_utf8_lossy(&shown));
            shown.extend(byte);
        }
        writeln!(keyboard, "{answer}").unwrap();
    }
    screen.read_to_end(&mut shown).unwrap();
    let code = process.wait().unwrap().code().unwrap();
    Run { code, stdout: String::from_utf8(shown).unwrap(), stderr: String::new() }
}

#[test]
fn declining_is_no_error_message_and_the_question_names_the_context() {
    let cluster = Cluster::start();
    cluster.apply(&[&orphaned(config_map("settings"))]);
    let declined = converse(&cluster, "clean --min-age 0s", &[("Remove 1 object on testbed?", "n")]);
    assert!(!declined.exits(2).says("Declined: nothing was changed.").stdout.contains("error"));
    assert!(cluster.writes().is_empty());

    converse(&cluster, "clean --min-age 0s --settle 2s", &[("on testbed?", "y")]).exits(0).says("1s of 2s");
    let listed = cluster.run("backups").exits(0).says("CONTEXT");
    assert!(listed.stdout.ends_with("testbed  clean\n"), "{listed:?}");
}

#[test]
fn only_what_is_picked_goes_and_picking_waives_nothing() {
    let cluster = Cluster::start();
    for name in ["boots", "coats", "hats", "socks"] {
        cluster.apply(&[&cluster_role(name), &binding(name, name)]);
    }
    cluster.run("clean -i --yes").fails_with(&["-i needs a terminal"]);

    let exchanges = [
        ("of boots (removed)?", "why"),
        ("of boots (removed)?", "what"),
        ("type y, n", "y"),
        ("of coats (removed)?", "c"),
        ("of hats (removed)?", "e"),
        ("Pick ClusterRoleBinding hats?", "n"),
        ("Pick ClusterRole hats?", "y"),
        ("of socks (removed)?", ""),
        ("Remove 3 objects on testbed?", "y"),
    ];
    converse(&cluster, "clean -i --min-age 0s --settle 0s", &exchanges)
        .exits(0)
        .says("ServiceAccount boots/manager does not exist")
        .says("Left out: ClusterRole hats: ClusterRoleBinding hats, which stays");
    let staying =
        |kind| ["boots", "coats", "hats", "socks"].map(|name| cluster.has(&format!("{kind}/{name}")));
    assert_eq!(staying("clusterrolebinding"), [false, false, true, true]);
    assert_eq!(staying("clusterrole"), [false, true, true, true]);
}
