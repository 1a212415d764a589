//! Objects that look left behind, and that a plain `clean` or `unstick` must leave since they are in use.

use std::collections::BTreeSet;

use leftovers_testbed::wait_until;
use serde_json::{Value, json};

use crate::support::manifests::{
    api_service, binding, config_map, dead_webhook, deployment, object, orphaned, secret,
};
use crate::support::{CLEAN, Cluster};

/// kustomize gives `{version: "1"}` and `"2"` these suffixes.
fn generations(base: &str) -> [Value; 2] {
    [("55ct8mc2df", "1"), ("hhkmfcgk2k", "2")].map(|(suffix, version)| {
        object("v1", "ConfigMap", &format!("{base}-{suffix}"), json!({"data": {"version": version}}))
    })
}

/// Its instances are stored as `v1`. The preferred `v2` has no `spec.rules`.
fn definition_with_a_dropped_field() -> Value {
    let version = |name: &str, spec: Value| {
        let schema =
            json!({"type": "object", "properties": {"spec": {"type": "object", "properties": spec}}});
        json!({"name": name, "served": true, "storage": name == "v1", "schema": {"openAPIV3Schema": schema}})
    };
    let versions = [version("v1", json!({"rules": {"type": "string"}})), version("v2", json!({}))];
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"plural": "monitors", "kind": "Monitor"}, "versions": versions});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "monitors.example.com",
        json!({"spec": spec}),
    )
}

#[test]
fn a_generated_name_is_found_inside_a_secret_and_in_a_stored_version() {
    let (cluster, bases) = (Cluster::start(), ["hidden", "stored", "unused"]);
    cluster.apply(&[&definition_with_a_dropped_field()]);
    cluster.wait("crd/monitors.example.com --for=condition=Established");
    for [old, new] in bases.map(generations) {
        cluster.apply(&[&old, &new]);
    }
    cluster.apply(&[
        &deployment("web", &bases.map(|base| format!("{base}-hhkmfcgk2k")).each_ref().map(String::as_str)),
        &secret("bootstrap", "hunter2 --config=hidden-55ct8mc2df"),
        &object("example.com/v1", "Monitor", "main", json!({"spec": {"rules": "stored-55ct8mc2df"}})),
    ]);
    let only_the_unused = ["configmap/unused-55ct8mc2df certain"];
    cluster.await_verdicts(&only_the_unused);

    cluster.run("snapshot now.gz").exits(0);
    assert_eq!(cluster.scan("-f now.gz").verdicts(), only_the_unused);
    let stored = cluster.shell("gzip -dc now.gz").exits(0).stdout;
    assert!(!stored.contains("hunter2") && !stored.contains("aHVudGVyM"));

    cluster.run(CLEAN).exits(0);
    assert_eq!(bases.map(|base| cluster.has(&format!("cm/{base}-55ct8mc2df"))), [true, true, false]);
}

#[test]
fn secrets_are_read_to_the_last_page_and_only_beside_a_generation_that_could_go() {
    let cluster = Cluster::start();
    let [old, new] = generations("settings");
    let web = deployment("web", &["settings-hhkmfcgk2k"]);
    let within = |namespace: &str, object: &Value| {
        let mut moved = object.clone();
        moved["metadata"]["namespace"] = namespace.into();
        moved
    };
    let other_namespaces = ["kept", "excluded", "single"];
    for namespace in other_namespaces {
        cluster.0.create_namespace(namespace).unwrap();
        let earlier = (namespace != "single").then_some(&old);
        let objects: Vec<_> = earlier
            .into_iter()
            .chain([&new, &web, &secret("login", "hunter2")])
            .map(|object| within(namespace, object))
            .collect();
        cluster.apply(&objects.iter().collect::<Vec<_>>());
    }
    cluster.kubectl("label namespace kept leftovers/keep=");
    cluster.write("config.yaml", "exclude: {namespaces: [excluded]}");
    let many: Vec<_> = (0..501).map(|number| secret(&format!("login-{number}"), "hunter2")).collect();
    cluster.apply(&[&old, &new, &web].into_iter().chain(&many).collect::<Vec<_>>());
    wait_until("a Pod in each namespace", || Ok(cluster.kubectl("get pods -A -o name").lines().count() == 4))
        .unwrap();
    assert_eq!(cluster.scan("--config config.yaml").verdicts(), ["configmap/settings-55ct8mc2df certain"]);

    cluster.apply(&[&secret("very-last", "--config=settings-55ct8mc2df")]);
    assert_eq!(cluster.scan("--config config.yaml").verdicts(), [""; 0]);
    let requests = cluster.0.requests().unwrap();
    let searches = requests.iter().filter(|event| event["requestURI"].as_str().unwrap().contains("Opaque"));
    let namespaces: BTreeSet<_> = searches.map(|event| event["objectRef"]["namespace"].as_str()).collect();
    assert_eq!(namespaces, [Some("apps")].into());
}

#[test]
fn clean_leaves_the_endpoints_of_a_service_the_binding_of_a_hub_and_the_api_of_a_running_server() {
    let cluster = Cluster::start();
    let subsets = json!({"subsets": [{"addresses": [{"ip": "192.0.2.7"}], "ports": [{"port": 5432}]}]});
    cluster.apply(&[
        &object("v1", "Service", "database", json!({"spec": {"ports": [{"port": 5432}]}})),
        &orphaned(object("v1", "Endpoints", "database", subsets)),
        &object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "deployer",
            json!({"rules": [{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]}]}),
        ),
        &binding("deployer", "only-in-the-hub"),
        &deployment("gauges", &[]),
        &api_service("gauges.metrics.k8s.io", "apps", "gauges"),
        &orphaned(config_map("left")),
    ]);
    cluster.run(CLEAN);
    assert!(!cluster.has("cm/left"));
    for object in ["endpoints/database", "clusterrolebinding/deployer", "apiservice/v1.gauges.metrics.k8s.io"]
    {
        assert!(cluster.has(object), "{object}");
    }
}

#[test]
fn a_helm_upgrade_that_has_just_begun_is_not_stuck_whatever_its_labels_say() {
    let cluster = Cluster::start();
    let labels = json!({"owner": "helm", "name": "shop", "status": "pending-upgrade", "version": "2", "createdAt": "1", "modifiedAt": "1"});
    cluster.apply(&[&object(
        "v1",
        "Secret",
        "sh.helm.release.v1.shop.v2",
        json!({"metadata": {"labels": labels}}),
    )]);
    assert_eq!(cluster.run("scan -o json").verdicts(), [""; 0]);
    assert_eq!(cluster.scan("").verdicts(), ["secret/sh.helm.release.v1.shop.v2 likely"]);
}

#[test]
fn unstick_leaves_the_finalizer_of_a_load_balancer_unless_it_is_told_to_drop_it() {
    let cluster = Cluster::start();
    let metadata = json!({"finalizers": ["cloud.example.com/load-balancer"]});
    cluster.apply(&[&object(
        "v1",
        "Service",
        "public",
        json!({"metadata": metadata, "spec": {"type": "LoadBalancer", "ports": [{"port": 443}]}}),
    )]);
    cluster.kubectl("delete service/public -n apps --wait=false");

    let unstick = "unstick service/public -n apps --yes --settle 0s --timeout 1s";
    cluster.run(unstick).exits(3).says("a cloud's controller may still be removing its load balancer");
    assert!(cluster.has("service/public"));
    cluster.run(&format!("{unstick} --drop-finalizers")).exits(0);
}

#[test]
fn unstick_names_the_dead_webhook_of_an_engine_that_runs_and_leaves_it() {
    let cluster = Cluster::start();
    cluster.0.create_namespace("closing").unwrap();
    let (mut webhook, mut held) = (dead_webhook("warden", "configmaps"), config_map("held"));
    webhook["webhooks"][0]["clientConfig"]["service"]["namespace"] = "apps".into();
    held["metadata"] = json!({"name": "held", "namespace": "closing", "finalizers": ["example.com/cleanup"]});
    cluster.apply(&[&held, &deployment("warden", &[]), &webhook]);
    cluster.kubectl("delete namespace closing --wait=false");

    cluster.run("unstick ns/closing --yes --settle 0s --timeout 1s").says("Deployment apps/warden");
    assert!(cluster.has("validatingwebhookconfiguration/warden"));
}
