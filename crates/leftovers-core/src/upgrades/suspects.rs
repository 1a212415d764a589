//! Which objects an upgrade could have dropped at all.

use super::lists::Lists;
use crate::graph::Graph;
use crate::graph::owners::Owner;
use crate::installations::Installations;
use crate::model::Record;
use crate::model::kinds::{NAMESPACE, NODE};
use crate::reasons::Evidence;
use crate::tools::{argo, helm, keep};

/// An object, and what shows that it was dropped.
pub(super) type Sign<'a> = (&'a Record, Evidence);

pub(crate) struct Suspects<'s, 'a> {
    pub(super) graph: &'s Graph<'a>,
    pub(super) installations: &'s Installations<'a>,
    pub(super) lists: Lists<'a>,
}

impl<'s, 'a> Suspects<'s, 'a> {
    pub(crate) fn new(graph: &'s Graph<'a>, installations: &'s Installations<'a>) -> Self {
        Self { graph, installations, lists: Lists::new(graph.inventory) }
    }

    /// Whether it is the sort of object that a manifest ships, and no tool lists it or has marked it to stay.
    pub(super) fn may_be_dropped(&self, record: &Record) -> bool {
        // Some operators give their webhooks to a Namespace, so that they go with it.
        record.owner_references.iter().all(|owner| owner.kind == NAMESPACE)
            && !record.is_any(&[&NAMESPACE, &NODE])
            && !record.is_lock()
            && !record.is_helm_record()
            && !self.lists.has(&record.key)
            && ![helm::HOOK, argo::HOOK].iter().any(|hook| record.annotations.has(hook))
            && keep::foreign_mark(record).is_none()
            && self.installations.of(record).nth(1).is_none()
            && !self.graph.is_kubernetes_managed(record)
    }

    /// The owners that its marks name.
    pub(super) fn marked_owners(&self, record: &Record) -> Vec<Owner<'a>> {
        let mut owners = self.graph.owners(record);
        owners.retain(|owner| owner.convention.is_some());
        owners
    }

    /// Whether it may be dropped, and has no deploy tool. Only a tool's own list can speak against what that tool manages.
    pub(super) fn is_unmanaged(&self, record: &Record) -> bool {
        self.may_be_dropped(record) && self.marked_owners(record).is_empty()
    }
}
