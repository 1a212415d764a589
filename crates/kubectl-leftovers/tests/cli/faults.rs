//! A fault at one request of a writing command. No living object may go, and all that went must come back.
//!
//! `FAULTS` is how many trials to draw for each command, or `all` for every fault at every request.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Stdio;
use std::sync::OnceLock;

use leftovers_testbed::{Fault, Request, wait_until};
use serde_json::{Value, json};

use crate::manifests::{binding, cluster_role, config_map, deployment, object, orphaned, owned_by, service};
use crate::support::{BINARY, Cluster, signal};

/// `None` is SIGKILL, just as the request reaches the server.
fn faults() -> [Option<Fault>; 9] {
    let [busy, broken, unavailable, expired] = [429, 500, 503, 410].map(|code| Some(Fault::Refuse(code)));
    let answers = [Fault::DropAnswer, Fault::PageNotFound, Fault::TruncateAnswer, Fault::Hang].map(Some);
    let [dropped, not_found, truncated, hang] = answers;
    [None, dropped, busy, broken, unavailable, not_found, truncated, expired, hang]
}

#[derive(Debug)]
struct Trial {
    /// Method and path, and which of the requests with those it is.
    request: (String, usize),
    fault: Option<Fault>,
    /// The fault also hits every retry.
    persists: bool,
    /// The command is run again before all is restored.
    runs_again: bool,
}

struct Scenario<'a> {
    cluster: Cluster,
    command: &'a str,
    /// These must never be touched.
    living: &'a str,
    /// The command removes these.
    doomed: &'a str,
    /// These go too, unless a blind spot has the command leave children in place.
    children: &'a str,
}

fn describe(request: &Request) -> String {
    format!("{} {}", request.method, request.path)
}

/// Half are drawn from the writes, which are few among the requests.
fn trials(requests: Vec<String>) -> Vec<Trial> {
    let mut seen = BTreeMap::new();
    let number =
        |request: String| (request.clone(), *seen.entry(request).and_modify(|nth| *nth += 1).or_insert(1));
    let mut requests: Vec<_> = requests.into_iter().map(number).collect();
    requests.sort();
    let (mut random, faults) = (fastrand::Rng::with_seed(1), faults());
    let pairs: Vec<_> = match std::env::var("FAULTS").as_deref() {
        Ok("all") => {
            requests.iter().flat_map(|request| faults.iter().map(move |fault| (request, fault))).collect()
        }
        number => {
            let (reads, writes): (Vec<_>, Vec<_>) =
                requests.iter().partition(|(request, _)| request.starts_with("GET"));
            // By rank rather than by place, since the number of polls differs from run to run.
            let rank = |turn: usize, request: &(String, usize)| {
                BuildHasherDefault::<DefaultHasher>::default().hash_one((turn, request))
            };
            let draw = |turn: usize| {
                let request =
                    *[&writes, &reads][turn % 2].iter().min_by_key(|request| rank(turn, request)).unwrap();
                (request, &faults[(writes.len() + turn) % faults.len()])
            };
            (0..number.map_or(4, |number| number.parse().unwrap())).map(draw).collect()
        }
    };
    let trial = |(request, fault): (&(String, usize), &Option<Fault>)| Trial {
        request: request.clone(),
        fault: fault.clone(),
        persists: random.u8(..4) == 0,
        runs_again: random.bool(),
    };
    pairs.into_iter().map(trial).collect()
}

impl Scenario<'_> {
    fn get(&self, objects: &str) -> Vec<Value> {
        // With one name, kubectl would print no list.
        let list = self.cluster.get(&format!("ns/apps ns/default {objects}")).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    fn living_uids(&self) -> Vec<Value> {
        self.get(self.living).iter().map(|object| object["metadata"]["uid"].clone()).collect()
    }

    /// All that a restore must bring back. An owner is given by its place, so that its UID must be right.
    fn state(&self) -> Vec<Value> {
        let objects = self.get(&[self.living, self.doomed, self.children].join(" "));
        let essence = |object: &Value| {
            let metadata = &object["metadata"];
            let place =
                |owner: &Value| objects.iter().position(|other| other["metadata"]["uid"] == owner["uid"]);
            let owners: Vec<_> =
                metadata["ownerReferences"].as_array().into_iter().flatten().map(place).collect();
            let mut essence = object.clone();
            essence["metadata"] = json!([
                metadata["name"],
                metadata["labels"],
                metadata["annotations"],
                metadata["deletionTimestamp"],
                owners
            ]);
            if object["kind"] != "Widget" {
                essence["status"] = Value::Null;
            }
            essence
        };
        objects.iter().map(essence).collect()
    }

    /// Returns its requests.
    fn rehearse(&self, command: &str) -> Vec<String> {
        let mut requests = Vec::new();
        self.cluster.run_intercepted(command, |request| requests.push(describe(request))).exits(0);
        requests
    }

    fn run_with(&self, command: &str, trial: &Trial) {
        let (process, mut matches) = (OnceLock::new(), 0);
        let decide = |request: &Request| {
            let is_it = describe(request) == trial.request.0;
            matches += usize::from(is_it);
            if !is_it || matches < trial.request.1 || (matches > trial.request.1 && !trial.persists) {
                return None;
            }
            if trial.fault.is_none() && matches == trial.request.1 {
                signal(*process.wait(), "KILL");
            }
            trial.fault.clone()
        };
        let run = |kubeconfig: &_| {
            let mut binary = self.cluster.0.command(BINARY);
            binary.args(command.split_whitespace()).arg("--request-timeout=2s").env("KUBECONFIG", kubeconfig);
            let child = binary.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            process.set(child.id()).unwrap();
            child.wait_with_output().unwrap()
        };
        let output = self.cluster.0.intercept(&self.cluster.0.kubeconfig(), decide, run).unwrap();
        println!(
            "{trial:?}: {}\n{}{}",
            output.status,
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        assert!(matches!(output.status.code(), None | Some(0 | 2 | 3)));
    }

    /// Newest first, as a person would.
    fn restore_all(&self) {
        let listed = self.cluster.run("backups --backup-dir saved").exits(0).stdout;
        for id in listed.lines().skip(1).filter_map(|row| row.split(' ').next()) {
            let restore = || self.cluster.run(&format!("restore {id} --yes --backup-dir saved"));
            let mut run = restore();
            while run.stdout.contains("still being deleted") {
                run = restore();
            }
            println!("{}", run.exits(0).stdout);
        }
        let _ = std::fs::remove_dir_all(self.cluster.0.folder().join("saved"));
    }

    fn assert_back(&self, state: &[Value], uids: &[Value]) {
        assert_eq!(self.living_uids(), uids);
        let _ = wait_until("the state", || Ok(self.state() == state));
        assert_eq!(self.state(), state);
    }

    /// `known` trials have found a fault before.
    fn sweep(&self, known: Vec<Trial>) {
        let command = format!("{} --yes --settle 0s --backup-dir saved", self.command);
        let (state, uids) = (self.state(), self.living_uids());
        let requests = self.rehearse(&command);
        assert_eq!(self.get(self.doomed).len(), 2);
        self.restore_all();
        for trial in trials(requests).into_iter().chain(known) {
            self.assert_back(&state, &uids);
            self.run_with(&command, &trial);
            if trial.runs_again {
                println!("{}", self.cluster.run(&command).exits(0).stdout);
                wait_until("all is removed", || Ok(self.get(self.doomed).len() == 2)).unwrap();
            }
            self.restore_all();
        }
        self.assert_back(&state, &uids);
    }
}

/// Leftovers with a child and a status, beside look-alikes that only their owner, user or account saves.
fn littered() -> Scenario<'static> {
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
    cluster.wait("deployment/web -n apps --for=jsonpath={.status.replicas}=1");
    Scenario {
        cluster,
        command: "clean --min-age 0s --include likely --delete-data",
        living: "deployment/web cm/owned sa/manager clusterrole/alive clusterrolebinding/alive",
        doomed: "cm/parent widget/main clusterrole/dead clusterrolebinding/dead",
        children: "cm/child",
    }
}

#[test]
fn clean() {
    littered().sweep(Vec::new());
}

#[test]
fn restore() {
    const RESTORE: &str = "restore latest --yes --backup-dir saved";
    let scenario = littered();
    let (state, uids) = (scenario.state(), scenario.living_uids());
    let clean = || {
        scenario.cluster.run(&format!("{} --yes --settle 0s --backup-dir saved", scenario.command)).exits(0)
    };
    clean();
    let mut trials = trials(scenario.rehearse(RESTORE));
    // An owner that cannot be created, and an object whose status never follows.
    for (path, fault) in [
        ("/api/v1/namespaces/apps/configmaps", Some(Fault::Refuse(410))),
        ("/apis/example.com/v1/namespaces/apps/widgets", None),
    ] {
        trials.push(Trial { request: (format!("POST {path}"), 1), fault, persists: false, runs_again: true });
    }
    for trial in trials {
        std::fs::remove_dir_all(scenario.cluster.0.folder().join("saved")).unwrap();
        clean();
        scenario.run_with(RESTORE, &trial);
        println!("{}", scenario.cluster.run(RESTORE).exits(0).stdout);
        scenario.assert_back(&state, &uids);
    }
}

#[test]
fn adopt() {
    let cluster = Cluster::start();
    cluster.apply(&[&config_map("old"), &config_map("new")]);
    let old = cluster.get("cm/old").unwrap();
    cluster.apply(&[&owned_by(config_map("first"), &old), &owned_by(service("second"), &old)]);
    let command = "adopt -n apps --from cm/old --to cm/new --retire";
    Scenario { cluster, command, living: "cm/new cm/first service/second", doomed: "cm/old", children: "" }
        .sweep(Vec::new());
}

#[test]
fn uninstall() {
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
    let request = ("GET /api/v1/namespaces?limit=500".to_owned(), 2);
    let blind_at_the_second_reading =
        Trial { request, fault: Some(Fault::PageNotFound), persists: false, runs_again: true };
    let doomed = "deployment/operator cm/settings sa/manager service/operator clusterrole/operator clusterrolebinding/operator";
    Scenario {
        cluster,
        command: "uninstall -n apps deployment/operator",
        living: "deployment/neighbour cm/shared",
        children: "",
        doomed,
    }
    .sweep(vec![blind_at_the_second_reading]);
}
