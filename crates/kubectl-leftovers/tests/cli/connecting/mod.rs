//! Each set-up is tried with the real kubectl and with the binary, on the same files and environment.

mod certificates;
mod files;
mod mocks;
mod oidc;
mod plugins;
mod proxies;

use serde_json::{Value, json};

use crate::support::{BINARY, Cluster, Run};

/// Each is one request, which the server refuses to an anonymous user.
const THEIRS: &str = "get secrets -n apps";
const OURS: &str = "backups --backup-namespace apps";

/// A cluster, with the parts of its kubeconfig.
struct Setup {
    cluster: Cluster,
    server: String,
    authority: String,
    token: String,
}

impl Setup {
    fn on(cluster: Cluster) -> Self {
        let config: Value = serde_json::from_slice(&std::fs::read(cluster.0.kubeconfig()).unwrap()).unwrap();
        let [server, authority, token] = [
            "/clusters/0/cluster/server",
            "/clusters/0/cluster/certificate-authority",
            "/users/0/user/token",
        ]
        .map(|path| config.pointer(path).unwrap().as_str().unwrap().to_owned());
        Self { cluster, server, authority, token }
    }

    /// Writes the file `config`. `entry` is laid over that of the cluster.
    fn configure(&self, entry: &Value, user: &Value) {
        let mut cluster = json!({"server": self.server, "certificate-authority": self.authority});
        cluster.as_object_mut().unwrap().extend(entry.as_object().unwrap().clone());
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "main",
            "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main"}}],
            "clusters": [{"name": "main", "cluster": cluster}], "users": [{"name": "main", "user": user}],
        });
        self.cluster.write("config", config.to_string());
    }

    fn ours(&self, arguments: &str, environment: &[(&str, &str)]) -> Run {
        let mut command = self.cluster.0.command(BINARY);
        let run = Run::of(
            command.env("KUBECONFIG", "config").envs(environment.to_vec()).args(arguments.split_whitespace()),
        );
        assert!(!format!("{}{}", run.stdout, run.stderr).contains(&self.token), "{run:?}");
        run
    }

    fn theirs(&self, flags: &str, environment: &[(&str, &str)]) -> Run {
        let mut kubectl = self.cluster.0.tool("kubectl");
        kubectl.env("KUBECONFIG", "config").envs(environment.to_vec());
        Run::of(kubectl.args(THEIRS.split(' ')).args(flags.split_whitespace()))
    }

    #[track_caller]
    fn both_work(&self, flags: &str, environment: &[(&str, &str)]) {
        self.theirs(flags, environment).exits(0);
        self.ours(&format!("{flags} {OURS}"), environment).exits(0);
    }

    #[track_caller]
    fn both_fail(&self, flags: &str, environment: &[(&str, &str)], we_say: &[&str]) {
        self.theirs(flags, environment).exits(1);
        let run = self.ours(&format!("{OURS} {flags}"), environment).fails_with(we_say);
        assert!(!run.stderr.contains("cluster is up"), "{run:?}");
    }
}
