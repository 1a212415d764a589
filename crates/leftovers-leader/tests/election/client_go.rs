use std::fs::{self, File};

use anyhow::{Context, Result, ensure};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use leftovers_testbed::wait_until;

use crate::replica::{Process, Stage, now};

/// A second controller manager contends for the replicas' Lease.
pub(crate) fn takes_turns_with_us() -> Result<()> {
    let stage = Stage::start()?;
    let field = |name: &str| -> Result<String> {
        Ok(stage.testbed.get("lease/example")?.unwrap_or_default()["spec"][name]
            .as_str()
            .unwrap_or_default()
            .to_owned())
    };
    let holder_after_two_terms = || {
        let start = Timestamp::now();
        let is_renewed = |time: Timestamp| time.duration_since(start) > SignedDuration::from_secs(8);
        wait_until("two terms of renewals", || Ok(field("renewTime")?.parse().is_ok_and(is_renewed)))?;
        field("holderIdentity")
    };

    let mut ours = stage.replica("first", 4)?;
    wait_until("we lead", || Ok(stage.actor_since(0)?.is_some()))?;
    let log = stage.testbed.folder().join("rival.log");
    let flags = "--kubeconfig=admin.kubeconfig --secure-port=0 --controllers=ttl --leader-elect
        --leader-elect-resource-namespace=default --leader-elect-resource-name=example
        --leader-elect-lease-duration=4s --leader-elect-renew-deadline=3s --leader-elect-retry-period=300ms";
    let mut command = stage.testbed.tool("kube-controller-manager");
    let child = command.args(flags.split_whitespace()).stderr(File::create(&log)?).spawn()?;
    let mut rival = Process { name: "client-go".to_owned(), child };
    wait_until("the rival contends", || Ok(fs::read_to_string(&log)?.contains("acquire leader lease")))?;
    ensure!(holder_after_two_terms()?.starts_with("first_"), "client-go took a Lease that we were renewing");

    ours.signal("TERM")?;
    ours.child.wait()?;
    wait_until("the rival leads", || Ok(!field("holderIdentity")?.is_empty()))?;
    let (theirs, since) = (field("holderIdentity")?, now()?);
    let _ours = stage.replica("second", 4)?;
    ensure!(
        holder_after_two_terms()? == theirs && !rival.has_exited(),
        "we took a Lease that client-go was renewing"
    );
    ensure!(stage.actor_since(since)?.is_none());

    let transitions = || {
        stage
            .testbed
            .get("lease/example")?
            .and_then(|l| l["spec"]["leaseTransitions"].as_i64())
            .context("no count")
    };
    let before = transitions()?;
    rival.signal("KILL")?;
    wait_until("we lead again", || Ok(stage.actor_since(since)?.is_some()))?;
    ensure!(transitions()? == before + 1);
    Ok(())
}
