//! A replica as a process of its own, with the example's rights. While it leads, it logs the time.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use leftovers_leader::{Address, Election, Ending, termination, workload_of};
use leftovers_testbed::{Testbed, output_of};
use serde_json::json;

pub(crate) fn now() -> Result<u128> {
    Ok(SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos())
}

/// A client for the kubeconfig at `path`, and for nothing else.
pub(crate) async fn client(path: &std::path::Path, user: Option<&str>) -> Result<kube::Client> {
    let kubeconfig = kube::config::Kubeconfig::read_from(path)?;
    let mut config =
        kube::Config::from_custom_kubeconfig(kubeconfig, &kube::config::KubeConfigOptions::default()).await?;
    config.auth_info.impersonate = user.map(str::to_owned);
    Ok(config.try_into()?)
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(name: &str) -> Result<()> {
    let shutdown = termination()?;
    let term = Duration::from_secs(std::env::var("TERM_SECONDS")?.parse()?);
    let client = client(std::env::var("KUBECONFIG")?.as_ref(), Some("replica")).await?;
    let workload = workload_of(&client, "default", &std::env::var("SIBLING_POD")?).await?;
    let election = Election::new(client, "default", "example", name).owned_by(workload);
    let mut log = File::options().create(true).append(true).open("acts.log")?;

    let timed = election.timing(term, term * 3 / 4, Duration::from_millis(200));
    let ending = timed.run(shutdown, async |leadership| -> Result<()> {
        leadership.serve(&Address::new("example", "192.0.2.1".parse()?).port("https", 8443)).await?;
        let mut ticks = tokio::time::interval(Duration::from_millis(10));
        loop {
            ticks.tick().await;
            // Taken before the check, so that it lies within the term wherever the process is paused.
            let time = now()?;
            if leadership.is_leading() {
                log.write_all(format!("{time} {name}\n").as_bytes())?;
            }
        }
    });
    match ending.await? {
        Ending::Finished(result) => result,
        Ending::Shutdown | Ending::Lost => Ok(()),
    }
}

/// Killed when dropped.
pub(crate) struct Process {
    pub(crate) name: String,
    pub(crate) child: Child,
}

impl Process {
    pub(crate) fn signal(&self, signal: &str) -> Result<()> {
        output_of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", self.child.id())])).map(drop)
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A testbed with the Deployment `operator`, to which the replicas belong.
pub(crate) struct Stage {
    pub(crate) testbed: Testbed,
    pub(crate) pod: String,
}

impl Stage {
    pub(crate) fn start() -> Result<Self> {
        let testbed = Testbed::start()?;
        testbed.apply(include_str!("../../examples/rbac.yaml"))?;
        testbed.kubectl("create rolebinding replica --role=example-leader --user=replica")?;
        testbed.kubectl("create deployment operator --image=example.com/operator")?;
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "example"},
            "spec": {"ports": [{"name": "https", "port": 443}]}});
        testbed.apply(&service.to_string())?;
        testbed.wait("deployment/operator --for=jsonpath={.status.replicas}=1")?;
        let pod = testbed.kubectl("get pods -o jsonpath={.items[0].metadata.name}")?;
        fs::write(testbed.folder().join("acts.log"), "")?;
        Ok(Self { testbed, pod })
    }

    pub(crate) fn replica(&self, name: &str, term_seconds: u32) -> Result<Process> {
        let mut command = self.testbed.command(std::env::current_exe()?);
        command
            .env("REPLICA", name)
            .env("TERM_SECONDS", term_seconds.to_string())
            .env("SIBLING_POD", &self.pod);
        Ok(Process { name: name.to_owned(), child: command.spawn()? })
    }

    /// `(time, replica)` of every act, in order of time.
    pub(crate) fn acts(&self) -> Result<Vec<(u128, String)>> {
        let log = fs::read_to_string(self.testbed.folder().join("acts.log"))?;
        let parse = |line: &str| {
            let (time, name) = line.split_once(' ').context("a torn line")?;
            Ok((time.parse()?, name.to_owned()))
        };
        let whole_lines = log.rsplit_once('\n').unwrap_or_default().0.lines();
        let mut acts = whole_lines.map(parse).collect::<Result<Vec<_>>>()?;
        acts.sort();
        Ok(acts)
    }

    /// Who acted last, if anyone did after `time`.
    pub(crate) fn actor_since(&self, time: u128) -> Result<Option<String>> {
        Ok(self.acts()?.pop().filter(|(last, _)| *last > time).map(|(_, name)| name))
    }

    /// How many watches the replicas have begun. Each shows a candidate that has seen the Lease held.
    pub(crate) fn watches(&self) -> Result<usize> {
        Ok(self.testbed.requests()?.iter().filter(|event| event["verb"] == "watch").count())
    }
}
