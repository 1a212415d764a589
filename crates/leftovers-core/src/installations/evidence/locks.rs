//! An installation's leader locks.

use foldhash::HashMap;

use super::wired::through;
use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::Installation;
use crate::installations::members::Claimants;
use crate::installations::view::{View, is_system_namespace};
use crate::installations::words::is_generic;
use crate::model::Record;
use crate::model::kinds::{CONFIG_MAP, ENDPOINTS, LEASE};
use crate::model::record::holder::deployments_of;
use crate::model::record::lock::Lock;

pub(super) fn claims(view: &View) -> Vec<Claim> {
    let mut by_name = HashMap::<_, Vec<_>>::default();
    for workload in view.installations.iter().flat_map(Installation::workloads) {
        by_name.entry(workload.key.name.as_str()).or_default().push(workload);
    }
    let claims = |record: &Record| match (record.lock.as_deref(), view.graph.holder_of(record)) {
        (None | Some(Lock { holds_state: true, .. }), _) => Vec::new(),
        (_, Some(pod)) => through(view, record, &[pod], Evidence::HeldBy),
        (Some(lock), None) if lock.holder.is_empty() => released(view, record),
        (Some(lock), None) => {
            let named = deployments_of(&lock.holder).first().and_then(|name| by_name.get(name));
            between_holders(view, record, named.map(Vec::as_slice).unwrap_or_default())
        }
    };
    view.open(&[&LEASE, &CONFIG_MAP, &ENDPOINTS]).flat_map(claims).collect()
}

/// Only the name of the last holder's Deployment is left. A namesake elsewhere could take the lock too, and many projects
/// have a `controller`. A lock that is still renewed has a holder, which is no Pod of that namesake.
fn between_holders(view: &View, lock: &Record, namesakes: &[&Record]) -> Vec<Claim> {
    let &[workload] = namesakes else { return Vec::new() };
    let namespace = &lock.key.namespace;
    if workload.key.namespace == *namespace {
        through(view, lock, namesakes, Evidence::HeldBy)
    } else if is_generic(&workload.key.name) {
        Vec::new()
    } else if is_system_namespace(namespace) {
        through(view, lock, namesakes, Evidence::HeldBy)
    } else if lock.is_held_lock(view.graph.inventory.now()) {
        Vec::new()
    } else {
        through(view, lock, namesakes, Evidence::HeldByNamesakeOf)
    }
}

/// A lock whose holder was emptied belongs to the program in its namespace that wrote it.
fn released(view: &View, lock: &Record) -> Vec<Claim> {
    let residents = view.residents.get(lock.key.namespace.as_str()).into_iter().flat_map(Claimants::all);
    let writers =
        residents.filter(|id| view.get(**id).programs().any(|program| Some(program) == lock.latest_manager));
    writers.map(|id| Claim::new(lock, *id, Evidence::ReleasedByIt)).collect()
}
