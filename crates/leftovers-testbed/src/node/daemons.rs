//! The four programs that a node adds to a control plane.

use std::cell::RefCell;
use std::env::consts::ARCH;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::network::{ADDRESS, NAME, POD_RANGE};
use super::runtime;
use crate::process::{Server, wait_until};
use crate::servers::isolated;
use crate::testbed::Testbed;
use crate::tools;

const RUNTIME_SOCKET: &str = "/run/containerd/containerd.sock";

/// The image of the container that holds a Pod's namespaces.
pub(super) const PAUSE_IMAGE: &str = "example.com/pause:1";

pub(super) struct Daemons {
    running: RefCell<Vec<Server>>,
    /// Holds their settings and logs.
    folder: PathBuf,
    runtime: PathBuf,
}

impl Daemons {
    pub(super) fn start(testbed: &Testbed) -> Result<Self> {
        let (folder, runtime) = (testbed.folder().join("node"), runtime::folder()?);
        fs::create_dir_all(folder.join("cni"))?;
        fs::write(folder.join("containerd.toml"), containerd_config(&folder, &runtime))?;
        fs::write(folder.join("cni/pods.conflist"), network_config().to_string())?;
        fs::write(folder.join("kubelet.json"), kubelet_config().to_string())?;
        fs::copy(testbed.admin_kubeconfig(), folder.join("kubeconfig"))?;

        let (daemons, tools) = (Self { running: RefCell::default(), folder, runtime }, tools::node_folder()?);
        let on_node = format!("--kubeconfig=kubeconfig --hostname-override={NAME}");
        daemons.spawn(&daemons.runtime.join("usr/bin"), "containerd", "--config=containerd.toml")?;
        daemons.spawn(
            &tools,
            "kube-scheduler",
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false",
        )?;
        // A kubelet that finds no runtime exits at once.
        wait_until("containerd", || daemons.ensure_running().map(|()| Path::new(RUNTIME_SOCKET).exists()))?;
        daemons.spawn(&tools, "kubelet", &format!("{on_node} --config=kubelet.json --node-ip={ADDRESS}"))?;
        // Each zero stops kube-proxy from changing a setting that the sandbox may not change.
        let proxy = "--proxy-mode=nftables --oom-score-adj=0 --conntrack-max-per-core=0
            --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0";
        daemons.spawn(&tools, "kube-proxy", &format!("{on_node} {proxy}"))?;
        Ok(daemons)
    }

    /// containerd's client, on the kubelet's images and containers.
    pub(super) fn ctr(&self) -> Command {
        let mut ctr = self.command(&self.runtime.join("usr/bin/ctr"));
        ctr.arg("--namespace=k8s.io");
        ctr
    }

    pub(super) fn ensure_running(&self) -> Result<()> {
        for Server { name, process, .. } in self.running.borrow_mut().iter_mut() {
            ensure!(process.try_wait()?.is_none(), "{name} stopped\n{}", self.log_tail(name));
        }
        Ok(())
    }

    pub(super) fn log_tails(&self) -> String {
        self.running.borrow().iter().map(|daemon| self.log_tail(daemon.name)).collect()
    }

    fn log_tail(&self, name: &str) -> String {
        let log = fs::read_to_string(self.folder.join(format!("{name}.log"))).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!("--- the log of {name}\n{}\n", lines[lines.len().saturating_sub(10)..].join("\n"))
    }

    fn command(&self, program: &Path) -> Command {
        let (mut command, runtime) = (isolated(program, &self.folder), self.runtime.display());
        command.env("PATH", format!("{runtime}/usr/bin:{runtime}/usr/sbin:/usr/bin:/usr/sbin:/bin:/sbin"));
        command.env("LD_LIBRARY_PATH", format!("{runtime}/usr/lib/{ARCH}-linux-gnu"));
        command
    }

    fn spawn(&self, programs: &Path, name: &'static str, flags: &str) -> Result<()> {
        let log = File::create(self.folder.join(format!("{name}.log")))?;
        let mut command = self.command(&programs.join(name));
        let process = command.args(flags.split_whitespace()).stdout(log.try_clone()?).stderr(log).spawn();
        let process = process.with_context(|| format!("cannot start {name}"))?;
        self.running.borrow_mut().push(Server { name, flags: flags.to_owned(), process });
        Ok(())
    }
}

/// The sandbox may not create cgroups, load `AppArmor` profiles or lower an OOM score. The plugin `opt` writes to `/opt`.
fn containerd_config(folder: &Path, runtime: &Path) -> String {
    let (folder, runtime) = (folder.display(), runtime.display());
    format!(
        r#"
        version = 2
        root = "{folder}/containerd"
        disabled_plugins = ["io.containerd.internal.v1.opt"]

        [plugins."io.containerd.grpc.v1.cri"]
        disable_apparmor = true
        disable_cgroup = true
        restrict_oom_score_adj = true
        sandbox_image = "{PAUSE_IMAGE}"

        [plugins."io.containerd.grpc.v1.cri".cni]
        bin_dir = "{runtime}/usr/lib/cni"
        conf_dir = "{folder}/cni"
        "#
    )
}

/// Each Pod gets a link of its own to the node, which routes between them.
fn network_config() -> Value {
    let addresses = json!({"type": "host-local", "subnet": POD_RANGE, "routes": [{"dst": "0.0.0.0/0"}]});
    json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]})
}

fn kubelet_config() -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{RUNTIME_SOCKET}"),
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        // Nothing answers at this address. Without one, the kubelet warns about every Pod.
        "clusterDNS": ["10.96.0.10"],
        "resolvConf": "",
        // The API server fetches logs without credentials. Nothing outside the sandbox can reach the kubelet.
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        // The kernel's settings and the cgroups are read-only.
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        // The state of this machine must not stop the kubelet, evict a Pod or remove an image.
        "failCgroupV1": false,
        "failSwapOn": false,
        "localStorageCapacityIsolation": false,
        "evictionHard": {"imagefs.available": "0%", "memory.available": "0%", "nodefs.available": "0%"},
        "imageGCHighThresholdPercent": 100,
    })
}
