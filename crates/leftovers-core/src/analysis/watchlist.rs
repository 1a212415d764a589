//! The changes that can begin or end an outage. A watcher judges those at once, and lets all others wait.
//!
//! A mistake here can only delay a report, since every change is judged in the end.

use foldhash::{HashMap, HashSet};

use crate::inventory::Inventory;
use crate::model::kinds::{CRD, GroupKind, NAMESPACE, NODE, WORKLOADS};
use crate::model::record::admission::ParameterRef;
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record, Selector};

/// What the API server calls out to, by one reading.
#[derive(Default)]
pub struct Watchlist {
    services: HashSet<ObjectKey>,
    /// By namespace, the selectors of those Services.
    selectors: HashMap<String, Vec<Selector>>,
    /// By kind, what admission policies take as their parameters.
    parameters: HashMap<GroupKind, Vec<ParameterRef>>,
}

impl Watchlist {
    pub fn of(inventory: &Inventory) -> Self {
        let mut list = Self::default();
        for record in inventory.records() {
            match &record.facts {
                Facts::Backends(_) | Facts::Crd(_) => {
                    list.services.extend(record.facts.uses().into_iter().cloned());
                }
                Facts::PolicyBinding(binding) => {
                    if let Some(Facts::Policy(policy)) =
                        inventory.get(&binding.policy).map(|found| &found.facts)
                        && let Some(kind) = &policy.parameter_kind
                    {
                        list.parameters.entry(kind.clone()).or_default().extend(binding.parameters.clone());
                    }
                }
                _ => {}
            }
        }
        for service in list.services.iter().filter_map(|key| inventory.get(key)) {
            if let Facts::Service { selector, .. } = &service.facts {
                list.selectors.entry(service.key.namespace.to_string()).or_default().push(selector.clone());
            }
        }
        list
    }

    /// `None` stands for an object that did not exist, or no longer does.
    pub fn is_urgent(&self, earlier: Option<&Record>, later: Option<&Record>) -> bool {
        let is_same = earlier.zip(later).is_some_and(|(earlier, later)| {
            (&earlier.facts, &earlier.labels, earlier.deleted) == (&later.facts, &later.labels, later.deleted)
        });
        !is_same && earlier.into_iter().chain(later).any(|record| self.covers(record))
    }

    fn covers(&self, record: &Record) -> bool {
        let picks_it = |reference: &ParameterRef| reference.picks(&record.key, &record.labels);
        matches!(record.facts, Facts::Backends(_) | Facts::Policy(_) | Facts::PolicyBinding(_))
            || record.is_any(&[&CRD, &NAMESPACE, &NODE])
            || self.services.contains(&record.key)
            || self.parameters.get(&record.key.kind).is_some_and(|references| references.iter().any(picks_it))
            || self.is_a_backend(record)
    }

    /// A Deployment says whether any of its Pods is ready, so its ReplicaSets and Pods add nothing.
    fn is_a_backend(&self, record: &Record) -> bool {
        let mut selectors = self.selectors.get(record.key.namespace.as_str()).into_iter().flatten();
        record.is_any(&WORKLOADS)
            && record.owner_references.iter().all(|owner| !WORKLOADS.contains(&&owner.kind))
            && selectors.any(|selector| !selector.is_empty() && selector.matches(record.pod_labels()))
    }
}
