//! What else goes when an object is deleted.

use std::collections::BTreeSet;

use super::Graph;
use super::children::Propagation;
use crate::model::kinds::{ENDPOINTS, SERVICE};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Position, Record};

impl<'a> Graph<'a> {
    /// The objects whose `ownerReferences` name it.
    pub(crate) fn children(&self, parent: &Record) -> impl Iterator<Item = &'a Record> {
        self.children.of(parent.position).iter().map(|position| self.inventory.record(*position))
    }

    /// All that deleting `root` may take along, in key order, whatever else is deleted with it.
    ///
    /// A child with a second owner is spared only if that owner is sure to stay, which it is not if
    /// `suspect` holds for it: one plan may remove both.
    pub(crate) fn cascade(
        &self,
        root: &'a Record,
        propagation: Propagation,
        suspect: impl Fn(&Record) -> bool,
    ) -> Vec<&'a Record> {
        let stays = |owner: &Record| {
            owner.owner_references.is_empty()
                && !suspect(owner)
                && !self.is_being_removed(owner)
                && !self.inventory.definition(&owner.key.kind).is_some_and(&suspect)
        };
        self.cascade_where(root, propagation, |child, going| {
            let mut owners = self.inventory.parents(child);
            !owners.any(|owner| !going.contains(&owner.position) && stays(owner))
        })
    }

    /// All that deleting `root` reaches through the children for which `goes` holds, in key order.
    pub(crate) fn cascade_where(
        &self,
        root: &'a Record,
        propagation: Propagation,
        goes: impl Fn(&Record, &BTreeSet<Position>) -> bool,
    ) -> Vec<&'a Record> {
        let reached = self.walk(&[(root, propagation)], goes);
        reached
            .into_iter()
            .filter(|position| *position != root.position)
            .map(|position| self.inventory.record(position))
            .collect()
    }

    /// The objects of these deletions, and all that Kubernetes is sure to delete along with them.
    pub(crate) fn will_go(&self, deletions: &[(&'a Record, Propagation)]) -> BTreeSet<Position> {
        self.walk(deletions, |child, going| {
            self.owners.by_reference(child).iter().all(|owner| {
                owner.collector_follows && owner.record().is_none_or(|found| going.contains(&found.position))
            })
        })
    }

    /// Likewise, with each child that no owner is sure to keep.
    pub(crate) fn may_go(&self, deletions: &[(&'a Record, Propagation)]) -> BTreeSet<Position> {
        let is_going_anyway =
            |owner| self.inventory.ancestors(owner).iter().any(|ancestor| self.is_being_removed(ancestor));
        self.walk(deletions, |child, going| {
            let mut owners = self.inventory.parents(child);
            owners.all(|owner| going.contains(&owner.position) || is_going_anyway(owner))
        })
    }

    /// `goes` is asked about a child each time that one more of its owners is reached.
    fn walk(
        &self,
        deletions: &[(&'a Record, Propagation)],
        goes: impl Fn(&Record, &BTreeSet<Position>) -> bool,
    ) -> BTreeSet<Position> {
        let mut reached: BTreeSet<_> = deletions.iter().map(|(root, _)| root.position).collect();
        let mut pending = deletions.to_vec();
        while let Some((parent, propagation)) = pending.pop() {
            let children = self.children(parent).filter(|_| propagation == Propagation::Background);
            let collected: Vec<_> = children.filter(|child| goes(child, &reached)).collect();
            let new = collected
                .into_iter()
                .chain(self.held_by(parent))
                .filter(|next| reached.insert(next.position));
            pending.extend(new.map(|next| (next, Propagation::Background)));
        }
        reached
    }

    /// Whether Kubernetes is removing it already, or is about to.
    pub(crate) fn is_being_removed(&self, record: &Record) -> bool {
        let is_collectable = || {
            let owners = self.owners.by_reference(record);
            !owners.is_empty()
                && owners.iter().all(|owner| owner.collector_follows && owner.absence().is_some())
        };
        record.deleted.is_some() || self.inventory.goes_with_its_container(record) || is_collectable()
    }

    /// What Kubernetes deletes along with an object although no reference says so.
    fn held_by(&self, parent: &'a Record) -> Vec<&'a Record> {
        let ObjectKey { namespace, name, .. } = &parent.key;
        match &parent.facts {
            Facts::Namespace { .. } => self.inventory.contents(name).collect(),
            Facts::Crd(crd) => self.inventory.of_kind(&crd.defines).iter().collect(),
            _ if parent.is(&SERVICE) => {
                self.inventory.get(&ObjectKey::new(&ENDPOINTS, namespace, name)).into_iter().collect()
            }
            _ => self.tokens.get(&parent.position).cloned().unwrap_or_default(),
        }
    }
}
