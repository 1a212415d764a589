//! Growing the set of objects that go, until the rules find nothing more without them.

use std::collections::BTreeMap;

use super::Uninstall;
use crate::analysis::{Analysis, Scope};
use crate::graph::Propagation;
use crate::guards::{self, Exemption};
use crate::inventory::{BlindSpot, Inventory};
use crate::kinds::{CRD, NAMESPACE, SERVICE};
use crate::ownership::{keep, olm};
use crate::plan::{data_at_risk, holds_data};
use crate::record::holder::deployments_of;
use crate::record::{Id, Record};
use crate::rules::Rule;
use crate::verdict::{Doubt, Reason, Verdict};

pub(super) struct Search<'s, 'a> {
    pub(super) analysis: &'s Analysis<'a>,
    pub(super) uninstall: &'s Uninstall,
    pub(super) going: BTreeMap<Id, Tie>,
    pub(super) kept: BTreeMap<Id, String>,
    /// Those that remain without the operator; its own unavailable API is none.
    pub(super) blind_spots: Vec<BlindSpot>,
}

#[derive(Clone, Debug)]
pub(super) struct Tie {
    pub(super) parent: Option<Id>,
    pub(super) why: String,
}

impl Tie {
    pub(super) fn to(parent: &Record, why: impl Into<String>) -> Self {
        Self { parent: Some(parent.id), why: why.into() }
    }

    pub(super) fn root(why: &str) -> Self {
        Self { parent: None, why: why.to_owned() }
    }
}

/// OLM's objects only describe an installation, so they are part of it rather than its data.
pub(super) fn is_data(record: &Record) -> bool {
    holds_data(record) && record.key.kind.group != olm::GROUP
}

impl<'s, 'a> Search<'s, 'a> {
    pub(super) fn new(analysis: &'s Analysis<'a>, uninstall: &'s Uninstall) -> Self {
        let blind_spots = analysis.inventory().blind_spots().to_vec();
        Self { analysis, uninstall, going: BTreeMap::new(), kept: BTreeMap::new(), blind_spots }
    }

    pub(super) fn inventory(&self) -> &'a Inventory {
        self.analysis.inventory()
    }

    pub(super) fn is_going(&self, record: &Record) -> bool {
        self.going.contains_key(&record.id)
    }

    pub(super) fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.going.keys().map(|id| self.inventory().record(*id))
    }

    pub(super) fn cascade(&self, record: &'a Record) -> Vec<&'a Record> {
        self.analysis.graph().cascade(record, Propagation::Background, |owner| self.is_going(owner))
    }

    pub(super) fn is_kubernetes_own(&self, record: &Record) -> bool {
        matches!(
            guards::inherent_exemption(self.analysis.graph(), record),
            Some(Exemption::Kubernetes | Exemption::Alias)
        )
    }

    pub(super) fn add_target(&mut self, target: &'a Record) -> Result<(), String> {
        if let Some(exemption) = self.analysis.protection(target) {
            return Err(exemption.describe().to_owned());
        }
        if target.is(&NAMESPACE) {
            self.add_namespace(target, Tie::root("the target"));
        } else {
            self.ensure_cascade_may_go(target)?;
            self.add(target, Tie::root("the target"));
        }
        Ok(())
    }

    pub(super) fn add_matches(&mut self, scope: &Scope) {
        // A child goes with its owner, or else that owner would make it again.
        let (children, free): (Vec<_>, Vec<_>) = (self.inventory().records().iter())
            .filter(|record| scope.covers(record))
            .partition(|record| self.living_owner(record).is_some());
        for record in free {
            let tie = Tie::root("matches the selector");
            if record.is(&NAMESPACE) && self.analysis.exemption(record).is_none() {
                self.add_namespace(record, tie);
            } else {
                self.consider(record, tie);
            }
        }
        for child in children {
            let owner = self.living_owner(child).map(|owner| &owner.key);
            self.keep(child, owner.map(|key| format!("its owner, {key}, stays")));
        }
    }

    /// What it holds goes even if the namespace itself must stay.
    fn add_namespace(&mut self, namespace: &'a Record, tie: Tie) {
        for record in self.inventory().contents(&namespace.key.name) {
            if self.living_owner(record).is_none_or(|owner| owner.key.namespace.is_empty()) {
                self.consider(record, Tie::to(namespace, "is in the namespace"));
            }
        }
        let unseen = self.inventory().blind_spots().first().filter(|_| !self.uninstall.delete_data);
        let unseen = unseen
            .map(|spot| format!("it may hold {}, which were not read; pass --delete-data", spot.resource));
        match self.ensure_cascade_may_go(namespace).err().or(unseen) {
            None => self.add(namespace, tie),
            obstacle => self.keep(namespace, obstacle),
        }
    }

    fn living_owner(&self, record: &Record) -> Option<&'a Record> {
        record.owner_references.iter().find_map(|owner| self.inventory().by_uid(&owner.uid))
    }

    /// Adds an object, unless a guard keeps it.
    pub(super) fn consider(&mut self, record: &'a Record, tie: Tie) {
        if self.is_going(record) || self.is_kubernetes_own(record) {
            return;
        }
        let exemption = self.analysis.protection(record);
        let obstacle = (exemption.map(|found| found.describe().to_owned()))
            .or_else(|| keep::foreign_mark(record).map(|mark| format!("it is marked {mark}")))
            .or_else(|| self.unasked_data(record))
            .or_else(|| self.ensure_cascade_may_go(record).err());
        match obstacle {
            None => self.add(record, tie),
            obstacle => self.keep(record, obstacle),
        }
    }

    pub(super) fn keep(&mut self, record: &Record, reason: Option<String>) {
        if let Some(reason) = reason.filter(|_| !self.is_going(record) && !self.is_kubernetes_own(record)) {
            self.kept.insert(record.id, reason);
        }
    }

    fn unasked_data(&self, record: &Record) -> Option<String> {
        (is_data(record) && !self.uninstall.delete_data)
            .then(|| format!("{}; pass --delete-data", data_at_risk(record)))
    }

    fn ensure_cascade_may_go(&self, record: &'a Record) -> Result<(), String> {
        let cascade = self.cascade(record);
        self.analysis.ensure_none_is_kept(&cascade)?;
        // Other children often carry a mere copy of their owner's marks.
        let is_container = record.is_any(&[&NAMESPACE, &CRD]);
        let obstacle = |dependent: &&Record| {
            let mark = keep::foreign_mark(dependent).filter(|_| is_container);
            mark.map(|mark| format!("it holds {}, which is marked {mark}", dependent.key))
                .or_else(|| self.unasked_data(dependent))
        };
        cascade.iter().find_map(obstacle).map_or(Ok(()), Err)
    }

    fn add(&mut self, record: &'a Record, tie: Tie) {
        self.going.insert(record.id, tie);
        self.kept.remove(&record.id);
        let cascade = self.cascade(record);
        for dependent in &cascade {
            let in_cascade =
                |owner: &&Record| cascade.binary_search_by_key(&owner.id, |other| other.id).is_ok();
            let parent =
                self.living_owner(dependent).filter(|owner| in_cascade(owner) && owner.id != dependent.id);
            self.going.entry(dependent.id).or_insert(Tie::to(parent.unwrap_or(record), "goes with it"));
            self.kept.remove(&dependent.id);
        }
    }

    pub(super) fn grow(&mut self) {
        let mut size = None;
        while size.replace(self.going.len()) != Some(self.going.len()) {
            let remaining = self.remaining();
            let after = Analysis::new(&remaining, self.analysis.settings);
            self.blind_spots = remaining.blind_spots().to_vec();
            self.add_holdings(&after);
            self.add_new_findings(&after);
            self.add_unfinished();
        }
    }

    /// The cluster as it would be. A Service that must stay will have nothing behind it, so it counts as gone.
    fn remaining(&self) -> Inventory {
        let is_hollow = |record: &Record| {
            record.is(&SERVICE)
                && self.kept.contains_key(&record.id)
                && self.staying_backend(record).is_none()
        };
        let staying =
            self.inventory().records().iter().filter(|record| !self.is_going(record) && !is_hollow(record));
        self.inventory().with_only(
            staying
                .map(|record| if self.holds(record) { record.with_expired_lock() } else { record.clone() }),
        )
    }

    /// Whether the object is a lock that nobody will renew once the operator is gone.
    fn holds(&self, record: &Record) -> bool {
        match self.analysis.graph().holder_of(record) {
            Some(pod) => self.is_going(pod),
            None => record.lock.is_some() && self.cause_of(record).is_some(),
        }
    }

    /// The part of the footprint without which `record` is a leftover.
    fn cause_of(&self, record: &Record) -> Option<&'a Record> {
        let graph = self.analysis.graph();
        let holder = graph.holder_of(record);
        let names = record.lock.as_ref().map(|lock| deployments_of(&lock.holder)).unwrap_or_default();
        let workloads = names.into_iter().filter_map(|name| graph.workloads.named(name).present());
        let pointed_at = record.facts.uses().into_iter().filter_map(|key| self.inventory().get(key));
        let owners = graph.owners(record).into_iter().filter_map(|owner| owner.record());
        workloads.chain(holder).chain(pointed_at).chain(owners).find(|cause| self.is_going(cause))
    }

    fn add_new_findings(&mut self, after: &Analysis) {
        for (id, verdict) in after.verdicts.iter().filter(|(_, verdict)| verdict.rule.proves()) {
            let Some(record) = self.inventory().get(&after.inventory().record(*id).key) else {
                continue;
            };
            // What is stranded is among the holdings, and a finalizer is no part of an installation.
            let applies = !matches!(verdict.rule, Rule::Stranded | Rule::StuckFinalizer)
                && after.settings.reports(verdict.rule);
            if applies && self.analysis.proof(record.id).is_none_or(|before| differs(before, verdict)) {
                let parent = self.cause_of(record).map(|cause| cause.id);
                // Removing Argo CD or Flux must not remove all that it has deployed.
                let owners = after.graph().owners(after.inventory().record(*id));
                let deployer = owners.iter().find(|owner| owner.remote && owner.absence().is_some());
                let deployed =
                    deployer.filter(|_| matches!(verdict.rule, Rule::MissingOwner | Rule::AbandonedCrd));
                let deployed = deployed.map(|owner| format!("{} only deployed it", owner.name));
                match must_stay(&verdict.doubts).or(deployed) {
                    None => self.consider(
                        record,
                        Tie { parent, why: format!("would be left behind ({})", verdict.rule) },
                    ),
                    reason => self.keep(record, reason),
                }
            }
        }
    }
}

/// The doubts that even an uninstall respects.
pub(super) fn must_stay(doubts: &[Doubt]) -> Option<String> {
    let binding = [Reason::KeepMark, Reason::InUse, Reason::RollbackHistory, Reason::BlindSpot];
    doubts.iter().find(|doubt| binding.contains(&doubt.reason)).map(|doubt| doubt.message.clone())
}

/// A leftover that the operator's removal does not bear on is someone else's.
fn differs(before: &Verdict, after: &Verdict) -> bool {
    let doubts = |verdict: &Verdict| {
        verdict.doubts.iter().filter(|doubt| doubt.reason != Reason::BlindSpot).cloned().collect::<Vec<_>>()
    };
    before.rule != after.rule || before.evidence != after.evidence || doubts(before) != doubts(after)
}
