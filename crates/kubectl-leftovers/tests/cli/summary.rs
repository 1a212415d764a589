//! The first screen of a messy cluster, and clearing it up in few plans.

use serde_json::{Value, json};

use crate::support::manifests::{binding, claim, cluster_role, dead_webhook, deployment, object, orphaned};
use crate::support::{Cluster, Home};

/// So many operators were removed, each with its namespace. The webhook of every third still refuses Ingresses.
fn messy(operators: usize) -> Cluster {
    let cluster = Cluster::start();
    for number in 0..operators {
        let name = format!("operator-with-a-long-name-{number}");
        let mut webhook = dead_webhook(&name, "ingresses");
        webhook["webhooks"][0]["clientConfig"]["service"]["namespace"] = name.clone().into();
        cluster.apply(
            &[&cluster_role(&name), &binding(&name, &name), &webhook][..if number % 3 == 0 { 3 } else { 2 }],
        );
    }
    cluster
}

#[test]
fn a_summary_fits_a_screen_and_a_pipe_gets_the_table() {
    let cluster = messy(25);
    let summary =
        cluster.run("scan -o summary --min-age 0s").exits(0).says("Hurting now").says("more").stdout;
    assert!(summary.lines().count() <= 40, "{summary}");
    assert!(
        summary.lines().all(|line| line.chars().count() <= 80 || line.trim_start().starts_with("kubectl ")),
        "{summary}"
    );
    assert!(
        summary.contains("\n    kubectl leftovers uninstall operator-with-a-long-name-0 --min-age 0s\n"),
        "{summary}"
    );

    let table = cluster.run("scan --min-age 0s").says("CONFIDENCE").stdout;
    assert_eq!(table.matches("\noperator-with-a-long-name-0: ").count(), 1);
    let in_a_terminal = |rows| {
        cluster
            .shell(&format!("script -qec 'stty rows {rows} cols 120; kubectl leftovers scan' /dev/null"))
            .stdout
    };
    assert_eq!([24, 900].map(|rows| in_a_terminal(rows).contains("CONFIDENCE")), [false, true]);
    for format in ["markdown", "html"] {
        cluster
            .run(&format!("scan -o {format}"))
            .says("as read at")
            .says("kubectl leftovers uninstall operator-with-a-long-name-24");
    }
}

#[test]
fn several_installations_go_in_one_plan_with_one_backup() {
    let cluster = messy(3);
    cluster.apply(&[&deployment("web", &[])]);
    cluster.run("snapshot before.gz").exits(0);
    let both = "uninstall operator-with-a-long-name-0 operator-with-a-long-name-1";
    cluster
        .run(&format!("{both} no-such-thing --yes"))
        .fails_with(&["no installation is named no-such-thing"]);
    cluster.run(&format!("{both} deploy/web -n apps --yes")).exits(2);
    cluster.run(&format!("{both} --save-plan plan")).exits(0);
    cluster.run("apply plan --yes --settle 0s").exits(0);
    assert_eq!(
        [0, 1, 2].map(|number| cluster.has(&format!("clusterrole/operator-with-a-long-name-{number}"))),
        [false, false, true]
    );
    cluster.run(&format!("{both} --yes --settle 0s")).exits(0).says("Nothing to remove");
    assert_eq!(cluster.run("backups --no-headers").says(both).stdout.lines().count(), 1);
    cluster
        .run("diff before.gz")
        .says("Removed from operator-with-a-long-name-0 (removed)")
        .says("No installation that runs gained or lost");
    cluster.kubectl("delete deployment/web -n apps");
    cluster.run("diff before.gz").says("Installations that run and changed: web.");
}

#[test]
fn every_stuck_namespace_is_freed_at_once() {
    let cluster = Cluster::start();
    cluster.run("unstick --all --yes").exits(0).says("No namespace is terminating");
    for name in ["one", "two"] {
        let mut held =
            object("v1", "ConfigMap", "held", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
        held["metadata"]["namespace"] = name.into();
        cluster.0.create_namespace(name).unwrap();
        cluster.apply(&[&held]);
        cluster.kubectl(&format!("delete namespace {name} --wait=false"));
        cluster.wait(&format!("configmap/held -n {name} --for=jsonpath={{.metadata.deletionTimestamp}}"));
    }
    cluster.run("unstick --all --save-plan plan").exits(0);
    cluster
        .run("apply plan --yes --settle 0s")
        .exits(0)
        .says("Namespace one is gone")
        .says("Namespace two is gone");
    assert_eq!(
        cluster
            .run("backups --no-headers")
            .says("unstick namespace/one namespace/two")
            .stdout
            .lines()
            .count(),
        1
    );
}

#[test]
fn a_team_finds_its_own_findings_and_gets_them_as_csv() {
    let cluster = messy(1);
    cluster.kubectl("label namespace apps team=search");
    cluster.apply(&[&orphaned(claim("data"))]);
    cluster.scan("-l team=search").warns("--namespace-selector");
    assert_eq!(
        cluster.scan("--namespace-selector team=search").verdicts(),
        ["persistentvolumeclaim/data likely"]
    );
    assert_eq!(
        cluster.scan("--namespace-selector team=serch").warns("no namespace matches").verdicts(),
        [""; 0]
    );
    cluster
        .run("clean --namespace-selector team=serch --min-age 0s --yes --settle 0s")
        .says("Nothing to remove");
    assert_eq!(cluster.scan("--impact blocks-requests").verdicts().len(), 1);
    let csv = cluster.run("scan -n apps -n default -o csv").exits(0).stdout;
    let row: Vec<_> = csv.lines().map(|line| line.split(',').skip(11).take(2).collect::<Vec<_>>()).collect();
    assert_eq!(row, [["ageDays", "size"], ["0", "1Gi"]]);
}

#[test]
fn the_help_is_grouped_and_leaves_the_connection_flags_to_options() {
    let home = Home::with(&[]);
    home.run("--help").exits(0).says("Look:").says("For operator authors:");
    assert!(!home.run("scan --help").says("Examples:").stdout.contains("--kubeconfig"));
    home.run("options").exits(0).says("--kubeconfig").says("--token");
}

#[test]
fn the_k9s_plugin_explains_objects_with_and_without_a_namespace() {
    let cluster = Cluster::start();
    cluster.apply(&[&deployment("web", &[])]);
    let file: Value = serde_saphyr::from_str(include_str!("../../../../contrib/k9s/plugins.yaml")).unwrap();
    for (values, said) in [
        (["deployments", "apps", "web", "apps"], "Deployment apps/web"),
        (["namespaces", "", "apps", "-"], "Namespace apps"),
    ] {
        let variables = ["$RESOURCE_NAME", "$RESOURCE_GROUP", "$NAME", "$NAMESPACE", "$CONTEXT"]
            .into_iter()
            .zip(values.into_iter().chain(["testbed"]));
        let fill = |word: &Value| {
            variables
                .clone()
                .find(|(name, _)| word == name)
                .map_or(word.as_str().unwrap(), |(_, value)| value)
                .to_owned()
        };
        let words: Vec<_> =
            file["plugins"]["leftovers-explain"]["args"].as_array().unwrap().iter().map(fill).collect();
        cluster
            .shell(&format!("echo | sh {}", shlex::try_join(words.iter().map(String::as_str)).unwrap()))
            .says(said);
    }
}
