//! Hints, expiry, users' own rules, notifications and fleets.

use serde_json::{Value, json};

use crate::controller::chart::Release;
use crate::support::manifests::{config_map, deployment, object, orphaned};
use crate::support::{CLEAN, Cluster, webhook};

#[test]
fn exactly_the_idle_objects_get_a_hint() {
    let cluster = Cluster::start();
    cluster.0.define("example.com/v1", "Widget").unwrap();
    cluster.0.define("example.com/v1", "Idle").unwrap();
    let manifests = include_str!("../fixtures/unused.yaml");
    cluster.0.apply(manifests).unwrap();
    cluster.kubectl(
        r#"patch pod/idle-pod --subresource=status --type=merge -p {"status":{"phase":"Succeeded"}}"#,
    );
    cluster.wait("--for=jsonpath={.status.replicas}=1 deployment/web");
    cluster
        .kubectl(r#"patch deployment/web --type=merge -p {"spec":{"template":{"spec":{"volumes":null}}}}"#);
    cluster.wait("--for=condition=Complete job/idle-job");

    let items = serde_saphyr::from_str::<Value>(manifests).unwrap()["items"].as_array().unwrap().clone();
    let name = |item: &Value| {
        format!("{}/{} hint", item["kind"].as_str().unwrap(), item["metadata"]["name"].as_str().unwrap())
    };
    let mut expected: Vec<_> =
        items.iter().map(|item| name(item).to_lowercase()).filter(|name| name.contains("idle")).collect();
    expected.push("customresourcedefinition/idles.example.com hint".to_owned());
    expected.sort();
    assert_eq!(cluster.scan("--rule unused --fail-on likely").exits(0).verdicts(), expected);
    // These two point at something that is gone, which is evidence.
    let dead = ["horizontalpodautoscaler/idle-scaler likely", "volumeattachment/idle-attachment likely"];
    assert_eq!(cluster.scan("").verdicts(), dead);

    cluster.run(&format!("{CLEAN} --rule unused --include likely")).exits(0).says("Nothing to remove.");
    cluster
        .run(&format!("{CLEAN} --rule unused pvc/idle-claim cm/idle-config"))
        .exits(0)
        .says("Removed 2 of 2.");
}

#[test]
fn a_webhook_hears_of_a_removal_as_inert_text() {
    let cluster = Cluster::start();
    cluster.apply(&[&orphaned(object("v1", "Secret", "likely", json!({})))]);
    let values =
        "{mode: clean, grace: 1s, minAge: 0s, notifications: {secretName: slack, clusterName: staging}}";
    let release = Release::install(&cluster, values);
    let (url, heard) = webhook::start(None);
    let replica = release
        .run_with(0, &[("KUBECONFIG", release.kubeconfig.as_ref()), ("LEFTOVERS_NOTIFY_URL", url.as_ref())]);
    replica.await_log("cannot notify", "HTTP 500");
    let mut hostile = config_map("hostile");
    hostile["metadata"]["annotations"]["leftovers/owner"] = "Deployment.apps/apps/<!channel>@all".into();
    cluster.apply(&[&hostile]);
    replica.wait("the webhook hears", || heard.lock().unwrap().contains("removed ConfigMap apps/hostile"));
    assert_eq!(replica.actions("warned"), 1);
    assert!(replica.logged("cannot notify", "s3cr3t").is_empty());
    let text = heard.lock().unwrap().clone();
    assert!(
        text.contains("leftovers in staging") && text.contains("will remove ConfigMap apps/hostile"),
        "{text}"
    );
    assert!(
        text.contains("(missing-owner: ") && text.contains(". To undo: kubectl leftovers restore "),
        "{text}"
    );
    assert!(text.contains("&lt;!channel&gt;") && !text.contains("@all"), "{text}");
}

#[test]
fn an_expired_preview_goes_only_under_its_opt_in() {
    let cluster = Cluster::start();
    let expiring = |mut object: Value, ttl: &str| {
        object["metadata"]["annotations"]["janitor/ttl"] = ttl.into();
        object
    };
    let namespace = |name, ttl| expiring(object("v1", "Namespace", name, json!({})), ttl);
    let mut web = deployment("web", &[]);
    web["metadata"]["namespace"] = "preview".into();
    cluster.apply(&[
        &namespace("preview", "1s"),
        &web,
        &namespace("typo", "1 day"),
        &expiring(config_map("note"), "1s"),
    ]);
    let values = "
mode: clean
grace: 1s
minAge: 0s
config: {rules: {expired: true}}
extraRules: [{apiGroups: ['*'], resources: ['*'], verbs: [get]}, {apiGroups: [''], resources: [namespaces], verbs: [delete]}]";
    let release = Release::install(&cluster, values);
    let mut replica = release.run(0);
    replica.await_log("found", "Namespace preview");
    replica.await_log("a rule could not judge", "janitor/ttl=1 day is ignored");
    // Once this one is removed, the Namespace would have been.
    cluster.apply(&[&orphaned(config_map("witness"))]);
    replica.wait("the witness is removed", || replica.actions("removed") == 1);
    assert_eq!(replica.actions("warned"), 1);
    cluster
        .run(&format!("{CLEAN} --rule expired --include likely --dry-run"))
        .exits(0)
        .says("Left out: Namespace preview");

    crate::support::signal(replica.process.id(), "TERM");
    assert!(replica.process.wait().unwrap().success());
    let config = json!({"rules": {"expired": true}, "removeUnattended": [{"rule": "expired", "kinds": ["Namespace"], "deleteData": true}]});
    cluster.kubectl(&format!(
        "patch cm/leftovers -n ops -p {}",
        json!({"data": {"config.yaml": config.to_string()}})
    ));
    let replica = release.run(0);
    cluster.apply(&[&namespace("later", "5s")]);
    replica.wait("both are removed", || replica.actions("removed") == 2);
    assert_eq!(
        ["ns/preview", "ns/later", "ns/typo", "cm/note"].map(|name| cluster.has(name)),
        [false, false, true, true]
    );
}
