//! Wired evidence: the accounts that an installation's workloads run as, and what leads to those workloads.

use crate::graph::PodIndex;
use crate::graph::owners::Owner;
use crate::installations::anchor::Sign;
use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::{Installation, InstallationId};
use crate::installations::view::View;
use crate::model::kinds::{
    BINDINGS, CLAIM, CRD, ENDPOINT_SLICE, ENDPOINTS, EXTENSION_POINTS, GroupKind, SECRET, SERVICE,
    SERVICE_ACCOUNT, STATEFUL_SET, WORKLOADS,
};
use crate::model::record::facts::{Binding, Facts};
use crate::model::record::usage::Usage;
use crate::model::{ClaimName, ObjectKey, Position, Record};
use crate::tools::kubernetes::ACCOUNT_OF_TOKEN;

/// The claims of the installations that `links` belong to, if each link belongs to one.
pub(super) fn through(
    view: &View,
    record: &Record,
    links: &[&Record],
    evidence: fn(Position) -> Evidence,
) -> Vec<Claim> {
    let claim = |id: &InstallationId| {
        let link = links.iter().find(|link| view.members.of(link).contains(id))?;
        Some(Claim::new(record, *id, evidence(link.position)))
    };
    let claimants = view.all_placed(links.iter().copied()).unwrap_or_default();
    claimants.all().iter().filter_map(claim).collect()
}

pub(super) fn accounts(view: &View) -> Vec<Claim> {
    let mut claims = Vec::new();
    for id in view.ids() {
        for anchor in &view.get(id).anchors {
            let evidence = if anchor.seen_in.is_some() {
                Evidence::Remembered
            } else {
                Evidence::AccountOf(anchor.record.position)
            };
            let accounts = anchor.accounts().filter_map(|key| view.graph.inventory.get(key));
            claims.extend(
                accounts
                    .filter(|account| view.is_open(account))
                    .map(|account| Claim::new(account, id, evidence)),
            );
        }
    }
    claims
}

/// The installations that hold every subject of a binding. One that also names another's account, or a person, is neither's.
pub(super) fn holders_of_subjects<'v>(view: &'v View, binding: &Binding) -> &'v [InstallationId] {
    let Some(first) = binding.accounts.first().filter(|_| binding.users_and_groups.is_empty()) else {
        return &[];
    };
    let holders = view.holders_of(first);
    let is_common = first.name == "default" && holders.len() > 1;
    if is_common || binding.accounts.iter().any(|account| view.holders_of(account) != holders) {
        &[]
    } else {
        holders
    }
}

pub(super) fn bindings(view: &View) -> Vec<Claim> {
    let mut claims = Vec::new();
    for record in view.open(&BINDINGS) {
        let Facts::Binding(binding) = &record.facts else { continue };
        let account = binding.accounts.first().and_then(|key| view.graph.inventory.get(key));
        for id in holders_of_subjects(view, binding) {
            let own = account.filter(|account| view.members.of(account).contains(id));
            claims.push(Claim::new(
                record,
                *id,
                own.map_or(Evidence::BindsItsAccounts, |own| Evidence::Binds(own.position)),
            ));
        }
    }
    claims
}

pub(super) fn services(view: &View) -> Vec<Claim> {
    let (inventory, open) = (view.graph.inventory, view.open(&[&SERVICE]).collect::<Vec<_>>());
    if open.is_empty() {
        return Vec::new();
    }
    let workloads = view.installations.iter().flat_map(Installation::workloads);
    let workloads = PodIndex::of(workloads.filter(|workload| workload.is_any(&WORKLOADS)));
    let hand_made = |service: &Record| match &inventory
        .get(&ObjectKey::new(&ENDPOINTS, &service.key.namespace, &service.key.name))?
        .facts
    {
        Facts::Endpoints(endpoints) => {
            endpoints.addresses.iter().map(|address| inventory.get(address.pod.as_ref()?)).collect()
        }
        _ => None,
    };
    let mut claims = Vec::new();
    for service in open {
        let backends: Vec<_> = match &service.facts {
            Facts::Service { selector, .. } if !selector.is_empty() => {
                workloads.matching(&service.key.namespace, selector).collect()
            }
            _ => hand_made(service).unwrap_or_default(),
        };
        claims.extend(through(view, service, &backends, Evidence::Selects));
    }
    claims.extend(idle_services(view));
    claims
}

/// The Services that select nothing, and that a webhook of a removed installation still calls.
fn idle_services(view: &View) -> Vec<Claim> {
    let mut claims = Vec::new();
    for id in view.ids() {
        for anchor in view.get(id).anchors.iter().filter(|anchor| anchor.sign == Sign::IdleBackend) {
            let evidence = if anchor.seen_in.is_some() {
                Evidence::Remembered
            } else {
                Evidence::UsedBy(anchor.record.position)
            };
            let services =
                anchor.record.facts.uses().into_iter().filter_map(|key| view.graph.inventory.get(key));
            claims.extend(
                services
                    .filter(|service| view.is_open(service))
                    .map(|service| Claim::new(service, id, evidence)),
            );
        }
    }
    claims
}

pub(super) fn endpoints(view: &View) -> Vec<Claim> {
    let claims = |record: &Record| {
        let Facts::Endpoints(endpoints) = &record.facts else { return None };
        let key = ObjectKey::new(&SERVICE, &record.key.namespace, endpoints.service.as_ref()?);
        Some(through(view, record, &[view.graph.inventory.get(&key)?], Evidence::Backs))
    };
    view.open(&[&ENDPOINTS, &ENDPOINT_SLICE]).filter_map(claims).flatten().collect()
}

/// The webhooks, APIServices and conversion CRDs behind which there is only one installation.
pub(super) fn backends(view: &View) -> Vec<Claim> {
    let claims = |record: &Record| {
        let calls_elsewhere = matches!(&record.facts, Facts::Backends(backends) if backends.elsewhere);
        let services: Vec<_> = record
            .facts
            .uses()
            .into_iter()
            .map(|key| view.graph.inventory.get(key))
            .collect::<Option<_>>()?;
        let holders = view.members.of(services.first()?);
        (!calls_elsewhere && services.iter().all(|service| view.members.of(service) == holders))
            .then(|| through(view, record, &services, Evidence::Calls))
    };
    view.open(&[&EXTENSION_POINTS[..], &[&CRD]].concat()).filter_map(claims).flatten().collect()
}

/// What names one member as its whole purpose: an autoscaler, a StatefulSet's claim, a token, or a marked child.
pub(super) fn attachments(view: &View) -> Vec<Claim> {
    let (inventory, mut claims) = (view.graph.inventory, Vec::new());
    let beside =
        |record: &Record, kind, name| inventory.get(&ObjectKey::new(kind, &record.key.namespace, name));
    for autoscaler in view.open(&[&GroupKind::new("autoscaling", "HorizontalPodAutoscaler")]) {
        if let Some(Usage::Needs(targets)) = autoscaler.usage.as_deref() {
            let targets: Vec<_> = targets.iter().filter_map(|key| inventory.get(key)).collect();
            claims.extend(through(view, autoscaler, &targets, Evidence::Scales));
        }
    }
    for claim in view
        .open(&[&CLAIM])
        .filter(|claim| matches!(claim.facts, Facts::Claim { made_by_kubernetes: true, .. }))
    {
        let names = ClaimName::parse(&claim.key.name);
        let set =
            names.and_then(|name| name.possible_sets().find_map(|set| beside(claim, &STATEFUL_SET, set)));
        claims.extend(through(view, claim, set.as_slice(), Evidence::ClaimOf));
    }
    for token in view.open(&[&SECRET]) {
        let account =
            token.annotations.get(ACCOUNT_OF_TOKEN).and_then(|name| beside(token, &SERVICE_ACCOUNT, name));
        claims.extend(through(view, token, account.as_slice(), Evidence::ChildOf));
    }
    for child in view.with_other_owners.iter().filter(|child| view.is_open(child) && !child.is_instance()) {
        let owners = view.graph.owners(child);
        let living: Vec<_> =
            owners.iter().filter(|owner| owner.tool.is_none()).filter_map(Owner::record).collect();
        if !living.iter().any(|owner| owner.is_instance()) {
            claims.extend(through(view, child, &living, Evidence::ChildOf));
        }
    }
    claims
}
