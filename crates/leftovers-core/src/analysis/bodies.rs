//! When the bodies of custom resources need not be read.
//!
//! All that a rule takes from such a body is which other objects it uses. So the metadata is enough unless a verdict
//! could turn on one more user.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::engine::Analysis;
use super::rules::definition::Phase;
use super::scope::Scope;
use super::settings::Settings;
use super::stuck::Remedy;
use crate::graph::Propagation;
use crate::installations::{Installation, Sign, State};
use crate::model::Record;
use crate::model::kinds::{CONFIGS, GroupKind, SERVICE_ACCOUNT};
use crate::model::record::facts::Facts;
use crate::model::record::usage::Usage;
use crate::tools::{olm, registry};

impl Settings {
    /// Whether a kind may be listed as metadata, until an [`Analysis`] says that its bodies are needed.
    pub fn may_defer_bodies(&self, kind: &GroupKind) -> bool {
        let is_read_for_itself = registry::reader_of(kind).is_some()
            || Facts::reads_custom_body(kind)
            || Usage::reads_custom_body(kind)
            || self.reads_whole(kind);
        let has_opt_in_rules = self.running(Phase::OptIn).iter().any(|rule| !rule.is_custom());
        olm::is_instance_kind(kind) && !is_read_for_itself && !has_opt_in_rules
    }
}

/// Whether two ConfigMaps or Secrets are generations of one. Their users decide which is current, so the findings are
/// then sure to need the bodies.
pub fn are_generations(one: &Record, other: &Record) -> bool {
    one.is_any(&CONFIGS) && one.family() == other.family()
}

impl<'a> Analysis<'a> {
    /// Whether the report could differ if the bodies of the `deferred` kinds had been read.
    pub fn findings_need_bodies(&self, deferred: &BTreeSet<GroupKind>) -> bool {
        let (inventory, installations) = (self.inventory(), &self.installations);
        let judged: Vec<_> = self.judgements.iter().map(|judgement| judgement.record).collect();
        // What is left of an installation includes what its own instances use.
        let has_remains = |installation: &Installation| installation.state == State::Removed;
        let mut families = HashSet::default();
        !inventory.of_kinds(&CONFIGS).all(|config| families.insert(config.family()))
            || (installations.ids().any(|id| has_remains(installations.get(id)))
                && self.has_member_among(deferred))
            || self.has_idle_account()
            || self.count_excluded(&Scope::default()) > 0
            || self.verdicts_need_bodies(&judged, deferred)
    }

    /// Whether what holds the terminating objects, or what may be done about it, could differ.
    pub fn unsticking_needs_bodies(&self, deferred: &BTreeSet<GroupKind>) -> bool {
        let terminating = self.inventory().records().iter().filter(|record| record.is_terminating());
        // Lifting a finalizer asks nothing about users. Deleting what is in the way does.
        let causes = terminating.flat_map(|record| self.causes(record));
        let deleted = causes.filter(|cause| cause.remedy == Remedy::Delete);
        let deleted: Vec<_> = deleted.map(|cause| cause.record).collect();
        self.has_idle_account() || self.verdicts_need_bodies(&deleted, deferred)
    }

    /// Whether the verdicts on these objects could differ.
    pub(crate) fn verdicts_need_bodies(
        &self,
        records: &[&'a Record],
        deferred: &BTreeSet<GroupKind>,
    ) -> bool {
        let installations = &self.installations;
        !records.is_empty()
            && (self.at_stake(records.iter().copied()).iter().any(|record| record.is_usable_by_instances())
                || records.iter().any(|record| installations.rests_on_coincidence(record).is_some())
                || self.has_idle_account()
                || self.has_member_among(deferred))
    }

    /// These objects, and all that they own or hold.
    pub(super) fn at_stake(&self, records: impl Iterator<Item = &'a Record>) -> Vec<&'a Record> {
        self.graph().all_below(&records.map(|record| (record, Propagation::Background)).collect::<Vec<_>>())
    }

    /// What an instance uses joins its installation, and when that was made then speaks for other objects.
    fn has_member_among(&self, kinds: &BTreeSet<GroupKind>) -> bool {
        let mut instances = kinds.iter().flat_map(|kind| self.inventory().of_kind(kind));
        instances.any(|instance| self.installations.of(instance).next().is_some())
    }

    /// Whether an installation is known by, or taken to have left, an account that nothing seems to run as.
    fn has_idle_account(&self) -> bool {
        let installations = &self.installations;
        let is_idle = |id| !installations.get(id).is_living();
        let is_known_by_one =
            |id| installations.get(id).anchors.iter().any(|anchor| anchor.sign == Sign::IdleAccount);
        installations.ids().any(is_known_by_one)
            || self
                .inventory()
                .of_kind(&SERVICE_ACCOUNT)
                .iter()
                .any(|account| installations.of(account).any(is_idle))
    }
}
