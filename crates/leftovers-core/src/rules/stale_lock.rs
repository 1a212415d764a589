use super::{Checked, Pass, Rule, absent, cleared};
use crate::graph::Graph;
use crate::inventory::Lookup;
use crate::key::ObjectKey;
use crate::kinds::{CONFIG_MAP, LEASE, NODE, POD};
use crate::record::Record;
use crate::record::facts::{Facts, Phase};
use crate::record::lock::Lock;
use crate::verdict::{Origin, Verdict};

pub(super) fn check(graph: &Graph, record: &Record) -> Checked {
    match &record.lock {
        _ if record.is(&LEASE) && record.key.namespace == "kube-node-lease" => node_heartbeat(graph, record),
        Some(lock) => renewed_lock(graph, record, lock),
        None => lock_for_life(graph, record),
    }
}

fn node_heartbeat(graph: &Graph, record: &Record) -> Checked {
    let proof = absent(graph.inventory.lookup(&ObjectKey::new(&NODE, "", &record.key.name)))?;
    Ok(Verdict::new(Rule::StaleLock, "heartbeat of a Node that is gone", Origin::Part("nodes".to_owned()))
        .because([proof])
        .but(["the Node may register again"]))
}

fn lock_for_life(graph: &Graph, record: &Record) -> Checked {
    let (Facts::Config { has_data: false, .. }, [owner]) =
        (&record.facts, record.owner_references.as_slice())
    else {
        return Err(Pass::NotApplicable);
    };
    let leader = graph.inventory.by_uid(&owner.uid).filter(|_| record.is(&CONFIG_MAP));
    let Some(pod @ Record { facts: Facts::Pod { phase, .. }, .. }) = leader else {
        return Err(Pass::NotApplicable);
    };
    if *phase != Phase::Failed {
        return cleared(format!("its leader, {}, has not failed", pod.key));
    }
    let origin = Origin::Part(record.key.name.trim_end_matches("-lock").to_owned());
    let verdict = Verdict::new(Rule::StaleLock, "leader-for-life lock of a failed Pod", origin)
        .because([format!("its only owner, {}, has failed and will never release it", pod.key)]);
    Ok(with_workload(verdict, graph, record, &pod.key.name))
}

fn renewed_lock(graph: &Graph, record: &Record, lock: &Lock) -> Checked {
    if !lock.has_expired(record.last_write, graph.inventory.now()) {
        return cleared("it was renewed or written within its duration");
    }
    let expiry = format!("it was last renewed at {:.0}, for {:#}", lock.renewed, lock.duration);
    let verdict = Verdict::new(
        Rule::StaleLock,
        "leader lock that nobody renews",
        Origin::Part(record.key.name.to_string()),
    )
    .because([expiry])
    .but(carries_data(record).then_some("it carries data, which a new leader may resume from"));
    if lock.holder.is_empty() {
        return Ok(verdict.but(["it was released, so there is no holder to ask about"]));
    }
    if let Some(pod) = possible_pod_names(&lock.holder).find_map(|name| graph.workloads.living_pod(name)) {
        return cleared(format!("its holder is {}, which lives", pod.key));
    }
    let proof =
        absent(graph.inventory.missing(&[&POD], format!("its holder, {}, is no living Pod", lock.holder)))?;
    Ok(with_workload(verdict.because([proof]), graph, record, &lock.holder))
}

fn carries_data(record: &Record) -> bool {
    match &record.facts {
        Facts::Config { has_data, .. } => *has_data,
        Facts::Endpoints(endpoints) => !endpoints.addresses.is_empty(),
        _ => false,
    }
}

/// A lock is dead for certain only when the workload that would take it again is gone.
fn with_workload(mut verdict: Verdict, graph: &Graph, record: &Record, holder: &str) -> Verdict {
    let host = holder.split('_').next().unwrap_or_default();
    let marked = graph.owners(record).iter().filter(|owner| owner.convention.is_some());
    let mut names = deployments_of(host);
    names.extend(marked.map(|owner| owner.name.as_str()).filter(|name| is_pod_of(host, name)));
    let Some(name) = names.first() else {
        return verdict
            .but(["its holder is not named like a workload's Pod, and may be outside the cluster"]);
    };
    verdict.origin = Origin::Part((*name).to_owned());
    names.into_iter().fold(verdict, |verdict, name| match graph.workloads.named(name) {
        Lookup::Absent(proof) => verdict.because([proof]),
        Lookup::Present(workload) => verdict.but([format!("{} exists, and may take it again", workload.key)]),
        Lookup::Unknown(reason) => verdict.but([reason]),
    })
}

/// Libraries put a Pod's name first and add what they like: `POD_UUID`, `POD-external-x`, `ns/POD`.
fn possible_pod_names(holder: &str) -> impl Iterator<Item = &str> {
    holder
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.')
        .flat_map(|part| part.match_indices(['-', '.']).map(move |(end, _)| &part[..end]).chain([part]))
}

/// Each `NAME` under which `host` reads as `NAME-HASH-xxxxx`, less any suffix.
fn deployments_of(host: &str) -> Vec<&str> {
    let host = host.rsplit(['/', ':', '@']).next().unwrap_or_default();
    let starts_pod_suffix = |rest: &str| {
        let mut parts = rest.split(['-', '.']);
        parts.next().is_some_and(|hash| (6..=10).contains(&hash.len()) && is_generated(hash))
            && parts.next().is_some_and(|tail| tail.len() == 5 && is_generated(tail))
    };
    let dashes = host.match_indices('-').map(|(at, _)| at);
    dashes.filter(|&at| at > 0 && starts_pod_suffix(&host[at + 1..])).map(|at| &host[..at]).collect()
}

/// Whether `host` is named as a StatefulSet or DaemonSet called `workload` names its Pods.
fn is_pod_of(host: &str, workload: &str) -> bool {
    let rest = host.strip_prefix(workload).and_then(|rest| rest.strip_prefix('-')?.split(['-', '.']).next());
    rest.is_some_and(|tail| tail.parse::<u32>().is_ok() || (tail.len() == 5 && is_generated(tail)))
}

/// Kubernetes makes up names without vowels and look-alike digits.
fn is_generated(text: &str) -> bool {
    text.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deployment_is_read_from_its_pods_name() {
        assert_eq!(deployments_of("db-operator-5c9d8879fd-7xk2p"), ["db-operator"]);
        assert_eq!(deployments_of("certs-5c9d8879fd-7xk2p-external-certs-controller"), ["certs"]);
    }

    #[test]
    fn a_machine_is_not_taken_for_a_pod() {
        for host in
            ["ip-10-0-12-7.internal", "build-server-alpha", "8b4f9c5d-7b55-4f6d-9d55-2f9b4c5b7d44", "-"]
        {
            assert_eq!(deployments_of(host), [""; 0], "{host}");
        }
    }
}
