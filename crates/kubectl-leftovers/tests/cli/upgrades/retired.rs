//! The rule `retired-version`. Each fix is tried by the real operation that failed without it.

use leftovers_testbed::{Fault, Request, wait_until};
use serde_json::{Value, json};

use crate::support::Cluster;
use crate::support::manifests::{config_map, object};
use crate::support::operator_chart::write_chart;

const FIX: &str = "clean --rule retired-version --include likely --yes --settle 0s";

/// The last of `versions` is stored. Only `v1beta1` has the field `spec.legacy`.
pub(crate) fn crd(versions: &[&str]) -> Value {
    let version = |name: &&str| {
        let mut fields = json!({"size": {"type": "integer"}});
        if *name == "v1beta1" {
            fields["legacy"] = json!({"type": "integer"});
        }
        let schema =
            json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        json!({"name": name, "served": true, "storage": versions.last() == Some(name), "schema": {"openAPIV3Schema": schema}})
    };
    let names = json!({"plural": "widgets", "kind": "Widget"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions.iter().map(version).collect::<Vec<_>>()});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "widgets.example.com",
        json!({"spec": spec}),
    )
}

pub(crate) fn define(cluster: &Cluster, versions: &[&str]) {
    cluster.apply(&[&crd(versions)]);
    let is_served =
        |version: &str| cluster.0.kubectl(&format!("get --raw /apis/example.com/{version}/widgets")).is_ok();
    let is_as_defined =
        || ["v1beta1", "v1"].iter().all(|version| is_served(version) == versions.contains(version));
    wait_until("the versions are served", || Ok(is_as_defined())).unwrap();
}

pub(crate) fn widget(version: &str, name: &str, spec: &Value) -> Value {
    object(&format!("example.com/{version}"), "Widget", name, json!({"spec": spec}))
}

fn stored(cluster: &Cluster) -> Value {
    cluster.get("crd/widgets.example.com").unwrap()["status"]["storedVersions"].clone()
}

#[test]
fn a_migration_can_be_run_again_and_lets_the_version_go() {
    let cluster = Cluster::start();
    define(&cluster, &["v1beta1"]);
    let widgets: Vec<_> =
        (0..40).map(|number| widget("v1beta1", &format!("w{number}"), &json!({"size": 1}))).collect();
    cluster.apply(&widgets.iter().collect::<Vec<_>>());
    define(&cluster, &["v1beta1", "v1"]);
    assert!(cluster.0.apply(&crd(&["v1"]).to_string()).is_err());

    let cut_off = |request: &Request| {
        (request.method == "PATCH" && request.path.contains("/w20")).then_some(Fault::Refuse(403))
    };
    cluster.run_with_faults(FIX, cut_off).exits(3).says("Widget apps/w20 could not be written");
    assert_eq!(stored(&cluster), json!(["v1beta1", "v1"]));
    cluster.run(FIX).exits(0).warns("of 40 instances").says("instances written anew: 40");
    cluster.run("restore latest --yes").exits(0);
    assert_eq!(stored(&cluster), json!(["v1beta1", "v1"]));
    cluster.run(FIX).exits(0);

    define(&cluster, &["v1"]);
    cluster.apply(&[&widget("v1", "w39", &json!({"size": 2}))]);
    assert_eq!(cluster.scan("--rule retired-version").verdicts(), [""; 0]);
}

#[test]
fn a_migration_that_would_lose_a_field_writes_nothing() {
    let cluster = Cluster::start();
    define(&cluster, &["v1beta1"]);
    cluster.apply(&[&widget("v1beta1", "old", &json!({"legacy": 1}))]);
    define(&cluster, &["v1beta1", "v1"]);
    cluster.run(FIX).exits(3).says("Widget apps/old would lose spec.legacy");
    assert_eq!(cluster.writes(), [""; 0]);
}

#[test]
fn managed_fields_of_a_removed_version_are_moved() {
    let cluster = Cluster::start();
    cluster.apply(&[&crd(&["v1beta1", "v1"])]);
    define(&cluster, &["v1beta1", "v1"]);
    cluster.apply(&[&widget("v1beta1", "old", &json!({"size": 1}))]);
    define(&cluster, &["v1"]);
    let new = widget("v1", "old", &json!({"size": 2}));
    cluster.write("new", new.to_string());
    cluster.shell("kubectl apply --server-side --force-conflicts -f new").exits(1).warns("v1beta1");
    cluster.run("check -f new").exits(1).says("managedFields").says("--rule retired-version");
    cluster.run(FIX).exits(0);
    cluster.run("check -f new").exits(0);
    cluster.shell("kubectl apply --server-side --force-conflicts -f new").exits(0);
}

#[test]
fn a_release_with_a_retired_api_can_be_upgraded_again() {
    for remaining in [&["v1"][..], &[]] {
        let cluster = Cluster::start();
        cluster.apply(&[&crd(&["v1beta1", "v1"])]);
        define(&cluster, &["v1beta1", "v1"]);
        let yaml = "apiVersion: example.com/v1beta1\nkind: Widget\nmetadata: {name: main}\n";
        write_chart(&cluster, "chart", &[config_map("settings")]);
        cluster.write("chart/templates/widget.yaml", yaml);
        cluster.helm("install shop chart -n apps").exits(0);
        if remaining.is_empty() {
            cluster
                .run("uninstall example.com --delete-data --include likely --dry-run")
                .warns("the Helm release apps/shop");
            cluster.kubectl("delete crd/widgets.example.com");
        } else {
            define(&cluster, remaining);
        }
        cluster.write("chart/templates/widget.yaml", "");
        let is_refused = || {
            cluster.helm("upgrade shop chart -n apps --dry-run=server").stderr.contains("no matches for kind")
        };
        wait_until("discovery catches up", || Ok(is_refused())).unwrap();
        let check = "helm template shop chart -n apps | kubectl leftovers check -f - --release shop -n apps";
        cluster.shell(check).exits(1).says("example.com/v1beta1 Widget");

        let before = cluster.contents(&["secret/sh.helm.release.v1.shop.v1"]);
        cluster.run(FIX).exits(0);
        cluster.run("restore latest --yes").exits(0);
        assert_eq!(cluster.contents(&["secret/sh.helm.release.v1.shop.v1"]), before);
        cluster.run(FIX).exits(0);
        cluster.shell(check).exits(0);
        cluster.helm("upgrade shop chart -n apps").exits(0);
        assert!((remaining.is_empty() || !cluster.has("widget/main")) && cluster.has("cm/settings"));
    }
}

#[test]
fn a_record_that_cannot_be_decoded_is_left_alone() {
    let cluster = Cluster::start();
    let labels = json!({"owner": "helm", "name": "torn", "status": "deployed", "version": "1"});
    cluster.create(&object(
        "v1",
        "Secret",
        "sh.helm.release.v1.torn.v1",
        json!({"metadata": {"labels": labels}, "stringData": {"release": "torn"}}),
    ));
    cluster.run(FIX).exits(0).warns("cannot be decoded, so it is left alone");
    assert_eq!(cluster.writes(), [""; 0]);
}
