//! Clusters in which a leftover blocks other requests.

use leftovers_testbed::wait_until;

use crate::support::manifests::{api_service, binding, cluster_role, dead_webhook};
use crate::support::{CLEAN, Cluster};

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
    cluster
        .run("scan --min-age 0s --fail-on blocking")
        .exits(1)
        .says("removed: 3 certain, 1 likely (blocks-requests)");
    cluster.run(&format!("{CLEAN} --include likely --owner removed")).exits(0).says("Removed 4 of 4");
    cluster.apply(&[&cluster_role("clutter"), &binding("clutter", "removed")]);
    cluster.run("scan --min-age 0s --fail-on blocking").exits(0).says("1 certain");
    let restore = cluster.run("restore latest --yes").exits(0);
    assert_eq!(restore.stdout.lines().nth_back(1), Some("restored ValidatingWebhookConfiguration policy"));
    assert_eq!(cluster.contents(&all), before);
}
