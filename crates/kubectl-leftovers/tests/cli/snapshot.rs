//! Snapshots, and the difference between two.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use leftovers_cluster::files;
use serde_json::json;

use crate::clean::helm_and_kustomize::release;
use crate::support::manifests::{
    api_service, binding, cluster_role, config_map, deployment, labelled, lease, object, orphaned, service,
};
use crate::support::{Cluster, Run};

fn names(diff: &Run, list: &str) -> Vec<String> {
    let diff = diff.json();
    diff[list].as_array().unwrap().iter().map(|object| object["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_upgrade_fails_the_gate_until_the_clean_that_it_suggests() {
    let cluster = Cluster::start();
    release(&cluster, 1);
    cluster.run("snapshot before.gz").exits(0);
    cluster.run("diff before.gz --fail-on added").exits(0).says("0 added, 0 removed");
    release(&cluster, 2);

    let diff = cluster.run("diff before.gz -o json --fail-on certain").exits(0);
    assert_eq!(
        (names(&diff, "added").len(), names(&diff, "removed").len(), diff.verdicts().len()),
        (4, 0, 4)
    );
    let gate = cluster.run("diff before.gz --fail-on likely").exits(1).says("4 duplicated");
    let (_, suggestion) = gate.stdout.lines().last().unwrap().split_once("kubectl leftovers ").unwrap();
    cluster.run(&format!("{suggestion} --yes --settle 0s")).exits(0);

    cluster.run("diff before.gz --fail-on likely").exits(0).says("4 added, 4 removed, 0 duplicated");
    cluster.run("diff before.gz --fail-on added").exits(1);
}

/// With two generations of a Secret, a dead binding and a dead APIService, and their snapshot `cluster.gz`.
fn snapshotted() -> Cluster {
    let cluster = Cluster::start();
    release(&cluster, 1);
    release(&cluster, 2);
    cluster.kubectl("annotate secrets --all -n apps example.com/hint=hunter3");
    cluster.apply(&[
        &cluster_role("manager"),
        &binding("manager", "removed"),
        &api_service("hats.example.com", "removed", "hats"),
    ]);
    cluster.wait("apiservice/v1.hats.example.com --for=condition=Available=False");
    cluster.run("snapshot cluster.gz").exits(0);
    cluster
}

#[test]
fn a_snapshot_gives_the_findings_of_its_cluster() {
    let cluster = snapshotted();
    let flags = "--keep-revisions 0";
    let live = cluster.scan(flags).exits(0);
    assert!(
        live.verdicts().iter().any(|verdict| verdict.starts_with("secret/") && verdict.ends_with("certain"))
    );
    assert_eq!(cluster.scan(&format!("{flags} -f cluster.gz")).exits(0).json(), live.json());
    cluster.run("explain clusterrole/manager -f cluster.gz --min-age 0s").exits(0).says("(stranded)");
}

#[test]
fn a_snapshot_holds_no_secret_value() {
    let cluster = snapshotted();
    let file = std::fs::read(cluster.0.folder().join("cluster.gz")).unwrap();
    let text = files::decompress(file.as_slice()).unwrap();
    assert!(text.contains("example.com/hint") && !text.contains("hunter") && !text.contains("aHVudGVy"));
}

#[test]
fn a_secret_in_a_custom_resource_is_blanked_and_what_it_names_stays_in_use() {
    let cluster = Cluster::start();
    cluster.0.define("example.com/v1", "Bundle").unwrap();
    let spec = json!({
        "manifest": {"apiVersion": "v1", "kind": "Secret", "stringData": {"password": "hunter2"}},
        "text": "kind: Secret\nstringData: {password: hunter3, settings: needed}",
    });
    let bundle = object("example.com/v1", "Bundle", "login", json!({"spec": spec}));
    cluster.apply(&[&bundle, &orphaned(config_map("needed")), &orphaned(config_map("left"))]);
    cluster.await_verdicts(&["configmap/left certain", "configmap/needed likely"]);
    cluster.run("snapshot cluster.gz").exits(0);

    let file = std::fs::read(cluster.0.folder().join("cluster.gz")).unwrap();
    let text = files::decompress(file.as_slice()).unwrap();
    assert!(text.contains("stringData") && !text.contains("hunter"));
    assert_eq!(cluster.scan("-f cluster.gz").exits(0).json(), cluster.scan("").exits(0).json());
}

#[test]
fn a_secret_is_blanked_in_a_config_map_in_a_script_and_in_base64() {
    let cluster = Cluster::start();
    cluster.0.define("example.com/v1", "Bundle").unwrap();
    let manifest = "kind: Secret\nstringData: {password: hunter2, settings: needed}\n";
    let encoded = [manifest.into(), files::compress(manifest.as_bytes()).unwrap()]
        .map(|bytes: Vec<u8>| STANDARD.encode(bytes));
    cluster.write("secret.yaml", manifest);
    cluster.write(
        "kustomization.yaml",
        "{namespace: apps, configMapGenerator: [{name: addons, files: [secret.yaml]}]}",
    );
    cluster.kubectl("apply -k .");
    let newer = object("v1", "ConfigMap", "addons-hhkmfcgk2k", json!({"data": {"version": "2"}}));
    let mut web = deployment("web", &["addons-hhkmfcgk2k"]);
    web["spec"]["template"]["spec"]["containers"][0]["args"] =
        json!([format!("kubectl apply -f - <<END\n{manifest}END")]);
    cluster.apply(&[
        &newer,
        &web,
        &orphaned(config_map("needed")),
        &object("v1", "ConfigMap", "packed", json!({"binaryData": {"all.gz": encoded[1]}})),
        &object("example.com/v1", "Bundle", "login", json!({"spec": {"resources": encoded, "wrapped": format!("{}\n{}\n", &encoded[0][..64], &encoded[0][64..])}})),
    ]);
    cluster.wait("deployment/web -n apps --for=jsonpath={.status.replicas}=1");
    cluster.run("snapshot cluster.gz").exits(0);

    let text = cluster.shell("gzip -dc cluster.gz").exits(0).stdout;
    for value in ["hunter2", &encoded[0][..64], &encoded[1]] {
        assert!(!text.contains(value), "{value}");
    }
    let live = cluster.scan("").exits(0).verdicts();
    assert!(
        matches!(&live[..], [old, needed] if old.ends_with("certain") && needed == "configmap/needed likely"),
        "{live:?}"
    );
    assert_eq!(cluster.scan("-f cluster.gz").exits(0).verdicts(), live);
}

#[test]
fn a_diff_shows_only_what_is_known_to_be_a_lasting_change() {
    let cluster = Cluster::start();
    let (secret, settings) = (object("v1", "Secret", "login", json!({})), config_map("settings"));
    cluster.apply(&[
        &deployment("web", &[]),
        &lease("lock", "laptop"),
        &secret,
        &settings,
        &labelled(binding("old", "removed"), "app", "old"),
    ]);
    cluster.grant("viewer", &["get", "list"], "secrets", &[]);
    cluster.await_verdicts(&["clusterrolebinding/old certain", "lease/lock likely"]);
    cluster.run("snapshot before.gz").exits(0);

    cluster.kubectl("delete cm/settings -n apps");
    cluster.apply(&[
        &deployment("web", &["settings"]),
        &lease("lock", "desktop"),
        &settings,
        &service("web"),
        &binding("new", "removed"),
    ]);
    cluster.kubectl("create namespace fresh");
    cluster.wait("--for=create endpoints/web -n apps");
    cluster.wait("deployment/web -n apps --for=jsonpath={.status.replicas}=2");
    cluster.run("snapshot after.gz --as viewer").exits(3);

    for after in ["", "after.gz"] {
        let diff = cluster.run(&format!("diff before.gz {after} -o json --fail-on certain")).exits(1);
        assert_eq!(
            (names(&diff, "added"), names(&diff, "removed")),
            (vec!["fresh".into(), "web".into(), "new".into()], vec![])
        );
        assert_eq!(diff.verdicts(), ["clusterrolebinding/new certain"]);
    }
    cluster.run("diff before.gz after.gz").exits(3).warns("blind spot: secrets");
}
