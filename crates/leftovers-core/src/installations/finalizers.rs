//! Who could lift a finalizer.

use super::found::Installations;
use super::installation::{Installation, State};
use crate::graph::Graph;
use crate::model::Record;
use crate::model::kinds::{BINDINGS, ROLES, WORKLOADS};

/// The answer for one finalizer that is not Kubernetes' own.
#[derive(Clone, Debug)]
pub(crate) enum Finalizing<'a> {
    /// This workload may update the object's resource by name.
    By(&'a Record),
    /// None may, as the proof says. This one has wildcard rights, and the resource or the finalizer seems to be its own.
    PerhapsBy(&'a Record, String),
    /// With the proof.
    Nobody(String),
    /// With the reason.
    Unknown(String),
}

fn domain_of(finalizer: &str) -> &str {
    finalizer.split('/').next().unwrap_or_default()
}

impl<'a> Installations<'a> {
    /// The removed installation in whose domain a finalizer is, unless it is also in that of a living one.
    pub(crate) fn removed_owner_of(&self, finalizer: &str) -> Option<&Installation<'a>> {
        let named: Vec<_> =
            self.ids_named_in(domain_of(finalizer)).into_iter().map(|id| self.get(id)).collect();
        let removed = named.iter().find(|installation| installation.state == State::Removed);
        removed.copied().filter(|_| !named.iter().any(|installation| installation.is_living()))
    }

    pub(crate) fn finalizing(&self, graph: &Graph<'a>, record: &Record, finalizer: &str) -> Finalizing<'a> {
        let Some(resource) = self.inventory.catalog().resource(&record.key.kind) else {
            return Finalizing::Unknown(format!("nothing says which resource a {} is", record.key.kind));
        };
        let (group, plural) = (resource.kind.group.as_str(), resource.plural.as_str());
        let writers = |group, plural| graph.rbac.writers(group, plural, &record.key.namespace);
        let named = self.ids_named_in(domain_of(finalizer));
        let is_its_own = |workload: &&Record| self.of(workload).any(|id| named.contains(&id));
        let likeliest =
            |all: Vec<&'a Record>| all.into_iter().min_by_key(|one| (!is_its_own(one), !one.is_ready()));

        // Many may update a Service or a Namespace, and none of them lifts another's finalizer.
        let (removed, is_custom) = (self.removed_owner_of(finalizer), resource.kind.is_custom());
        let is_of_its_kind = is_custom && domain_of(finalizer).ends_with(group);
        let writer = likeliest([writers(group, plural), writers("*", plural)].concat());
        match (writer, removed) {
            (Some(_), Some(removed)) if !is_of_its_kind => {
                return Finalizing::Nobody(format!(
                    "{finalizer} is in the domain of {}, which was removed",
                    removed.name
                ));
            }
            (Some(workload), _) => return Finalizing::By(workload),
            (None, _) => {}
        }
        if let Some(reason) = self.inventory.why_unknown(&[&ROLES[..], &BINDINGS, &WORKLOADS].concat()) {
            return Finalizing::Unknown(reason);
        }
        let proof = format!("no workload's ServiceAccount may update or patch {} by name", resource.name());
        let mut candidates = writers(group, "*");
        candidates.retain(|workload| is_custom || is_its_own(workload));
        candidates.extend(writers("*", "*").into_iter().filter(is_its_own));
        match likeliest(candidates) {
            Some(workload) => Finalizing::PerhapsBy(workload, proof),
            None => Finalizing::Nobody(proof),
        }
    }
}
