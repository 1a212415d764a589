use serde_json::json;

use super::mocks::Mock;
use super::{OURS, Setup};
use crate::support::Cluster;

#[test]
fn a_refresh_token_is_spent_only_if_the_next_is_saved_for_kubectl() {
    let setup = Setup::on(Cluster::start());
    let cluster = &setup.cluster;
    cluster.kubectl("create serviceaccount person -n apps");
    cluster
        .kubectl("create clusterrolebinding person --clusterrole=cluster-admin --serviceaccount=apps:person");
    let issuer = Mock::issuer(cluster.kubectl("create token person -n apps").trim().to_owned());
    let config = json!({"idp-issuer-url": format!("http://{}", issuer.address), "client-id": "1234", "refresh-token": "first"});
    let user = json!({"auth-provider": {"name": "oidc", "config": config}});
    setup.configure(&json!({}), &user);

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
