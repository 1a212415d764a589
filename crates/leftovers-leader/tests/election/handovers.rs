use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use leftovers_testbed::wait_until;

use crate::replica::{Process, Stage, now};

const PUBLISHED: &str =
    "get lease/example endpoints/example endpointslice/example-leader -o name --ignore-not-found";

/// Waits for a replica other than `former` to act, and returns its name.
fn next_leader(stage: &Stage, former: &str) -> Result<String> {
    let (since, mut leader) = (now()?, None);
    wait_until("a new leader", || {
        leader = stage.actor_since(since)?.filter(|name| name != former);
        Ok(leader.is_some())
    })?;
    leader.context("no leader")
}

/// `cargo xtask handovers` sets `HANDOVERS` for the long run.
pub(crate) fn never_have_two_leaders_or_lose_a_successors_endpoints() -> Result<()> {
    let handovers = std::env::var("HANDOVERS").map_or(Ok(9), |count| count.parse())?;
    let stage = Stage::start()?;
    let (mut replicas, mut started) = (Vec::new(), 0);

    for signal in ["TERM", "KILL", "STOP"].into_iter().cycle().take(handovers) {
        replicas.retain_mut(|replica: &mut Process| !replica.has_exited());
        while replicas.len() < 3 {
            started += 1;
            replicas.push(stage.replica(&format!("replica-{started}"), 2)?);
        }
        // On a busy machine a leader can also lose its Lease unaided.
        let place = loop {
            let leader = next_leader(&stage, "")?;
            if let Some(place) = replicas.iter().position(|replica| replica.name == leader) {
                break place;
            }
        };
        let mut former = replicas.swap_remove(place);
        former.signal(signal)?;
        let leader = next_leader(&stage, &former.name)?;
        if signal == "STOP" {
            former.signal("CONT")?;
        }
        former.child.wait()?;

        let endpoints = stage.testbed.get("endpoints/example")?.unwrap_or_default();
        if next_leader(&stage, "")? == leader {
            let target = &endpoints["subsets"][0]["addresses"][0]["targetRef"]["name"];
            ensure!(
                *target == leader,
                "after SIG{signal}, {leader} leads but the Endpoints lead to {target}"
            );
        }
    }

    let mut reigns: Vec<_> = stage.acts()?.into_iter().map(|(_, name)| name).collect();
    reigns.dedup();
    ensure!(
        reigns.iter().collect::<HashSet<_>>().len() == reigns.len(),
        "two replicas acted in turns: {reigns:?}"
    );
    ensure!(reigns.len() > handovers, "only {} replicas led", reigns.len());
    Ok(())
}

pub(crate) fn do_not_wait_after_sigterm_and_leave_nothing_with_the_workload() -> Result<()> {
    // Far longer than any wait in this test, so only a release can let a successor in.
    const TERM: u32 = 3600;
    let stage = Stage::start()?;
    let follower = |name| {
        let before = stage.watches()?;
        let process = stage.replica(name, TERM)?;
        wait_until("it follows", || Ok(stage.watches()? > before)).map(|()| process)
    };
    let first = stage.replica("first", TERM)?;
    next_leader(&stage, "")?;
    let mut second = follower("second")?;
    first.signal("TERM")?;
    ensure!(next_leader(&stage, "first")? == "second");

    second.signal("TERM")?;
    ensure!(second.child.wait()?.success());
    ensure!(stage.testbed.kubectl(PUBLISHED)?.is_empty(), "SIGTERM left something behind");

    // A paused leader cannot know that its Lease was collected, so no follower may take over.
    let paused = stage.replica("paused", TERM)?;
    next_leader(&stage, "")?;
    let _waiting = follower("waiting")?;
    paused.signal("STOP")?;
    ensure!(stage.testbed.kubectl(PUBLISHED)?.lines().count() == 3);
    stage.testbed.kubectl("delete deployment/operator")?;
    wait_until("the collector removes everything", || Ok(stage.testbed.kubectl(PUBLISHED)?.is_empty()))?;
    let requests = stage.testbed.requests()?.len();
    wait_until("the follower looks again", || Ok(stage.testbed.requests()?.len() >= requests + 5))?;
    ensure!(
        stage.actor_since(0)?.as_deref() == Some("paused") && stage.testbed.kubectl(PUBLISHED)?.is_empty()
    );
    Ok(())
}
