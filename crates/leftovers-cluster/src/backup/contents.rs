//! What one run saved.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use leftovers_core::model::ClusterIdentity;
use leftovers_core::plan::{PastRun, SavedObject};

#[derive(Clone, Debug, PartialEq)]
pub struct Backup {
    /// The time in UTC, so that IDs sort by age.
    pub id: String,
    pub created: Timestamp,
    pub cluster: ClusterIdentity,
    /// The target of the `uninstall` that made it, if one did.
    pub uninstalls: Option<String>,
    /// The command that made it, with its targets. Earlier releases did not record it.
    pub command: Option<String>,
    /// The controller made it, and so may discard it.
    pub unattended: bool,
    /// Its objects are no longer those that were saved.
    pub is_edited: bool,
    pub objects: Vec<SavedObject>,
    /// What was made again under one of those names during the run, and removed too. A restore leaves these out,
    /// since only one object can have the name.
    pub remade: Vec<SavedObject>,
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
            command: None,
            unattended: false,
            is_edited: false,
            objects: Vec::new(),
            remade: Vec::new(),
        }
    }

    /// A later copy of an object replaces the earlier one. If it was made anew during the run, the original is
    /// what a restore must bring back.
    pub(crate) fn add(&mut self, copies: Vec<SavedObject>) {
        let mut indexes: HashMap<_, _> = self.objects.iter().map(SavedObject::key).zip(0..).collect();
        for copy in copies {
            let index = *indexes.entry(copy.key()).or_insert(self.objects.len());
            match self.objects.get_mut(index) {
                Some(earlier) if earlier.uid() == copy.uid() => {
                    let goes_too = copy.patch.is_some() && earlier.moved_to.is_none();
                    *earlier = if goes_too { SavedObject { moved_to: None, ..copy } } else { copy };
                }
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
    pub(super) fn has_objects_of(&self, other: &Self) -> bool {
        let by_key = |backup: &Self| {
            backup.objects.iter().map(|saved| (saved.key(), saved.clone())).collect::<BTreeMap<_, _>>()
        };
        by_key(self) == by_key(other) && self.remade == other.remade
    }
}
