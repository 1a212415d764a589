//! A cluster for one writing command, and what must hold of it after a fault.

use std::process::Stdio;

use leftovers_testbed::{Fault, Proxy, Request, wait_until};
use serde_json::{Value, json};

use super::trial::{Trial, describe};
use crate::support::{BINARY, Cluster, Run, signal};

const IN_A_FOLDER: &str = "--backup-dir saved";
const IN_SECRETS: &str = "--backup-namespace default";
pub(super) const SECRETS: &str = "/api/v1/namespaces/default/secrets";

/// Objects are given as `plural/name`, with spaces between them.
#[derive(Clone, Copy)]
pub(super) struct Cast {
    /// These must never be touched.
    pub(super) living: &'static str,
    /// The command removes these.
    pub(super) doomed: &'static str,
    /// These go too, unless a fault parts them from what dooms them: an owner, or their last user.
    pub(super) followers: &'static str,
    /// The command patches these, which are among the living.
    pub(super) patched: &'static str,
}

/// How a command differs from the others that write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Behaviour {
    Usual,
    /// It neither asks nor keeps a backup, and gives each object a try, whatever became of the others.
    ForHooks,
    /// To it, an object that has gone is a name that is wrong.
    NeedsItsObject,
}

pub(super) struct Scenario {
    proxy: Proxy,
    cluster: Cluster,
    command: &'static str,
    store: &'static str,
    /// It runs before each removal, and meets no fault.
    preparation: Option<String>,
    /// For a command that `restore` cannot undo: it makes anew what has gone.
    rebuild: Option<fn(&Cluster)>,
    behaviour: Behaviour,

    cast: Cast,
    /// As it was at the start.
    state: Vec<Value>,
    living_uids: Vec<Value>,
}

fn path_of(object: &str) -> String {
    let root = match object.split('/').next().unwrap() {
        "deployments" => "/apis/apps/v1/namespaces/apps",
        "widgets" => "/apis/example.com/v1/namespaces/apps",
        "clusterroles" | "clusterrolebindings" => "/apis/rbac.authorization.k8s.io/v1",
        "validatingwebhookconfigurations" => "/apis/admissionregistration.k8s.io/v1",
        "leases" => "/apis/coordination.k8s.io/v1/namespaces/apps",
        "nodes" => "/api/v1",
        "customresourcedefinitions" => "/apis/apiextensions.k8s.io/v1",
        _ => "/api/v1/namespaces/apps",
    };
    format!("{root}/{object}")
}

impl Scenario {
    pub(super) fn new(cluster: Cluster, command: &'static str, cast: Cast) -> Self {
        let proxy = cluster.0.proxy(&cluster.0.admin_kubeconfig()).unwrap();
        let scenario = Self {
            proxy,
            cluster,
            command,
            store: IN_A_FOLDER,
            preparation: None,
            rebuild: None,
            behaviour: Behaviour::Usual,

            cast,
            state: Vec::new(),
            living_uids: Vec::new(),
        };
        Self { state: scenario.state(), living_uids: scenario.living_uids(), ..scenario }
    }

    pub(super) fn with_backups_in_secrets(self) -> Self {
        Self { store: IN_SECRETS, ..self }
    }

    /// The command only saves its plan, and the faults are for `apply`.
    pub(super) fn through_a_saved_plan(self) -> Self {
        Self {
            preparation: Some(format!("{} --save-plan plan.json", self.command)),
            command: "apply plan.json",
            ..self
        }
    }

    pub(super) fn behaving(self, behaviour: Behaviour) -> Self {
        Self { behaviour, ..self }
    }

    pub(super) fn rebuilt_by(self, rebuild: fn(&Cluster)) -> Self {
        Self { rebuild: Some(rebuild), ..self }
    }

    /// The requests of a removal that meets no fault.
    pub(super) fn rehearse_removal(&self) -> Vec<String> {
        self.prepare();
        let requests = self.dry_run_on_server(&self.removal());
        assert!(self.is_done() && self.is_removed(self.cast.followers));
        self.reset();
        requests
    }

    pub(super) fn rehearse_restore(&self) -> Vec<String> {
        self.run(&self.removal()).exits(0);
        let requests = self.dry_run_on_server(&self.restoration("latest"));
        self.assert_back();
        requests
    }

    /// Returns whether the trial's request came.
    pub(super) fn try_removal(&self, trial: &Trial) -> bool {
        self.prepare();
        let before = self.state();
        let (run, was_hit) = self.run_with(&self.removal(), trial);
        // The plan then said what it could not see, and may have left that out for good.
        let was_blind = run.stderr.contains("blind spot");
        match run.code {
            0 if !was_blind => assert!(self.is_done(), "it succeeded too soon: {run:?}"),
            2 if self.behaviour != Behaviour::ForHooks => {
                assert_eq!(self.state(), before, "it failed after a change: {run:?}");
            }
            _ => {}
        }
        if trial.runs_again && !(self.behaviour == Behaviour::NeedsItsObject && self.is_done()) {
            let again = self.run(&self.removal()).exits(0);
            let removed = wait_until("all is removed", || Ok(was_blind || self.is_done()));
            assert!(removed.is_ok(), "something stays after {run:?} and {again:?}");
        }
        self.reset();
        was_hit
    }

    fn prepare(&self) {
        if let Some(command) = &self.preparation {
            self.run(command).exits(0);
        }
    }

    fn reset(&self) {
        let Some(rebuild) = self.rebuild else { return self.restore_all() };
        let living = self.living_uids.len();
        assert_eq!(self.living_uids(), self.living_uids);
        assert_eq!(self.state()[..living], self.state[..living]);
        rebuild(&self.cluster);
    }

    pub(super) fn try_restore(&self, trial: &Trial) -> bool {
        let restore = self.restoration("latest");
        self.run(&self.removal()).exits(0);
        let (run, was_hit) = self.run_with(&restore, trial);
        if run.code != 0 || trial.runs_again {
            self.run(&restore).exits(0);
        }
        self.assert_back();
        was_hit
    }

    fn removal(&self) -> String {
        if self.behaviour == Behaviour::ForHooks {
            return self.command.to_owned();
        }
        format!("{} --settle 0s --yes {}", self.command, self.store)
    }

    fn restoration(&self, id: &str) -> String {
        format!("restore {id} --yes {}", self.store)
    }

    fn dry_run_on_server(&self, command: &str) -> Vec<String> {
        let mut requests = Vec::new();
        let note = |request: &Request, _| {
            requests.push(describe(request));
            None
        };
        self.run_through(command, note).exits(0);
        requests
    }

    fn run(&self, command: &str) -> Run {
        self.run_through(command, |_, _| None)
    }

    fn run_with(&self, command: &str, trial: &Trial) -> (Run, bool) {
        let mut matches = 0;
        let decide = |request: &Request, process| {
            let is_it = describe(request) == trial.request;
            matches += usize::from(is_it);
            if !is_it || matches < trial.nth || (matches > trial.nth && !trial.persists) {
                return None;
            }
            if trial.fault.is_none() {
                signal(process, "KILL");
            }
            trial.fault.clone()
        };
        let run = self.run_through(&format!("{command} --request-timeout=2s"), decide);
        assert!(matches!(run.code, 0 | 2 | 3 | Run::KILLED), "{run:?}");
        (run, matches >= trial.nth)
    }

    /// `decide` is also given the process. No run may ask to delete anything but what is meant to go.
    fn run_through(
        &self,
        command: &str,
        mut decide: impl FnMut(&Request, u32) -> Option<Fault> + Send,
    ) -> Run {
        let mut deleted = Vec::new();
        let decide = |request: &Request, process| {
            deleted.extend((request.method == "DELETE").then(|| request.path.clone()));
            decide(request, process)
        };
        let mut binary = self.cluster.0.command(BINARY);
        binary.args(command.split_whitespace()).stderr(Stdio::piped());
        let run = Run::intercepted(&mut binary, &self.proxy, decide);
        super::note(&format!("$ {command}\n{}{}exit code {}", run.stdout, run.stderr, run.code));
        let may_go = [self.cast.doomed, self.cast.followers].join(" ");
        deleted.retain(|path| !may_go.split_whitespace().any(|object| path_of(object) == *path));
        deleted.retain(|path| !path.starts_with(&format!("{SECRETS}/leftovers-")));
        assert_eq!(deleted, [""; 0], "it deleted what lives");
        run
    }

    /// Newest first, as a person would.
    fn restore_all(&self) {
        let listed = self.cluster.run(&format!("backups {}", self.store)).exits(0).stdout;
        for id in listed.lines().skip(1).filter_map(|row| row.split(' ').next()) {
            let restore = || self.run(&self.restoration(id));
            let mut run = restore();
            let _ = wait_until("a deletion ends", || {
                let must_wait = run.stdout.contains("still being deleted");
                if must_wait {
                    run = restore();
                }
                Ok(!must_wait)
            });
            run.exits(0);
        }
        self.assert_back();
    }

    /// Also clears the backups away, for the next trial.
    fn assert_back(&self) {
        assert_eq!(self.living_uids(), self.living_uids);
        let _ = wait_until("the state", || Ok(self.state() == self.state));
        let state = self.state();
        let differing = |one: &[Value], other: &[Value]| {
            json!(one.iter().filter(|object| !other.contains(object)).collect::<Vec<_>>())
        };
        assert!(
            state == self.state,
            "{} became {}",
            differing(&self.state, &state),
            differing(&state, &self.state)
        );
        let _ = std::fs::remove_dir_all(self.cluster.0.folder().join("saved"));
        if self.store == IN_SECRETS {
            self.cluster.kubectl("delete secrets -l leftovers/backup");
        }
    }

    fn get(&self, objects: &str) -> Vec<Value> {
        objects.split_whitespace().filter_map(|object| self.proxy.get(&path_of(object)).unwrap()).collect()
    }

    fn is_removed(&self, objects: &str) -> bool {
        self.get(objects).is_empty()
    }

    fn is_done(&self) -> bool {
        let state = self.state();
        let is_patched = |object| {
            let place = self.cast.living.split_whitespace().position(|living| living == object).unwrap();
            state[place] != self.state[place]
        };
        self.is_removed(self.cast.doomed) && self.cast.patched.split_whitespace().all(is_patched)
    }

    fn living_uids(&self) -> Vec<Value> {
        self.get(self.cast.living).iter().map(|object| object["metadata"]["uid"].clone()).collect()
    }

    /// All that a restore must bring back. An owner is given by its place, so that its UID must be right.
    fn state(&self) -> Vec<Value> {
        let objects = self.get(&[self.cast.living, self.cast.doomed, self.cast.followers].join(" "));
        let essence = |object: &Value| {
            let metadata = &object["metadata"];
            let place =
                |owner: &Value| objects.iter().position(|other| other["metadata"]["uid"] == owner["uid"]);
            let owners: Vec<_> =
                metadata["ownerReferences"].as_array().into_iter().flatten().map(place).collect();
            let kept = ["name", "labels", "annotations", "finalizers", "deletionTimestamp"]
                .map(|field| &metadata[field]);
            let is_managed_by_test = metadata["managedFields"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|entry| entry["manager"] == "test");
            // A Node's taints are one field, which passes to whoever last patched it.
            let is_managed_by_test = is_managed_by_test && object["kind"] != "Node";
            let mut essence = object.clone();
            essence["metadata"] = json!([kept, owners, is_managed_by_test]);
            if object["kind"] != "Widget" && object["kind"] != "CustomResourceDefinition" {
                essence["status"] = Value::Null;
            }
            // The server can keep the address of a Service whose deletion it saw cut off.
            if object["kind"] == "Service" {
                essence["spec"].as_object_mut().unwrap().retain(|field, _| !field.starts_with("clusterIP"));
            }
            // With no kubelet, Kubernetes adds taints of its own as time passes.
            if let Some(Value::Array(taints)) = essence.pointer_mut("/spec/taints") {
                taints.retain(|taint| !taint["key"].as_str().unwrap().starts_with("node.kubernetes.io/"));
            }
            essence
        };
        objects.iter().map(essence).collect()
    }
}
