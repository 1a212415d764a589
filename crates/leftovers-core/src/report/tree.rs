//! Objects as a tree, each under the one through which it belongs.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::Graph;
use crate::model::{ObjectRef, Position};

#[derive(Clone, Debug)]
pub struct Branch {
    pub object: ObjectRef,
    pub depth: usize,
    /// Why it belongs to its parent.
    pub why: String,
}

/// Depth first, less what Kubernetes maintains. Each entry is an object, its parent, and why it is there.
pub(crate) fn tree(graph: &Graph, entries: Vec<(Position, Option<Position>, String)>) -> Vec<Branch> {
    let known: BTreeSet<_> = entries.iter().map(|(position, ..)| *position).collect();
    let mut children = BTreeMap::<Option<Position>, Vec<_>>::new();
    for (position, parent, why) in entries.into_iter().rev() {
        children.entry(parent.filter(|parent| known.contains(parent))).or_default().push((position, why));
    }
    let (mut pending, mut tree) = (Vec::new(), Vec::new());
    loop {
        // The roots come first. Whatever is left after them is in a cycle of owners, and is shown too.
        if pending.is_empty() {
            pending
                .extend(children.pop_first().into_iter().flat_map(|(_, roots)| roots).map(|root| (root, 0)));
        }
        let Some(((position, why), depth)) = pending.pop() else { return tree };
        let record = graph.inventory.record(position);
        let shown = !graph.is_kubernetes_managed(record);
        tree.extend(shown.then(|| Branch { object: record.into(), depth, why }));
        let below = children.remove(&Some(position)).into_iter().flatten();
        pending.extend(below.map(|child| (child, depth + usize::from(shown))));
    }
}
