//! The workloads that an object serves, though they hold no reference to it.

use super::Graph;
use crate::inventory::Lookup;
use crate::model::kinds::{INGRESS, SERVICE, SERVICE_ACCOUNT, WORKLOADS};
use crate::model::record::facts::{Binding, Facts};
use crate::model::record::usage::Usage;
use crate::model::{ObjectKey, Record};

impl<'a> Graph<'a> {
    /// The workloads that a Service, webhook, Ingress or route leads to, that a binding grants rights to, that a policy,
    /// budget or quota applies to, or that an autoscaler scales.
    pub(crate) fn served_by(&self, record: &Record) -> Vec<&'a Record> {
        let (inventory, namespace) = (self.inventory, record.key.namespace.as_str());
        let mut served: Vec<_> = match (&record.facts, record.usage.as_deref()) {
            (Facts::Service { selector, .. }, _) if selector.is_empty() => Vec::new(),
            (Facts::Service { selector, .. }, _) | (_, Some(Usage::Selects(selector))) => {
                self.workloads.all_selected_by(namespace, selector).collect()
            }
            (Facts::Backends(backends), _) => self.behind(&backends.services),
            (Facts::Binding(binding), _) if !matches!(inventory.lookup(&binding.role), Lookup::Absent(_)) => {
                self.granted_by(binding)
            }
            (_, Some(Usage::CoversNamespace)) => self.workloads_in(namespace).collect(),
            (_, Some(Usage::Needs(targets))) if !record.is_volume_attachment() => {
                targets.iter().filter_map(|key| inventory.get(key)).collect()
            }
            _ if record.is(&INGRESS) || record.key.kind.kind.ends_with("Route") => self.routed_to(record),
            _ => Vec::new(),
        };
        served.retain(|workload| workload.is_living());
        served
    }

    fn services<'k>(&self, keys: &'k [ObjectKey]) -> impl Iterator<Item = &'a Record> {
        keys.iter().filter(|key| key.kind == SERVICE).filter_map(|key| self.inventory.lookup(key).present())
    }

    fn behind(&self, services: &[ObjectKey]) -> Vec<&'a Record> {
        self.services(services).flat_map(|service| self.served_by(service)).collect()
    }

    /// A Service with no selector stands for whatever is behind it.
    fn routed_to(&self, route: &Record) -> Vec<&'a Record> {
        let keys = &route.references.typed;

        self.behind(keys)
            .into_iter()
            .chain(self.services(keys).filter(|service| service.has_no_selector()))
            .collect()
    }

    fn workloads_in(&self, namespace: &str) -> impl Iterator<Item = &'a Record> {
        WORKLOADS.iter().flat_map(move |kind| self.inventory.in_namespace(kind, namespace))
    }

    /// The workloads whose accounts a binding covers: by name, as a User, or through a Group.
    pub(crate) fn granted_by(&self, binding: &Binding) -> Vec<&'a Record> {
        let (mut accounts, mut workloads) = (binding.accounts.clone(), Vec::new());
        for subject in &binding.users_and_groups {
            match subject.split(':').collect::<Vec<_>>()[..] {
                ["system", "serviceaccount", namespace, name] => {
                    accounts.push(ObjectKey::new(&SERVICE_ACCOUNT, namespace, name));
                }
                ["system", "serviceaccounts", namespace] => workloads.extend(self.workloads_in(namespace)),
                ["system", "serviceaccounts" | "authenticated"] => {
                    workloads.extend(self.inventory.of_kinds(&WORKLOADS));
                }
                _ => {}
            }
        }
        let users =
            accounts.iter().filter_map(|key| self.inventory.get(key)).flat_map(|account| self.users(account));
        let running_as = users.map(|user| user.record).filter(|user| self.activity(user).is_some());
        let all = running_as.chain(workloads);
        all.filter(|workload| workload.is_living() && !self.inventory.is_terminating(&workload.key.namespace))
            .collect()
    }
}
