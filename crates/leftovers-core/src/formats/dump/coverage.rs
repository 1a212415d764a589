//! How much of each kind the files of a dump hold. They prove an absence only where they show that they are complete.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::velero::Backup;
use crate::inventory::Access;
use crate::model::Json;
use crate::model::kinds::{GroupKind, NAMESPACE, Resource, SERVICE_ACCOUNT};

/// Every cluster has objects in this namespace, so files without it hold a part of a cluster.
const SYSTEM: &str = "kube-system";
/// Nobody picks all of these, unless by asking for every namespace.
const BUILT_IN_NAMESPACES: [&str; 3] = ["default", "kube-public", SYSTEM];

type Names = BTreeSet<String>;

/// Which objects of its kinds a file holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// Its path does not say, so the content of all the files has to.
    Unstated,
    /// All of them, unless the kind has namespaces, of which the tool may have picked some.
    ClusterScoped,
    Namespace(String),
    /// One object of those that a [`Backup`] took.
    BackedUp,
    Sample,
}

#[derive(Debug, Default)]
pub(super) struct Coverage {
    extents: BTreeMap<GroupKind, BTreeSet<Extent>>,
    /// For each list, by kind and resource version, whether its last page is there.
    lists: BTreeMap<GroupKind, BTreeMap<String, bool>>,
    /// The namespaces whose own objects are in the files.
    listed: Names,
    /// The namespaces that hold an object, or are terminating and may hold none.
    gathered: Names,
    with_default_account: Names,
    pub(super) backup: Backup,
    /// A file that could not be read may have held any object.
    pub(super) has_unknown_gap: bool,
}

impl Coverage {
    pub(super) fn note(&mut self, kind: &GroupKind, extent: &Extent) {
        self.extents.entry(kind.clone()).or_default().insert(extent.clone());
    }

    /// The pages of one list share its resource version. Without one, no page can end another.
    pub(super) fn note_page(&mut self, kind: &GroupKind, metadata: &Value) {
        let (version, is_last) = (metadata["resourceVersion"].text(), metadata["continue"].text().is_empty());
        if !(is_last && version.is_empty()) {
            *self.lists.entry(kind.clone()).or_default().entry(version.to_owned()).or_default() |= is_last;
        }
    }

    pub(super) fn note_object(&mut self, kind: &GroupKind, metadata: &Value) {
        let (namespace, name) = (metadata["namespace"].text(), metadata["name"].text());
        if *kind == NAMESPACE {
            self.listed.insert(name.to_owned());
            if metadata["deletionTimestamp"].is_string() {
                self.gathered.insert(name.to_owned());
            }
        } else if !namespace.is_empty() && !self.gathered.contains(namespace) {
            self.gathered.insert(namespace.to_owned());
        }
        if *kind == SERVICE_ACCOUNT && name == "default" {
            self.with_default_account.insert(namespace.to_owned());
        }
    }

    /// Says of each kind how much was read.
    pub(super) fn access(&self) -> impl Fn(&Resource) -> Access {
        let has_every_namespace = self.has_every_namespace();
        move |resource| {
            let partly = || Access::Unreadable("only some are in the files".to_owned());
            if !self.extents.contains_key(&resource.kind) {
                Access::Unreadable("not in the files".to_owned())
            } else if self.has_unknown_gap {
                Access::Unreadable("a file that could not be read may hold more".to_owned())
            } else if resource.kind == NAMESPACE {
                if has_every_namespace { Access::Read } else { partly() }
            } else if !resource.namespaced {
                if self.has_all_of(&resource.kind) { Access::Read } else { partly() }
            } else {
                match self.namespaces_with_all_of(&resource.kind) {
                    within if has_every_namespace && within.is_superset(&self.listed) => Access::Read,
                    within if within.is_empty() && !has_every_namespace => partly(),
                    within => Access::Within(within),
                }
            }
        }
    }

    /// Less the claim of kubectl's files, if one of them says that its list goes on.
    fn extents_of(&self, kind: &GroupKind) -> impl Iterator<Item = &Extent> {
        let is_cut = self.lists.get(kind).is_some_and(|lists| lists.values().any(|has_ended| !has_ended));
        self.extents
            .get(kind)
            .into_iter()
            .flatten()
            .filter(move |extent| !is_cut || **extent != Extent::Unstated)
    }

    fn has_all_of(&self, cluster_scoped: &GroupKind) -> bool {
        self.extents_of(cluster_scoped).any(|extent| match extent {
            Extent::ClusterScoped => true,
            Extent::Unstated => self.listed.contains(SYSTEM) || self.gathered.contains(SYSTEM),
            Extent::BackedUp => self.backup.has_cluster_scope && self.backup.namespaces.contains(SYSTEM),
            Extent::Namespace(_) | Extent::Sample => false,
        })
    }

    fn namespaces_with_all_of(&self, kind: &GroupKind) -> Names {
        // Kubernetes gives every namespace this account, so a namespace without it was not asked for its accounts.
        let tells = *kind == SERVICE_ACCOUNT && !self.with_default_account.is_empty();
        let mut within = Names::new();
        for extent in self.extents_of(kind) {
            match extent {
                Extent::Namespace(name) => drop(within.insert(name.clone())),
                Extent::Unstated if tells => within.extend(self.with_default_account.iter().cloned()),
                Extent::Unstated => within.extend(self.gathered.iter().cloned()),
                Extent::BackedUp => within.extend(self.backup.namespaces.iter().cloned()),
                Extent::ClusterScoped | Extent::Sample => {}
            }
        }
        within
    }

    /// A backup never has: leaving out a few namespaces is common, and leaves no trace.
    fn has_every_namespace(&self) -> bool {
        self.extents_of(&NAMESPACE).any(|extent| match extent {
            Extent::ClusterScoped => BUILT_IN_NAMESPACES.iter().all(|name| self.listed.contains(*name)),
            Extent::Unstated => self.listed.contains(SYSTEM),
            Extent::BackedUp | Extent::Namespace(_) | Extent::Sample => false,
        })
    }
}
