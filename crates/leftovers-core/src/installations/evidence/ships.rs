//! What an installation ships without using it: its other CRDs, and roles for those who use them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::controls::Control;
use crate::graph::Via;
use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::InstallationId;
use crate::installations::labels;
use crate::installations::members::Claimants;
use crate::installations::rights::Right;
use crate::installations::view::View;
use crate::installations::words::project_of;
use crate::model::Record;
use crate::model::kinds::{API_SERVICE, CRD, GroupKind, ROLES};
use crate::model::record::facts::{Facts, Role};

/// Decides between the installations that have CRDs of one project, by its first field before the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Closeness {
    is_same_group: bool,
    is_named_by_its_roles: bool,
    was_made_only_with_it: bool,
}

/// The CRDs that nothing controls, in a project of which an installation has others.
pub(super) fn spare_crds(view: &View) -> Vec<Claim> {
    let is_spare =
        |crd: &&Record| view.members.evidence(crd).is_none_or(|evidence| evidence == Evidence::InItsGroup);
    let spare: Vec<_> = view.open(&[&CRD]).filter(is_spare).collect();
    if spare.is_empty() {
        return Vec::new();
    }
    let (control, mut by_project) = (Control::find(view), HashMap::<_, BTreeMap<_, Vec<_>>>::default());
    for crd in view.graph.inventory.of_kind(&CRD) {
        for id in view.members.of(crd) {
            by_project
                .entry(project_of(crd.key.served_group()))
                .or_default()
                .entry(*id)
                .or_default()
                .push(crd);
        }
    }
    let claims = |crd: &Record| {
        let rivals = by_project
            .get(project_of(crd.key.served_group()))
            .filter(|_| control.controllers_of(crd).is_empty())?;
        let ties: Vec<_> = rivals
            .iter()
            .filter_map(|(id, own)| Some((closeness(view, &control, *id, crd, own)?, *id)))
            .collect();
        let (best, _) = ties.iter().max()?;
        let closest: Claimants = ties.iter().filter(|(tie, _)| tie == best).map(|(_, id)| *id).collect();
        // Copies of one operator share all their CRDs. Between two that only share a group, nothing decides.
        let own = |id| rivals.get(id).map(|own| own.iter().map(|crd| crd.position).collect::<Vec<_>>());
        let are_copies = closest.all().windows(2).all(|pair| own(&pair[0]) == own(&pair[1]));
        are_copies.then(|| Claim::by_each(crd, closest.all(), Evidence::InItsGroup))
    };
    spare.into_iter().filter_map(claims).flatten().collect()
}

/// `own` are the installation's CRDs of that project. `None` if nothing ties the spare one to it.
fn closeness(
    view: &View,
    control: &Control,
    id: InstallationId,
    crd: &Record,
    own: &[&Record],
) -> Option<Closeness> {
    let is_labelled = |crd: &Record| labels::all_identifying(crd).next().is_some();
    // A project can ship several operators under one group, each with its own labels.
    if view.has_foreign_label(id, crd) || (!is_labelled(crd) && own.iter().all(|crd| is_labelled(crd))) {
        return None;
    }
    let (group, right) = (crd.key.served_group(), control.right(id, crd));
    let roles = view.graph.rbac.roles_naming_definition(crd);
    let closeness = Closeness {
        is_same_group: own.iter().any(|other| other.key.served_group() == group),
        is_named_by_its_roles: right.is_some()
            || roles.iter().any(|role| view.members.of(role).contains(&id)),
        was_made_only_with_it: view.times.was_made_only_with(id, crd),
    };
    let is_made_with_it =
        view.times.was_made_with(id, crd) || own.iter().any(|other| other.created == crd.created);
    let has_its_domain = view.has_domain(id, group);
    let is_tied = if closeness.is_same_group {
        let controls_one = own.iter().any(|other| control.controllers_of(other).contains(&id));
        (closeness.is_named_by_its_roles || is_made_with_it) && (controls_one || has_its_domain)
    } else {
        (closeness.is_named_by_its_roles && is_made_with_it && (has_its_domain || right > Some(Right::Uses)))
            || (has_its_domain && closeness.was_made_only_with_it)
            || (is_made_with_it && view.has_exact_domain(id, group))
    };
    is_tied.then_some(closeness)
}

/// The roles that nothing binds, and that name only one installation's APIs or are aggregated into its roles.
pub(in crate::installations) fn offered_roles(view: &View) -> Vec<Claim> {
    let aggregated_apis: HashMap<_, _> = (view.graph.inventory.of_kind(&API_SERVICE).iter())
        .filter(|api| view.members.has(api))
        .map(|api| (api.key.served_group(), api))
        .collect();
    let claims = |record: &Record| {
        let Facts::Role(role) = &record.facts else { return None };
        let (claimants, evidence) = offerers(view, record, role, &aggregated_apis)?;
        let may_be_its_own = |id: &InstallationId| {
            let is_at_home =
                record.key.namespace.is_empty() || view.sole_resident(&record.key.namespace) == Some(*id);
            is_at_home && !view.is_labelled_as_another(*id, record)
        };
        (claimants.iter().all(may_be_its_own) && !came_with_another(view, claimants, record))
            .then(|| Claim::by_each(record, claimants, evidence))
    };
    view.open(&ROLES).filter_map(claims).flatten().collect()
}

/// Whether an installation other than `claimants` has the better claim by its time, as a second copy of an operator
/// has on its own roles.
fn came_with_another(view: &View, claimants: &[InstallationId], role: &Record) -> bool {
    let was_made_with = |id: &InstallationId| view.times.was_made_with(*id, role);
    let is_theirs_by_time = claimants.iter().any(was_made_with);
    let mut others =
        view.times.near(role.created).flat_map(Claimants::all).filter(|id| !claimants.contains(id));
    !view.stale.contains_key(&role.position)
        && others.any(|id| {
            was_made_with(id)
                && (!is_theirs_by_time || (view.get(*id).is_living() && view.has_its_name(*id, role)))
        })
}

fn offerers<'v>(
    view: &'v View,
    record: &Record,
    role: &Role,
    aggregated_apis: &HashMap<&str, &Record>,
) -> Option<(&'v [InstallationId], Evidence)> {
    let users = |via| view.graph.users(record).filter(move |user| user.via == via).map(|user| user.record);
    if users(Via::Reference).next().is_some() && users(Via::Aggregation).next().is_none() {
        return None;
    }
    let groups = || role.rules.iter().flat_map(|rule| &rule.groups);
    let apis = groups().filter_map(|group| aggregated_apis.get(group.as_str()).copied());
    let mut named: Vec<_> = view.definitions.rights_of(role).map(|(crd, _)| crd).chain(apis).collect();
    named.sort_by_key(|api| api.position);

    let Some(first) = named.iter().find(|api| view.members.has(api)) else {
        let aggregator = users(Via::Aggregation).find(|other| view.members.has(other))?;
        return Some((view.members.of(aggregator), Evidence::AggregatedBy(aggregator.position)));
    };
    let holders = view.members.of(first);
    let is_theirs = |api: &&Record| {
        view.members.of(api) == holders
            || (!view.members.has(api) && api.key.served_group() == first.key.served_group())
    };
    let evidence =
        if view.stale.contains_key(&record.position) { Evidence::StillOffers } else { Evidence::NamesItsCrd };
    (groups().all(|group| GroupKind::new(group, "").is_custom()) && named.iter().all(is_theirs))
        .then_some((holders, evidence(first.position)))
}
