use serde_json::json;

use super::mocks::Mock;
use super::{OURS, Setup};
use crate::support::{BINARY, Cluster, Run};

/// With an issuer that renews its token once, and the user's entry.
fn set_up() -> (Setup, Mock, serde_json::Value) {
    let setup = Setup::on(Cluster::start());
    let cluster = &setup.cluster;
    cluster.kubectl("create serviceaccount person -n apps");
    cluster
        .kubectl("create clusterrolebinding person --clusterrole=cluster-admin --serviceaccount=apps:person");
    let issuer = Mock::issuer(cluster.kubectl("create token person -n apps").trim().to_owned());
    let config = json!({"idp-issuer-url": format!("http://{}", issuer.address), "client-id": "1234", "refresh-token": "first"});
    let user = json!({"auth-provider": {"name": "oidc", "config": config}});
    setup.configure(&json!({}), &user);

    (setup, issuer, user)
}

#[test]
#[ignore = "needs user namespaces; `cargo xtask image-test` runs it"]
fn the_next_token_is_saved_in_a_kubeconfig_that_is_mounted_by_itself() {
    let (setup, _issuer, _) = set_up();
    setup.cluster.write("mounted", "");
    let script = format!("mount --bind config mounted && KUBECONFIG=mounted exec \"$0\" {OURS}");
    Run::of(setup.cluster.0.command("unshare").args([
        "--user",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        &script,
        BINARY,
    ]))
    .exits(0);
    assert!(setup.cluster.read("config").contains("refresh-token: second"));
}

#[test]
fn a_refresh_token_is_spent_only_if_the_next_is_saved_for_kubectl() {
    let (setup, issuer, user) = set_up();
    let cluster = &setup.cluster;
    cluster.write("config.lock", "");
    setup.ours(OURS, &[]).fails_with(&["could not be saved", "config.lock"]);
    assert!(issuer.take_seen().is_empty());
    std::fs::remove_file(cluster.0.folder().join("config.lock")).unwrap();

    setup.ours(OURS, &[]).exits(0);
    assert!(cluster.read("config").contains("refresh-token: second") && !issuer.take_seen().is_empty());
    setup.both_work("", &[]);
    assert!(issuer.take_seen().is_empty() && !cluster.0.folder().join("config.lock").exists());

    setup.configure(&json!({}), &user);
    setup.both_fail("", &[], &["invalid_grant", "log in again"]);
}
