//! An inventory after the cluster has changed, or as it would be if it did.

use jiff::Timestamp;

use super::blind_spot::BlindSpot;
use super::catalog::Catalog;
use super::index::Index;
use super::{Inventory, sort_by_key};
use crate::model::record::lock::LEADER_ANNOTATION;
use crate::model::{Id, Position, Record};

impl Inventory {
    /// Swaps in a fuller record of an object, unless the object has changed since it was listed.
    pub fn refine(&mut self, mut fuller: Record) {
        let Some(position) = self.get(&fuller.key).map(|listed| listed.position) else { return };
        let listed = &mut self.records[position.index()];
        if listed.is_same_write(&fuller) {
            fuller.edit().body.clone_from(&listed.body);
            (fuller.id, fuller.position) = (listed.id, position);
            *listed = fuller;
        }
    }

    /// Takes in the routine renewal of a lock, which changes no verdict. Any other record is handed back.
    pub fn absorb_renewal(&mut self, mut later: Record) -> Option<Record> {
        let Some(earlier) = self.get(&later.key).filter(|earlier| is_renewal(earlier, &later, self.now))
        else {
            return Some(later);
        };
        let position = earlier.position;
        (later.id, later.position) = (earlier.id, position);
        self.records[position.index()] = later;
        None
    }

    /// When the first of the locks that are held runs out, unless it is renewed.
    pub fn next_lock_expiry(&self) -> Option<Timestamp> {
        let expiries =
            self.records.iter().filter_map(|record| Some(record.lock.as_ref()?.expiry(record.last_write)));
        expiries.filter(|expiry| *expiry > self.now).min()
    }

    /// A later reading: the records that are not `outdated`, and `fresh` ones. Every key keeps its id.
    pub fn revise(
        &mut self,
        now: Timestamp,
        catalog: Catalog,
        outdated: impl Fn(&Record) -> bool,
        fresh: impl IntoIterator<Item = Record>,
    ) {
        let vacant = self.positions.iter().enumerate().filter(|(_, position)| **position == Position::NONE);
        let mut unused = vacant.map(|(number, _)| number).chain(self.positions.len()..).map(Id::new);
        let mut fresh: Vec<_> = fresh.into_iter().collect();
        for record in &mut fresh {
            record.id =
                self.get(&record.key).map(|known| known.id).or_else(|| unused.next()).unwrap_or_default();
        }
        let mut records = std::mem::take(&mut self.records);
        self.index = Index::new(&[]);
        records.retain(|record| !outdated(record));
        records.append(&mut fresh);
        sort_by_key(&mut records);
        *self = Self::with_ids(now, catalog, records).of_cluster(self.source.clone());
    }

    /// The cluster as it would be with only these of its records, in their order and with their ids. An API goes with its APIService.
    pub(crate) fn with_only(&self, records: impl Iterator<Item = Record>) -> Self {
        let mut remaining = Self::with_ids(self.now, self.catalog.clone(), records.collect());
        let unregistered = |spot: &BlindSpot| {
            let Some((group, version)) = spot.resource.split_once('/') else { return false };
            self.registration(group, version).is_some() && remaining.registration(group, version).is_none()
        };
        remaining.blind_spots =
            remaining.blind_spots.iter().filter(|spot| !unregistered(spot)).cloned().collect();
        remaining
    }
}

/// The same holder holds it before and after, and none of the marks that the rules read has changed.
fn is_renewal(earlier: &Record, later: &Record, now: Timestamp) -> bool {
    fn relevant_fields(record: &Record, now: Timestamp) -> Option<impl PartialEq> {
        let lock = record
            .lock
            .as_ref()
            .filter(|lock| !lock.has_expired(record.last_write, now) && !record.carries_data())?;
        let annotations = record.annotations.iter().filter(|(key, _)| *key != LEADER_ANNOTATION);
        let marks =
            (&record.labels, annotations.collect::<Vec<_>>(), &record.owner_references, &record.finalizers);
        Some((&record.uid, &lock.holder, lock.duration, record.deleted, marks))
    }
    relevant_fields(earlier, now).is_some_and(|before| Some(before) == relevant_fields(later, now))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn config_map(name: &str) -> Record {
        Record::of(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}))
    }

    fn inventory(names: &[&str]) -> Inventory {
        Inventory::new(
            Timestamp::UNIX_EPOCH,
            Catalog::default(),
            names.iter().copied().map(config_map).collect(),
        )
    }

    fn revise(inventory: &mut Inventory, outdated: &str, fresh: &str) {
        let is_outdated = |record: &Record| record.key.name == outdated;
        inventory.revise(Timestamp::UNIX_EPOCH, Catalog::default(), is_outdated, [config_map(fresh)]);
    }

    fn id_of(inventory: &Inventory, name: &str) -> Id {
        inventory.get(&config_map(name).key).unwrap().id
    }

    #[test]
    fn an_object_keeps_its_id_when_others_come_and_go() {
        let mut inventory = inventory(&["b", "c", "d"]);
        let id = id_of(&inventory, "c");
        revise(&mut inventory, "d", "a");
        assert_eq!(inventory.by_id(id).unwrap().key.name, "c");
    }

    #[test]
    fn an_object_keeps_its_id_when_it_changes() {
        let mut inventory = inventory(&["a", "b"]);
        let id = id_of(&inventory, "b");
        revise(&mut inventory, "b", "b");
        assert_eq!(id_of(&inventory, "b"), id);
    }

    #[test]
    fn the_id_of_a_deleted_object_is_vacant_for_one_revision() {
        let mut inventory = inventory(&["a", "b"]);
        let id = id_of(&inventory, "a");
        revise(&mut inventory, "a", "c");
        assert!(inventory.by_id(id).is_none());
        revise(&mut inventory, "", "d");
        assert_eq!(id_of(&inventory, "d"), id);
    }
}
