//! The rule `dropped`, and `prune`.

use jiff::{SignedDuration, Timestamp};
use leftovers_testbed::wait_until;
use serde_json::{Value, json};

use crate::support::Cluster;
use crate::support::manifests::{config_map, deployment, labelled, object, service};
use crate::support::operator_chart::{stream, write_chart};

const PRUNE: &str = "prune --yes --settle 0s";

/// Version 1.0 has a second workload, with its settings. It also has settings that 2.0 still reads, and does not ship.
fn manifests(version: &str) -> Vec<Value> {
    let mut operator = deployment("mill", &["shared"]);
    operator["spec"]["template"]["spec"]["serviceAccountName"] = "mill".into();
    operator["spec"]["template"]["spec"]["containers"][0]["image"] =
        format!("example.com/mill:{version}").into();
    let mut all = vec![
        object("v1", "ServiceAccount", "mill", json!({})),
        config_map("mill"),
        config_map("mill-ui"),
        service("mill"),
        operator,
    ];
    if version == "1.0" {
        all.extend([config_map("shared"), config_map("sweeps"), deployment("sweeper", &["sweeps"])]);
    }
    let label =
        |one| labelled(labelled(one, "app.kubernetes.io/name", "mill"), "app.kubernetes.io/version", version);
    all.into_iter().map(label).collect()
}

/// Applies a version, and saves it under its number. Writes that lie within seconds count as one apply.
fn apply(cluster: &Cluster, version: &str) {
    cluster.write(version, stream(&manifests(version)));
    cluster.kubectl(&format!("apply --server-side -f {version}"));
}

fn let_time_pass() {
    let until = Timestamp::now() + SignedDuration::from_secs(7);
    wait_until("a write counts as another apply", || Ok(Timestamp::now() > until)).unwrap();
}

/// Leaves the Deployment `sweeper` and the ConfigMap `sweeps`.
fn upgrade(cluster: &Cluster) {
    apply(cluster, "1.0");
    let_time_pass();
    apply(cluster, "2.0");
}

#[test]
fn an_upgrade_is_foretold_found_pruned_and_undone() {
    let cluster = Cluster::start();
    apply(&cluster, "1.0");
    cluster.write("2.0", stream(&manifests("2.0")));
    cluster
        .run("lint -f 2.0 --from 1.0")
        .exits(0)
        .says("Deployment apps/sweeper")
        .says("Deployment apps/mill still refers to it");
    let leaves = cluster.run("check -f 2.0 -o json").exits(0).json()["leaves"].clone();
    let names: Vec<_> = leaves.as_array().unwrap().iter().map(|leaf| &leaf["object"]["name"]).collect();
    assert_eq!(names, ["shared", "sweeps", "sweeper"]);
    cluster.run(&format!("{PRUNE} -f 2.0")).fails_with(&["not what is applied", "nothing was changed"]);
    cluster.run("snapshot before.gz").exits(0);

    let_time_pass();
    cluster.create(&labelled(config_map("runbook"), "app.kubernetes.io/name", "mill"));
    apply(&cluster, "2.0");
    assert_eq!(cluster.scan("").verdicts(), ["configmap/sweeps likely", "deployment/sweeper likely"]);
    cluster.run("diff before.gz --fail-on likely").exits(1);
    cluster.run("clean --include likely --yes --settle 0s").says("wants a replica");
    cluster.write("part", stream(&manifests("2.0")[4..]));
    cluster.run(&format!("{PRUNE} -f part")).fails_with(&["a part of the installation"]);
    cluster.write("other", stream(&[config_map("runbook")]));
    cluster.run(&format!("{PRUNE} -f other")).fails_with(&["none of its workloads"]);
    cluster.run(&format!("{PRUNE} mil")).fails_with(&["no installation is named mil", "mill"]);
    assert_eq!(cluster.writes(), [""; 0]);

    for how in ["mill", "-f 2.0"] {
        cluster.run(&format!("{PRUNE} {how}")).exits(0).says("1 running workload");
        let left = ["deployment/sweeper", "cm/sweeps", "cm/shared", "cm/runbook", "deployment/mill"]
            .map(|one| cluster.has(one));
        assert_eq!(left, [false, false, true, true, true]);
        cluster.run(&format!("{PRUNE} {how}")).exits(0).says("Nothing to prune");
        cluster.run("restore latest --yes").exits(0);
        assert!(cluster.has("deployment/sweeper") && cluster.has("cm/sweeps"));
        // What was restored is as new as any object, so it takes another upgrade to show it as dropped.
        cluster.kubectl("delete -f 1.0");
        upgrade(&cluster);
    }
}

#[test]
fn a_saved_plan_does_nothing_after_a_rollback() {
    let cluster = Cluster::start();
    upgrade(&cluster);
    cluster.run("prune mill --save-plan by-name").exits(0);
    cluster.run("prune -f 2.0 --save-plan by-file").exits(0);
    cluster.run("apply by-file --dry-run").exits(0).says("Deployment").says("sweeper");
    apply(&cluster, "1.0");
    for plan in ["by-name", "by-file"] {
        cluster.run(&format!("apply {plan} --yes --settle 0s")).exits(3).says("Nothing to do");
    }
    assert_eq!((cluster.scan("").verdicts(), cluster.writes()), (vec![], vec![]));
}

#[test]
fn what_a_failed_helm_upgrade_made_is_dropped_by_the_next() {
    let cluster = Cluster::start();
    let (kept, password) = (config_map("kept"), crate::support::manifests::secret("login", "hunter2"));
    write_chart(&cluster, "chart", &[kept.clone(), password.clone()]);
    cluster.helm("install shop chart -n apps").exits(0);
    let invalid = object("v1", "Service", "invalid", json!({"spec": {"ports": [{"port": 0}]}}));
    write_chart(&cluster, "chart", &[kept.clone(), password.clone(), config_map("halfway"), invalid]);
    cluster.helm("upgrade shop chart -n apps").exits(1);
    assert_eq!(cluster.scan("").verdicts(), [""; 0]);

    write_chart(&cluster, "chart", &[kept, password]);
    cluster.helm("upgrade shop chart -n apps").exits(0);
    assert_eq!(cluster.scan("").verdicts(), ["configmap/halfway likely"]);
    cluster.run("snapshot now.gz").exits(0);
    assert_eq!(cluster.scan("-f now.gz").verdicts(), ["configmap/halfway likely"]);
    cluster.shell("zcat now.gz | grep -e hunter2 -e aHVudGVyMg -e H4sI -e SDRzSU").exits(1);
    cluster.run(&format!("{PRUNE} shop")).exits(0);
    assert_eq!(["cm/halfway", "cm/kept", "secret/login"].map(|one| cluster.has(one)), [false, true, true]);
}
