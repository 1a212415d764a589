//! Rollback history: the old revisions that a workload keeps for `kubectl rollout undo`.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};

use crate::inventory::Inventory;
use crate::model::kinds::{CONTROLLER_REVISION, REPLICA_SET};
use crate::model::{Position, Record};

/// How far back each old revision lies; the newest old one is 1.
pub(super) fn find(inventory: &Inventory) -> HashMap<Position, usize> {
    let mut by_owner = HashMap::<Position, Vec<&Record>>::new();
    for revision in inventory.of_kinds(&[&REPLICA_SET, &CONTROLLER_REVISION]) {
        if let Some(owner) = revision.owner_references.first().and_then(|owner| inventory.by_uid(&owner.uid))
        {
            by_owner.entry(owner.position).or_default().push(revision);
        }
    }
    let mut history = HashMap::new();
    for (owner, mut revisions) in by_owner {
        revisions.sort_by_key(|record| Reverse((record.workload().and_then(|w| w.revision), record.created)));
        let pinned = inventory.record(owner).workload().map(|owner| owner.pinned_revisions.as_slice());
        let old = revisions.into_iter().skip(1).filter(|record| {
            record.workload().is_some_and(|w| w.idle)
                && !pinned.unwrap_or_default().contains(&record.key.name)
        });
        history.extend(old.map(|record| record.position).zip(1..));
    }
    history
}
