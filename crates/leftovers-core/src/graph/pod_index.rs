//! The Pods that a selector picks, and the workloads that would make such Pods.

use foldhash::HashMap;

use crate::inventory::Inventory;
use crate::model::kinds::WORKLOADS;
use crate::model::{Record, Selector};

/// By namespace and label, and under no label all of a namespace.
pub(crate) struct PodIndex<'a>(HashMap<Bucket<'a>, Vec<&'a Record>>);

type Bucket<'a> = (&'a str, Option<(&'a str, &'a str)>);

impl<'a> PodIndex<'a> {
    pub(crate) fn new(inventory: &'a Inventory) -> Self {
        Self::of(inventory.of_kinds(&WORKLOADS).filter(|record| record.is_living()))
    }

    pub(crate) fn of(workloads: impl Iterator<Item = &'a Record>) -> Self {
        let mut index = HashMap::<_, Vec<_>>::default();
        for record in workloads {
            for label in record.pod_labels().iter().map(Some).chain([None]) {
                index.entry((record.key.namespace.as_str(), label)).or_default().push(record);
            }
        }
        Self(index)
    }

    pub(crate) fn matching<'s>(
        &'s self,
        namespace: &'s str,
        selector: &'s Selector,
    ) -> impl Iterator<Item = &'s Record> {
        let having = |label| self.0.get(&(namespace, label)).map(Vec::as_slice).unwrap_or_default();
        let fewest = selector.required().map(Some).chain([None]).map(having).min_by_key(|found| found.len());
        fewest.unwrap_or_default().iter().copied().filter(|record| selector.matches(record.pod_labels()))
    }

    pub(crate) fn match_any(&self, namespace: &str, selector: &Selector) -> bool {
        self.matching(namespace, selector).next().is_some()
    }
}
