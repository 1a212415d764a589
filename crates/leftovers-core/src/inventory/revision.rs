//! An inventory after the cluster has changed, or as it would be if it did.

use jiff::Timestamp;

use super::Inventory;
use super::blind_spots::BlindSpot;
use super::catalog::Catalog;
use super::index::Index;
use crate::model::Record;
use crate::model::record::lock::LEADER_ANNOTATION;

impl Inventory {
    /// Swaps in a fuller record of an object, unless the object has changed since it was listed.
    pub fn refine(&mut self, mut fuller: Record) {
        let Some(position) = self.get(&fuller.key).map(|listed| listed.position) else { return };
        let listed = &mut self.records[position.index()];
        if (&listed.uid, &listed.resource_version) == (&fuller.uid, &fuller.resource_version) {
            fuller.edit().body.clone_from(&listed.body);
            fuller.position = position;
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
        later.position = position;
        self.records[position.index()] = later;
        None
    }

    /// When the first of the locks that are held runs out, unless it is renewed.
    pub fn next_lock_expiry(&self) -> Option<Timestamp> {
        let expiries =
            self.records.iter().filter_map(|record| Some(record.lock.as_ref()?.expiry(record.last_write)));
        expiries.filter(|expiry| *expiry > self.now).min()
    }

    /// A later reading: the records that are not `outdated`, and `fresh` ones.
    pub fn revise(
        &mut self,
        now: Timestamp,
        catalog: Catalog,
        outdated: impl Fn(&Record) -> bool,
        fresh: impl IntoIterator<Item = Record>,
    ) {
        let mut records = std::mem::take(&mut self.records);
        self.index = Index::new(&[]);
        records.retain(|record| !outdated(record));
        records.extend(fresh);
        *self = Self::new(now, catalog, records).of_cluster(self.source.clone());
    }

    /// The cluster as it would be with only these records. An API goes with its APIService.
    pub(crate) fn with_only(&self, records: impl Iterator<Item = Record>) -> Self {
        let mut remaining = Self::new(self.now, self.catalog.clone(), records.collect());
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
    fn standing(record: &Record, now: Timestamp) -> Option<impl PartialEq> {
        let lock = record
            .lock
            .as_ref()
            .filter(|lock| !lock.has_expired(record.last_write, now) && !record.carries_data())?;
        let annotations = record.annotations.iter().filter(|(key, _)| *key != LEADER_ANNOTATION);
        let marks =
            (&record.labels, annotations.collect::<Vec<_>>(), &record.owner_references, &record.finalizers);
        Some((&record.uid, &lock.holder, lock.duration, record.deleted, marks))
    }
    standing(earlier, now).is_some_and(|before| Some(before) == standing(later, now))
}
