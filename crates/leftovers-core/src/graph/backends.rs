//! Whether anything could answer a webhook or an APIService.

use foldhash::HashMap;

use super::Graph;
use super::users::service_of;
use crate::inventory::Lookup;
use crate::model::kinds::{ENDPOINT_SLICE, ENDPOINTS, WORKLOADS};
use crate::model::record::backends::Backend;
use crate::model::record::facts::Facts;
use crate::model::record::ports::TargetPort;
use crate::model::record::usage::Usage;
use crate::model::{ObjectKey, Record};
use crate::reasons::{Evidence, EvidenceCode};

/// Why nothing is behind a Service.
pub(crate) struct DeadBackend<'a> {
    pub(crate) service: &'a ObjectKey,
    /// It goes on from the Service's name, as in `is gone`.
    state: String,
    pub(crate) proof: Evidence,
    pub(crate) service_remains: bool,
}

impl std::fmt::Display for DeadBackend<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.service, self.state)
    }
}

impl<'a> Graph<'a> {
    /// Otherwise, why something is behind it, or may be.
    pub(crate) fn dead_backend<'b>(&self, backend: &'b Backend) -> Result<DeadBackend<'b>, String> {
        let service = backend.service.as_ref().ok_or("it has a backend that is no Service")?;
        self.dead_service(service, Some(backend.port))
    }

    /// The entries of a webhook configuration or an APIService that are dead.
    pub(crate) fn dead_backends<'r>(&self, record: &'r Record) -> Vec<(&'r Backend, DeadBackend<'r>)> {
        let Facts::Backends(backends) = &record.facts else { return Vec::new() };
        backends.entries.iter().filter_map(|entry| Some((entry, self.dead_backend(entry).ok()?))).collect()
    }

    pub(crate) fn has_only_dead_backends(&self, record: &Record) -> bool {
        matches!(&record.facts, Facts::Backends(backends)
            if !backends.entries.is_empty() && backends.entries.len() == self.dead_backends(record).len())
    }

    pub(crate) fn dead_service<'k>(
        &self,
        key: &'k ObjectKey,
        port: Option<i64>,
    ) -> Result<DeadBackend<'k>, String> {
        let service = match self.inventory.lookup(key) {
            Lookup::Present(service) => service,
            answer => {
                let state = "is gone".to_owned();
                return answer.absence().map(|proof| DeadBackend {
                    service: key,
                    state,
                    proof,
                    service_remains: false,
                });
            }
        };
        let Facts::Service { selector, target_ports, .. } = &service.facts else {
            return Err(format!("{key} exists"));
        };
        let target = target_ports.as_ref().zip(port).map(|(ports, port)| ports.of(port).ok_or(port));
        if let Some(Err(port)) = target {
            let (state, proof) =
                (format!("has no port {port}"), EvidenceCode::NoSuchPort.about(key).with(port));
            return Ok(DeadBackend { service: key, state, proof, service_remains: true });
        }
        if selector.is_empty() || service.usage.as_deref() == Some(&Usage::AlwaysInEffect) {
            return Err(format!("{key} has no selector, so anything may be behind it"));
        }
        if let Some(reason) = self.inventory.why_unknown_in(&key.namespace, &WORKLOADS) {
            return Err(reason);
        }
        let port_name =
            if let Some(Ok(TargetPort::Named(name))) = target { Some(name.as_str()) } else { None };
        let selected = || self.pods().matching(&key.namespace, selector);
        // An old revision still has the port that the present one has dropped.
        let has_port =
            |name, pod: &Record| pod.may_have_port(name) && !self.history.contains_key(&pod.position);
        let serving = selected().find(|pod| port_name.is_none_or(|name| has_port(name, pod)));
        if let Some(found) = serving.or_else(|| self.hand_made_endpoints(key)) {
            return Err(format!("{} is behind {key}", found.key));
        }
        let (state, proof) = match selected().next().zip(port_name) {
            Some((workload, name)) => (
                format!("names the port {name}, which no Pod has"),
                EvidenceCode::PortMissing.about(key).with(&workload.key).with(name),
            ),
            None => ("selects nothing".to_owned(), EvidenceCode::SelectsNothing.about(key)),
        };
        Ok(DeadBackend { service: key, state, proof, service_remains: true })
    }

    /// Whether a webhook that cannot be reached makes the server refuse anything.
    pub(crate) fn refuses_while_down(&self, webhook: &Backend) -> bool {
        let (catalog, matcher) = (self.inventory.catalog(), &webhook.matcher);
        webhook.fails_closed
            && matcher.has_rules()
            && !(catalog.is_complete() && matcher.is_for_unserved_versions(catalog.resources()))
    }

    /// A workload behind a Service, if none of those has a ready Pod.
    pub(crate) fn unready_backend(&self, key: &ObjectKey) -> Option<&'a Record> {
        let Facts::Service { selector, .. } = &self.inventory.get(key)?.facts else { return None };
        let selected: Vec<_> = self
            .pods()
            .matching(&key.namespace, selector)
            .map(|found| self.inventory.record(found.position))
            .collect();
        let is_down = !selector.is_empty() && !selected.iter().any(|workload| workload.is_ready());
        selected.into_iter().min_by_key(|workload| workload.has_owner_reference()).filter(|_| is_down)
    }

    fn hand_made_endpoints(&self, service: &ObjectKey) -> Option<&'a Record> {
        self.hand_made_lists(service)
            .iter()
            .copied()
            .find(|list| list.is(&ENDPOINT_SLICE) && list.carries_data())
    }

    /// The Endpoints and EndpointSlices of a Service that Kubernetes does not maintain.
    pub(crate) fn hand_made_lists(&self, service: &ObjectKey) -> &[&'a Record] {
        let index = self.hand_made_lists.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::default();
            let lists = self.inventory.of_kinds(&[&ENDPOINTS, &ENDPOINT_SLICE]);
            for list in lists.filter(|list| !self.is_maintained_by_kubernetes(list)) {
                if let Some(key) = service_of(list) {
                    index.entry(key).or_default().push(list);
                }
            }
            index
        });
        index.get(service).map_or(&[], Vec::as_slice)
    }
}
