//! What only one installation uses: the roles of its bindings, and the objects that its workloads refer to.

use foldhash::HashMap;

use super::wired::{holders_of_subjects, through};
use crate::graph::Via;
use crate::installations::claim::{Claim, Evidence};
use crate::installations::labels::{self, PART_OF};
use crate::installations::members::Claimants;
use crate::installations::view::View;
use crate::model::kinds::classes::PRIORITY_CLASS;
use crate::model::kinds::{CLAIM, CONFIGS, ROLES, VOLUME};
use crate::model::record::facts::Facts;
use crate::model::record::suffix;
use crate::model::{Position, Record};

pub(super) fn roles(view: &View) -> Vec<Claim> {
    let mut formerly_bound = HashMap::<_, Claimants>::default();
    for (record, _) in view.remembered.values() {
        if let Facts::Binding(binding) = &record.facts {
            formerly_bound
                .entry(&binding.role)
                .or_default()
                .extend(holders_of_subjects(view, binding).iter().copied());
        }
    }
    let claims = |role: &Record| {
        let users = |via| view.graph.users(role).filter(move |user| user.via == via);
        // A role that Kubernetes aggregates into `view` is offered to all, whoever binds it.
        if users(Via::Aggregation).any(|user| !view.is_candidate(user.record)) {
            Vec::new()
        } else if users(Via::Reference).next().is_some() {
            by_users(view, role, Evidence::BoundBy)
        } else {
            Claim::by_each(
                role,
                formerly_bound.get(&role.key).map(Claimants::all).unwrap_or_default(),
                Evidence::Remembered,
            )
        }
    };
    view.open(&ROLES).flat_map(claims).collect()
}

pub(super) fn referenced(view: &View) -> Vec<Claim> {
    let kinds = [&CONFIGS[..], &[&CLAIM, &VOLUME, &PRIORITY_CLASS]].concat();
    view.open(&kinds).flat_map(|record| by_users(view, record, Evidence::UsedBy)).collect()
}

/// A mention may be a coincidence, and an instance may name a password that is not its operator's.
fn by_users(view: &View, record: &Record, evidence: fn(Position) -> Evidence) -> Vec<Claim> {
    let references = view.graph.users(record).filter(|user| user.via == Via::Reference);
    let users: Vec<_> = references.map(|user| user.record).collect();
    let Some(first) = users.iter().find(|user| !user.is_instance()) else { return Vec::new() };

    let claims = through(view, record, &users, evidence);
    let is_labelled_alike = labels::identifying(record, PART_OF)
        .is_some_and(|whole| labels::identifying(first, PART_OF) == Some(whole));
    let is_anothers = !is_labelled_alike
        && claims.iter().any(|claim| view.is_labelled_as_another(claim.installation, record));
    if is_anothers { Vec::new() } else { claims }
}

/// The generations of a generated ConfigMap or Secret go with those that are in use.
pub(super) fn old_generations<'a>(view: &View<'_, 'a>) -> Vec<Claim> {
    let family =
        |record: &'a Record| Some((&record.key.kind, &record.key.namespace, suffix::base(&record.key.name)?));
    let is_in_use = |record| view.graph.users(record).next().is_some();
    let mut in_use = HashMap::<_, Vec<_>>::default();
    for record in view.graph.inventory.of_kinds(&CONFIGS).filter(|record| is_in_use(record)) {
        if let Some(family) = family(record) {
            in_use.entry(family).or_default().push(record);
        }
    }
    let claims =
        |record| Some(through(view, record, in_use.get(&family(record)?)?, Evidence::OldGenerationOf));
    view.open(&CONFIGS).filter(|record| !is_in_use(record)).filter_map(claims).flatten().collect()
}
