//! What it takes for a terminating object to go.

use std::collections::BTreeMap;

use super::Graph;
use super::needed::Needed;
use crate::model::Record;
use crate::model::kinds::{CRD, NAMESPACE, POD};
use crate::model::record::facts::Facts;
use crate::model::record::matcher::Write;

const FOREGROUND: &str = "foregroundDeletion";
/// The server lifts it by writing the status.
const CRD_CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

impl<'a> Graph<'a> {
    /// Each write that a terminating object waits for, with that object.
    pub(crate) fn awaited_writes(&self) -> &[(&'a Record, Needed<'a>)] {
        self.awaited_writes.get_or_init(|| {
            let is_outermost = |record: &&Record| {
                record.deleted.is_some() && !self.inventory.goes_with_its_container(record)
            };
            let writes = |terminating: &'a Record| {
                let needed = self.writes_to_remove(&self.awaited_by(terminating));
                needed.into_iter().map(move |write| (terminating, write))
            };
            self.inventory.records().iter().filter(is_outermost).flat_map(writes).collect()
        })
    }

    /// All that must be gone first, in key order, and then the object itself.
    pub(crate) fn awaited_by(&self, terminating: &'a Record) -> Vec<&'a Record> {
        let (mut awaited, mut pending) = (BTreeMap::new(), vec![terminating]);
        while let Some(parent) = pending.pop() {
            let held: Vec<_> = match &parent.facts {
                Facts::Namespace { .. } => self.inventory.contents(&parent.key.name).collect(),
                Facts::Crd(crd) => self.inventory.of_kind(&crd.defines).iter().collect(),
                _ => Vec::new(),
            };
            // The collector deletes the children of such an object in the foreground too.
            let waits_for_children = parent.finalizers.iter().any(|name| name == FOREGROUND)
                || (parent.deleted.is_none() && !self.inventory.goes_with_its_container(parent));
            let blocking = self.children(parent).filter(|child| {
                waits_for_children
                    && child
                        .owner_references
                        .iter()
                        .all(|owner| owner.uid == parent.uid && owner.block_owner_deletion == Some(true))
            });
            for next in held.into_iter().chain(blocking).filter(|next| !self.is_alias(next)) {
                pending.extend(awaited.insert(next.position, next).is_none().then_some(next));
            }
        }
        awaited.remove(&terminating.position);
        awaited.into_values().chain([terminating]).collect()
    }

    /// The writes that stand between `awaited`, as [`Self::awaited_by`] gives it, and the end.
    pub(crate) fn writes_to_remove(&self, awaited: &[&'a Record]) -> Vec<Needed<'a>> {
        // The server empties a CRD without asking admission.
        let is_a_crd = awaited.last().is_some_and(|last| last.is(&CRD));
        let writes = |object: &&'a Record| {
            // The kubelet deletes a Pod a second time.
            let deletes = (object.deleted.is_none() || object.is(&POD)) && !is_a_crd;
            let all = [
                (deletes, "DELETE", ""),
                (object.finalizers.iter().any(|name| name != CRD_CLEANUP), "UPDATE", ""),
                (object.is_any(&[&NAMESPACE, &CRD]), "UPDATE", "status"),
                (object.is(&NAMESPACE), "UPDATE", "finalize"),
            ];
            let needed = all.into_iter().filter(|(is_needed, ..)| *is_needed);
            needed
                .filter_map(|(_, operation, subresource)| self.write(object, operation, subresource))
                .collect::<Vec<_>>()
        };
        awaited.iter().flat_map(writes).collect()
    }

    /// `None` if admission is not asked about it.
    pub(crate) fn write(
        &self,
        object: &'a Record,
        operation: &'static str,
        subresource: &'static str,
    ) -> Option<Needed<'a>> {
        let resource = self.inventory.catalog().resource(&object.key.kind)?;
        let namespace = if object.is(&NAMESPACE) {
            Some(object)
        } else {
            self.inventory.namespace(&object.key.namespace)
        };
        let write = Write {
            operation,
            resource,
            subresource,
            name: &object.key.name,
            labels: &object.labels,
            namespace_labels: namespace.map(|namespace| &namespace.labels),
        };
        Needed::new(if operation == "DELETE" { "deleting" } else { "finalizing" }, object, write)
    }
}
