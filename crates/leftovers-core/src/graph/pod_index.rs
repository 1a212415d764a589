//! Whether a selector picks any Pod, or any Pod that a workload would make.

use foldhash::HashMap;

use crate::inventory::Inventory;
use crate::model::kinds::WORKLOADS;
use crate::model::{Labels, Selector};

/// By namespace and label, and under no label all of a namespace.
pub(crate) struct PodIndex<'a>(HashMap<Bucket<'a>, Vec<&'a Labels>>);

type Bucket<'a> = (&'a str, Option<(&'a str, &'a str)>);

impl<'a> PodIndex<'a> {
    pub(crate) fn new(inventory: &'a Inventory) -> Self {
        let mut index = HashMap::<_, Vec<_>>::default();
        for record in inventory.of_kinds(&WORKLOADS).filter(|record| record.is_living()) {
            let labels = record.pod_labels();
            for label in labels.iter().map(Some).chain([None]) {
                index.entry((record.key.namespace.as_str(), label)).or_default().push(labels);
            }
        }
        Self(index)
    }

    pub(crate) fn match_any(&self, namespace: &str, selector: &Selector) -> bool {
        let having = |label| self.0.get(&(namespace, label)).map(Vec::as_slice).unwrap_or_default();
        let fewest = selector.required().map(Some).chain([None]).map(having).min_by_key(|found| found.len());
        fewest.unwrap_or_default().iter().any(|labels| selector.matches(labels))
    }
}
