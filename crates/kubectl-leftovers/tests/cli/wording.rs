//! The exact words of the commands that need no cluster. Accept a change with `INSTA_UPDATE=always`.

use crate::support::Home;

/// Each command, with what it prints.
fn transcript(commands: &[&str]) -> String {
    let home = Home::with(&[]);
    let entry = |command: &&str| {
        let run = home.run(command);
        format!("$ {command}\n{}{}[exit {}]\n", run.stderr, run.stdout, run.code)
    };
    commands.iter().map(entry).collect::<Vec<_>>().join("\n")
}

#[test]
fn reports() {
    let printed = transcript(&["scan --demo -o wide", "scan --demo --owner policy -o markdown"]);
    insta::assert_snapshot!(printed);
}

#[test]
fn explanations() {
    let printed = transcript(&[
        "explain --demo clusterrolebinding/policy-manager",
        "explain --demo cm/web-config-hhkmfcgk2k",
        "explain --demo cm/web-config-454cf99fkh",
        "explain --demo ns/kube-system",
        "explain --demo ns/staging",
    ]);
    insta::assert_snapshot!(printed);
}

#[test]
fn mistakes() {
    let printed = transcript(&[
        "scan --demo -n shpo",
        "scan --demo -l a=b=c",
        "scan --demo --min-age soon",
        "scan --demo --rule stale-locks",
        "diff before.gz -o name",
        "explain --demo settings",
        "release deploy/operator",
        "clean",
    ]);
    insta::assert_snapshot!(printed);
}
