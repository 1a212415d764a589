//! The three servers of a control plane.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::etcd::{Contents, Etcd};
use crate::process::{Server, output_of, wait_until};

const CONTROLLER_MANAGER: &str = "kube-controller-manager";
/// The controller manager makes this, which shows that it runs.
const DEFAULT_ACCOUNT: &str = "/registry/serviceaccounts/default/default";

/// Stops its servers and removes its files when dropped.
pub(crate) struct ControlPlane {
    // Declared first, so that they stop before their folder goes.
    servers: Mutex<Vec<Server>>,
    folder: TempDir,
    tools: PathBuf,
    go_gc: &'static str,
    etcd: Etcd,
    /// What etcd held, and which API groups were served, once it had started.
    contents: Contents,
    groups: String,
}

impl ControlPlane {
    /// The servers run in its folder, so the paths below are relative to that.
    pub(crate) fn start(tools: PathBuf, api_server_flags: &[&str], go_gc: &'static str) -> Result<Self> {
        let [client, peer, api] = free_ports()?;
        let (client, peer) = (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        let mut plane = Self {
            servers: Mutex::default(),
            folder: TempDir::new()?,
            tools,
            go_gc,
            etcd: Etcd::new(client.clone()),
            contents: Contents::new(),
            groups: String::new(),
        };
        plane.write_credentials(api)?;
        plane.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={client} --advertise-client-urls={client}
                 --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
            ),
        )?;
        // Service addresses are on loopback too, so that calls to webhooks never leave the machine.
        plane.spawn(
            "kube-apiserver",
            &format!(
                "--etcd-servers={client} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api}
                 --service-cluster-ip-range=127.96.0.0/16 --endpoint-reconciler-type=none --cert-dir=certs
                 --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=https://localhost
                 --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
                 --audit-policy-file=audit-policy.json --audit-log-path=audit.log --audit-log-maxsize=0 {}",
                api_server_flags.join(" ")
            ),
        )?;
        plane.wait_until_ready()?;
        plane.groups = plane.kubectl("get --raw /apis")?;
        plane.start_controller_manager()?;
        plane.contents = plane.etcd.contents_less(DEFAULT_ACCOUNT)?;
        Ok(plane)
    }

    /// Puts every object back as it was at the start, and starts the controllers anew.
    pub(crate) fn reset(&self) -> Result<()> {
        let removed = self.etcd.restore(&self.contents)?;
        let had = |kind: &str| removed.iter().any(|key| key.contains(kind));
        // The server compiles these on a timer, and nothing shows when it has.
        ensure!(!had("admissionpolic"), "an admission policy may still be in force");
        if had("/apiservices/") {
            self.wait_until("the added API groups are gone", || {
                self.kubectl("get --raw /apis").is_ok_and(|now| now == self.groups)
            })?;
        }
        self.start_controller_manager()
    }

    fn start_controller_manager(&self) -> Result<()> {
        self.spawn(
            CONTROLLER_MANAGER,
            "--kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=500
             --kube-api-burst=1000 --service-account-private-key-file=accounts.key
             --root-ca-file=certs/apiserver.crt --flex-volume-plugin-dir=flex",
        )?;
        self.wait_until("the controllers run", || self.etcd.has(DEFAULT_ACCOUNT).unwrap_or_default())
    }

    pub(crate) fn stop_controller_manager(&self) {
        self.servers().retain(|server| server.name != CONTROLLER_MANAGER);
    }

    pub(crate) fn process_ids(&self) -> Vec<u32> {
        self.servers().iter().map(|server| server.process.id()).collect()
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// One of the Kubernetes programs, as an administrator whose home is `home`.
    pub(crate) fn tool(&self, name: &str, home: &Path) -> Command {
        let mut command = isolated(self.tools.join(name), home);
        command.env("KUBECONFIG", home.join("admin.kubeconfig")).env("GOGC", self.go_gc);
        command
    }

    fn kubectl(&self, arguments: &str) -> Result<String> {
        output_of(self.tool("kubectl", self.folder()).args(arguments.split(' ')))
    }

    pub(crate) fn restart_api_server(&self, meanwhile: impl FnOnce()) -> Result<()> {
        let stopped = self.servers().extract_if(.., |server| server.name == "kube-apiserver").next();
        let flags = stopped.map(|server| server.flags.clone()).context("there is no API server")?;
        meanwhile();
        self.spawn("kube-apiserver", &flags)?;
        self.wait_until_ready()
    }

    pub(crate) fn signal_controller_manager(&self, signal: &str) -> Result<()> {
        let manager = self
            .servers()
            .iter()
            .find(|server| server.name == CONTROLLER_MANAGER)
            .map(|server| server.process.id());
        let kill = format!("kill -s {signal} {}", manager.context("there is no controller manager")?);
        output_of(isolated("/bin/sh", self.folder()).args(["-c", &kill])).map(drop)
    }

    fn servers(&self) -> MutexGuard<'_, Vec<Server>> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_credentials(&self, port: u16) -> Result<()> {
        let write = |name: &str, content: String| fs::write(self.folder().join(name), content);
        let key = rcgen::KeyPair::generate()?;
        write("accounts.key", key.serialize_pem())?;
        write("accounts.pub", key.public_key_pem())?;

        let mut tokens = Vec::new();
        for user in ["admin", "product"] {
            let token = uuid::Uuid::new_v4().to_string();
            let cluster = json!({
                "server": format!("https://127.0.0.1:{port}"),
                "certificate-authority": self.folder().join("certs/apiserver.crt"),
            });
            let kubeconfig = json!({
                "apiVersion": "v1", "kind": "Config", "current-context": "testbed",
                "clusters": [{"name": "testbed", "cluster": cluster}],
                "users": [{"name": user, "user": {"token": token}}],
                "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": user}}],
            });
            write(&format!("{user}.kubeconfig"), kubeconfig.to_string())?;
            tokens.push(format!("{token},{user},{user},system:masters\n"));
        }
        write("tokens.csv", tokens.concat())?;

        // Logged on receipt, so that a request is in the log by the time it is answered.
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseStarted", "ResponseComplete"],
            "rules": [
                {"level": "Metadata", "users": ["product"]},
                {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
                {"level": "None"},
            ],
        });
        Ok(write("audit-policy.json", policy.to_string())?)
    }

    fn spawn(&self, name: &'static str, flags: &str) -> Result<()> {
        let log = File::create(self.folder().join(format!("{name}.log")))?;
        let process = self
            .tool(name, self.folder())
            .args(flags.split_whitespace())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn();
        let process = process.with_context(|| format!("cannot start {name}"))?;
        self.servers().push(Server { name, flags: flags.to_owned(), process });
        Ok(())
    }

    fn wait_until_ready(&self) -> Result<()> {
        self.wait_until("the API server is ready", || self.kubectl("get --raw /readyz").is_ok())
    }

    /// It gives up as soon as a server stops.
    fn wait_until(&self, what: &str, holds: impl Fn() -> bool) -> Result<()> {
        wait_until(what, || {
            let answered = holds();
            for Server { name, process, .. } in self.servers().iter_mut() {
                if process.try_wait()?.is_some() {
                    let log = fs::read_to_string(self.folder.path().join(format!("{name}.log")))?;
                    bail!("{name} stopped: {}", log.lines().last().unwrap_or_default());
                }
            }
            Ok(answered)
        })
    }
}

/// A command that finds no cluster until it is given one.
pub(crate) fn isolated(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).current_dir(home).stdin(Stdio::null());
    command
}

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let [a, b, c] = [bind()?, bind()?, bind()?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}
