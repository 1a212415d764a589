//! Releasing a lock or Endpoints at once: whether its holder is proven gone, look after look.

use std::collections::HashSet;
use std::net::IpAddr;
use std::time::Duration;

use compact_str::CompactString;

use super::action::Action;
use super::change::Change;
use super::gate::Gate;
use super::gate::consent::Consent;
use super::gate::request::GateRequest;
use super::held_lock::{HeldLock, Holder, ReleaseAction};
use super::refusal::{Refusal, RefusalCode};
use super::steps::Plan;
use crate::analysis::{Analysis, Settings};
use crate::graph::{Graph, Propagation};
use crate::inventory::{Inventory, Lookup};
use crate::model::kinds::POD;
use crate::model::record::facts::{Address, Facts};
use crate::model::record::holder::is_named_like_a_pod;
use crate::model::{ObjectKey, Record};

/// Longer than the two seconds between client-go's renewals.
const SHORTEST_SILENCE: Duration = Duration::from_secs(3);
/// Longer than the 26 seconds between renewals that OpenShift recommends.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// Left of the timeout for the last look and the request itself.
const MARGIN: Duration = Duration::from_secs(2);
/// The server gives its times in whole seconds.
const ROUNDING: Duration = Duration::from_secs(1);

pub struct LockRelease {
    /// The caller vouches that this Pod, or this workload, has stopped leading.
    holder: Option<String>,
    timeout: Duration,
    seen: Option<Seen>,
}

/// What earlier looks have shown of the present holder.
struct Seen {
    holder: Holder,
    resource_version: CompactString,
    /// When that version was first seen.
    since: Duration,
    had_a_pod: bool,
    pod_ips: HashSet<IpAddr>,
    /// How many looks in a row have found no Pod.
    looks_without_a_pod: usize,
}

#[derive(Debug)]
pub enum ReleaseStep {
    /// There is nothing to release, for this reason.
    Unchanged(String),
    /// Look again. This is why it stays if time runs out.
    Wait(Refusal),
    /// It stays, however long one waits.
    Refuse(Refusal),
    Act(Plan),
}

/// Why the holder is not proven gone, and whether waiting can help.
enum Unproven {
    Wait(String),
    Refuse(String),
}

impl LockRelease {
    pub fn new(holder: Option<String>, timeout: Duration) -> Self {
        Self { holder, timeout, seen: None }
    }

    /// `inventory` has the object, the Pods that could be its holder, and what could be read of its Namespace, its
    /// Service and the Nodes. `elapsed` is the time since the first look.
    pub fn next(&mut self, held: &HeldLock, inventory: &Inventory, elapsed: Duration) -> ReleaseStep {
        if let Some(pod) = self.holder.as_deref().filter(|pod| !held.is_held_by(pod, &pod_ips(inventory))) {
            return ReleaseStep::Unchanged(format!(
                "{pod} does not hold it; {} does",
                held.describe_holder()
            ));
        }
        let settings = Settings::default();
        let analysis = Analysis::new(inventory, &settings);
        let Some(record) = inventory.get(&held.record.key) else {
            return ReleaseStep::Unchanged("it does not exist".to_owned());
        };
        let change = match held.release_action() {
            // Its children were not looked for, and there is no backup.
            ReleaseAction::Delete => Change::Delete(Propagation::Orphan),
            ReleaseAction::Empty(patch) => Change::Empty(patch),
        };
        let admission =
            Gate::new(&analysis, &|_| false).admit([GateRequest::new(record, change, Consent::ReleasedLock)]);
        if let Some((_, refusal)) = admission.refused().next() {
            return ReleaseStep::Refuse(refusal);
        }
        let proof =
            if self.holder.is_some() { Ok(()) } else { self.prove_gone(held, analysis.graph(), elapsed) };
        let actions = admission.clearances().map(Action::from).collect();
        match proof {
            Ok(()) => ReleaseStep::Act(Plan { actions, ..Plan::new(inventory) }),
            Err(Unproven::Wait(why)) => ReleaseStep::Wait(RefusalCode::LockHeld.saying(why)),
            Err(Unproven::Refuse(why)) => ReleaseStep::Refuse(RefusalCode::HolderUnknown.saying(why)),
        }
    }

    fn prove_gone(&mut self, held: &HeldLock, graph: &Graph, elapsed: Duration) -> Result<(), Unproven> {
        let (inventory, record, timeout) = (graph.inventory, &held.record, self.timeout);
        self.seen.take_if(|seen| seen.holder != held.holder);
        let seen = self.seen.get_or_insert_with(|| Seen::new(held, elapsed));
        if seen.resource_version != record.resource_version {
            // The Pod was looked for after the object was read, so a last renewal can follow one look without it.
            if seen.looks_without_a_pod > 1 {
                return Err(Unproven::Refuse(
                    "it is being renewed, by a holder that is no Pod here".to_owned(),
                ));
            }
            (seen.resource_version, seen.since) = (record.resource_version.clone(), elapsed);
        }
        seen.pod_ips.extend(pod_ips(inventory));

        let identity = match &held.holder {
            Holder::Identity(identity) if identity.is_empty() => return Ok(()),
            Holder::Identity(identity) => Some(identity),
            Holder::Addresses(addresses) => seen.ensure_all_were_pods(addresses, graph).map(|()| None)?,
        };
        if let Some(pod) = inventory.of_kind(&POD).iter().find(|pod| pod.is_living()) {
            (seen.had_a_pod, seen.looks_without_a_pod) = (true, 0);
            return Err(Unproven::Wait(format!("its holder, Pod {}, still exists", pod.key.name)));
        }
        seen.looks_without_a_pod += 1;
        if let Some(spot) = inventory.blind_spots().first().filter(|_| !seen.had_a_pod) {
            return Err(Unproven::Refuse(format!("its holder cannot be looked for: {}", spot.reason)));
        }

        let is_a_node = |identity| matches!(graph.workloads.node_named(identity), Lookup::Present(_));
        let was_a_pod =
            seen.had_a_pod || identity.is_none_or(|name| is_named_like_a_pod(name) && !is_a_node(name));
        let needed = match &record.lock {
            None if was_a_pod => return Ok(()),
            None => {
                return Err(Unproven::Refuse("it never runs out, and its holder may be no Pod".to_owned()));
            }
            Some(_) if !record.is_held_lock(inventory.now()) => return Ok(()),
            // Every client renews at least three times a term.
            Some(lock) => lock.duration.unsigned_abs() / 3 + ROUNDING,
        };
        let needed = match (seen.had_a_pod, was_a_pod) {
            (true, _) => needed.min(SHORTEST_SILENCE),
            (false, true) => {
                needed.min(timeout.saturating_sub(MARGIN).clamp(SHORTEST_SILENCE, LONGEST_SILENCE))
            }
            (false, false) => needed,
        };
        if elapsed.saturating_sub(seen.since).max(silence_before(record, inventory)) >= needed {
            return Ok(());
        }
        Err(Unproven::Wait(format!(
            "it was renewed less than {}s ago, so its holder may live",
            needed.as_secs()
        )))
    }
}

impl Seen {
    fn new(held: &HeldLock, since: Duration) -> Self {
        Self {
            holder: held.holder.clone(),
            resource_version: held.record.resource_version.clone(),
            since,
            had_a_pod: false,
            pod_ips: HashSet::new(),
            looks_without_a_pod: 0,
        }
    }

    /// That no Pod has an address proves nothing if it never was a Pod's.
    fn ensure_all_were_pods(&self, addresses: &[Address], graph: &Graph) -> Result<(), Unproven> {
        let is_a_pods = |ip| self.pod_ips.contains(&ip) || graph.workloads.is_pod_address(ip);
        let Some(other) =
            addresses.iter().find(|address| address.pod.is_none() && !address.ip.is_some_and(is_a_pods))
        else {
            return Ok(());
        };
        let ip = other.ip.map_or_else(|| "one of its addresses".to_owned(), |ip| ip.to_string());
        Err(Unproven::Refuse(format!("{ip} is not known to be a Pod's, and may be an outside server")))
    }
}

/// How long the lock had gone unrenewed by the time of the reading, at the least.
fn silence_before(record: &Record, inventory: &Inventory) -> Duration {
    let renewed = record.lock.as_ref().map(|lock| lock.last_renewal(record.last_write));
    let silence = renewed.and_then(|time| Duration::try_from(inventory.now().duration_since(time)).ok());
    silence.unwrap_or_default().saturating_sub(ROUNDING)
}

fn pod_ips(inventory: &Inventory) -> Vec<IpAddr> {
    let ips = |pod: &Record| if let Facts::Pod { ips, .. } = &pod.facts { ips.to_vec() } else { Vec::new() };
    inventory.of_kind(&POD).iter().flat_map(ips).collect()
}

/// The release of a Service that a leader made to publish itself. `inventory` has the Service, its Namespace, and what is
/// left of its Endpoints and slices once those have been released.
pub fn release_service(key: &ObjectKey, inventory: &Inventory) -> ReleaseStep {
    let settings = Settings::default();
    let analysis = Analysis::new(inventory, &settings);
    let Some(service) = inventory.get(key) else {
        return ReleaseStep::Unchanged("it does not exist".to_owned());
    };
    if !service.takes_hand_made_addresses() {
        return ReleaseStep::Refuse(
            RefusalCode::WrongKind
                .saying("it has a selector or an external name, so no leader publishes itself through it"),
        );
    }

    let request = GateRequest::new(service, Change::Delete(Propagation::Orphan), Consent::ReleasedLock);
    let admission = Gate::new(&analysis, &|_| false).admit([request]);
    let refusal = admission.refused().next().map(|(_, refusal)| ReleaseStep::Refuse(refusal));
    let list = analysis.graph().hand_made_lists(key).iter().find(|list| list.carries_data());
    let wait = list.map(|list| {
        ReleaseStep::Wait(RefusalCode::LockHeld.saying(format!("{} still has an address", list.key)))
    });
    refusal.or(wait).unwrap_or_else(|| {
        ReleaseStep::Act(Plan {
            actions: admission.clearances().map(Action::from).collect(),
            ..Plan::new(inventory)
        })
    })
}
