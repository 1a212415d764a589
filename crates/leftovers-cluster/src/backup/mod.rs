//! What a run saves before it changes anything.

mod folder;
mod format;
mod secrets;
mod store;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use leftovers_core::{ClusterIdentity, PastRun, SavedObject};

use crate::client::ApiError;
pub use store::Store;

#[derive(Clone, Debug, PartialEq)]
pub struct Backup {
    /// The time in UTC, so that IDs sort by age.
    pub id: String,
    pub created: Timestamp,
    pub cluster: ClusterIdentity,
    /// The target of the `uninstall` that made it, if one did.
    pub uninstalls: Option<String>,
    /// The controller made it, and so may discard it.
    pub unattended: bool,
    /// Its objects are no longer those that were saved.
    pub is_edited: bool,
    pub objects: Vec<SavedObject>,
    /// What was made again under one of those names during the run, and removed too. A restore leaves these out,
    /// since only one object can have the name.
    pub remade: Vec<SavedObject>,
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("cannot write a backup in {place}")]
    Write { place: String, source: Cause },
    #[error("cannot read {place}")]
    Read { place: String, source: Cause },
    #[error("cannot discard {place}")]
    Discard { place: String, source: Cause },
    #[error("{place} is not a whole backup: {why}")]
    Damaged { place: String, why: String },
    #[error("{place} has format {format}, which needs a newer version of leftovers")]
    TooNew { place: String, format: u64 },
    #[error("{place} has no backup {id}; `backups` lists them")]
    NotFound { place: String, id: String },
}

impl BackupError {
    /// Whether the backup may be sound, and only the server failed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Read { source, .. } if source.is::<ApiError>())
    }
}

impl Backup {
    pub(crate) fn new(cluster: ClusterIdentity, uninstalls: Option<String>) -> Self {
        let created = Timestamp::now();
        // Two runs can begin in the same millisecond, and neither may replace the other's backup.
        let id = format!("{}-{:04x}", created.strftime("%Y%m%d-%H%M%S-%3f"), fastrand::u16(..));
        Self {
            id,
            created,
            cluster,
            uninstalls,
            unattended: false,
            is_edited: false,
            objects: Vec::new(),
            remade: Vec::new(),
        }
    }

    /// A later copy of an object replaces the earlier one. If it was made anew during the run, the original is
    /// what a restore must bring back.
    pub(crate) fn add(&mut self, copies: Vec<SavedObject>) {
        let mut places: HashMap<_, _> = self.objects.iter().map(SavedObject::key).zip(0..).collect();
        for copy in copies {
            let place = *places.entry(copy.key()).or_insert(self.objects.len());
            match self.objects.get_mut(place) {
                Some(earlier) if earlier.uid() == copy.uid() => *earlier = copy,
                Some(_) => {
                    self.remade.retain(|earlier| earlier.uid() != copy.uid());
                    self.remade.push(copy);
                }
                None => self.objects.push(copy),
            }
        }
    }

    /// Adds objects that lose those of their owners which the backup has as removed. The first copy of each is the
    /// one that still names them all.
    pub(crate) fn add_children(&mut self, mut children: Vec<SavedObject>) {
        let known: HashMap<_, _> =
            self.objects.iter().map(|saved| (saved.uid(), saved.moved_to.is_none())).collect();
        children.retain(|child| !known.contains_key(child.uid()));
        for child in &mut children {
            let staying = child.owner_uids().filter(|uid| known.get(uid) != Some(&true));
            child.moved_to = Some(staying.map(str::to_owned).collect());
        }
        self.add(children);
    }

    pub fn summary(&self) -> PastRun {
        let removed = self.objects.iter().filter(|saved| saved.moved_to.is_none());
        PastRun {
            id: self.id.clone(),
            time: self.created,
            unattended: self.unattended,
            objects: removed.map(|saved| (saved.key(), saved.uid().to_owned())).collect(),
        }
    }

    /// In whatever order.
    fn has_objects_of(&self, other: &Self) -> bool {
        let by_key = |backup: &Self| {
            backup.objects.iter().map(|saved| (saved.key(), saved.clone())).collect::<BTreeMap<_, _>>()
        };
        by_key(self) == by_key(other) && self.remade == other.remade
    }
}
