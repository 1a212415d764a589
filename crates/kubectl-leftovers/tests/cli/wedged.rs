//! Clusters in which a leftover blocks other requests.

use leftovers_testbed::wait_until;
use serde_json::json;

use crate::manifests::{api_service, binding, cluster_role, config_map, dead_webhook, object};
use crate::support::{CLEAN, Cluster};

#[test]
fn the_commands_that_explain_names_free_a_terminating_namespace() {
    let cluster = Cluster::start();
    cluster.0.define("example.com/v1", "Gadget").unwrap();
    let gadget = object(
        "example.com/v1",
        "Gadget",
        "stuck",
        json!({"metadata": {"finalizers": ["example.com/cleanup"]}}),
    );
    cluster.apply(&[&gadget, &config_map("guarded"), &api_service("hats.example.com", "removed", "hats")]);
    cluster.apply(&[&dead_webhook("policy", "configmaps")]);
    let refused = || cluster.0.kubectl("delete cm/guarded -n apps --dry-run=server").is_err();
    wait_until("the webhook is in force", || Ok(refused())).unwrap();
    cluster.kubectl("delete namespace apps --wait=false");

    let expected = [
        "apiservice/v1.hats.example.com",
        "validatingwebhookconfiguration/policy",
        "gadget.example.com/stuck -n apps",
    ];
    let offers = || {
        let explanation = cluster.run("explain ns/apps --min-age 0s").exits(0).stdout;
        explanation
            .lines()
            .filter_map(|line| Some(line.split_once("leftovers clean ")?.1.replace(" --min-age 0s", "")))
            .collect::<Vec<_>>()
    };
    wait_until("every blocker is named", || Ok(offers() == expected)).unwrap();
    cluster
        .run("explain ns/apps --min-age 0s")
        .says("Gadget apps/stuck waits for the finalizer example.com/cleanup");
    cluster.run("clean --dry-run --min-age 0s --include likely").exits(0).says("Left out: Gadget apps/stuck");

    for offer in expected {
        cluster.run(&format!("{CLEAN} {offer}")).exits(0);
    }
    cluster.wait("--for=delete namespace/apps");
}

#[test]
fn a_dead_webhook_blocks_neither_the_removal_nor_the_restore() {
    let cluster = Cluster::start();
    cluster.apply(&[&cluster_role("manager"), &binding("manager", "removed")]);
    cluster.apply(&[&api_service("hats.example.com", "removed", "hats"), &dead_webhook("policy", "*")]);
    let refused = || cluster.0.kubectl("delete clusterrolebinding/manager --dry-run=server").is_err();
    wait_until("the webhook is in force", || Ok(refused())).unwrap();

    let all = [
        "apiservice/v1.hats.example.com",
        "clusterrole/manager",
        "clusterrolebinding/manager",
        "validatingwebhookconfiguration/policy",
    ];
    let before = cluster.contents(&all);
    cluster.run("scan --min-age 0s").says("removed: 3 certain, 1 likely");
    cluster.run(&format!("{CLEAN} --include likely --owner removed")).exits(0).says("Removed 4 of 4");
    let restore = cluster.run("restore latest --yes").exits(0);
    assert_eq!(restore.stdout.lines().nth_back(1), Some("restored ValidatingWebhookConfiguration policy"));
    assert_eq!(cluster.contents(&all), before);
}
