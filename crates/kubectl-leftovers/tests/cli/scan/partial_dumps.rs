//! A dump proves an absence only where its content shows that it is complete, and is dated by its content alone.

use std::fs;
use std::process::Command;

use leftovers_cluster::files::compress;
use serde_json::{Value, json};

use super::bundles::{bundle, cluster_scoped, found, list, locks, served};
use crate::support::manifests::{api_service, object};
use crate::support::{Home, Run};

fn namespace(name: &str) -> Value {
    cluster_scoped(object("v1", "Namespace", name, json!({})))
}

fn within(namespace: &str, kind: &str, name: &str) -> Value {
    let mut object = served(object("v1", kind, name, json!({})));
    (object["metadata"]["namespace"], object["metadata"]["uid"]) =
        (namespace.into(), format!("{namespace}-{name}").into());
    object
}

/// One that leads to the Service `api` of a namespace.
fn api(namespace: &str) -> Value {
    cluster_scoped(api_service(&format!("{namespace}.example.com"), namespace, "api"))
}

/// The namespaces whose Service was found to be missing.
fn missing(home: &Home, path: &str) -> Vec<String> {
    let names = found(&home.run(&format!("scan -o json -f {path}")));
    names.iter().map(|name| name.replace("apiservice/v1.", "").replace(".example.com", "")).collect()
}

fn missing_by(documents: &[Value]) -> Vec<String> {
    let apis = ["apps", "gone", "skipped"].map(api);
    let text: String = documents.iter().chain(&apis).map(Value::to_string).collect();
    missing(&Home::with(&[("dump.json", text.as_bytes())]), "dump.json")
}

#[test]
fn a_namespace_with_no_object_was_not_gathered_and_a_cluster_without_kube_system_is_a_part() {
    let part = [within("apps", "Service", "web"), namespace("apps"), namespace("skipped")];
    assert_eq!(missing_by(&part), ["apps"]);
    assert_eq!(missing_by(&[&part[..], &[namespace("kube-system")]].concat()), ["apps", "gone"]);
}

#[test]
fn a_list_that_goes_on_proves_nothing_until_its_last_page_is_there() {
    let page = |name, next: &str, version: &str| {
        let mut page = list("v1", "Service", &json!([within("apps", "Service", name)]));
        page["metadata"] = json!({"continue": next, "resourceVersion": version});
        page
    };
    assert_eq!(missing_by(&[page("a", "more", "7")]), [""; 0]);
    assert_eq!(
        missing_by(&[page("a", "more", "7"), page("b", "", "9"), within("apps", "Service", "c")]),
        [""; 0]
    );
    assert_eq!(missing_by(&[page("a", "more", "7"), page("b", "", "7")]), ["apps"]);
}

#[test]
fn a_velero_backup_covers_the_namespaces_that_it_took_without_a_selector() {
    let mut files = Vec::new();
    for name in ["apps", "gone", "selected"] {
        files.push((
            format!("resources/apiservices.apiregistration.k8s.io/cluster/v1.{name}.json"),
            api(name),
        ));
    }
    for name in ["apps", "default", "kube-public", "kube-system", "selected"] {
        let account = if name == "selected" { "web" } else { "default" };
        files.extend([
            (format!("resources/namespaces/cluster/{name}.json"), namespace(name)),
            (
                format!("resources/serviceaccounts/namespaces/{name}/{account}.json"),
                within(name, "ServiceAccount", account),
            ),
            (
                format!("resources/services/v1-preferredversion/namespaces/{name}/shop.json"),
                within(name, "Service", "shop"),
            ),
        ]);
    }
    let home =
        bundle(&files.iter().map(|(path, object)| (path.as_str(), object.clone())).collect::<Vec<_>>());
    assert_eq!(missing(&home, "bundle"), ["apps"]);
}

#[test]
fn a_dump_is_judged_at_its_newest_write_whatever_holds_it() {
    let mut pod = within("apps", "Pod", "newest");
    pod["metadata"]["creationTimestamp"] = "2024-05-01T10:00:05Z".into();
    let dump = list("v1", "", &json!([list("v1", "", &json!(locks())), pod, namespace("kube-system")]));
    let home = bundle(&[("dump.json", dump.clone()), ("notes.txt", json!("none"))]);
    Run::of(Command::new("tar").current_dir(home.0.path()).args(["czf", "bundle.tgz", "bundle"])).exits(0);
    fs::create_dir(home.0.path().join("packed")).unwrap();
    fs::write(home.0.path().join("packed/dump.json.gz"), compress(dump.to_string().as_bytes()).unwrap())
        .unwrap();
    fs::write(home.0.path().join("packed/notes.txt"), "none").unwrap();
    for path in ["bundle", "bundle/dump.json", "bundle.tgz", "packed", "packed/dump.json.gz"] {
        assert_eq!(found(&home.run(&format!("scan -o json -f {path}"))), ["lease/stale"], "{path}");
    }
}

#[test]
fn a_lock_that_was_read_minutes_before_the_last_file_does_not_look_stale() {
    let [living, stale] = locks();
    let heartbeat = |name: &str, labels: Value| {
        let mut lease = living.clone();
        lease["metadata"] = json!({"name": name, "namespace": "kube-system", "uid": "1", "labels": labels});
        lease
    };
    let mut pod = within("apps", "Pod", "newest");
    pod["metadata"]["creationTimestamp"] = "2024-05-01T10:05:00Z".into();
    let of = |items: Value| list("v1", "", &items);
    for (leases, more) in [
        (json!([living, stale, heartbeat("kube-scheduler", json!({}))]), json!([])),
        (
            json!([
                living,
                stale,
                heartbeat("apiserver-a", json!({"apiserver.kubernetes.io/identity": "kube-apiserver"}))
            ]),
            json!([]),
        ),
        (json!([living]), json!([stale])),
    ] {
        let home = bundle(&[("a.json", of(leases)), ("b.json", of(more)), ("pods.json", of(json!([pod])))]);
        assert_eq!(found(&home.run("scan -o json -f bundle")), ["lease/stale"]);
    }
}
