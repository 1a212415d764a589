//! `check`, beside the real Helm: each problem fails an install, and its remedy lets that pass.

use leftovers_testbed::wait_until;
use serde_json::{Value, json};

use crate::clean::helm_and_kustomize::write;
use crate::clean::patches::kill_an_upgrade;
use crate::support::manifests::{
    cluster_role, config_map, dead_webhook, deployment, object, orphaned, service,
};
use crate::support::operator_chart::write_chart;
use crate::support::{Cluster, Run};

/// Of the chart in the folder `chart`, as the release `shop`.
fn check(cluster: &Cluster, flags: &str) -> Run {
    let render = "helm template shop chart -n apps --include-crds";
    cluster.shell(&format!("{render} | kubectl leftovers check -f - --release shop -n apps -o json {flags}"))
}

fn install(cluster: &Cluster) -> Run {
    cluster.helm("upgrade --install shop chart -n apps --create-namespace")
}

fn names(check: &Value) -> Vec<&str> {
    check["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| problem["object"]["name"].as_str().unwrap())
        .collect()
}

/// Helm fails with `error`, `check` names these objects, and after their remedies both pass.
#[track_caller]
fn assert_agreement(cluster: &Cluster, objects: &[&str], error: &str) {
    let writes = cluster.writes();
    let found = check(cluster, "").exits(1).json();
    assert_eq!(
        (names(&found), &found["kind"], cluster.writes()),
        (objects.to_vec(), &json!("Check"), writes)
    );
    install(cluster).exits(1).warns(error);
    for problem in found["problems"].as_array().unwrap() {
        let remedy = problem["remedy"].as_str().unwrap().replace("CHART", "chart");
        let hurry = if remedy.starts_with("kubectl leftovers") { "--yes --settle 0s" } else { "" };
        cluster.shell(&format!("{remedy} {hurry}")).exits(0);
    }
    check(cluster, "").exits(0);
    let mut last = None;
    let installed = wait_until("admission catches up", || Ok(last.insert(install(cluster)).code == 0));
    assert!(installed.is_ok(), "{last:?}");
}

fn await_refusal(cluster: &Cluster, request: &str) {
    wait_until("admission is in force", || {
        Ok(cluster.0.kubectl(&format!("{request} --dry-run=server")).is_err())
    })
    .unwrap();
}

fn unplaced(mut object: Value) -> Value {
    object["metadata"].as_object_mut().unwrap().remove("namespace");
    object
}

/// The last of `versions` is stored.
fn crd(versions: &[&str]) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let version = |name| json!({"name": name, "served": true, "storage": versions.last() == Some(name), "schema": schema});
    let spec = json!({
        "group": "example.com", "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"},
        "versions": versions.iter().map(version).collect::<Vec<_>>(),
    });
    unplaced(object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "widgets.example.com",
        json!({"spec": spec}),
    ))
}

#[test]
fn objects_that_helm_would_not_adopt_are_all_listed_at_once() {
    let cluster = Cluster::start();
    let mut kept = unplaced(config_map("kept"));
    kept["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    write_chart(&cluster, "chart", &[kept.clone()]);
    cluster.helm("install old chart -n apps").exits(0);
    cluster.helm("uninstall old -n apps").exits(0);
    cluster.apply(&[&cluster_role("manager"), &orphaned(config_map("orphan"))]);
    write_chart(
        &cluster,
        "chart",
        &[kept, config_map("orphan"), config_map("fresh"), unplaced(cluster_role("manager"))],
    );
    assert_agreement(&cluster, &["orphan", "kept"], "invalid ownership metadata");
}

#[test]
fn a_move_from_kubectl_to_helm_is_one_command() {
    let cluster = Cluster::start();
    let version = |value| {
        ["one", "two", "three"]
            .map(|name| object("v1", "ConfigMap", name, json!({"data": {"version": value}})))
    };
    cluster.apply(&version("1").each_ref());
    write_chart(&cluster, "chart", &version("2"));
    check(&cluster, "").says("helm upgrade --install shop CHART --take-ownership --force-conflicts -n apps");
    assert_agreement(&cluster, &["one"], "invalid ownership metadata");
}

#[test]
fn a_webhook_that_calls_a_port_which_its_service_lacks() {
    let cluster = Cluster::start();
    let mut webhook = dead_webhook("policy", "configmaps");
    webhook["webhooks"][0]["clientConfig"]["service"] =
        json!({"namespace": "apps", "name": "web", "port": 9443});
    cluster.apply(&[&deployment("web", &[]), &service("web"), &webhook]);
    cluster.make_ready("apps", "web");
    await_refusal(&cluster, "create configmap probe");
    write_chart(&cluster, "chart", &[config_map("settings")]);
    check(&cluster, "").exits(1).says("Service apps/web has no port 9443");
    install(&cluster).exits(1).warns("failed calling webhook");
}

#[test]
fn a_dead_policy_that_guards_webhook_configurations_goes_first() {
    let cluster = Cluster::start();
    let api = "admissionregistration.k8s.io/v1";
    let rule = json!({"apiGroups": ["admissionregistration.k8s.io"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]});
    let policy = json!({"spec": {
        "paramKind": {"apiVersion": "v1", "kind": "LimitRange"},
        "matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}],
    }});
    let parameter = json!({"namespace": "default", "name": "limits", "parameterNotFoundAction": "Deny"});
    let binding =
        json!({"spec": {"policyName": "guard", "validationActions": ["Deny"], "paramRef": parameter}});
    if !cluster.kubectl("api-resources").contains("validatingadmissionpolicies") {
        return assert_eq!(cluster.scan("").verdicts(), [""; 0]);
    }
    cluster.apply(&[&config_map("settings")]);
    for command in ["clean --include likely --min-age 0s", "unstick ns/apps"] {
        cluster.apply(&[
            &dead_webhook("dead", "configmaps"),
            &object(api, "ValidatingAdmissionPolicy", "guard", policy.clone()),
            &object(api, "ValidatingAdmissionPolicyBinding", "guard", binding.clone()),
        ]);
        await_refusal(&cluster, "delete validatingwebhookconfiguration/dead");
        if command.starts_with("unstick") {
            cluster.kubectl("delete namespace apps --wait=false");
        } else {
            write_chart(&cluster, "chart", &[unplaced(dead_webhook("new", "ingresses"))]);
            check(&cluster, "").exits(1).says("denies creating ValidatingWebhookConfiguration new");
        }
        cluster.run(&format!("{command} --yes --settle 0s")).exits(0);
        assert!(!cluster.has("validatingwebhookconfiguration/dead"));
    }
}

#[test]
fn nothing_is_taken_from_a_release_that_lives() {
    let cluster = Cluster::start();
    write_chart(&cluster, "chart", &[unplaced(cluster_role("manager"))]);
    cluster.helm("install shop chart -n default").exits(0);
    let found = check(&cluster, "--context testbed").exits(1).json();
    assert_eq!(
        found["problems"][0]["remedy"],
        "kubectl leftovers explain clusterrole/manager --context testbed"
    );
    install(&cluster).exits(1).warns("invalid ownership metadata");
}

#[test]
fn what_helm_passes_over_is_no_problem() {
    let cluster = Cluster::start();
    let mut hook = config_map("hook");
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install"});
    let mut elsewhere = dead_webhook("elsewhere", "configmaps");
    elsewhere["webhooks"][0]["namespaceSelector"] = json!({"matchLabels": {"guarded": "true"}});
    let mut open = dead_webhook("open", "configmaps");
    open["webhooks"][0]["failurePolicy"] = "Ignore".into();
    cluster.apply(&[
        &config_map("hook"),
        &crd(&["v1"]),
        &elsewhere,
        &open,
        &dead_webhook("unmatched", "ingresses"),
    ]);
    write_chart(&cluster, "chart", &[hook, config_map("settings")]);
    write(&cluster, "chart/crds/widgets.yaml", crd(&["v1"]).to_string());
    for _ in ["install", "upgrade"] {
        check(&cluster, "").exits(0);
        install(&cluster).exits(0);
    }
}

#[test]
fn a_stuck_release() {
    let cluster = Cluster::start();
    kill_an_upgrade(&cluster);
    assert_agreement(&cluster, &["sh.helm.release.v1.shop.v2"], "another operation");
}

#[test]
fn a_release_that_may_not_be_stuck_yet_is_left_to_helm() {
    let cluster = Cluster::start();
    kill_an_upgrade(&cluster);
    cluster.kubectl("label secret/sh.helm.release.v1.shop.v2 -n apps createdAt- modifiedAt-");
    check(&cluster, "").says("helm rollback shop -n apps").says("no client is still at work");
    assert_agreement(&cluster, &["sh.helm.release.v1.shop.v2"], "another operation");
}

#[test]
fn a_terminating_namespace() {
    let cluster = Cluster::start();
    cluster.apply(&[&object(
        "v1",
        "ConfigMap",
        "settings",
        json!({"metadata": {"finalizers": ["example.com/cleanup"]}}),
    )]);
    cluster.kubectl("delete namespace apps --wait=false");
    write_chart(&cluster, "chart", &[config_map("settings")]);
    assert_agreement(&cluster, &["apps"], "");
}

#[test]
fn a_terminating_crd() {
    let cluster = Cluster::start();
    cluster.0.define("example.com/v1", "Widget").unwrap();
    cluster.apply(&[&object(
        "example.com/v1",
        "Widget",
        "old",
        json!({"metadata": {"finalizers": ["example.com/cleanup"]}}),
    )]);
    cluster.kubectl("delete crd/widgets.example.com --wait=false");
    cluster.wait("widget/old -n apps --for=jsonpath={.metadata.deletionTimestamp}");
    write_chart(&cluster, "chart", &[object("example.com/v1", "Widget", "main", json!({}))]);
    let found = check(&cluster, "").exits(1).json();
    assert_eq!(
        found["problems"][0]["remedy"],
        "kubectl leftovers unstick customresourcedefinition/widgets.example.com"
    );
    // Older servers let a server-side apply make an instance, which then goes with its CRD.
    cluster.helm("upgrade --install shop chart -n apps --server-side=false").exits(1).warns("terminating");

    cluster.run("unstick crd/widgets.example.com --yes --settle 0s").exits(0);
    check(&cluster, "").exits(1).says("nothing serves Widget");
    install(&cluster).exits(1).warns("no matches for kind");
}

#[test]
fn a_dead_webhook() {
    let cluster = Cluster::start();
    let mut webhook = dead_webhook("policy", "configmaps");
    webhook["webhooks"][0]["objectSelector"] =
        json!({"matchLabels": {"app.kubernetes.io/managed-by": "Helm"}});
    cluster.apply(&[&webhook, &dead_webhook("of-records", "secrets")]);
    await_refusal(&cluster, "create secret generic probe");
    write_chart(&cluster, "chart", &[config_map("settings")]);
    assert_agreement(&cluster, &["of-records", "policy"], "failed calling webhook");
}

#[test]
fn a_dead_webhook_for_pods_is_a_problem_though_helm_only_waits() {
    let cluster = Cluster::start();
    cluster.apply(&[&dead_webhook("policy", "pods")]);
    await_refusal(&cluster, "run probe -n apps --image=example.com/main:1");
    write_chart(&cluster, "chart", &[deployment("web", &[])]);
    check(&cluster, "").exits(1).says("refuses creating the Pods of Deployment apps/web");
    install(&cluster).exits(0);
    cluster.wait("deployment/web -n apps --for=condition=ReplicaFailure");
}

#[test]
fn a_dead_policy() {
    let cluster = Cluster::start();
    let (api, rule) =
        ("admissionregistration.k8s.io/v1", &dead_webhook("", "configmaps")["webhooks"][0]["rules"]);
    let policy = json!({"spec": {
        "paramKind": {"apiVersion": "v1", "kind": "LimitRange"}, "matchConstraints": {"resourceRules": rule},
        "validations": [{"expression": "true"}],
    }});
    let parameter = json!({"namespace": "default", "name": "limits", "parameterNotFoundAction": "Deny"});
    let binding =
        json!({"spec": {"policyName": "limits", "validationActions": ["Deny"], "paramRef": parameter}});
    let objects = [
        object(api, "ValidatingAdmissionPolicy", "limits", policy),
        object(api, "ValidatingAdmissionPolicyBinding", "limits", binding),
    ];
    if !cluster.kubectl("api-resources -o name").contains("validatingadmissionpolicies") {
        // Kubernetes 1.25 has no such policies, which is a problem for a chart that holds one.
        write_chart(&cluster, "chart", &objects);
        check(&cluster, "").exits(1).says("nothing serves ValidatingAdmissionPolicy");
        install(&cluster).exits(1);
        return;
    }
    cluster.apply(&[&objects[0], &objects[1]]);
    await_refusal(&cluster, "create configmap probe");
    write_chart(&cluster, "chart", &[config_map("settings")]);
    assert_agreement(&cluster, &["limits"], "no params found");
}

#[test]
fn a_stored_version_that_the_new_crd_drops() {
    let cluster = Cluster::start();
    write_chart(&cluster, "chart", &[crd(&["v1alpha1"])]);
    install(&cluster).exits(0);
    cluster.wait("crd/widgets.example.com --for=condition=Established");
    cluster.apply(&[&object("example.com/v1alpha1", "Widget", "main", json!({}))]);
    write_chart(&cluster, "chart", &[crd(&["v1"])]);
    check(&cluster, "").exits(1).says("first install a release that has the old versions");

    write_chart(&cluster, "chart", &[crd(&["v1alpha1", "v1"])]);
    check(&cluster, "").exits(0);
    install(&cluster).exits(0);
    write_chart(&cluster, "chart", &[crd(&["v1"])]);
    assert_agreement(&cluster, &["widgets.example.com"], "storedVersions");
    assert!(cluster.has("widgets.v1.example.com/main"));
}

#[test]
fn only_a_blind_spot_that_could_hide_a_problem_counts() {
    let cluster = Cluster::start();
    write_chart(&cluster, "chart", &[config_map("settings")]);
    cluster.grant("no-nodes", &["list"], "nodes", &[]);
    cluster.grant("no-secrets", &["list"], "secrets", &[]);
    check(&cluster, "--as no-nodes").exits(0);
    check(&cluster, "--as no-secrets").exits(3).warns("secrets");
}
