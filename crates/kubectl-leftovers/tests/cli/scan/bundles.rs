//! Support bundles, as their tools lay them out, in folders and in archives.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::manifests::{api_service, binding, lease, object};
use crate::support::{Home, Run};

const BEGAN: &str = "2024-05-01T10:00:00Z";

pub(super) fn served(mut object: Value) -> Value {
    object["metadata"]["uid"] = format!("uid-{}", object["metadata"]["name"].as_str().unwrap()).into();
    object["metadata"]["creationTimestamp"] = "2024-01-01T00:00:00Z".into();
    object
}

pub(super) fn cluster_scoped(object: Value) -> Value {
    let mut object = served(object);
    object["metadata"].as_object_mut().unwrap().remove("namespace");
    object
}

fn untyped(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|field, _| !["apiVersion", "kind"].contains(&field.as_str()));
    object
}

pub(super) fn list(api_version: &str, kind: &str, items: &Value) -> Value {
    json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": {}, "items": items})
}

/// One was held when the gathering began, and the other had run out a month before.
pub(super) fn locks() -> [Value; 2] {
    [("living", BEGAN), ("stale", "2024-04-01T00:00:00Z")].map(|(name, renewed)| {
        let mut lock = served(lease(name, "operator-5d4b9c7f8d-x2x7z_1"));
        (lock["spec"]["renewTime"], lock["spec"]["leaseDurationSeconds"]) = (renewed.into(), 15.into());
        lock
    })
}

/// It was read five minutes after the locks.
fn node() -> Value {
    let status = json!({"conditions": [{"type": "Ready", "lastHeartbeatTime": "2024-05-01T10:05:00Z"}]});
    cluster_scoped(object("v1", "Node", "worker", json!({"status": status})))
}

/// Of two APIServices, one leads to the namespace that was gathered, and one to another.
fn api_services() -> Value {
    json!(["apps", "other"].map(|namespace| cluster_scoped(api_service(
        &format!("{namespace}.example.com"),
        namespace,
        "api"
    ))))
}

pub(super) fn bundle(files: &[(&str, Value)]) -> Home {
    let text = |content: &Value| content.as_str().map_or_else(|| content.to_string(), str::to_owned);
    let files: Vec<_> =
        files.iter().map(|(path, content)| (format!("bundle/{path}"), text(content))).collect();
    Home::with(&files.iter().map(|(path, text)| (path.as_str(), text.as_bytes())).collect::<Vec<_>>())
}

pub(super) fn found(run: &Run) -> Vec<String> {
    run.verdicts().iter().map(|verdict| verdict.split(' ').next().unwrap().to_owned()).collect()
}

fn must_gather() -> Home {
    let account = served(object("v1", "ServiceAccount", "sampled", json!({})));
    bundle(&[
        (
            "timestamp",
            json!("2024-05-01 12:00:00.5 +0200 CEST m=+1.6\n2024-05-01 12:09:00.5 +0200 CEST m=+541\n"),
        ),
        ("image/cluster-scoped-resources/core/nodes/worker.yaml", node()),
        (
            "image/cluster-scoped-resources/apiregistration.k8s.io/apiservices/a.yaml",
            api_services()[0].clone(),
        ),
        (
            "image/cluster-scoped-resources/apiregistration.k8s.io/apiservices/b.yaml",
            api_services()[1].clone(),
        ),
        (
            "image/cluster-scoped-resources/rbac.authorization.k8s.io/clusterrolebindings/a.yaml",
            cluster_scoped(binding("a", "apps")),
        ),
        ("image/namespaces/apps/apps.yaml", cluster_scoped(object("v1", "Namespace", "apps", json!({})))),
        ("image/namespaces/apps/core/serviceaccounts/sampled.yaml", account),
        ("image/namespaces/apps/core/services.yaml", list("v1", "Service", &Value::Null)),
        ("image/namespaces/apps/core/pods.yaml", list("v1", "Pod", &Value::Null)),
        (
            "image/namespaces/apps/coordination.k8s.io/leases.yaml",
            list("coordination.k8s.io/v1", "Lease", &json!(locks())),
        ),
        (
            "image/namespaces/other/core/services.yaml",
            json!("apiVersion: v1\nitems:\n- {metadata: {name: cut"),
        ),
        ("image/namespaces/apps/pods/web/main/main/logs/current.log", json!("{not json")),
        ("image/etcd_info/member_list.json", json!({"members": []})),
    ])
}

const EXPECTED: [&str; 2] = ["apiservice/v1.apps.example.com", "lease/stale"];

#[test]
fn a_must_gather_is_judged_at_its_start_and_only_within_its_lists() {
    let home = must_gather();
    let run = home.run("scan -o json -f bundle").exits(3).warns("other/core/services.yaml");
    assert_eq!(
        found(&run.warns("read 9 files, and skipped 3 files with no objects and 1 file that could not")),
        EXPECTED
    );
    home.run("scan -f bundle/image/namespaces/other/core/services.yaml").fails_with(&["line 3"]);

    fs::remove_file(home.0.path().join("bundle/timestamp")).unwrap();
    assert_eq!(found(&home.run("scan -o json -f bundle")), EXPECTED);
}

#[test]
fn an_archive_gives_what_its_folder_gives_in_every_command() {
    let home = must_gather();
    let shell =
        |line: &str| Run::of(Command::new("sh").args(["-ec", line]).current_dir(home.0.path())).exits(0);
    shell("tar cf a.tar bundle; tar czf a.tgz ./bundle; tar cJf a.tar.xz -C bundle .; tar cf wrapped a.tgz");
    let mut zip = zip::ZipWriter::new(fs::File::create(home.0.path().join("a.zip")).unwrap());
    for path in shell("find bundle -type f").stdout.lines() {
        zip.start_file(path.replace('/', "\\"), zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, home.read(path).as_bytes()).unwrap();
    }
    zip.finish().unwrap();

    for command in [
        "scan -o json -f",
        "installations -o json -f",
        "explain lease/stale -o json -f",
        "diff -o json bundle",
    ] {
        let expected = home.run(&format!("{command} bundle")).json();
        for archive in ["a.tar", "a.tgz", "a.tar.xz", "a.zip", "wrapped"] {
            assert_eq!(home.run(&format!("{command} {archive}")).json(), expected, "{command} {archive}");
        }
    }
    let piped = Run::of(
        home.command("scan -o json -f -").stdin(fs::File::open(home.0.path().join("a.tar.xz")).unwrap()),
    );
    assert_eq!(found(&piped), EXPECTED);

    for archive in ["a.tar", "a.tgz", "a.tar.xz", "a.zip"] {
        let whole = fs::read(home.0.path().join(archive)).unwrap();
        fs::write(home.0.path().join("cut"), &whole[..whole.len() / 2]).unwrap();
        home.run("scan -f cut").fails_with(&["cut: the archive is damaged or cut short"]);
    }
    shell("truncate -s 17G huge; tar cf - huge | head -c 4096 > huge.tar");
    home.run("scan -f huge.tar").fails_with(&["more than 16 GiB"]);
}

#[test]
fn a_troubleshoot_bundle_is_read_with_the_kinds_that_its_paths_give() {
    let widget = "- apiVersion: example.com/v1\n  kind: Widget\n  metadata: {name: main, namespace: apps}\n  ip: ***HIDDEN***\n";
    let home = bundle(&[
        ("cluster-info/cluster_version.json", json!({"info": {}})),
        ("cluster-resources/groups.json", json!([{"name": "apps"}])),
        ("cluster-resources/nodes.json", json!({"metadata": {}, "items": [untyped(node())]})),
        (
            "cluster-resources/namespaces.json",
            json!([untyped(cluster_scoped(object("v1", "Namespace", "apps", json!({}))))]),
        ),
        ("cluster-resources/apiservices.json", api_services()),
        ("cluster-resources/services/apps.json", json!([])),
        ("cluster-resources/services-errors.json", json!({"other": "forbidden"})),
        ("cluster-resources/pods/apps.json", list("v1", "Pod", &json!([]))),
        ("cluster-resources/leases/apps.json", json!(locks().map(untyped))),
        ("cluster-resources/custom-resources/widgets.example.com/apps.yaml", json!(widget)),
    ]);
    std::os::unix::fs::symlink("removed.log", home.0.path().join("bundle/web.log")).unwrap();
    let run = home
        .run("scan -o json -f bundle")
        .exits(3)
        .warns("read 7 files, and skipped 4 files with no objects\n");
    assert_eq!(found(&run), EXPECTED);
    home.run("explain widget/main -f bundle").exits(0);
}

#[test]
fn sonobuoy_results_prove_no_absence_if_a_selector_narrowed_them() {
    let kept = served(object("v1", "Service", "kept", json!({})));
    for (selector, expected) in [("", &EXPECTED[..]), ("app=web", &[])] {
        let home = bundle(&[
            ("meta/config.json", json!({"Filters": {"LabelSelector": selector}})),
            (
                "meta/query-time.json",
                json!([
                    {"queryobj": "pods", "namespace": "apps"},
                    {"queryobj": "services", "namespace": "other", "error": {}},
                ]),
            ),
            ("meta/run.log", json!({"time": BEGAN, "msg": "Scanning plugins"})),
            ("plugins/e2e/definition.json", json!({"metadata": {"name": "e2e"}})),
            ("resources/cluster/apiregistration.k8s.io_v1_apiservices.json", api_services()),
            ("resources/ns/apps/Services.json", json!([untyped(kept.clone())])),
            ("resources/ns/apps/coordination.k8s.io_v1_leases.json", json!(locks())),
        ]);
        assert_eq!(found(&home.run("scan -o json -f bundle").exits(3)), expected);
    }
}

#[test]
fn an_insights_archive_holds_only_samples() {
    let pod = served(object("v1", "Pod", "failing", json!({})));
    let home = bundle(&[
        ("insights-operator/gathers.json", json!({"status_reports": []})),
        ("config/node/worker.json", untyped(node())),
        ("config/machines/apps/worker.json", untyped(node())),
        ("config/pod/apps/failing.json", untyped(pod)),
        ("config/clusterrolebinding/a.json", untyped(cluster_scoped(binding("a", "apps")))),
        ("config/serviceaccounts.json", json!({"serviceAccounts": {"TOTAL_COUNT": 3}})),
        ("config/configmaps/apps/templates/pod.json", object("v1", "Pod", "template", json!({}))),
    ]);
    assert!(
        home.run("scan -o json -f bundle")
            .exits(3)
            .warns(
                "read 3 files, and skipped 3 files with no objects and 1 file with objects that name no kind"
            )
            .verdicts()
            .is_empty()
    );
    home.run("explain pod/failing -f bundle").exits(0);
    home.run("explain pod/template -f bundle").exits(2);
}

#[test]
fn a_broken_file_in_a_plain_folder_may_have_held_anything() {
    let home = bundle(&[
        ("apis.json", list("v1", "", &api_services())),
        ("services.json", list("v1", "Service", &json!([]))),
        ("namespaces.json", cluster_scoped(object("v1", "Namespace", "kube-system", json!({})))),
        ("notes.json", json!({"ticket": 7})),
    ]);
    assert_eq!(
        home.run("scan -o json -f bundle").warns("skipped 1 file with no objects").verdicts().len(),
        2
    );
    fs::write(home.0.path().join("bundle/more.json"), r#"{"items": [{"kind": "Service", "#).unwrap();
    assert!(home.run("scan -o json -f bundle").exits(3).warns("more.json").verdicts().is_empty());
}
