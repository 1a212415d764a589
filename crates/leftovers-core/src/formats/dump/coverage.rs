//! How much of each kind the files of a dump hold.

use std::collections::{BTreeMap, BTreeSet};

use crate::inventory::Access;
use crate::model::kinds::{GroupKind, NAMESPACE, Resource};

/// Nobody picks all of these, unless by asking for every namespace.
const BUILT_IN_NAMESPACES: [&str; 3] = ["default", "kube-public", "kube-system"];

/// Which objects of its kinds a file holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Everything,
    /// All of them, unless the kind has namespaces, of which the tool may have picked some.
    ClusterScoped,
    Namespace(String),
    Sample,
}

#[derive(Debug, Default)]
pub(super) struct Coverage {
    extents: BTreeMap<GroupKind, BTreeSet<Extent>>,
    /// A file that could not be read may have held any object.
    pub(super) has_unknown_gap: bool,
}

impl Coverage {
    pub(super) fn note(&mut self, kind: &GroupKind, extent: &Extent) {
        self.extents.entry(kind.clone()).or_default().insert(extent.clone());
    }

    /// `namespaces` are those whose own objects are in the files.
    pub(super) fn access(&self, resource: &Resource, namespaces: &BTreeSet<String>) -> Access {
        let Some(extents) = self.extents.get(&resource.kind) else {
            return Access::Unreadable("not in the files".to_owned());
        };
        let namespace_of = |extent: &Extent| match extent {
            Extent::Namespace(name) => Some(name.clone()),
            _ => None,
        };
        let within: BTreeSet<_> = extents.iter().filter_map(namespace_of).collect();
        let is_whole = match (resource.kind == NAMESPACE, resource.namespaced) {
            (true, _) => self.has_every_namespace(namespaces),
            (_, false) => extents.contains(&Extent::ClusterScoped),
            (_, true) => {
                !within.is_empty() && self.has_every_namespace(namespaces) && within.is_superset(namespaces)
            }
        };
        if self.has_unknown_gap {
            Access::Unreadable("a file that could not be read may hold more".to_owned())
        } else if is_whole || extents.contains(&Extent::Everything) {
            Access::Read
        } else if within.is_empty() || !resource.namespaced {
            Access::Unreadable("only some are in the files".to_owned())
        } else {
            Access::Within(within)
        }
    }

    fn has_every_namespace(&self, namespaces: &BTreeSet<String>) -> bool {
        let is_listed = self.extents.get(&NAMESPACE).is_some_and(|all| all.contains(&Extent::ClusterScoped));
        is_listed && BUILT_IN_NAMESPACES.iter().all(|name| namespaces.contains(*name))
    }
}
