//! Whether an installation runs, and what proves that it was removed.

use std::cell::LazyCell;

use super::anchor::{Anchor, Sign};
use super::claim::Evidence;
use super::installation::{Installation, InstallationId, ReleaseOwner, State};
use super::members::Claimants;
use super::outside::OutsideLocks;
use super::signs::{orphaned_domains, sign_of_a_workload};
use super::view::View;
use super::words::first_word;
use crate::model::Record;
use crate::model::kinds::{BINDINGS, CRD, ROLES, SERVICE, SERVICE_ACCOUNT, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::record::workload::Activity;
use crate::tools::kubernetes::DEFAULT_RBAC;

/// What its members show of an installation with no workload.
#[derive(Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent observations")]
struct Tally<'a> {
    members: usize,
    has_crd: bool,
    /// A CRD that was made with it, and that more than wildcard rights tie to it.
    has_own_crd: bool,
    /// An instance of its CRDs, or of those that were made with it, owns a workload.
    has_operand: bool,
    idle_service: Option<&'a Record>,
    has_idle_account: bool,
}

/// Gives each installation its state. Returns, for each, whether it is an installation at all.
pub(super) fn judge<'a>(view: &mut View<'_, 'a>, outside: &OutsideLocks<'a>) -> Vec<bool> {
    let (inventory, tallies) = (view.graph.inventory, tally(view));
    // Without these, another installation may run unseen as the same accounts, or control the same CRDs.
    let unread = inventory.why_unknown(&[&WORKLOADS[..], &BINDINGS, &ROLES].concat());
    let (mut is_listed, mut judged) = (Vec::new(), Vec::new());
    let orphaned = LazyCell::new(|| orphaned_domains(view));
    for (id, tally) in view.ids().zip(tallies) {
        let installation = view.get(id);
        let workloads = installation.anchors.iter().filter(|anchor| anchor.is_workload());
        let activity = workloads.filter_map(|anchor| anchor.activity).max();
        let proof = proof_of_removal(view, installation, tally, |word| orphaned.contains(word));
        let has_substance =
            installation.release.as_ref().is_some_and(|release| !release.tool.marks_any_child())
                || tally.has_crd
                || proof.is_some()
                || activity > Some(Activity::Finished);

        let outside_lock = outside.of_installation(
            view,
            id,
            tally.idle_service.map(|service| service.key.namespace.as_str()),
        );
        is_listed.push(
            (has_substance || (outside_lock.is_some() && activity.is_none()))
                && tally.members > 0
                && !installation.is_dependent,
        );
        let (state, reason) = match (activity, &unread, outside_lock, proof) {
            (Some(Activity::Running), ..) => (State::Running, None),
            (Some(Activity::Stopped), ..) if inventory.why_unknown(&WORKLOADS).is_none() => {
                (State::Stopped, None)
            }
            (_, Some(unread), ..) => (State::Unknown, Some(unread.clone())),
            (_, _, Some(lock), _) => {
                (State::Unknown, Some(format!("it has no workload here, but {} is being renewed", lock.key)))
            }
            (.., Some(proof)) => (State::Removed, Some(proof)),
            (.., None) => {
                (State::Unknown, Some("it has no workload, and nothing shows that it had one".to_owned()))
            }
        };
        judged.push((id, (state, reason, outside_lock)));
    }
    drop(orphaned);
    for (id, judgement) in judged {
        let installation = view.get_mut(id);
        (installation.state, installation.reason, installation.outside_lock) = judgement;
    }
    is_listed
}

fn tally<'a>(view: &View<'_, 'a>) -> Vec<Tally<'a>> {
    let (graph, mut tallies) = (view.graph, vec![Tally::default(); view.installations.len()]);
    for record in graph.inventory.records() {
        for id in view.members.of(record) {
            let tally = &mut tallies[id.index()];
            tally.members += 1;
            match &record.facts {
                _ if view.get(*id).is_living() => {}
                Facts::Crd(_) => {
                    tally.has_crd = true;
                    tally.has_own_crd |= is_its_own(view, *id, record);
                }
                _ if record.is(&SERVICE) && graph.selects_nothing(record) => {
                    tally.idle_service.get_or_insert(record);
                }
                _ if record.is(&SERVICE_ACCOUNT) => {
                    let mut users = graph.users(record).peekable();
                    tally.has_idle_account |=
                        users.peek().is_some() && users.all(|user| user.record.is_any(&BINDINGS));
                }
                _ => {}
            }
        }
    }
    // A client may have the better claim on a CRD that came with the operator.
    for crd in graph.inventory.of_kind(&CRD).iter().filter(|crd| has_operand(view, crd)) {
        let near = view.times.near(crd.created).flat_map(Claimants::all);
        for id in near.filter(|id| view.times.was_made_with(**id, crd)).chain(view.members.of(crd)) {
            tallies[id.index()].has_operand = true;
        }
    }
    tallies
}

fn has_operand(view: &View, crd: &Record) -> bool {
    let Facts::Crd(definition) = &crd.facts else { return false };
    let mut instances = view.graph.inventory.of_kind(&definition.defines).iter();
    instances.any(|instance| view.graph.children(instance).any(|child| view.graph.is_living_workload(child)))
}

/// A hub's account may be `cluster-admin`, and its binding may have come with CRDs that are nobody's.
fn is_its_own(view: &View, id: InstallationId, crd: &Record) -> bool {
    let has_own_role = |anchor: &Anchor| {
        let Facts::Binding(binding) = &anchor.record.facts else { return false };
        view.role_of(binding).is_some_and(|role| !role.labels.has(DEFAULT_RBAC))
    };
    view.members.evidence(crd) != Some(Evidence::MadeWithItsWildcardRights)
        || view.has_domain(id, crd.key.served_group())
        || view.get(id).anchors.iter().any(has_own_role)
}

fn proof_of_removal(
    view: &View,
    installation: &Installation,
    tally: Tally,
    has_left_a_domain: impl Fn(&str) -> bool,
) -> Option<String> {
    // OLM makes a CSV's workloads again, and the workloads of a running one have nothing to prove.
    if installation.is_living() {
        return None;
    }
    let proves = |anchor: &&Anchor| match (anchor.sign, &anchor.record.facts) {
        (Sign::FormerWorkload | Sign::DeadLock | Sign::DeadBackend, _) => true,
        // A hosted control plane applies all of an operator but its Deployment, and runs that in another cluster.
        (Sign::IdleBackend, _) => !tally.has_operand,
        (Sign::DeadBinding, Facts::Binding(binding)) => {
            // An account that is missing from a namespace which remains may be yet to come.
            let is_gone =
                tally.has_crd || view.graph.inventory.lookup_namespace(anchor.namespace).absence().is_ok();
            is_gone
                && (tally.has_own_crd
                    || sign_of_a_workload(view.graph, anchor.record, view.role_of(binding)).is_some()
                    || [anchor.name, anchor.namespace]
                        .into_iter()
                        .any(|name| has_left_a_domain(first_word(name).unwrap_or(name))))
        }
        _ => false,
    };
    let anchor = installation.anchors.iter().filter(proves).min_by_key(|anchor| anchor.seen_in.is_some());
    match (installation.release.as_ref().map(|release| &release.owner), anchor, tally.idle_service) {
        (Some(ReleaseOwner::Gone(proof)), ..) => Some(proof.clone()),
        (_, Some(anchor), _) => Some(anchor.describe_as_proof()),
        (.., Some(service)) if tally.has_idle_account && !tally.has_operand => {
            Some(format!("{} selects nothing, and nothing runs as its account", service.key))
        }
        _ => None,
    }
}
