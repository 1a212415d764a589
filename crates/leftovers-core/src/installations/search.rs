//! The state of the search for members. Each kind of evidence adds its methods in a file of its own.

use foldhash::HashMap;

use super::anchor::Anchor;
use super::evidence::Evidence;
use super::history::{History, Remembered};
use super::installation::{Installation, InstallationId};
use super::members::{Claimants, Members};
use crate::graph::Graph;
use crate::model::kinds::{GroupKind, NAMESPACE, NODE, WORKLOADS};
use crate::model::record::seconds::Seconds;
use crate::model::{ObjectKey, Position, Record, keep};

/// Worked out once, so that the passes over all records read only those that concern them.
#[derive(Clone, Copy, PartialEq)]
enum Eligibility {
    /// It is Kubernetes' own, a Node, a synced copy, or going with its namespace.
    Never,
    /// What a workload or an instance owns goes where that goes, whatever marks it was given. Other owners, such as
    /// a Namespace, only see to it that an object is collected.
    WithItsOwner,
    Open,
}

impl Eligibility {
    fn of(graph: &Graph, record: &Record) -> Self {
        let namespace = if record.is(&NAMESPACE) { &record.key.name } else { &record.key.namespace };
        let is_owned =
            graph.inventory.parents(record).any(|owner| owner.is_instance() || owner.is_any(&WORKLOADS));
        if graph.inventory.is_terminating(namespace) || record.is(&NODE) {
            Self::Never
        } else if is_owned {
            Self::WithItsOwner
        } else if graph.is_kubernetes_managed(record) || keep::is_synced_copy(record) {
            Self::Never
        } else {
            Self::Open
        }
    }
}

pub(super) struct Search<'g, 'a> {
    pub(super) graph: &'g Graph<'a>,
    pub(super) installations: Vec<Installation<'a>>,
    pub(super) members: Members,
    pub(super) remembered: HashMap<&'a ObjectKey, Remembered<'a>>,
    /// By position.
    eligibility: Vec<Eligibility>,
    /// Who runs as each account, or ran as it.
    pub(super) accounts: HashMap<&'a ObjectKey, Claimants>,
    /// Whose anchors each namespace has.
    pub(super) residents: HashMap<&'a str, Claimants>,
    /// Whose members were made in each second.
    pub(super) made_at: HashMap<u64, Claimants>,
    /// The objects that name an owner which is no deploy tool.
    pub(super) with_other_owners: Vec<&'a Record>,
    /// Who controls each CRD, whoever installed it.
    pub(super) controllers: HashMap<Position, Vec<InstallationId>>,
}

impl<'g, 'a> Search<'g, 'a> {
    pub(super) fn new(graph: &'g Graph<'a>, history: &'a History) -> Self {
        let inventory = graph.inventory;
        Self {
            graph,
            installations: Vec::new(),
            members: Members::new(inventory.records().len()),
            remembered: history.gone_from(inventory),
            eligibility: inventory.records().iter().map(|record| Eligibility::of(graph, record)).collect(),
            accounts: HashMap::default(),
            residents: HashMap::default(),
            made_at: HashMap::default(),
            with_other_owners: Vec::new(),
            controllers: HashMap::default(),
        }
    }

    pub(super) fn add(&mut self, installation: Installation<'a>) -> InstallationId {
        self.installations.push(installation);
        InstallationId::at(self.installations.len() - 1)
    }

    pub(super) fn get(&self, id: InstallationId) -> &Installation<'a> {
        &self.installations[id.index()]
    }

    pub(super) fn get_mut(&mut self, id: InstallationId) -> &mut Installation<'a> {
        &mut self.installations[id.index()]
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = InstallationId> + use<> {
        (0..self.installations.len()).map(InstallationId::at)
    }

    /// Whether it could belong to any installation.
    pub(super) fn is_candidate(&self, record: &Record) -> bool {
        self.eligibility[record.position.index()] != Eligibility::Never
    }

    /// Whether it is yet to be placed, and by other evidence than its owner.
    pub(super) fn is_open(&self, record: &Record) -> bool {
        !self.members.has(record) && self.eligibility[record.position.index()] == Eligibility::Open
    }

    pub(super) fn follows_its_owner(&self, record: &Record) -> bool {
        self.eligibility[record.position.index()] == Eligibility::WithItsOwner
    }

    /// Places each open object of these kinds for which `claim` gives any installation.
    pub(super) fn place_each(
        &mut self,
        kinds: &[&GroupKind],
        claim: impl Fn(&Self, &'a Record) -> Option<(Claimants, Evidence)>,
    ) {
        self.place_among(self.graph.inventory.of_kinds(kinds), claim);
    }

    pub(super) fn place_among(
        &mut self,
        records: impl IntoIterator<Item = &'a Record>,
        claim: impl Fn(&Self, &'a Record) -> Option<(Claimants, Evidence)>,
    ) {
        for record in records {
            if self.is_open(record)
                && let Some((claimants, evidence)) = claim(self, record)
            {
                self.place(record, claimants.all(), evidence);
            }
        }
    }

    /// Along with what it owns, unless it is an instance: what those own are dependents.
    pub(super) fn place(&mut self, record: &'a Record, installations: &[InstallationId], evidence: Evidence) {
        let created = record.created.map(Seconds::time);
        // A backup says nothing of what was made after it, such as the first half of a reinstall.
        let is_newer = |id: &InstallationId| {
            self.get(*id).only_seen_in().is_some_and(|earlier| created > Some(earlier.time))
        };
        if installations.is_empty() || (!self.remembered.is_empty() && installations.iter().any(is_newer)) {
            return;
        }
        self.members.insert(record, installations, evidence);
        if let ([only], false) =
            (installations, matches!(evidence, Evidence::MadeInItsNamespace | Evidence::MadeAmongItsMembers))
        {
            self.note_creation(*only, record);
        }
        let mut parents = vec![record];
        while let Some(parent) = parents.pop() {
            for child in self.graph.children(parent).filter(|_| !parent.is_instance()) {
                let has_no_other_owner = || {
                    self.graph.inventory.parents(child).all(|owner| self.members.of(owner) == installations)
                };
                if !self.members.has(child)
                    && self.is_candidate(child)
                    && !child.is_instance()
                    && has_no_other_owner()
                {
                    self.members.insert(child, installations, Evidence::OwnedBy(parent.position));
                    parents.push(child);
                }
            }
        }
    }

    pub(super) fn add_anchor(&mut self, id: InstallationId, anchor: Anchor<'a>) {
        for account in anchor.accounts() {
            self.accounts.entry(account).or_default().add(id);
        }
        if !self.get(id).is_dependent {
            self.residents.entry(anchor.namespace).or_default().add(id);
        }
        self.get_mut(id).add_anchor(anchor);
    }

    pub(super) fn holders_of(&self, account: &ObjectKey) -> &[InstallationId] {
        let placed = || Some(self.members.of(self.graph.inventory.get(account)?));
        self.accounts.get(account).map(Claimants::all).or_else(placed).unwrap_or_default()
    }

    /// The installation that has a namespace to itself. Kubernetes' own namespaces are nobody's.
    pub(super) fn sole_resident(&self, namespace: &str) -> Option<InstallationId> {
        self.residents.get(namespace).filter(|_| !is_system_namespace(namespace))?.only()
    }
}

pub(super) fn is_system_namespace(name: &str) -> bool {
    matches!(name, "default" | "kube-node-lease" | "kube-public" | "kube-system")
}

/// A claim by one installation alone.
pub(super) fn claim_by(id: InstallationId, evidence: Evidence) -> (Claimants, Evidence) {
    ([id].into_iter().collect(), evidence)
}
