//! Which members are certain. Membership that is good enough to show is not good enough to delete by.

use super::claim::{Claim, Evidence, Proof};
use super::installation::InstallationId;
use super::times::Times;
use super::view::{View, is_system_namespace};
use crate::model::Record;
use crate::model::kinds::NAMESPACE;

/// How many links of evidence to follow. Real chains have about four.
const LONGEST_CHAIN: usize = 16;

/// Marks the certain members, given the `claims` that agree with the placements. Returns when those members were made.
pub(super) fn judge(view: &mut View, mut claims: Vec<Claim>) -> Times {
    let (inventory, mut times) = (view.graph.inventory, Times::default());
    for id in view.ids() {
        for anchor in view.get(id).anchors.clone() {
            match (anchor.is_certain, anchor.seen_in.is_some()) {
                (true, true) => times.note(id, anchor.record),
                (true, false) => {
                    note_time(view, &mut times, id, anchor.record);
                    confirm(view, id, anchor.record);
                }
                (false, true) => {}
                (false, false) => {
                    let evidence = view.members.evidence(anchor.record);
                    claims.extend(evidence.map(|evidence| Claim::new(anchor.record, id, evidence)));
                }
            }
        }
    }
    for record in inventory.records() {
        let is_declared =
            |evidence: Evidence| evidence.proof() == Proof::Declared && evidence.through().is_none();
        if view.members.evidence(record).is_some_and(is_declared) {
            for id in view.members.of(record).to_vec() {
                note_time(view, &mut times, id, record);
                confirm(view, id, record);
            }
        }
    }
    for id in view.ids() {
        if let Some(namespace) = view.first_namespace(id, &times) {
            times.note(id, namespace);
        }
    }

    for _ in 0..LONGEST_CHAIN {
        let before = claims.len();
        claims.retain(|claim| {
            let record = inventory.record(claim.object);
            if !view.members.is_certain(claim.installation, record) && proves(view, &times, claim, record) {
                // An account that a workload was merely given came with another install, and so did its roles.
                let is_of_its_install = times.was_made_with(claim.installation, record)
                    || view.is_named_like_an_anchor(claim.installation, record);
                if is_of_its_install {
                    note_time(view, &mut times, claim.installation, record);
                }
                confirm(view, claim.installation, record);
            }
            !view.members.is_certain(claim.installation, record)
        });
        if claims.len() == before {
            break;
        }
    }
    times
}

/// A member that is shared says nothing of when either installation was made.
fn note_time(view: &View, times: &mut Times, id: InstallationId, record: &Record) {
    if view.members.of(record) == [id] {
        times.note_member(id, record);
    }
}

/// Makes a member certain, with all that belongs through being owned by it.
fn confirm<'a>(view: &mut View<'_, 'a>, id: InstallationId, record: &'a Record) {
    let mut pending = vec![record];
    while let Some(parent) = pending.pop() {
        if !view.members.is_certain(id, parent) && view.members.of(parent).contains(&id) {
            view.members.set_certain(id, parent, true);
            pending.extend(view.graph.children(parent).filter(|_| !parent.is(&NAMESPACE)));
        }
    }
}

/// `times` are those of the certain members.
fn proves(view: &View, times: &Times, claim: &Claim, record: &Record) -> bool {
    let Claim { installation: id, evidence, .. } = *claim;
    let link = evidence.through().map(|position| view.graph.inventory.record(position));
    if link.is_some_and(|link| !view.members.is_certain(id, link))
        || view.stale.contains_key(&record.position)
    {
        return false;
    }
    match evidence.proof() {
        Proof::Declared => true,
        // A Service that selects nothing else is of no use to anyone else, whenever it was made.
        Proof::Serves if matches!(evidence, Evidence::Selects(_)) && !view.has_foreign_label(id, record) => {
            true
        }
        Proof::Serves => !may_be_anothers(view, times, id, record) || times.was_made_with(id, record),
        Proof::Guess => times.was_made_with(id, record) && is_telling(view, claim, record),
        Proof::Never => false,
    }
}

/// For an object that serves only this installation now: whether someone else may have made it, for their own ends.
fn may_be_anothers(view: &View, times: &Times, id: InstallationId, record: &Record) -> bool {
    // A lock is written at run time. A webhook that outlived its backend would block the cluster.
    if record.is_lock() || record.key.kind.deletion_priority() > 0 {
        return false;
    }
    let is_older = record.created < view.get(id).began;
    view.has_foreign_label(id, record)
        || times.was_made_with_another(id, record)
        || (is_older && !view.has_its_name(id, record))
}

/// Whether a guess says anything, once it is known that the object was made together with the installation.
fn is_telling(view: &View, claim: &Claim, record: &Record) -> bool {
    match claim.evidence {
        Evidence::MadeWithItsWildcardRights => view.has_domain(claim.installation, record.key.served_group()),
        // The control plane reads these through the API, as it does `aws-auth`.
        Evidence::UsedBy(_) if is_system_namespace(&record.key.namespace) => {
            view.has_its_name(claim.installation, record)
        }
        _ => true,
    }
}
