//! What the installations show about whether an object is still in use, or ever was.

use super::found::Installations;
use super::installation::{Installation, State};
use super::loose_ends::workload_meant_by;
use super::signs::sign_of_a_workload;
use crate::graph::Graph;
use crate::inventory::Lookup;
use crate::model::kinds::{API_SERVICE, CRD, GroupKind};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};

impl<'a> Installations<'a> {
    /// What still runs for a webhook or an APIService whose `service` is dead, as a sentence.
    pub(crate) fn running_behind(
        &self,
        graph: &Graph<'a>,
        caller: &Record,
        service: &ObjectKey,
    ) -> Option<String> {
        if let Some(Installation { name, outside_lock, .. }) = self.running_with(caller) {
            return Some(match outside_lock {
                Some(lock) => format!("it is a part of {name}, and {} is being renewed", lock.key),
                None => format!("it is a part of {name}, which still has a workload"),
            });
        }
        if let Some(lock) = self.outside.in_namespace(&service.namespace) {
            return Some(format!(
                "its server may run outside the cluster, since {} is being renewed",
                lock.key
            ));
        }
        workload_meant_by(graph, caller, service)
            .map(|workload| format!("it may be a part of {}", workload.key))
    }

    /// What shows that a workload once ran as the absent accounts of a binding, as a sentence.
    pub(crate) fn sign_of_a_workload(&self, graph: &Graph<'a>, record: &Record) -> Option<String> {
        let Facts::Binding(binding) = &record.facts else { return None };
        sign_of_a_workload(graph, record, self.inventory.get(&binding.role)).or_else(|| {
            let vacated = binding.accounts.iter().map(|account| self.vacated.get(account.namespace.as_str()));
            let removed = self.get(**vacated.collect::<Option<Vec<_>>>()?.first()?);
            Some(format!("{} ran there, and was removed", removed.name))
        })
    }

    /// Whether a role grants only on APIs that are dead, that belong to a removed installation, or for which `goes` holds.
    /// An aggregating role then has no use for it.
    pub(crate) fn grants_only_on_dead_apis(
        &self,
        graph: &Graph<'a>,
        record: &Record,
        goes: impl Fn(&Record) -> bool,
    ) -> bool {
        let Facts::Role(role) = &record.facts else { return false };
        let is_dead = |api: &Record| {
            let is_removed = self.of(api).any(|id| self.get(id).state == State::Removed)
                && self.possible_controllers(api).is_empty();
            api.deleted.is_some() || graph.has_only_dead_backends(api) || is_removed || goes(api)
        };
        // OLM makes a role for reading each API's own definition, and makes that API the role's owner.
        if self.inventory.parents(record).any(|owner| owner.is_any(&[&CRD, &API_SERVICE]) && is_dead(owner)) {
            return true;
        }
        let grants = role.rules.iter().flat_map(|rule| rule.groups.iter().map(move |group| (group, rule)));
        let mut grants =
            grants.flat_map(|(group, rule)| rule.resources.iter().map(move |resource| (group, resource)));
        !role.rules.is_empty()
            && role.rules.iter().all(|rule| !rule.resources.is_empty())
            && grants.all(|(group, resource)| {
                self.apis_serving(group, resource).is_some_and(|apis| apis.into_iter().all(is_dead))
            })
    }

    /// The CRDs and aggregated APIs that serve a resource. `None` if Kubernetes itself does, or if that is unknown.
    fn apis_serving(&self, group: &str, resource: &str) -> Option<Vec<&'a Record>> {
        let (inventory, plural) = (self.inventory, resource.split('/').next().unwrap_or_default());
        if !GroupKind::new(group, "").is_custom() || inventory.why_unknown(&[&CRD, &API_SERVICE]).is_some() {
            return None;
        }
        let is_in_group = |api: &&Record| api.key.served_group() == group;
        let crds: Vec<_> = match inventory.lookup(&ObjectKey::new(&CRD, "", &format!("{plural}.{group}"))) {
            _ if plural == "*" => inventory.of_kind(&CRD).iter().filter(is_in_group).collect(),
            Lookup::Present(crd) => vec![crd],
            _ => Vec::new(),
        };
        let aggregated = inventory.of_kind(&API_SERVICE).iter().filter(|api| !api.facts.uses().is_empty());
        Some(crds.into_iter().chain(aggregated.filter(is_in_group)).collect())
    }
}
