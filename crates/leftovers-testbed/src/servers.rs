//! Starting the three servers.

use std::fs::{self, File};
use std::net::TcpListener;
use std::sync::{MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use serde_json::json;

use crate::process::{Server, output_of, wait_until};
use crate::testbed::Testbed;

impl Testbed {
    /// The servers run in the testbed's folder, so the paths below are relative to it.
    pub(crate) fn start_servers(&self, api_server_flags: &[&str]) -> Result<()> {
        let [client, peer, api] = free_ports()?;
        self.write_credentials(api)?;
        let (client, peer) = (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        self.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={client} --advertise-client-urls={client}
                 --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
            ),
        )?;
        // Service addresses are on loopback too, so that calls to webhooks never leave the machine.
        self.spawn(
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
        self.wait_for_answer("get --raw /readyz")?;
        self.spawn(
            "kube-controller-manager",
            "--kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=500
             --kube-api-burst=1000 --service-account-private-key-file=accounts.key
             --root-ca-file=certs/apiserver.crt --flex-volume-plugin-dir=flex",
        )?;
        self.wait_for_answer("get serviceaccount default")
    }

    /// Kills the API server, calls `meanwhile`, and starts it again.
    pub fn restart_api_server(&self, meanwhile: impl FnOnce()) -> Result<()> {
        let stopped = self.servers().extract_if(.., |server| server.name == "kube-apiserver").next();
        let flags = stopped.map(|server| server.flags.clone()).context("there is no API server")?;
        meanwhile();
        self.spawn("kube-apiserver", &flags)?;
        self.wait_for_answer("get --raw /readyz")
    }

    /// With `STOP` and `CONT`, this holds the garbage collector back.
    pub fn signal_controller_manager(&self, signal: &str) -> Result<()> {
        let manager = self
            .servers()
            .iter()
            .find(|server| server.name == "kube-controller-manager")
            .map(|server| server.process.id());
        let kill = format!("kill -s {signal} {}", manager.context("there is no controller manager")?);
        output_of(self.command("/bin/sh").args(["-c", &kill])).map(drop)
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
        let process =
            self.tool(name).args(flags.split_whitespace()).stdout(log.try_clone()?).stderr(log).spawn();
        let process = process.with_context(|| format!("cannot start {name}"))?;
        self.servers().push(Server { name, flags: flags.to_owned(), process });
        Ok(())
    }

    fn wait_for_answer(&self, question: &str) -> Result<()> {
        wait_until(question, || {
            let answered = self.kubectl(question).is_ok();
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

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let [a, b, c] = [bind()?, bind()?, bind()?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}
