//! The classes and drivers that an installation implements.

use std::collections::BTreeSet;

use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::{Installation, InstallationId};
use crate::installations::members::Claimants;
use crate::installations::view::View;
use crate::installations::words::is_domain_of;
use crate::model::kinds::classes::{CSI_DRIVER, INGRESS_CLASS, STORAGE_CLASS};
use crate::model::record::facts::Facts;

pub(super) fn claims(view: &View) -> Vec<Claim> {
    // Each kind, with resources that its implementations need rights on. A client that only names a class needs none.
    let kinds: [(_, &[_]); 3] = [
        (&*INGRESS_CLASS, &["ingresses/status"]),
        (&*STORAGE_CLASS, &["persistentvolumes", "volumeattachments"]),
        (&*CSI_DRIVER, &["csidrivers", "csinodes", "persistentvolumes", "volumeattachments"]),
    ];
    let mut claims = Vec::new();
    for (kind, needed) in kinds.into_iter().filter(|(kind, _)| view.open(&[kind]).next().is_some()) {
        let candidates = with_rights_on(view, needed);
        for class in view.open(&[kind]) {
            let Facts::Class { controller } = &class.facts else { continue };
            let is_its_own = |id: &InstallationId| {
                implements(view.get(*id), controller) && !view.is_labelled_as_another(*id, class)
            };
            let only = candidates.iter().copied().filter(is_its_own).collect::<Claimants>().only();
            let only = only.filter(|_| !controller.starts_with("kubernetes.io/"));
            claims.extend(only.map(|id| Claim::new(class, id, Evidence::Implements)));
        }
    }
    claims
}

fn with_rights_on(view: &View, resources: &[&str]) -> BTreeSet<InstallationId> {
    let granting = view.grants().filter(|(_, role)| {
        role.rules
            .iter()
            .flat_map(|rule| &rule.resources)
            .any(|resource| resources.contains(&resource.as_str()))
    });
    granting
        .flat_map(|(binding, _)| &binding.accounts)
        .flat_map(|account| view.holders_of(account))
        .copied()
        .collect()
}

/// `controller` is a domain, perhaps with a path: `driver.longhorn.io`, `rancher.io/local-path`.
fn implements(installation: &Installation, controller: &str) -> bool {
    let (domain, path) = controller.split_once('/').unwrap_or((controller, ""));
    let is_named = |name: &&str| is_domain_of(domain, name) || (path.contains('-') && name.starts_with(path));
    installation.names.iter().any(is_named)
        || installation
            .workloads()
            .any(|workload| !controller.is_empty() && workload.references.tokens.mention(controller))
}
