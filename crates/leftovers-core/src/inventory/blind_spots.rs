//! What a reading could not see.

use serde::Serialize;

use super::catalog::Access;
use super::{Inventory, Lookup};
use crate::model::kinds::{
    self, API_SERVICE, BINDINGS, CLAIM, CLUSTER_ROLE, CONFIGS, CRD, ENDPOINTS, EXTENSION_POINTS, GroupKind,
    INGRESS, NAMESPACE, POD, ROLE, ROLE_BINDING, SECRET, SERVICE, SERVICE_ACCOUNT, VOLUME, WORKLOADS,
};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};

/// A kind, or a whole API group, that may have objects which could not be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BlindSpot {
    pub resource: String,
    pub reason: String,
    /// `None` for a group whose kinds are not known.
    #[serde(skip)]
    pub(crate) kind: Option<GroupKind>,
}

impl BlindSpot {
    pub fn new(resource: String, reason: String) -> Self {
        Self { resource, reason, kind: None }
    }

    /// Whether the unread kind could hold a user of the object, or a keep mark for it.
    pub(crate) fn could_hide_a_user_of(&self, record: &Record) -> bool {
        let is_any = |kinds: &[&GroupKind]| self.kind.as_ref().is_some_and(|kind| kinds.contains(&kind));
        let is_policy_binding =
            self.kind.as_ref().is_some_and(|kind| kind.kind.ends_with("AdmissionPolicyBinding"));
        if (is_any(&[&NAMESPACE]) && !record.key.namespace.is_empty())
            || (is_any(&[&POD]) && record.lock.is_some())
        {
            true
        } else if record.is_any(&CONFIGS) {
            !is_any(&[&SECRET])
        } else if record.is(&CLUSTER_ROLE) {
            is_any(&BINDINGS) || is_any(&[&CLUSTER_ROLE])
        } else if record.is(&ROLE) {
            is_any(&[&ROLE_BINDING])
        } else if record.is(&SERVICE) {
            is_any(&WORKLOADS) || is_any(&EXTENSION_POINTS) || is_any(&[&INGRESS])
        } else if record.is(&VOLUME) {
            is_any(&[&CLAIM])
        } else if record.is_any(&[&ENDPOINTS, &SERVICE_ACCOUNT, &CLAIM]) {
            is_any(&WORKLOADS) || (record.is(&ENDPOINTS) && is_any(&[&VOLUME]))
        } else {
            record.key.kind.is_custom() && is_policy_binding
        }
    }
}

impl Inventory {
    pub(super) fn find_blind_spots(&self) -> Vec<BlindSpot> {
        let kinds = self.catalog.kinds.values().filter_map(|(resource, access)| {
            let reason = match access {
                Access::Unreadable(reason) => reason.clone(),
                Access::Within(namespaces) => match namespaces.first().filter(|_| namespaces.len() == 1) {
                    Some(only) => format!("read only in the namespace {only}"),
                    None => "read only in some namespaces".to_owned(),
                },
                Access::Read | Access::Skipped => return None,
            };
            Some(BlindSpot { resource: resource.name(), reason, kind: Some(resource.kind.clone()) })
        });
        let groups = (self.catalog.unavailable.iter())
            .filter(|(group, version)| {
                !kinds::stores_nothing(group) && !self.has_lost_its_service(group, version)
            })
            .map(|(group, version)| BlindSpot {
                resource: kinds::api_version(group, version),
                reason: "the aggregated API is unavailable".to_owned(),
                kind: None,
            });
        let undiscovered = self.of_kind(&CRD).iter().filter_map(|crd| self.undiscovered(crd));
        let mut all: Vec<_> = kinds.chain(groups).chain(undiscovered).collect();
        all.sort_by(|a, b| a.resource.cmp(&b.resource));
        all
    }

    /// An API server that has only just started answers discovery before it knows every custom kind.
    fn undiscovered(&self, definition: &Record) -> Option<BlindSpot> {
        let Facts::Crd(crd) = &definition.facts else { return None };
        let is_unavailable = self.catalog.unavailable.iter().any(|(group, _)| *group == crd.defines.group);
        let is_missed = crd.established && !is_unavailable && self.catalog.resource(&crd.defines).is_none();
        (is_missed && definition.deleted.is_none()).then(|| BlindSpot {
            resource: definition.key.name.to_string(),
            reason: "it is defined, but discovery does not list it yet".to_owned(),
            kind: Some(crd.defines.clone()),
        })
    }

    pub(super) fn registration(&self, group: &str, version: &str) -> Option<&Record> {
        self.get(&ObjectKey::new(&API_SERVICE, "", &format!("{version}.{group}")))
    }

    /// Nothing can be asked of such an API any more, so it hides nothing that acts.
    fn has_lost_its_service(&self, group: &str, version: &str) -> bool {
        let registration = self.registration(group, version);
        let Some(Facts::Backends(backends)) = registration.map(|record| &record.facts) else { return false };
        backends.services.iter().any(|service| matches!(self.lookup(service), Lookup::Absent(_)))
    }
}
