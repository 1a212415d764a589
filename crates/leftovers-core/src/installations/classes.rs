//! The classes and drivers that an installation implements.

use std::collections::BTreeSet;

use super::evidence::Evidence;
use super::installation::InstallationId;
use super::members::Claimants;
use super::search::{Search, claim_by};
use super::words::is_domain_of;
use crate::model::kinds::GroupKind;
use crate::model::record::facts::Facts;

/// Each kind, with resources that its implementations need rights on. A client that only names a class needs none.
const CLASSES: [(&str, &[&str]); 3] = [
    ("IngressClass.networking.k8s.io", &["ingresses/status"]),
    ("StorageClass.storage.k8s.io", &["persistentvolumes", "volumeattachments"]),
    ("CSIDriver.storage.k8s.io", &["csidrivers", "csinodes", "persistentvolumes", "volumeattachments"]),
];

impl Search<'_, '_> {
    pub(super) fn add_classes(&mut self) {
        for (kind, needed) in CLASSES {
            let kind = GroupKind::parse(kind);
            if !self.graph.inventory.of_kind(&kind).iter().any(|class| self.is_open(class)) {
                continue;
            }
            let candidates = self.with_rights_on(needed);
            self.place_each(&[&kind], |search, class| {
                let Facts::Class { controller } = &class.facts else { return None };
                let implements = |id: &InstallationId| {
                    search.implements(*id, controller) && !search.is_labelled_as_another(*id, class)
                };
                let only = candidates.iter().copied().filter(implements).collect::<Claimants>().only();
                Some(claim_by(
                    only.filter(|_| !controller.starts_with("kubernetes.io/"))?,
                    Evidence::Implements,
                ))
            });
        }
    }

    fn with_rights_on(&self, resources: &[&str]) -> BTreeSet<InstallationId> {
        let granting = self.grants().filter(|(_, role)| {
            role.rules
                .iter()
                .flat_map(|rule| &rule.resources)
                .any(|resource| resources.contains(&resource.as_str()))
        });
        granting
            .flat_map(|(binding, _)| &binding.accounts)
            .flat_map(|account| self.holders_of(account))
            .copied()
            .collect()
    }

    /// `controller` is a domain, perhaps with a path: `driver.longhorn.io`, `rancher.io/local-path`.
    fn implements(&self, id: InstallationId, controller: &str) -> bool {
        let (domain, path) = controller.split_once('/').unwrap_or((controller, ""));
        let installation = self.get(id);
        let is_named =
            |name: &&str| is_domain_of(domain, name) || (path.contains('-') && name.starts_with(path));
        installation.names.iter().any(is_named)
            || installation
                .workloads()
                .any(|workload| !controller.is_empty() && workload.references.tokens.mention(controller))
    }
}
