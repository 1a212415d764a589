//! The one resolver. It gives each object to the installations with the strongest claim on it.

use super::claim::{Claim, Evidence, Strength};
use super::installation::InstallationId;
use super::members::Claimants;
use super::view::View;
use crate::model::Record;
use crate::model::kinds::{NAMESPACE, SERVICE_ACCOUNT};
use crate::model::record::seconds::Seconds;

/// One kind of evidence.
pub(super) type Source = fn(&View) -> Vec<Claim>;

/// How often all the evidence is asked. Real clusters settle in three rounds.
const MOST_ROUNDS: usize = 8;

/// Asks each source again until no object changes hands, since one member can be the evidence for another. Returns the
/// claims that agree with the result.
pub(super) fn resolve(view: &mut View, sources: &[Source]) -> Vec<Claim> {
    let mut agreeing = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let mut has_changed = false;
        agreeing.clear();
        for source in sources {
            let mut claims = source(view);
            has_changed |= place(view, &mut claims);
            let inventory = view.graph.inventory;
            claims.retain(|claim| {
                view.members.of(inventory.record(claim.object)).contains(&claim.installation)
            });
            agreeing.append(&mut claims);
        }
        if !has_changed {
            break;
        }
    }
    agreeing
}

/// Drops the claims that cannot hold, and honours those that outrank what their objects have. Equal claims share an
/// object. Returns whether any object changed hands.
pub(super) fn place(view: &mut View, claims: &mut Vec<Claim>) -> bool {
    let inventory = view.graph.inventory;
    claims.retain(|claim| {
        let record = inventory.record(claim.object);
        !postdates_its_memory(view, claim.installation, record) && !is_merely_used(view, claim, record)
    });
    claims.sort_by_key(|claim| claim.object);

    let mut has_changed = false;
    for rivals in claims.chunk_by(|a, b| a.object == b.object) {
        let rank = |claim: &Claim| view.rank(claim.installation, claim.evidence);
        let Some(best) = rivals.iter().rev().max_by_key(|claim| rank(claim)) else { continue };
        let record = inventory.record(best.object);
        let winners: Claimants =
            rivals.iter().filter(|claim| rank(claim) == rank(best)).map(|claim| claim.installation).collect();
        if Some(rank(best)) > view.rank_of(record) && !winners.all().is_empty() {
            give(view, record, winners.all(), best.evidence);
            has_changed = true;
        }
    }
    has_changed
}

/// A backup says nothing of what was made after it, such as the first half of a reinstall.
fn postdates_its_memory(view: &View, id: InstallationId, record: &Record) -> bool {
    view.get(id).only_seen_in().is_some_and(|earlier| record.created.map(Seconds::time) > Some(earlier.time))
}

/// What another field manager made before the install is used by it, and no member. That does not hold for what the
/// installation writes by itself, for a webhook, which must not outlive it, or for what it took over from a dead release.
fn is_merely_used(view: &View, claim: &Claim, record: &Record) -> bool {
    let installation = view.get(claim.installation);
    let is_exempt = claim.evidence.strength() >= Strength::Listed
        || matches!(claim.evidence, Evidence::MadeByItsProgram | Evidence::Backs(_))
        || record.is_lock()
        || record.is(&NAMESPACE)
        || record.key.kind.deletion_priority() > 0
        || view.stale.contains_key(&record.position);
    let is_anothers =
        |creator| !installation.installers.is_empty() && !installation.installers.contains(&creator);
    !is_exempt && record.creator.is_some_and(is_anothers) && record.created <= installation.began
}

/// Along with what the object owns, unless it is an instance: what those own are dependents.
fn give<'a>(
    view: &mut View<'_, 'a>,
    record: &'a Record,
    installations: &[InstallationId],
    evidence: Evidence,
) {
    view.members.insert(record, installations, evidence);
    if let [only] = installations {
        learn_from(view, *only, record, evidence);
    }

    let mut parents = vec![record];
    while let Some(parent) = parents.pop() {
        for child in view.graph.children(parent).filter(|_| !parent.is_instance()) {
            let owned = Evidence::OwnedBy(parent.position);
            let follows = view.members.evidence(child).is_none_or(|own| own == owned);
            let has_no_other_owner =
                || view.graph.inventory.parents(child).all(|owner| view.members.of(owner) == installations);
            if follows
                && view.members.of(child) != installations
                && view.is_candidate(child)
                && !child.is_instance()
                && has_no_other_owner()
            {
                view.members.insert(child, installations, owned);
                parents.push(child);
            }
        }
    }
}

/// A member shows when its installation was made, and an account what its parts are called.
fn learn_from<'a>(view: &mut View<'_, 'a>, id: InstallationId, record: &'a Record, evidence: Evidence) {
    let is_taken_over = view.stale.get(&record.position).is_some_and(|former| *former != id);
    if evidence.strength() > Strength::Coincides && !is_taken_over && !view.get(id).is_dependent {
        view.times.note_member(id, record);
    }
    if matches!(evidence, Evidence::Marked | Evidence::ListedBy(_)) {
        view.get_mut(id).note_installed(record);
    }
    if record.is(&SERVICE_ACCOUNT) {
        view.get_mut(id).add_name(&record.key.name);
    }
}
