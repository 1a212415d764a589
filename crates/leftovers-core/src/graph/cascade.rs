//! What else goes when an object is deleted.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Edges, Graph};
use crate::inventory::Inventory;
use crate::key::ObjectKey;
use crate::kinds::{ENDPOINTS, SECRET, SERVICE, SERVICE_ACCOUNT};
use crate::record::facts::Facts;
use crate::record::{ACCOUNT_OF_TOKEN, Id, Record};

/// What a deletion does to the objects whose `ownerReferences` name the deleted one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Propagation {
    /// The built-in collector removes them.
    Background,
    /// They stay, and lose the reference.
    Orphan,
}

pub(super) fn children(inventory: &Inventory) -> Edges<Id> {
    let mut children = Vec::new();
    for child in inventory.records() {
        for owner in child.owner_references.iter().filter_map(|owner| inventory.by_uid(&owner.uid)) {
            // The collector never follows a reference from a cluster-scoped child to a namespaced owner.
            if owner.key.namespace.is_empty() || !child.key.namespace.is_empty() {
                children.push((owner.id, child.id));
            }
        }
    }
    Edges::new(inventory.records().len(), &children)
}

pub(super) fn tokens(inventory: &Inventory) -> HashMap<Id, Vec<&Record>> {
    let mut tokens = HashMap::<_, Vec<_>>::default();
    for secret in inventory.of_kind(&SECRET) {
        let name = secret.annotations.get(ACCOUNT_OF_TOKEN);
        let key = name.map(|name| ObjectKey::new(&SERVICE_ACCOUNT, &secret.key.namespace, name));
        if let Some(account) = key.and_then(|key| inventory.get(&key)) {
            tokens.entry(account.id).or_default().push(secret);
        }
    }
    tokens
}

impl<'a> Graph<'a> {
    /// The objects whose `ownerReferences` name it.
    pub(crate) fn children(&self, parent: &Record) -> impl Iterator<Item = &'a Record> {
        self.children.of(parent.id).iter().map(|id| self.inventory.record(*id))
    }

    /// All that deleting `root` would take along, in key order.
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
            owner.id != root.id
                && owner.owner_references.is_empty()
                && !suspect(owner)
                && !self.inventory.definition(&owner.key.kind).is_some_and(&suspect)
        };
        let mut reached = BTreeSet::from([root.id]);
        let mut pending = vec![root];
        while let Some(parent) = pending.pop() {
            let orphaned = parent.id == root.id && propagation == Propagation::Orphan;
            let collected = self.children(parent).filter(|child| {
                let mut owners =
                    child.owner_references.iter().filter_map(|owner| self.inventory.by_uid(&owner.uid));
                !orphaned && !owners.any(|owner| owner.id != parent.id && stays(owner))
            });
            pending.extend(collected.chain(self.held_by(parent)).filter(|next| reached.insert(next.id)));
        }
        reached.into_iter().filter(|id| *id != root.id).map(|id| self.inventory.record(id)).collect()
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
            _ => self.tokens.get(&parent.id).cloned().unwrap_or_default(),
        }
    }
}
