use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

pub(crate) mod manifests;
pub(crate) mod operator_chart;
pub(crate) mod webhook;

use leftovers_testbed::{Fault, Proxy, Request, Testbed, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Building the tests with `LEFTOVERS_BINARY` set has them try another build, such as the static one.
pub(crate) const BINARY: &str = match option_env!("LEFTOVERS_BINARY") {
    Some(path) => path,
    None => env!("CARGO_BIN_EXE_kubectl-leftovers"),
};
pub(crate) const CLEAN: &str = "clean --yes --min-age 0s --settle 0s";

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap());
        Self { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    /// As a shell gives it.
    pub(crate) const KILLED: i32 = 128 + 9;

    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Runs `command` through `proxy`. `decide` is given each request and the process that sent it.
    /// The caller says where standard error goes, since a test may read it during the run.
    pub(crate) fn intercepted(
        command: &mut Command,
        proxy: &Proxy,
        mut decide: impl FnMut(&Request, u32) -> Option<Fault> + Send,
    ) -> Self {
        let process = OnceLock::new();
        let run = |kubeconfig: &Path| {
            let child = command.env("KUBECONFIG", kubeconfig).stdout(Stdio::piped()).spawn().unwrap();
            process.set(child.id()).unwrap();
            child.wait_with_output().unwrap().into()
        };
        proxy.intercept(|request| decide(request, *process.wait()), run).unwrap()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    /// With exit code 2, and one line that has all of `texts`.
    #[track_caller]
    pub(crate) fn fails_with(self, texts: &[&str]) -> Self {
        assert_eq!(self.stderr.lines().count(), 1, "{}", self.stderr);
        texts.iter().fold(self.exits(2), |run, text| run.warns(text))
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// `kind/name confidence` of each finding in a JSON report, sorted.
    pub(crate) fn verdicts(&self) -> Vec<String> {
        let describe = |finding: &Value| {
            let [kind, name, confidence] =
                [&finding["object"]["kind"], &finding["object"]["name"], &finding["confidence"]]
                    .map(|field| field.as_str().unwrap());
            format!("{}/{name} {confidence}", kind.to_lowercase())
        };
        let mut verdicts: Vec<_> = self.json()["findings"].as_array().unwrap().iter().map(describe).collect();
        verdicts.sort();
        verdicts
    }
}

/// A home folder with no kubeconfig in it.
pub(crate) struct Home(pub(crate) TempDir);

impl Home {
    pub(crate) fn with(files: &[(&str, &[u8])]) -> Self {
        let home = Self(TempDir::new().unwrap());
        for (name, content) in files {
            let path = home.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        home
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.env_clear().env("HOME", self.0.path()).current_dir(self.0.path()).stdin(Stdio::null());
        command.args(arguments.split_whitespace());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// The moment at which the binary begins to read the cluster for the `nth` time.
pub(crate) fn at_reading(nth: usize) -> impl FnMut(&Request) -> bool + Send {
    let mut readings = 0;
    move |request| {
        readings += usize::from(request.path == "/api");
        request.path == "/api" && readings == nth
    }
}

/// A testbed with the namespace `apps`, whose helpers fail the test rather than return errors.
pub(crate) struct Cluster(pub(crate) Testbed);

impl Cluster {
    pub(crate) fn start() -> Self {
        Self::on(Testbed::start().unwrap())
    }

    pub(crate) fn start_with(flags: &[&str]) -> Self {
        Self::on(Testbed::start_with(flags).unwrap())
    }

    fn on(testbed: Testbed) -> Self {
        testbed.create_namespace("apps").unwrap();
        Self(testbed)
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        Run::of(self.0.command(BINARY).args(arguments.split_whitespace()))
    }

    /// Runs the binary, and calls `before` ahead of each of its requests.
    pub(crate) fn run_intercepted(&self, arguments: &str, mut before: impl FnMut(&Request) + Send) -> Run {
        self.run_with_faults(arguments, |request| {
            before(request);
            None
        })
    }

    pub(crate) fn run_with_faults(
        &self,
        arguments: &str,
        decide: impl FnMut(&Request) -> Option<Fault> + Send,
    ) -> Run {
        let run = |kubeconfig: &_| {
            Run::of(self.0.command(BINARY).args(arguments.split_whitespace()).env("KUBECONFIG", kubeconfig))
        };
        self.0.proxy(&self.0.kubeconfig()).unwrap().intercept(decide, run).unwrap()
    }

    /// Runs the binary, and `change` once, just before the first request for which `moment` holds.
    pub(crate) fn run_with_change(
        &self,
        arguments: &str,
        mut moment: impl FnMut(&Request) -> bool + Send,
        change: impl FnOnce() + Send,
    ) -> Run {
        let mut change = Some(change);
        let run = self.run_intercepted(arguments, |request| {
            if let Some(change) = change.take_if(|_| moment(request)) {
                change();
            }
        });
        assert!(change.is_none(), "the moment never came: {run:?}");
        run
    }

    pub(crate) fn helm(&self, arguments: &str) -> Run {
        Run::of(self.0.tool("helm").args(arguments.split_whitespace()))
    }

    /// A folder in which kubectl finds the plugin.
    pub(crate) fn with_plugin(&self) -> &Path {
        let plugin = self.0.folder().join("kubectl-leftovers");
        if !plugin.exists() {
            symlink(BINARY, plugin).unwrap();
        }
        self.0.folder()
    }

    /// Bash, with the plugin, kubectl and Helm on its path.
    pub(crate) fn bash(&self) -> Command {
        let (folder, kubectl) = (self.with_plugin(), self.0.tool("kubectl"));
        let tools = Path::new(kubectl.get_program()).parent().unwrap();
        let mut bash = self.0.command("bash");
        bash.env(
            "PATH",
            format!("{}:{}:{}", folder.display(), tools.display(), std::env::var("PATH").unwrap()),
        );
        bash
    }

    pub(crate) fn shell(&self, line: &str) -> Run {
        Run::of(self.bash().args(["-o", "pipefail", "-c", line]))
    }

    pub(crate) fn scan(&self, flags: &str) -> Run {
        self.run(&format!("scan -o json --min-age 0s {flags}"))
    }

    /// For verdicts that rest on a controller's work, or on a lock running out.
    #[track_caller]
    pub(crate) fn await_verdicts(&self, expected: &[&str]) {
        let mut seen = Vec::new();
        let reached = wait_until("the verdicts", || {
            seen = self.scan("").verdicts();
            Ok(seen == expected)
        });
        assert!(reached.is_ok(), "expected {expected:?}, got {seen:?}");
    }

    #[track_caller]
    pub(crate) fn apply(&self, manifests: &[&Value]) {
        self.0.apply(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string()).unwrap();
    }

    /// Applies one manifest, and returns the object as the server has it.
    #[track_caller]
    pub(crate) fn create(&self, manifest: &Value) -> Value {
        self.apply(&[manifest]);
        let [kind, name] =
            [&manifest["kind"], &manifest["metadata"]["name"]].map(|field| field.as_str().unwrap());
        self.get(&format!("{kind}/{name}")).unwrap()
    }

    /// A file in the folder where the binary runs.
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.folder().join(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.folder().join(name), content).unwrap();
    }

    /// The text of every backup in the default folder.
    pub(crate) fn backups(&self) -> String {
        let files = fs::read_dir(self.0.folder().join(".local/state/leftovers/backups")).unwrap();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn kubectl(&self, arguments: &str) -> String {
        self.0.kubectl(arguments).unwrap()
    }

    #[track_caller]
    pub(crate) fn wait(&self, arguments: &str) {
        self.0.wait(arguments).unwrap();
    }

    /// There is no kubelet to do that.
    pub(crate) fn make_ready(&self, namespace: &str, deployment: &str) {
        self.wait(&format!("deployment/{deployment} -n {namespace} --for=jsonpath={{.status.replicas}}=1"));
        let pod = self.kubectl(&format!("get pods -n {namespace} -l app={deployment} -o name"));
        let status =
            json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        self.kubectl(&format!(
            "patch {} -n {namespace} --subresource=status --type=merge -p {status}",
            pod.trim()
        ));
        self.wait(&format!(
            "deployment/{deployment} -n {namespace} --for=jsonpath={{.status.readyReplicas}}=1"
        ));
    }

    /// Namespaced objects are looked for in `apps`.
    #[track_caller]
    pub(crate) fn get(&self, object: &str) -> Option<Value> {
        self.0.get(&format!("-n apps {object}")).unwrap()
    }

    #[track_caller]
    pub(crate) fn has(&self, object: &str) -> bool {
        self.get(object).is_some()
    }

    /// What a restore must bring back of each object.
    pub(crate) fn contents(&self, objects: &[&str]) -> BTreeMap<String, Value> {
        let content = |name: &&str| {
            let mut object = self.get(name).unwrap_or_else(|| panic!("{name} does not exist"));
            object["metadata"] = json!([object["metadata"]["labels"], object["metadata"]["annotations"]]);
            object["status"] = Value::Null;
            ((*name).to_owned(), object)
        };
        objects.iter().map(content).collect()
    }

    /// The binary's requests that could have changed something.
    pub(crate) fn writes(&self) -> Vec<String> {
        let requests = self
            .0
            .requests()
            .unwrap()
            .into_iter()
            .filter(|event| !["get", "list", "watch"].iter().any(|verb| event["verb"] == *verb));
        let described = requests.map(|event| format!("{} {}", event["verb"], event["requestURI"]));
        described
            .filter(|request| !request.contains("dryRun=All") && !request.contains("accessreviews"))
            .collect()
    }

    /// Gives the user `name` these verbs on everything but `except`, plus any further rules.
    pub(crate) fn grant(&self, name: &str, verbs: &[&str], except: &str, further: &[Value]) {
        let resources = self.kubectl("api-resources -o name");
        let allowed = resources.lines().filter(|resource| *resource != except).map(|resource| {
            let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
            json!({"apiGroups": [group], "resources": [plural], "verbs": verbs})
        });
        let rules: Vec<_> = allowed.chain(further.iter().cloned()).collect();
        self.apply(&[&crate::support::manifests::object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            name,
            json!({"rules": rules}),
        )]);
        self.kubectl(&format!("create clusterrolebinding {name} --clusterrole={name} --user={name}"));
        wait_until("the grant", || Ok(self.0.kubectl(&format!("get namespaces --as={name}")).is_ok()))
            .unwrap();
    }
}

/// Sends a signal, such as `TERM`, to a process that the test started.
pub(crate) fn signal(process: u32, name: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -s {name} {process}")]).status().unwrap().success()
    );
}
