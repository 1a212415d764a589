//! What earlier backups and snapshots show of objects that are gone. A `clean` removes the very bindings that tied
//! an operator's roles and CRDs to it.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::inventory::{Inventory, Lookup};
use crate::model::kinds::{BINDINGS, DAEMON_SET, DEPLOYMENT, EXTENSION_POINTS, ROLES, STATEFUL_SET};
use crate::model::{ClusterIdentity, ObjectKey, Record};

/// The backups and snapshots to draw on. Those of other clusters are passed over.
#[derive(Clone, Debug, Default)]
pub struct History(Vec<Arc<Earlier>>);

/// One backup or snapshot.
#[derive(Debug)]
pub(crate) struct Earlier {
    /// Such as `backup ID`.
    pub(super) source: String,
    pub(super) time: Timestamp,
    cluster: ClusterIdentity,
    records: Vec<Record>,
}

/// An object that is gone, and where it was last seen.
pub(super) type Remembered<'a> = (&'a Record, &'a Earlier);

impl History {
    /// `source` names it in evidence.
    pub fn add(
        &mut self,
        source: String,
        cluster: ClusterIdentity,
        time: Timestamp,
        records: impl IntoIterator<Item = Record>,
    ) {
        let records = records.into_iter().filter(can_tie).collect();
        self.0.push(Arc::new(Earlier { source, time, cluster, records }));
        self.0.sort_by_key(|earlier| earlier.time);
    }

    /// The sources that are not known to be of this cluster.
    pub fn of_other_clusters(&self, cluster: &ClusterIdentity) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(|earlier| !earlier.cluster.is_same_cluster(cluster))
            .map(|earlier| earlier.source.as_str())
    }

    /// The newest copy of each object that `inventory` proves absent.
    pub(super) fn gone_from<'a>(&'a self, inventory: &Inventory) -> HashMap<&'a ObjectKey, Remembered<'a>> {
        let cluster = inventory.cluster();
        let own = self.0.iter().filter(|earlier| earlier.cluster.is_same_cluster(&cluster));
        own.flat_map(|earlier| earlier.records.iter().map(move |record| (&record.key, (record, &**earlier))))
            .filter(|(key, _)| matches!(inventory.lookup(key), Lookup::Absent(_)))
            .collect()
    }
}

fn can_tie(record: &Record) -> bool {
    [&BINDINGS[..], &ROLES, &EXTENSION_POINTS, &[&DEPLOYMENT, &STATEFUL_SET, &DAEMON_SET]]
        .iter()
        .any(|kinds| record.is_any(kinds))
        || record.lock.is_some()
}
