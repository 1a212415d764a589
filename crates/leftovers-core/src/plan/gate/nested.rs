//! Requests that lie so deep below others that they need no action of their own. In a chain of objects that own each
//! other, every action would otherwise list, check and back up all the rest.

use foldhash::{HashMap, HashSet};

use super::request::GateRequest;
use crate::graph::Propagation;
use crate::inventory::Inventory;
use crate::model::Record;
use crate::plan::change::Change;

/// Far more than a namespace that holds an instance that owns a workload that owns a lock.
const MOST_NESTED_ACTIONS: usize = 8;

/// The requests to put to the gate, and the objects that can go only in the cascades of those.
pub(crate) fn without_nested<'a>(
    inventory: &'a Inventory,
    requests: Vec<GateRequest<'a>>,
) -> (Vec<GateRequest<'a>>, Vec<&'a Record>) {
    let cascading =
        requests.iter().filter(|request| request.change == Change::Delete(Propagation::Background));
    let requested: HashSet<_> = cascading.map(|request| request.record.position).collect();
    let only_owner = |record: &Record| {
        let owner = inventory.parents(record).next().filter(|_| record.owner_references.len() == 1);
        owner.filter(|owner| requested.contains(&record.position) && requested.contains(&owner.position))
    };
    let mut depths = HashMap::default();
    for request in &requests {
        // Each is noted on the way up, which ends the climb where owners form a cycle.
        let (mut climbed, mut next) = (Vec::new(), Some(request.record));
        while let Some(record) = next.filter(|record| !depths.contains_key(&record.position)) {
            depths.insert(record.position, 0);
            climbed.push(record.position);
            next = only_owner(record);
        }
        let top = next.and_then(|known| depths.get(&known.position)).map_or(0, |depth| depth + 1);
        depths.extend(climbed.into_iter().rev().zip(top..));
    }
    let is_near_the_top = |request: &GateRequest| {
        depths.get(&request.record.position).is_none_or(|depth| *depth < MOST_NESTED_ACTIONS)
    };
    let (own, nested): (Vec<_>, Vec<_>) = requests.into_iter().partition(is_near_the_top);
    (own, nested.iter().map(|request| request.record).collect())
}
