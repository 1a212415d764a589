//! Outages, and `explain` with errors as the real server, kubectl and Helm print them.

use leftovers_testbed::wait_until;
use serde_json::{Value, json};

use crate::clean::patches::kill_an_upgrade;
use crate::support::Cluster;
use crate::support::manifests::{api_service, config_map, dead_webhook, deployment, object, service};
use crate::support::operator_chart::write_chart;
use crate::upgrades::retired::{crd, define};

/// Waits until `command` fails, and returns what `explain -` makes of its output.
fn diagnose(cluster: &Cluster, command: &str) -> Value {
    wait_until("the command fails", || Ok(cluster.shell(&format!("{command} >error 2>&1")).code != 0))
        .unwrap();
    cluster.shell("kubectl leftovers explain - -o json --min-age 0s <error").exits(0).json()
}

#[track_caller]
fn assert_remedy(cluster: &Cluster, command: &str, remedy: &str) {
    let diagnosis = diagnose(cluster, command);
    let found = diagnosis["problems"][0]["remedy"].as_str().unwrap_or_default();
    assert!(found.starts_with(remedy), "{diagnosis:#}\nof {}", cluster.read("error"));
}

#[test]
fn a_broken_webhook_is_an_outage_where_it_reaches_and_no_finding() {
    let cluster = Cluster::start();
    let mut injector = dead_webhook("injector", "configmaps");
    injector["webhooks"][0]["clientConfig"]["service"] = json!({"namespace": "apps", "name": "web"});
    injector["webhooks"][0]["namespaceSelector"] = json!({"matchLabels": {"team": "payments"}});
    cluster.0.create_namespace("payments").unwrap();
    cluster.kubectl("label namespace payments team=payments");
    cluster.apply(&[&deployment("web", &[]), &service("web"), &injector]);
    cluster.kubectl("scale deployment/web -n apps --replicas 0");

    assert_remedy(
        &cluster,
        "kubectl create configmap probe -n payments --dry-run=server",
        "kubectl scale deployment/web -n apps --replicas 1",
    );
    for scope in ["", "-n payments", "-n apps -n payments", "--namespace-selector team=payments"] {
        let report = cluster.run(&format!("scan --fail-on outage -o json {scope}")).exits(1).json();
        assert_eq!(
            (&report["outages"][0]["kind"], &report["findings"]),
            (&json!("blocks-requests"), &json!([]))
        );
    }
    cluster.run("scan --fail-on outage -n apps").exits(0);
    cluster.run("scan -n payments").says("Hurting now").says("is scaled to zero");
    cluster.run("explain check.example.com").exits(0).says("is not a leftover").says("kubectl scale");
    cluster.run("explain web").exits(0).says("web is stopped").says("kubectl scale");
    cluster
        .shell("kubectl leftovers explain 'the disk is full'")
        .says("no error that leftovers knows")
        .says("injector");
    cluster.run("clean --include likely --min-age 0s --yes --settle 0s").says("Nothing to remove");

    cluster.kubectl("scale deployment/web -n apps --replicas 1");
    cluster.make_ready("apps", "web");
    cluster.run("scan --fail-on outage").exits(0);
}

#[test]
fn the_servers_errors_lead_to_their_causes() {
    let cluster = Cluster::start();
    cluster.apply(&[&dead_webhook("policy", "secrets")]);
    assert_remedy(
        &cluster,
        "kubectl create secret generic probe --dry-run=server",
        "kubectl leftovers clean validatingwebhookconfiguration/policy",
    );
    cluster.kubectl("delete validatingwebhookconfiguration/policy");

    define(&cluster, &["v1beta1"]);
    define(&cluster, &["v1beta1", "v1"]);
    cluster.write("crd", crd(&["v1"]).to_string());
    let migrate =
        "kubectl leftovers clean customresourcedefinition/widgets.example.com --rule retired-version";
    assert_remedy(&cluster, "kubectl apply --server-side --force-conflicts -f crd", migrate);

    cluster.apply(&[&object(
        "v1",
        "ConfigMap",
        "held",
        json!({"metadata": {"finalizers": ["example.com/hold"]}}),
    )]);
    cluster.kubectl("delete namespace apps --wait=false");
    assert_remedy(
        &cluster,
        "kubectl create configmap probe -n apps --dry-run=server",
        "kubectl leftovers unstick namespace/apps",
    );

    cluster.apply(&[&api_service("metrics.example.com", "removed", "api")]);
    assert_remedy(
        &cluster,
        "kubectl get --raw /apis/metrics.example.com/v1",
        "kubectl leftovers clean apiservice/v1.metrics.example.com",
    );
}

#[test]
fn helms_errors_lead_to_their_causes() {
    let cluster = Cluster::start();
    kill_an_upgrade(&cluster);
    write_chart(&cluster, "other", &[config_map("taken")]);
    assert_remedy(&cluster, "helm upgrade shop other -n apps", "helm rollback shop -n apps");
    cluster.run("explain helm/shop").exits(0).says("pending-upgrade");
    cluster.run("explain helm/shpo").fails_with(&["no Helm release is named shpo"]);

    cluster.create(&config_map("taken"));
    assert_remedy(&cluster, "helm install second other -n apps", "kubectl patch configmap/taken -n apps");
    let remedy = diagnose(&cluster, "helm install second other -n apps")["problems"][0]["remedy"].clone();
    cluster.shell(remedy.as_str().unwrap()).exits(0);
    cluster.helm("install second other -n apps").exits(0);
}

#[test]
fn the_condition_of_a_removed_agent_is_taken_out_and_put_back() {
    let cluster = Cluster::start();
    for (name, reason) in [("stuck", "CalicoIsDown"), ("joining", "NoRouteCreated")] {
        let conditions = json!([{"type": "NetworkUnavailable", "status": "True", "reason": reason}]);
        cluster.write(
            "node",
            object("v1", "Node", name, json!({"status": {"conditions": conditions}})).to_string(),
        );
        cluster.kubectl("create -f node");
    }
    let is_down = |node| cluster.get(node).unwrap()["status"].to_string().contains("NetworkUnavailable");
    cluster.run("scan --fail-on outage").exits(1).says("clean node/stuck");
    cluster.run("clean node/stuck --yes --settle 0s").exits(0);
    assert_eq!(["node/stuck", "node/joining"].map(is_down), [false, true]);
    cluster.run("restore latest --yes").exits(0);
    assert!(is_down("node/stuck"));
}

#[test]
fn a_namespace_that_was_forced_away_is_made_again_and_deleted() {
    let cluster = Cluster::start();
    let held = object("v1", "ConfigMap", "held", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    cluster.apply(&[&held, &service("gateway")]);
    cluster.write(
        "finalized",
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "apps"}, "spec": {}})
            .to_string(),
    );
    cluster.kubectl("replace --raw /api/v1/namespaces/apps/finalize -f finalized");
    wait_until("it is gone", || {
        Ok(cluster.kubectl("delete namespace apps --wait=false --ignore-not-found").is_empty())
    })
    .unwrap();
    cluster.run("scan -o summary").says("unstick ns/apps");

    cluster.kubectl("get configmap/held -n apps");
    cluster.run("unstick ns/aps --yes").fails_with(&["was not found"]);
    cluster.run("unstick ns/apps --save-plan plan").fails_with(&["a saved plan cannot"]);
    cluster.run("unstick ns/apps --dry-run").exits(0).says("first made again").says("ConfigMap apps/held");
    assert_eq!(cluster.writes(), [""; 0]);
    cluster.run("unstick ns/apps --yes --settle 0s").exits(0).says("Namespace apps is gone");
    assert!(
        !cluster.has("configmap/held")
            && !cluster.has("service/gateway")
            && cluster.backups().contains("held")
    );
}
