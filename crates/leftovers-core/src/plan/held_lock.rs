//! Who holds a lock or Endpoints, and how to release it.

use std::net::IpAddr;

use serde_json::{Value, json};

use crate::model::kinds::{ENDPOINTS, LEASE};
use crate::model::record::facts::{Address, Facts};
use crate::model::record::holder::{is_claimed_by, is_named_like_a_pod, possible_pod_names};
use crate::model::record::lock::{LEADER_ANNOTATION, lock_fields};
use crate::model::{Json, ObjectKey, Record};
use crate::tools::own::DECLARED;

/// A lock or Endpoints, with whoever holds it.
pub struct HeldLock {
    pub(crate) holder: Holder,
    pub record: Record,
}

/// A search for Pods that could be a holder.
#[derive(Debug, PartialEq, Eq)]
pub struct PodQuery {
    /// Empty for all.
    pub namespace: String,
    pub field_selector: String,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Holder {
    /// Empty once released.
    Identity(String),
    Addresses(Vec<Address>),
}

pub enum ReleaseAction {
    Delete,
    /// A merge patch. A release makes no backup, so what holds anything else is only emptied.
    Empty(Value),
}

impl HeldLock {
    /// `None` if the object is neither a lock nor Endpoints with an address.
    pub fn of(object: &Value) -> Option<Self> {
        let record = Record::of(object);
        let holder = match (&record.facts, lock_fields(&record.key.kind, object)) {
            (_, Some(fields)) => Holder::Identity(fields["holderIdentity"].text().to_owned()),
            (Facts::Endpoints(endpoints), _) if !endpoints.addresses.is_empty() => {
                Holder::Addresses(endpoints.addresses.clone())
            }
            _ => return None,
        };
        Some(Self { holder, record })
    }

    /// Whether telling its holder takes the Pod's addresses, and not just its name.
    pub fn goes_by_ip(&self) -> bool {
        matches!(&self.holder, Holder::Addresses(all) if all.iter().any(|address| address.pod.is_none()))
    }

    /// Whether it takes the Nodes to tell if a Pod held it: by their Pod ranges, or since one has the holder's name.
    pub fn needs_nodes(&self) -> bool {
        self.goes_by_ip()
            || matches!(&self.holder, Holder::Identity(identity) if is_named_like_a_pod(identity))
    }

    /// `pod` may also name a workload. `ips` are those of the Pod.
    pub fn is_held_by(&self, pod: &str, ips: &[IpAddr]) -> bool {
        match &self.holder {
            Holder::Identity(identity) => is_claimed_by(identity, pod),
            Holder::Addresses(all) => all.iter().all(|address| match &address.pod {
                Some(target) => is_claimed_by(&target.name, pod),
                None => address.ip.is_some_and(|ip| ips.contains(&ip)),
            }),
        }
    }

    /// Who holds it, for people.
    pub(crate) fn describe_holder(&self) -> String {
        let describe = |address: &Address| {
            address.pod.as_ref().map(|pod| pod.name.to_string()).or(address.ip.map(|ip| ip.to_string()))
        };
        match &self.holder {
            Holder::Identity(identity) if identity.is_empty() => "nobody".to_owned(),
            Holder::Identity(identity) => identity.clone(),
            Holder::Addresses(all) => all.iter().filter_map(describe).collect::<Vec<_>>().join(" with "),
        }
    }

    /// For every Pod that could be its holder. In doubt there are more rather than fewer.
    pub fn holder_queries(&self) -> Vec<PodQuery> {
        let anywhere = |field_selector| PodQuery { namespace: String::new(), field_selector };
        let by_name = |name: &str| anywhere(format!("metadata.name={name}"));
        match &self.holder {
            Holder::Identity(identity) => {
                possible_pod_names(identity).filter(|name| !name.is_empty()).map(by_name).collect()
            }
            Holder::Addresses(all) => {
                let by_key =
                    |pod: &ObjectKey| PodQuery { namespace: pod.namespace.to_string(), ..by_name(&pod.name) };
                let query = |address: &Address| {
                    address
                        .pod
                        .as_ref()
                        .map(by_key)
                        .or(address.ip.map(|ip| anywhere(format!("status.podIP={ip}"))))
                };
                all.iter().filter_map(query).collect()
            }
        }
    }

    pub fn release_action(&self) -> ReleaseAction {
        let has_content = match &self.record.facts {
            Facts::Config { has_data, .. } => *has_data,
            Facts::Endpoints(endpoints) => {
                matches!(self.holder, Holder::Identity(_)) && !endpoints.addresses.is_empty()
            }
            _ => false,
        };
        let holds_state = self.record.lock.as_ref().is_some_and(|lock| lock.holds_state);
        if !has_content && !holds_state && !self.record.annotations.has(DECLARED) {
            return ReleaseAction::Delete;
        }
        ReleaseAction::Empty(match self.holder {
            Holder::Identity(_) if self.record.is(&LEASE) => {
                json!({"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}})
            }
            Holder::Identity(_) => json!({"metadata": {"annotations": {LEADER_ANNOTATION: null}}}),
            Holder::Addresses(_) => {
                let field = if self.record.is(&ENDPOINTS) { "subsets" } else { "endpoints" };
                json!({field: [], "metadata": {"annotations": {DECLARED: null, "leftovers/holder": null}}})
            }
        })
    }
}
