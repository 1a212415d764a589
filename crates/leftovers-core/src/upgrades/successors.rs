//! Objects whose job a newer twin has taken over.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::applies::is_well_after;
use super::suspects::{Sign, Suspects};
use super::versions::version_labels;
use crate::graph::{Graph, Mentions, service_of};
use crate::model::Record;
use crate::model::kinds::{
    ADMISSION, ENDPOINT_SLICE, ENDPOINTS, EXTENSION_POINTS, GroupKind, SERVICE, WORKLOADS,
};
use crate::model::record::facts::Facts;
use crate::model::record::managers::Manager;
use crate::model::record::usage::Usage;
use crate::reasons::EvidenceCode;
use crate::tools::kubernetes::{MANAGED_BY, SKIP_MIRROR};

pub(super) fn signs<'a>(suspects: &Suspects<'_, 'a>) -> Vec<Sign<'a>> {
    let (graph, inventory) = (suspects.graph, suspects.graph.inventory);
    let named = LazyCell::new(|| {
        let mentions = Mentions::new(inventory, &[&SERVICE]);
        let users =
            inventory.records().iter().filter(|user| user.is_any(&WORKLOADS) && !user.has_owner_reference());
        users.flat_map(|user| mentions.made_by(user)).map(|service| service.id).collect::<HashSet<_>>()
    });
    let beside = |old: &Record| inventory.in_namespace(&old.key.kind, &old.key.namespace).iter();
    let mut signs = Vec::new();
    let mut look = |old: &'a Record, new: Option<&'a Record>, job: &str| {
        let new = new.filter(|new| suspects.is_unmanaged(old) && came_with_the_present_version(graph, new));
        signs.extend(new.map(|new| (old, EvidenceCode::Succeeded.about(&new.key).with(job))));
    };
    for old in inventory.of_kind(&GroupKind::new("policy", "PodDisruptionBudget")) {
        let selects = matches!(old.usage.as_deref(), Some(Usage::Selects(selector)) if !selector.is_empty());
        let new = beside(old).find(|new| selects && new.usage == old.usage && is_newer_twin(new, old));
        look(old, new.filter(|_| !graph.served_by(old).is_empty()), "selects the same Pods");
    }
    for old in inventory.of_kinds(&EXTENSION_POINTS).filter(|old| old.key.kind.group == ADMISSION) {
        let new = beside(old).find(|new| covers_webhooks(new, old) && is_newer_twin(new, old));
        look(old, new, "sends the same requests to the same backend");
    }
    for old in inventory.of_kind(&ENDPOINTS).iter().filter(|old| !old.labels.has(SKIP_MIRROR)) {
        let slices = service_of(old).map(|service| graph.hand_made_lists(&service)).unwrap_or_default();
        look(old, replacing_slice(old, slices), "has other addresses, from the same writer");
    }
    for old in inventory.of_kind(&SERVICE).iter().filter(|old| is_published_by_an_operator(old)) {
        let is_twin =
            |new: &&Record| new.labels == old.labels && new.id != old.id && is_published_by_an_operator(new);
        let is_in_use_instead = |new: &&Record| {
            new.creator == old.creator
                && new.created >= old.created
                && named.contains(&new.id)
                && !named.contains(&old.id)
        };
        look(
            old,
            beside(old).filter(is_twin).find(is_in_use_instead),
            "has the same labels, and is the one that a workload names",
        );
    }
    signs
}

/// Whether the same hands made `new` later, with every label of `old`, and have not touched `old` since.
fn is_newer_twin(new: &Record, old: &Record) -> bool {
    let is_kept = |(key, value)| {
        new.labels.get(key) == Some(value)
            || (new.labels.has(key) && version_labels(&old.labels).any(|(own, _)| own == key))
    };
    // One manifest can ship two alike, a second apart.
    let is_later = new.created.zip(old.applied).is_some_and(|(new, old)| new.count() > old.count() + 1);
    is_later && new.deleted.is_none() && new.creator == old.creator && old.labels.iter().all(is_kept)
}

/// A later apply, such as a rollback, may ship the older twin again, and would write nothing to it. What a person made
/// with kubectl is of no version, unless that is also how the workload was installed.
fn came_with_the_present_version(graph: &Graph, twin: &Record) -> bool {
    let is_by_hand = ["kubectl", "kubectl-client-side-apply", "kubectl-create"]
        .iter()
        .any(|name| twin.creator == Some(Manager::named(name)));
    let is_applied_since =
        |other: &Record| other.latest_manager == twin.creator && is_well_after(other.applied, twin.applied);
    graph.served_by(twin).iter().filter(|workload| !workload.has_owner_reference()).all(|workload| {
        let mut beside = graph.inventory.in_namespace(&workload.key.kind, &workload.key.namespace).iter();
        !is_well_after(workload.applied, twin.applied)
            && !beside.any(is_applied_since)
            && (!is_by_hand || workload.latest_manager == twin.creator)
    })
}

fn covers_webhooks(new: &Record, old: &Record) -> bool {
    let (Facts::Backends(new), Facts::Backends(old)) = (&new.facts, &old.facts) else { return false };
    !old.entries.is_empty()
        && old.entries.iter().all(|own| new.entries.iter().any(|other| other.does_the_job_of(own)))
}

fn replacing_slice<'a>(old: &Record, lists: &[&'a Record]) -> Option<&'a Record> {
    let addresses = |list: &Record| match &list.facts {
        Facts::Endpoints(endpoints) => endpoints.addresses.iter().map(|address| address.ip).collect(),
        _ => HashSet::default(),
    };
    let slices: Vec<_> = lists
        .iter()
        .copied()
        .filter(|list| list.is(&ENDPOINT_SLICE) && list.creator == old.creator)
        .collect();
    let first = slices
        .iter()
        .copied()
        .find(|slice| slice.carries_data() && is_well_after(slice.created, old.last_write))?;
    let is_hand_made = old.creator.is_some() && lists.iter().any(|list| list.id == old.id);
    (is_hand_made && slices.into_iter().flat_map(addresses).collect::<HashSet<_>>() != addresses(old))
        .then_some(first)
}

fn is_published_by_an_operator(service: &Record) -> bool {
    service.takes_hand_made_addresses()
        && service
            .labels
            .get(MANAGED_BY)
            .is_some_and(|maker| maker.contains("operator") || maker.contains("controller"))
}
