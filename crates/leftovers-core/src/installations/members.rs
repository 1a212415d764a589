//! Which installations each object belongs to.

use foldhash::HashMap;

use super::claim::Evidence;
use super::installation::InstallationId;
use crate::model::{Position, Record};

/// What more installations than this have a claim on is common property, and belongs to none. That also keeps the
/// search linear.
pub(super) const MOST_SHARERS: usize = 8;

pub(super) struct Members {
    /// By position.
    first: Vec<Option<(InstallationId, Evidence)>>,
    shared: HashMap<Position, Vec<InstallationId>>,
    /// By position, one bit for each of the object's installations: whether it is certain to be theirs.
    certain: Vec<u8>,
}

const _: () = assert!(MOST_SHARERS <= u8::BITS as usize);

impl Members {
    pub(super) fn new(records: usize) -> Self {
        Self { first: vec![None; records], shared: HashMap::default(), certain: vec![0; records] }
    }

    pub(super) fn insert(&mut self, record: &Record, installations: &[InstallationId], evidence: Evidence) {
        self.remove(record);
        self.first[record.position.index()] = installations.first().map(|first| (*first, evidence));
        if installations.len() > 1 {
            self.shared.insert(record.position, installations.to_vec());
        }
    }

    pub(super) fn remove(&mut self, record: &Record) {
        (self.first[record.position.index()], self.certain[record.position.index()]) = (None, 0);
        self.shared.remove(&record.position);
    }

    pub(super) fn of(&self, record: &Record) -> &[InstallationId] {
        let Some((first, _)) = &self.first[record.position.index()] else { return &[] };
        self.shared.get(&record.position).map_or(std::slice::from_ref(first), Vec::as_slice)
    }

    pub(super) fn has(&self, record: &Record) -> bool {
        self.first[record.position.index()].is_some()
    }

    pub(super) fn evidence(&self, record: &Record) -> Option<Evidence> {
        self.first[record.position.index()].map(|(_, evidence)| evidence)
    }

    /// Zero if the object is no member of that installation.
    fn bit(&self, id: InstallationId, record: &Record) -> u8 {
        self.of(record).iter().position(|own| *own == id).map_or(0, |index| 1 << index)
    }

    pub(super) fn is_certain(&self, id: InstallationId, record: &Record) -> bool {
        self.certain[record.position.index()] & self.bit(id, record) != 0
    }

    pub(super) fn set_certain(&mut self, id: InstallationId, record: &Record, is_certain: bool) {
        let bit = self.bit(id, record);
        let bits = &mut self.certain[record.position.index()];
        *bits = if is_certain { *bits | bit } else { *bits & !bit };
    }
}

/// The installations that have a claim on something, counted only as far as matters.
#[derive(Clone, Debug, Default)]
pub(super) struct Claimants(Vec<InstallationId>);

impl Claimants {
    pub(super) fn add(&mut self, installation: InstallationId) {
        if self.0.len() <= MOST_SHARERS && !self.0.contains(&installation) {
            self.0.push(installation);
        }
    }

    /// Empty if there are too many.
    pub(super) fn all(&self) -> &[InstallationId] {
        if self.0.len() > MOST_SHARERS { &[] } else { &self.0 }
    }

    pub(super) fn only(&self) -> Option<InstallationId> {
        if let [only] = self.0[..] { Some(only) } else { None }
    }
}

impl Extend<InstallationId> for Claimants {
    fn extend<I: IntoIterator<Item = InstallationId>>(&mut self, installations: I) {
        installations.into_iter().for_each(|installation| self.add(installation));
    }
}

impl FromIterator<InstallationId> for Claimants {
    fn from_iter<I: IntoIterator<Item = InstallationId>>(installations: I) -> Self {
        let mut claimants = Self::default();
        claimants.extend(installations);
        claimants
    }
}
