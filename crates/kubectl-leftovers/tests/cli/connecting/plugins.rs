use serde_json::{Value, json};

use super::Setup;
use crate::support::manifests::{config_map, orphaned};
use crate::support::{CLEAN, Cluster};

const VERSION: &str = "client.authentication.k8s.io/v1";

/// It notes each start, and what it was told, in the file `starts`.
pub(super) fn plugin(status: &Value) -> Value {
    let answer = json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": status});
    json!({
        "apiVersion": VERSION, "interactiveMode": "IfAvailable", "provideClusterInfo": true, "command": "/bin/sh",
        "args": ["-c", r#"printf '%s\n' "$KUBERNETES_EXEC_INFO" >> starts; printf %s "$ANSWER""#],
        "env": [{"name": "ANSWER", "value": answer.to_string()}],
    })
}

#[test]
fn a_credential_plugin_is_started_once_and_told_what_kubectl_tells_it() {
    let setup = Setup::on(Cluster::start());
    let cluster = &setup.cluster;
    let soon = format!("{:.0}", jiff::Timestamp::now() + jiff::SignedDuration::from_secs(55));
    let status = json!({"token": setup.token, "clientCertificateData": "", "clientKeyData": "", "expirationTimestamp": soon});
    let extension = json!({"name": "client.authentication.k8s.io/exec", "extension": {"audience": "shop"}});
    setup.configure(&json!({"extensions": [extension]}), &json!({"token": "", "exec": plugin(&status)}));
    setup.both_work("", &[]);
    let told: Vec<Value> = cluster
        .read("starts")
        .lines()
        .filter(|line| !line.is_empty())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(told.len() == 2 && told[0] == told[1], "{told:?}");

    cluster.write("starts", "");
    cluster.apply(&[&orphaned(config_map("left"))]);
    setup.ours(&format!("{CLEAN} --backup-namespace apps"), &[]).exits(0).says("Removed 1");
    assert_eq!(cluster.read("starts").lines().count(), 1);

    let mut missing = plugin(&status);
    (missing["command"], missing["installHint"]) =
        ("cloud-login".into(), "Get it with:\n  cloud install login".into());
    setup.configure(&json!({}), &json!({"exec": missing}));
    setup.both_fail("", &[], &["cloud-login cannot be started", "Get it with: cloud install login"]);
    setup.both_work(&format!("--token {}", setup.token), &[]);
}

#[test]
fn a_token_that_the_server_stops_taking_is_renewed_within_a_run() {
    let setup = Setup::on(Cluster::start());
    let cluster = &setup.cluster;
    cluster.kubectl("create serviceaccount cleaner -n apps");
    cluster.kubectl(
        "create clusterrolebinding cleaner --clusterrole=cluster-admin --serviceaccount=apps:cleaner",
    );
    cluster.kubectl("create secret generic login -n apps");
    cluster.write(
        "token",
        cluster.kubectl("create token cleaner -n apps --bound-object-kind=Secret --bound-object-name=login"),
    );
    cluster.apply(&[&orphaned(config_map("left"))]);
    setup.configure(&json!({}), &json!({"tokenFile": "token"}));

    // The server remembers a token for ten seconds, and the pause outlasts that.
    std::thread::scope(|scope| {
        let run = scope.spawn(|| setup.ours("clean --yes --min-age 0s --settle 14s", &[]));
        leftovers_testbed::wait_until("the first reading", || {
            Ok(cluster
                .0
                .requests()?
                .iter()
                .any(|event| event["objectRef"]["resource"] == "selfsubjectaccessreviews"))
        })
        .unwrap();
        cluster.write("token", &setup.token);
        cluster.kubectl("delete secret login -n apps");
        run.join().unwrap().exits(0).says("Removed 1");
    });
    let requests = cluster.0.requests().unwrap();
    assert_eq!(
        requests.iter().find(|event| event["verb"] == "delete").unwrap()["user"]["username"],
        "product"
    );
}

#[test]
fn a_plugin_that_the_kuberc_denies_is_never_started() {
    let setup = Setup::on(Cluster::start());
    setup.configure(&json!({}), &json!({"exec": plugin(&json!({"token": setup.token}))}));
    let run = |preferences: &str, kuberc| {
        setup.cluster.write("starts", "");
        setup.cluster.write(
            "kuberc",
            format!("apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n{preferences}"),
        );
        setup.ours(super::OURS, &[("KUBERC", kuberc), ("PATH", "/bin")])
    };
    let list =
        |entry: &str| format!("credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{entry}]");
    for (preferences, cause) in [
        ("credentialPluginPolicy: DenyAll", "is denied by"),
        ("credentialPluginPolicy: denyall", "AllowAll, DenyAll or Allowlist"),
        ("credentialPluginPolicy: [", "cannot be read"),
        (&list("{command: /opt/sh}"), "is not in the credentialPluginAllowlist"),
    ] {
        run(preferences, "kuberc").fails_with(&[cause, "kuberc"]);
        assert_eq!(setup.cluster.read("starts"), "");
        run(preferences, "off").exits(0);
    }
    for preferences in
        ["aliases: []", "credentialPluginPolicy: AllowAll", &list("{command: sh}"), &list("{name: /bin/sh}")]
    {
        run(preferences, "kuberc").exits(0);
    }
}
