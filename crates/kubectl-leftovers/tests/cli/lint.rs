//! `lint` and `hook`, which need no cluster.

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::manifests::{config_map, dead_webhook, object};
use crate::support::operator_chart::{operator, stream};

fn home() -> Home {
    let baseline = "{apiVersion: leftovers/v1, kind: Baseline, accepted: [{object: Lease/*/my-*, rule: lock, reason: OPS-1}]}";
    Home::with(&[("operator.yaml", stream(&operator()).as_bytes()), ("baseline.yaml", baseline.as_bytes())])
}

#[test]
fn a_risk_fails_only_a_gate_that_asks_for_it() {
    let home = home();
    let lint = home.run("lint -f operator.yaml -o json").exits(0).json();
    let lock = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "namespace": "kube-system", "name": "my-operator"});
    assert_eq!((&lint["kind"], &lint["risks"][0]["check"]), (&json!("Lint"), &json!("lock")));
    assert_eq!(lint["risks"][0]["object"], lock);
    home.run("lint -f operator.yaml --fail-on risk").exits(1).says("predicted from rights and flags");
    home.run("lint -f operator.yaml --fail-on risk --baseline baseline.yaml").exits(0).says("1 accepted");
}

#[test]
fn in_junit_a_risk_is_a_failure_unless_it_is_accepted() {
    let home = home();
    for (flags, expected) in [("", (1, 0)), ("--baseline baseline.yaml", (0, 1))] {
        let text = home.run(&format!("lint -f operator.yaml -o junit {flags}")).exits(0).stdout;
        let report = roxmltree::Document::parse(&text).unwrap();
        let count = |name| report.descendants().filter(|node| node.has_tag_name(name)).count();
        assert_eq!((count("failure"), count("skipped")), expected);
    }
}

#[test]
fn a_name_stays_text_in_every_format() {
    let hostile = dead_webhook("<script>\u{1b}[2J", "pods").to_string();
    let home = Home::with(&[("webhook.json", hostile.as_bytes())]);
    for format in ["table", "wide", "name", "markdown", "html", "junit"] {
        let printed = home.run(&format!("lint -f webhook.json -o {format}")).exits(0).says("[2J").stdout;
        assert!(
            !printed.contains('\u{1b}') && (format != "html" || !printed.contains("<script>\\")),
            "{printed}"
        );
    }
}

#[test]
fn scan_does_not_call_the_entries_of_lint_unmatched() {
    let run = home().run("scan --demo --baseline baseline.yaml").exits(0);
    assert_eq!(run.stderr, "");
}

#[test]
fn what_is_not_rendered_manifests_is_refused() {
    let home = Home::with(&[
        ("chart/Chart.yaml", b"name: chart"),
        ("overlay/kustomization.yaml", b"resources: []"),
        ("values.yaml", b"---\n\nreplicas: 1"),
        ("empty.yaml", b"# Nothing was rendered.\n"),
    ]);
    home.run("lint -f chart").fails_with(&["helm template"]);
    home.run("lint -f overlay").fails_with(&["kubectl kustomize"]);
    home.run("lint -f values.yaml").fails_with(&["values.yaml: line 3", "apiVersion"]);
    home.run("lint -f empty.yaml --fail-on risk").fails_with(&["no manifest"]);
}

#[test]
fn of_a_bundle_only_the_manifests_are_read() {
    let home = Home::with(&[
        ("bundle/manifests/operator.yaml", stream(&operator()).as_bytes()),
        ("bundle/metadata/annotations.yaml", b"annotations: {}"),
    ]);
    home.run("lint -f bundle -o name").exits(0).says("lease.coordination.k8s.io/my-operator");
}

#[test]
fn manifests_are_no_dump() {
    let home = home();
    for command in ["scan -f operator.yaml", "diff operator.yaml operator.yaml"] {
        home.run(command).fails_with(&["lint -f", "check -f"]);
    }
}

#[test]
fn a_few_objects_without_a_uid_are_judged_with_a_warning() {
    let home = Home::with(&[("settings.json", config_map("settings").to_string().as_bytes())]);
    home.run("scan -f settings.json").exits(3).warns("may be manifests").warns("lint -f");
}

#[test]
fn a_hook_for_argo_cd_has_no_marks_of_helm() {
    let printed = home()
        .run("hook cm/lock lease/lock -n apps --image example.com/leftovers:1 --for argocd")
        .exits(0)
        .stdout;
    let objects: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
    assert!(
        objects
            .iter()
            .all(|object| object["metadata"]["annotations"]["argocd.argoproj.io/hook"] == "PostDelete")
    );
    assert!(objects.len() == 4 && !printed.contains("helm.sh"), "{printed}");
}

#[test]
fn no_hook_is_printed_that_could_not_work() {
    let mut unnamed = operator();
    unnamed[2]["rules"].as_array_mut().unwrap().pop();
    unnamed.push(object("v1", "Namespace", "apps", json!({})));
    let home = Home::with(&[
        ("unnamed.yaml", stream(&unnamed).as_bytes()),
        ("none.yaml", stream(&[config_map("a")]).as_bytes()),
    ]);
    let hook =
        |arguments: &str| home.run(&format!("hook {arguments} -n apps --image example.com/leftovers:1"));
    hook("-f none.yaml").fails_with(&["no lock"]);
    hook("deploy/apps/operator").fails_with(&["is not a Lease"]);
    hook("lease/apps/{{.Values.x}}").fails_with(&["no valid name"]);
    hook("-f unnamed.yaml").exits(2).warns("add it as lease/kube-system/NAME");
    hook("-f unnamed.yaml lease/kube-system/leader").exits(0).warns("deleted before the Job");
}
