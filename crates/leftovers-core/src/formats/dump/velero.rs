//! A backup by Velero: one file for each object, and no word of the filters that chose them.

use std::collections::BTreeSet;

/// What the paths of a backup show of its filters.
#[derive(Clone, Debug, Default)]
pub(super) struct Backup {
    /// Those that were taken with no label selector, which would have left out the account `default`.
    pub(super) namespaces: BTreeSet<String>,
    /// Otherwise it holds only the volumes, bindings and CRDs that go with its namespaces.
    pub(super) has_cluster_scope: bool,
}

/// `resources/RESOURCE/[VERSION/]cluster/NAME` or `resources/RESOURCE/[VERSION/]namespaces/NAMESPACE/NAME`
pub(super) struct File<'a> {
    resource: &'a str,
    namespace: &'a str,
    name: &'a str,
}

impl<'a> File<'a> {
    pub(super) fn at(parts: &[&'a str]) -> Option<Self> {
        let (folders, namespace, name) = match parts {
            [folders @ .., "namespaces", namespace, name] if resource_in(folders).is_some() => {
                (folders, *namespace, name)
            }
            [folders @ .., "cluster", name] => (folders, "", name),
            _ => return None,
        };
        Some(Self { resource: resource_in(folders)?, namespace, name })
    }

    /// Before Kubernetes 1.16, these objects were served, and backed up, under a second API group.
    pub(super) fn is_a_copy(&self) -> bool {
        matches!(
            self.resource.strip_suffix(".extensions"),
            Some("daemonsets" | "deployments" | "replicasets")
        )
    }
}

fn resource_in<'a>(folders: &[&'a str]) -> Option<&'a str> {
    match *folders {
        // Sonobuoy keeps its lists in `resources/ns`.
        [.., "resources", "ns"] => None,
        [.., "resources", resource] => Some(resource),
        [.., "resources", resource, version] if version.starts_with('v') => Some(resource),
        _ => None,
    }
}

impl Backup {
    pub(super) fn note(&mut self, file: &File) {
        // Velero never adds these kinds for the sake of another object.
        self.has_cluster_scope |= matches!(file.resource, "nodes" | "apiservices.apiregistration.k8s.io");
        if (file.resource, file.name) == ("serviceaccounts", "default.json") {
            self.namespaces.insert(file.namespace.to_owned());
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.namespaces.extend(other.namespaces.iter().cloned());
        self.has_cluster_scope |= other.has_cluster_scope;
    }
}
