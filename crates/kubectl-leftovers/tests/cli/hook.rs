//! The hook that `hook` prints, under the real Helm. There is no kubelet, so the test runs the Job's arguments.

use std::process::Stdio;

use leftovers_testbed::wait_until;
use serde_json::{Value, json};

use crate::release::annotated;
use crate::support::manifests::{config_map, held_lease, labelled, lease, object, service};
use crate::support::operator_chart::{operator, stream, write_chart};
use crate::support::{BINARY, Cluster, Run};

const KINDS: &str = "jobs,pods,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings";

/// Uninstalls the operator, and runs its hook's Pod. `inspect` is given the flag that acts as the hook's account.
fn uninstall(cluster: &Cluster, inspect: impl FnOnce(&str)) -> (Run, Run) {
    cluster.kubectl("label ns/apps pod-security.kubernetes.io/enforce=restricted");
    write_chart(cluster, "chart", &operator());
    let hook = "kubectl leftovers hook cm/apps/settings -f - -n apps --image example.com/leftovers:1";
    cluster
        .shell(&format!("helm template chart | {hook} > hook.yaml && mv hook.yaml chart/templates/"))
        .exits(0);
    cluster.helm("install my chart -n apps").exits(0);

    let mut helm = cluster.0.tool("helm");
    let helm = helm
        .args(["uninstall", "my", "-n", "apps"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let pods = || cluster.get("pods -l job-name").map_or(Value::Null, |list| list["items"][0].clone());
    wait_until("the hook's Pod is admitted", || Ok(!pods().is_null())).unwrap();
    let pod = pods();
    let (container, account) =
        (&pod["spec"]["containers"][0], pod["spec"]["serviceAccountName"].as_str().unwrap());
    assert!(container["command"].is_null());
    inspect(&format!("--as=system:serviceaccount:apps:{account}"));

    let arguments = container["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let kubeconfig = cluster.0.kubeconfig_of("apps", account).unwrap();
    let release = Run::of(cluster.0.command(BINARY).args(arguments).env("KUBECONFIG", kubeconfig));
    if release.code != 0 {
        cluster
            .kubectl(&format!(r#"patch job/{account} -n apps -p {{"spec":{{"activeDeadlineSeconds":1}}}}"#));
    }
    let status = json!({"status": {"phase": if release.code == 0 { "Succeeded" } else { "Failed" }}});
    let name = pod["metadata"]["name"].as_str().unwrap();
    let ended =
        cluster.0.kubectl(&format!("patch pod/{name} -n apps --subresource=status --type=merge -p {status}"));
    assert!(ended.is_ok() || release.code != 0, "{ended:?}");
    let helm = helm.wait_with_output().unwrap().into();
    let remains = || cluster.kubectl(&format!("get {KINDS} -A -o name")).contains("release-locks");
    wait_until("nothing of the hook is left", || Ok(!remains())).unwrap();
    (release, helm)
}

fn lock(name: &str) -> Value {
    let mut lock = lease(name, "operator-5c9d8879fd-7xk2p-external-operator");
    lock["metadata"]["namespace"] = "kube-system".into();
    lock
}

#[test]
fn it_releases_a_lock_in_kube_system_with_the_least_rights_and_leaves_nothing() {
    let cluster = Cluster::start();
    cluster.apply(&[&lock("my-operator"), &lock("neighbour"), &annotated(config_map("settings"), "gone-0")]);
    let (release, helm) = uninstall(&cluster, |as_hook| {
        for request in
            ["delete lease/neighbour -n kube-system", "list secrets -n apps", "delete pods -n apps"]
        {
            assert!(cluster.0.kubectl(&format!("auth can-i {request} {as_hook}")).is_err(), "{request}");
        }
    });
    release.exits(0).says("removed Lease kube-system/my-operator").says("emptied ConfigMap apps/settings");
    helm.exits(0);
    assert_eq!(
        cluster
            .kubectl("get lease/my-operator lease/neighbour -n kube-system -o name --ignore-not-found")
            .lines()
            .count(),
        1
    );
}

#[test]
fn it_leaves_nothing_when_it_fails() {
    let cluster = Cluster::start();
    cluster.apply(&[&lock("my-operator")]);
    cluster.kubectl("label ns/kube-system leftovers/keep=true");
    let (release, helm) = uninstall(&cluster, |_| {});
    release.exits(3).says("leftovers/keep");
    helm.exits(1);
}

#[test]
fn prefixes_labels_and_services_are_released_with_the_hooks_own_rights() {
    let cluster = Cluster::start();
    let own = |name| labelled(lock(name), "app", "mill");
    let address = json!({"ip": "192.0.2.1", "targetRef": {"kind": "Pod", "namespace": "apps", "name": "mill-5c9d8879fd-7xk2p"}});
    cluster.apply(&[
        &own("mill.00-of-02"),
        &own("mill.01-of-02"),
        &own("millet"),
        &lock("mill.unlabelled"),
        &object("v1", "Service", "bucket", json!({"spec": {"ports": [{"port": 80}]}})),
        &object(
            "v1",
            "Endpoints",
            "bucket",
            json!({"subsets": [{"addresses": [address], "ports": [{"port": 80}]}]}),
        ),
        &service("selecting"),
    ]);
    cluster.run("hook lease/kube-system/* -n apps --image x").fails_with(&["give a prefix"]);
    cluster.run("release service/apps/selecting").exits(3).says("has a selector");

    let hook = cluster
        .run("hook lease/kube-system/mill.* service/bucket -l app=mill -n apps --image example.com/x")
        .exits(0)
        .stdout;
    assert!(!hook.contains("ClusterRole"), "{hook}");
    cluster.0.apply(&hook).unwrap();
    let pod = cluster.get("jobs").unwrap()["items"][0]["spec"]["template"]["spec"].clone();
    let arguments =
        pod["containers"][0]["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let kubeconfig = cluster.0.kubeconfig_of("apps", pod["serviceAccountName"].as_str().unwrap()).unwrap();
    Run::of(cluster.0.command(BINARY).args(arguments).env("KUBECONFIG", kubeconfig))
        .exits(0)
        .says("removed Service apps/bucket");
    let leases = cluster.kubectl("get leases -n kube-system -o name");
    assert_eq!(
        ["mill.00", "mill.01", "millet", "mill.unlabelled"].map(|name| leases.contains(name)),
        [false, false, true, true]
    );
    assert!(
        !cluster.has("service/bucket")
            && !cluster.has("endpoints/bucket")
            && cluster.has("service/selecting")
    );
}

#[test]
fn the_names_can_come_from_a_live_installation() {
    let cluster = Cluster::start();
    cluster.apply(&operator().iter().collect::<Vec<_>>());
    let pod = || cluster.kubectl("get pods -n apps -o jsonpath={.items[*].metadata.name}");
    wait_until("it has a Pod", || Ok(!pod().is_empty())).unwrap();
    cluster.write(
        "locks",
        stream(&[held_lease("bucket-7", &pod(), 600), held_lease("strangers", "other-0", 600)]),
    );
    cluster.kubectl("create -f locks --field-manager operator");
    let hook =
        cluster.run("hook --from operator -n apps --image x").exits(0).says("lease/apps/bucket-7").stdout;
    assert!(!hook.contains("strangers"), "{hook}");
}
