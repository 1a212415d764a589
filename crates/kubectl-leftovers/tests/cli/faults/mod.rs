//! A fault at one request of a writing command. No living object may go, and all that went must come back.

mod scenario;
mod trial;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;

use leftovers_testbed::{Fault, wait_until};
use serde_json::json;

use self::scenario::{Behaviour, Cast, SECRETS, Scenario};
use self::trial::Trial;
use crate::clean::patches::{add_dead_marks, kill_an_upgrade};
use crate::support::Cluster;
use crate::support::manifests::{
    binding, cluster_role, config_map, dead_webhook, deployment, labelled, lease, object, orphaned, owned_by,
    service,
};
use crate::upgrades::retired;

/// A long sweep runs on several clusters, since many trials wait for a timeout.
const MOST_CLUSTERS: usize = 6;
const TRIALS_PER_CLUSTER: usize = 50;

thread_local! {
    /// What the present trial has run, shown only if it fails.
    static TRANSCRIPT: RefCell<Vec<String>> = RefCell::default();
}

fn note(text: &str) {
    TRANSCRIPT.with_borrow_mut(|transcript| transcript.push(text.to_owned()));
}

/// Runs every trial, on a new cluster after one that fails. The `known` ones have found a fault before.
fn sweep(
    build: fn() -> Scenario,
    dry_run_on_server: fn(&Scenario) -> Vec<String>,
    attempt: fn(&Scenario, &Trial) -> bool,
    known: &[Trial],
) {
    let first = build();
    let trials = [known, &Trial::choose(dry_run_on_server(&first))].concat();
    let (queue, results) = (Mutex::new(trials.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    let work = |mut scenario: Option<Scenario>| {
        while let Some(trial) = next() {
            TRANSCRIPT.take();
            let ready = scenario.get_or_insert_with(build);
            let was_hit = catch_unwind(AssertUnwindSafe(|| attempt(ready, trial))).ok();
            if was_hit.is_none() {
                println!("FAILED {trial:?}\n{}", TRANSCRIPT.take().join("\n"));
                scenario = None;
            }
            let mut results = results.lock().unwrap();
            results.push(was_hit);
            if results.len().is_multiple_of(100) {
                println!("{} of {} trials", results.len(), trials.len());
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..MOST_CLUSTERS.min(trials.len() / TRIALS_PER_CLUSTER) {
            scope.spawn(|| work(None));
        }
        work(Some(first));
    });
    let results = results.into_inner().unwrap();
    let count = |wanted| results.iter().filter(|result| **result == wanted).count();
    // The number of polls differs from run to run, so a few requests never come.
    println!("{} trials passed, and {} never met their request", count(Some(true)), count(Some(false)));
    assert!(count(None) == 0 && count(Some(true)) > 0, "{} trials failed", count(None));
}

/// Leftovers with a child and a status, beside look-alikes that only their owner, user or account saves.
fn littered() -> Scenario {
    let cluster = Cluster::start();
    cluster.0.define("example.com/v1", "Widget").unwrap();
    let mut owned = config_map("owned");
    owned["metadata"]["annotations"]["leftovers/owner"] = "Deployment.apps/apps/web".into();
    cluster.apply(&[
        &deployment("web", &[]),
        &owned,
        &object("v1", "ServiceAccount", "manager", json!({})),
        &cluster_role("alive"),
        &binding("alive", "apps"),
        &cluster_role("dead"),
        &binding("dead", "removed"),
        &orphaned(config_map("parent")),
        &orphaned(object("example.com/v1", "Widget", "main", json!({"spec": {"size": 3}}))),
    ]);
    cluster.apply(&[&owned_by(config_map("child"), &cluster.get("cm/parent").unwrap())]);
    cluster.kubectl(
        r#"patch widget/main -n apps --subresource=status --type=merge -p {"status":{"ready":true}}"#,
    );
    // With no managers to give back, only its status shows whether a restore finished.
    cluster.kubectl(r#"patch widget/main -n apps --type=merge -p {"metadata":{"managedFields":[{}]}}"#);
    cluster.wait("deployment/web -n apps --for=jsonpath={.status.replicas}=1");
    let cast = Cast {
        living: "deployments/web configmaps/owned serviceaccounts/manager clusterroles/alive clusterrolebindings/alive",
        doomed: "configmaps/parent widgets/main clusterrolebindings/dead",
        followers: "configmaps/child clusterroles/dead",
        patched: "",
    };
    Scenario::new(cluster, "clean --min-age 0s --include likely --delete-data", cast)
}

fn with_an_old_owner() -> Scenario {
    let cluster = Cluster::start();
    cluster.apply(&[&config_map("old"), &config_map("new")]);
    let old = cluster.get("cm/old").unwrap();
    cluster.apply(&[&owned_by(config_map("first"), &old), &owned_by(service("second"), &old)]);
    let cast = Cast {
        living: "configmaps/new configmaps/first services/second",
        doomed: "configmaps/old",
        followers: "",
        patched: "",
    };
    Scenario::new(cluster, "adopt -n apps --from cm/old --to cm/new --retire", cast)
}

fn with_an_operator() -> Scenario {
    let cluster = Cluster::start();
    let mut operator = deployment("operator", &["settings", "shared"]);
    operator["spec"]["template"]["spec"]["serviceAccountName"] = "manager".into();
    cluster.apply(&[
        &object("v1", "ServiceAccount", "manager", json!({})),
        &config_map("settings"),
        &config_map("shared"),
        &operator,
        &deployment("neighbour", &["shared"]),
        &service("operator"),
        &cluster_role("operator"),
        &binding("operator", "apps"),
    ]);
    cluster.wait("deployment/operator deployment/neighbour -n apps --for=jsonpath={.status.replicas}=1");
    let cast = Cast {
        living: "deployments/neighbour configmaps/shared",
        doomed: "deployments/operator configmaps/settings serviceaccounts/manager services/operator \
                 clusterroles/operator clusterrolebindings/operator",
        followers: "",
        patched: "",
    };
    Scenario::new(cluster, "uninstall -n apps deployment/operator", cast)
}

/// One object for each sort of patch.
fn with_dead_marks() -> Scenario {
    let cluster = Cluster::start();
    kill_an_upgrade(&cluster);
    add_dead_marks(&cluster);
    let patched = "nodes/one configmaps/marked validatingwebhookconfigurations/mixed secrets/sh.helm.release.v1.shop.v2";
    let command =
        "clean --min-age 0s --include likely --delete-data --rule dead-mark,dead-backend,stuck-release";
    Scenario::new(cluster, command, Cast { living: patched, doomed: "", followers: "", patched })
}

/// A Widget waits for a finalizer that nobody lifts, and a dead webhook refuses the patch that would.
fn get_stuck(cluster: &Cluster) {
    let is_refused = || cluster.0.kubectl("label widget/waiting -n apps tried=yes --dry-run=server").is_err();
    cluster.kubectl("delete validatingwebhookconfiguration guard --ignore-not-found");
    wait_until("admission allows it", || Ok(!is_refused())).unwrap();
    if !cluster.has("widget/stuck") {
        cluster.apply(&[&finalized_widget("stuck")]);
        cluster.kubectl("delete widget/stuck -n apps --wait=false");
    }
    let mut guard = dead_webhook("guard", "widgets");
    guard["webhooks"][0]["rules"][0]["operations"] = json!(["UPDATE"]);
    cluster.apply(&[&guard]);
    wait_until("admission refuses it", || Ok(is_refused())).unwrap();
}

fn finalized_widget(name: &str) -> serde_json::Value {
    object("example.com/v1", "Widget", name, json!({"metadata": {"finalizers": ["example.com/cleanup"]}}))
}

fn with_a_stuck_object() -> Scenario {
    let cluster = Cluster::start();
    cluster.0.define("example.com/v1", "Widget").unwrap();
    cluster.apply(&[&finalized_widget("waiting"), &dead_webhook("unrelated", "gadgets")]);
    get_stuck(&cluster);
    let cast = Cast {
        living: "widgets/waiting validatingwebhookconfigurations/unrelated",
        doomed: "widgets/stuck validatingwebhookconfigurations/guard",
        followers: "",
        patched: "",
    };
    Scenario::new(cluster, "unstick -n apps widget/stuck --timeout 10s", cast)
        .behaving(Behaviour::NeedsItsObject)
        .rebuilt_by(get_stuck)
}

fn with_held_locks() -> Scenario {
    let take_locks =
        |cluster: &Cluster| cluster.apply(&[&lease("first", "leaving_1"), &lease("second", "leaving_1")]);
    let cluster = Cluster::start();
    cluster.apply(&[&lease("others", "staying_1")]);
    take_locks(&cluster);
    let cast =
        Cast { living: "leases/others", doomed: "leases/first leases/second", followers: "", patched: "" };
    let command = "release -n apps lease/first lease/others lease/second --holder leaving --timeout 3s";
    Scenario::new(cluster, command, cast).behaving(Behaviour::ForHooks).rebuilt_by(take_locks)
}

/// The Kustomization has dropped a workload and its settings.
fn after_an_upgrade() -> Scenario {
    let (cluster, group) = (Cluster::start(), "kustomize.toolkit.fluxcd.io");
    cluster.0.define(&format!("{group}/v1"), "Kustomization").unwrap();
    let marked = |one| {
        labelled(labelled(one, &format!("{group}/name"), "mill"), &format!("{group}/namespace"), "apps")
    };
    cluster.apply(
        &[deployment("mill", &[]), deployment("sweeper", &["sweeps"]), config_map("sweeps")]
            .map(marked)
            .each_ref(),
    );
    cluster.apply(&[&object(&format!("{group}/v1"), "Kustomization", "mill", json!({}))]);
    let inventory = json!({"entries": [{"id": "apps_mill_apps_Deployment"}]});
    let status = json!({"status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}], "inventory": inventory}});
    cluster
        .kubectl(&format!("patch kustomization/mill -n apps --subresource status --type merge -p {status}"));
    let cast = Cast {
        living: "deployments/mill",
        doomed: "deployments/sweeper configmaps/sweeps",
        followers: "",
        patched: "",
    };
    Scenario::new(cluster, "prune mill", cast)
}

/// A CRD still lists an old version as stored, and a release lists a version that is not served.
fn with_retired_versions() -> Scenario {
    let cluster = Cluster::start();
    retired::define(&cluster, &["v1beta1"]);
    cluster.apply(&[&retired::widget("v1beta1", "old", &json!({"size": 1}))]);
    retired::define(&cluster, &["v1beta1", "v1"]);
    let release =
        r#"{"info":{"status":"deployed"},"manifest":"apiVersion: policy/v1beta1\nkind: PodSecurityPolicy"}"#;
    cluster.write("release", release);
    let record = "secret generic sh.helm.release.v1.shop.v1 -n apps --from-literal release=$(gzip <release | base64 -w0)";
    cluster.shell(&format!("kubectl create {record}")).exits(0);
    cluster.kubectl(
        "label secret/sh.helm.release.v1.shop.v1 -n apps owner=helm name=shop status=deployed version=1",
    );
    let patched = "customresourcedefinitions/widgets.example.com secrets/sh.helm.release.v1.shop.v1";
    Scenario::new(
        cluster,
        "clean --include likely --rule retired-version",
        Cast { living: patched, doomed: "", followers: "", patched },
    )
}

#[test]
fn prune() {
    sweep(after_an_upgrade, Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn retiring_versions() {
    sweep(with_retired_versions, Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn unstick() {
    sweep(with_a_stuck_object, Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn release() {
    sweep(with_held_locks, Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn apply() {
    sweep(|| littered().through_a_saved_plan(), Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn patch() {
    sweep(with_dead_marks, Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn undoing_a_patch() {
    sweep(with_dead_marks, Scenario::rehearse_restore, Scenario::try_restore, &[]);
}

#[test]
fn clean() {
    sweep(littered, Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn restore() {
    const WIDGET_STATUS: &str = "PATCH /apis/example.com/v1/namespaces/apps/widgets/main/status";
    const PARENT_MANAGERS: &str = "PATCH /api/v1/namespaces/apps/configmaps/parent";
    let known = [
        // An owner that cannot be created, and an object whose status never follows.
        Trial::once("POST /api/v1/namespaces/apps/configmaps", 1, Some(Fault::Refuse(410))),
        Trial::once("POST /apis/example.com/v1/namespaces/apps/widgets", 1, Some(Fault::DropAnswer)),
        // Success must mean that nothing is missing.
        Trial { runs_again: false, ..Trial::once(WIDGET_STATUS, 1, Some(Fault::Refuse(410))) },
        Trial { runs_again: false, ..Trial::once(PARENT_MANAGERS, 1, Some(Fault::Refuse(410))) },
    ];
    sweep(littered, Scenario::rehearse_restore, Scenario::try_restore, &known);
}

#[test]
fn adopt() {
    sweep(with_an_old_owner, Scenario::rehearse_removal, Scenario::try_removal, &[]);
}

#[test]
fn moving_back() {
    sweep(with_an_old_owner, Scenario::rehearse_restore, Scenario::try_restore, &[]);
}

/// `adopt` adds to its backup midway, and so replaces an edition.
#[test]
fn backups_in_secrets() {
    let to_the_store = |scenario: &Scenario| {
        scenario.rehearse_removal().into_iter().filter(|request| request.contains(SECRETS)).collect()
    };
    sweep(|| with_an_old_owner().with_backups_in_secrets(), to_the_store, Scenario::try_removal, &[]);
}

#[test]
fn uninstall() {
    let known = [
        // Blind at the second reading.
        Trial::once("GET /api/v1/namespaces?limit=500", 2, Some(Fault::PageNotFound)),
    ];
    sweep(with_an_operator, Scenario::rehearse_removal, Scenario::try_removal, &known);
}
