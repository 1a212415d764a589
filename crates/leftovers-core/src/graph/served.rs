//! The workloads that an object serves, though they hold no reference to it.

use super::Graph;
use crate::inventory::Lookup;
use crate::model::Record;
use crate::model::kinds::WORKLOADS;
use crate::model::record::facts::Facts;

impl<'a> Graph<'a> {
    /// Those behind a Service, a webhook or an APIService, and those to which a binding grants rights.
    pub(crate) fn served_by(&self, record: &Record) -> Vec<&'a Record> {
        let inventory = self.inventory;
        let mut served: Vec<_> = match &record.facts {
            Facts::Service { selector, .. } if !selector.is_empty() => {
                self.workloads.all_selected_by(&record.key.namespace, selector).collect()
            }
            Facts::Backends(backends) => {
                let services = backends.services.iter().filter_map(|key| inventory.lookup(key).present());
                services.flat_map(|service| self.served_by(service)).collect()
            }
            Facts::Binding(binding) if !matches!(inventory.lookup(&binding.role), Lookup::Absent(_)) => {
                let accounts = binding.accounts.iter().filter_map(|key| inventory.get(key));
                let users = accounts.flat_map(|account| self.users(account)).map(|user| user.record);
                users.filter(|user| user.is_any(&WORKLOADS)).collect()
            }
            _ => Vec::new(),
        };
        served.retain(|workload| workload.is_living());
        served
    }
}
