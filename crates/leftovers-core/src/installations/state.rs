//! Whether an installation runs, and what proves that it was removed.

use super::anchor::{Anchor, Sign};
use super::installation::{Installation, ReleaseOwner, State};
use super::search::Search;
use crate::model::Record;
use crate::model::kinds::{BINDINGS, CRD, ROLES, SERVICE, SERVICE_ACCOUNT, WORKLOADS};
use crate::model::record::workload::Activity;

/// What its members show of an installation.
#[derive(Clone, Copy, Default)]
struct Tally<'a> {
    members: usize,
    has_crd: bool,
    idle_service: Option<&'a Record>,
    has_idle_account: bool,
    /// Of the workloads that its own instances own, as a Rollout does.
    through_instances: Option<Activity>,
}

impl<'a> Search<'_, 'a> {
    /// Returns, for each, whether it is an installation at all.
    pub(super) fn judge_states(&mut self) -> Vec<bool> {
        let (inventory, tallies) = (self.graph.inventory, self.tally());
        // Without these, another installation may run unseen as the same accounts, or control the same CRDs.
        let unread = inventory.why_unknown(&[&WORKLOADS[..], &BINDINGS, &ROLES].concat());
        let mut is_listed = Vec::new();
        for (id, tally) in self.ids().zip(tallies) {
            let installation = self.get(id);
            let activity =
                installation.workloads().map(Record::activity).chain(tally.through_instances).max();
            let proof = self.proof_of_removal(installation, tally);
            let has_substance = installation.release.is_some()
                || tally.has_crd
                || proof.is_some()
                || activity > Some(Activity::Finished);
            is_listed.push(has_substance && tally.members > 0 && !installation.is_dependent);
            let (state, reason) = match (activity, &unread, proof) {
                (Some(Activity::Running), ..) => (State::Running, None),
                (Some(Activity::Stopped), ..) if inventory.why_unknown(&WORKLOADS).is_none() => {
                    (State::Stopped, None)
                }
                (_, Some(unread), _) => (State::Unknown, Some(unread.clone())),
                (_, None, Some(proof)) => (State::Removed, Some(proof)),
                (_, None, None) => {
                    (State::Unknown, Some("it has no workload, and nothing shows that it had one".to_owned()))
                }
            };
            (self.get_mut(id).state, self.get_mut(id).reason) = (state, reason);
        }
        is_listed
    }

    fn tally(&self) -> Vec<Tally<'a>> {
        let mut tallies = vec![Tally::default(); self.installations.len()];
        let is_living: Vec<_> = self
            .installations
            .iter()
            .map(|installation| installation.workloads().any(|own| own.activity() > Activity::Finished))
            .collect();
        for record in self.graph.inventory.records() {
            for id in self.members.of(record) {
                let tally = &mut tallies[id.index()];
                tally.members += 1;
                if is_living[id.index()] {
                    continue;
                }
                tally.has_crd |= record.is(&CRD);
                if record.is(&SERVICE) && self.graph.selects_nothing(record) {
                    tally.idle_service.get_or_insert(record);
                } else if record.is(&SERVICE_ACCOUNT) {
                    let mut users = self.graph.users(record).peekable();
                    tally.has_idle_account |=
                        users.peek().is_some() && users.all(|user| user.record.is_any(&BINDINGS));
                } else if record.is_instance() {
                    let workloads = self.graph.children(record).filter(|child| child.is_any(&WORKLOADS));
                    tally.through_instances =
                        workloads.map(Record::activity).chain(tally.through_instances).max();
                }
            }
        }
        tallies
    }

    fn proof_of_removal(&self, installation: &Installation, tally: Tally) -> Option<String> {
        // OLM makes a CSV's workloads again, and the workloads of a running one have nothing to prove.
        if installation.is_living() {
            return None;
        }
        let owner = installation.release.as_ref().map(|release| &release.owner);
        let proves = |anchor: &&Anchor| match anchor.sign {
            Sign::FormerWorkload | Sign::IdleBackend | Sign::DeadLock | Sign::DeadBackend => true,
            // An account that is missing from a namespace which remains may be yet to come.
            Sign::DeadBinding => {
                tally.has_crd || self.graph.inventory.lookup_namespace(anchor.namespace).absence().is_ok()
            }
            Sign::Workload | Sign::IdleAccount => false,
        };
        let anchor = installation.anchors.iter().filter(proves).min_by_key(|anchor| anchor.seen_in.is_some());
        match (owner, anchor, tally.idle_service) {
            (Some(ReleaseOwner::Gone(proof)), ..) => Some(proof.clone()),
            (_, Some(anchor), _) => Some(anchor.describe_as_proof()),
            (.., Some(service)) if tally.has_idle_account => {
                Some(format!("{} selects nothing, and nothing runs as its account", service.key))
            }
            _ => None,
        }
    }
}
