//! One control plane, and the commands that can reach only it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::Result;
use serde_json::Value;
use tempfile::TempDir;

use crate::process::Server;
use crate::tools;

/// Stops its servers and removes its files when dropped.
pub struct Testbed {
    // Declared first, so that they stop before their folder goes.
    pub(crate) servers: Mutex<Vec<Server>>,
    pub(crate) folder: TempDir,
    pub(crate) tools: PathBuf,
    pub(crate) go_gc: &'static str,
}

impl Testbed {
    /// Fetches the programs on first use, unless `LEFTOVERS_TEST_TOOLS` names a folder that has them.
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// With further flags for the API server.
    pub fn start_with(flags: &[&str]) -> Result<Self> {
        // A test's servers have no rival clients, and live too briefly for eager garbage collection.
        Self::launch(&[flags, &["--enable-priority-and-fairness=false"]].concat(), "300")
    }

    /// With the servers' own defaults, for measuring.
    pub fn start_as_in_production() -> Result<Self> {
        Self::launch(&[], "100")
    }

    fn launch(flags: &[&str], go_gc: &'static str) -> Result<Self> {
        let tools = tools::folder()?;
        let attempt = || {
            let testbed =
                Self { servers: Mutex::default(), folder: TempDir::new()?, tools: tools.clone(), go_gc };
            testbed.start_servers(flags).map(|()| testbed)
        };
        // A free port can be taken between choosing it and a server binding it.
        attempt().or_else(|_| attempt())
    }

    /// A folder for the test's own files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// An administrator whose requests are recorded, for the product under test.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("product.kubeconfig")
    }

    /// An administrator whose requests are not recorded.
    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    /// A ServiceAccount, by a real token. Its requests are recorded too.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> Result<PathBuf> {
        let mut config: Value = serde_json::from_slice(&std::fs::read(self.kubeconfig())?)?;
        config["users"][0]["user"]["token"] =
            self.kubectl(&format!("create token {account} -n {namespace}"))?.trim().into();
        let path = self.folder().join(format!("{namespace}.{account}.kubeconfig"));
        std::fs::write(&path, config.to_string())?;
        Ok(path)
    }

    /// A command that can reach only this cluster, and whose home is [`Self::folder`].
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.folder()).env("KUBECONFIG", self.kubeconfig());
        command.current_dir(self.folder()).stdin(Stdio::null());
        command
    }

    /// `kubectl`, `helm` or `kustomize`, as an administrator whose requests are not recorded.
    pub fn tool(&self, name: &str) -> Command {
        let mut command = self.command(self.tools.join(name));
        command.env("KUBECONFIG", self.admin_kubeconfig()).env("GOGC", self.go_gc);
        command
    }

    /// The audit events of every request made with [`Self::kubeconfig`].
    pub fn requests(&self) -> Result<Vec<Value>> {
        let log = std::fs::read_to_string(self.folder().join("audit.log"))?;
        // A request that is arriving just now has half a line.
        let whole = log.rsplit_once('\n').map_or("", |(whole, _)| whole);
        Ok(whole.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }
}
