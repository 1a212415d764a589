//! What is known so far of the installations and their members. Evidence only reads it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::anchor::{Anchor, Sign};
use super::claim::{Evidence, Strength};
use super::history::{History, Remembered};
use super::installation::{Installation, InstallationId};
use super::label_index::{CROWD, LabelIndex};
use super::labels::{self, INSTANCE, NAME, PART_OF};
use super::members::{Claimants, Members};
use super::rights::Definitions;
use super::times::Times;
use super::words::{first_word, is_domain_of, is_named_after, project_of};
use crate::graph::Graph;
use crate::model::kinds::{BINDINGS, CRD, GroupKind, NAMESPACE, NODE, WORKLOADS};
use crate::model::record::facts::{Binding, Facts, Role};
use crate::model::{ObjectKey, Position, Record};
use crate::tools::{Tool, keep, olm};

/// Worked out once, so that the passes over all records read only those that concern them.
#[derive(Clone, Copy, PartialEq)]
enum Eligibility {
    /// It is Kubernetes' own, a Node, a synced copy, an `OperatorGroup`'s role, or going with its namespace.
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
        } else if graph.is_kubernetes_managed(record)
            || keep::is_synced_copy(record)
            || olm::names_another_kind_of_owner(record)
        {
            Self::Never
        } else {
            Self::Open
        }
    }
}

/// Decides between two claims on one object, by its first field before its second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    standing: Standing,
    strength: Strength,
}

/// What runs outranks what is marked. The weakest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// A stale mark, any claim by what no longer runs, or a coincidence.
    Weak,
    /// An installation with a workload uses the object, controls it, or has its label.
    Living,
    /// The object is an anchor, or is declared by a release that still exists or still runs.
    Settled,
}

pub(super) struct View<'g, 'a> {
    pub(super) graph: &'g Graph<'a>,
    pub(super) definitions: Definitions<'a>,
    pub(super) remembered: HashMap<&'a ObjectKey, Remembered<'a>>,
    /// By position.
    eligibility: Vec<Eligibility>,
    pub(super) installations: Vec<Installation<'a>>,
    pub(super) members: Members,
    pub(super) times: Times,
    pub(super) labels: LabelIndex<'a>,
    /// Who runs as each account, or ran as it.
    pub(super) accounts: HashMap<&'a ObjectKey, Claimants>,
    /// Whose anchors each namespace has.
    pub(super) residents: HashMap<&'a str, Claimants>,
    /// By namespace, the installations that OLM has installed there and whose CSV is gone.
    pub(super) lost_releases: HashMap<String, Vec<InstallationId>>,
    /// The namespaces that hold a loose end of an installation which is at home elsewhere.
    pub(super) with_strays: HashSet<&'a str>,
    /// The objects that name an owner which is no deploy tool.
    pub(super) with_other_owners: Vec<&'a Record>,
    /// The objects whose marks are stale, each with the installation that they name.
    pub(super) stale: BTreeMap<Position, InstallationId>,
}

/// The installations.
impl<'g, 'a> View<'g, 'a> {
    pub(super) fn new(graph: &'g Graph<'a>, history: &'a History) -> Self {
        let inventory = graph.inventory;
        Self {
            graph,
            definitions: Definitions::new(inventory),
            remembered: history.gone_from(inventory),
            eligibility: inventory.records().iter().map(|record| Eligibility::of(graph, record)).collect(),
            installations: Vec::new(),
            members: Members::new(inventory.records().len()),
            times: Times::default(),
            labels: LabelIndex::default(),
            accounts: HashMap::default(),
            residents: HashMap::default(),
            lost_releases: HashMap::default(),
            with_strays: HashSet::default(),
            with_other_owners: Vec::new(),
            stale: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, installation: Installation<'a>) -> InstallationId {
        let id = InstallationId::at(self.installations.len());
        let lost = installation.release.as_ref().filter(|_| installation.has_lost_its_release());
        if let Some(release) = lost.filter(|release| release.tool == Tool::Olm) {
            self.lost_releases.entry(release.namespace.clone()).or_default().push(id);
        }
        self.installations.push(installation);
        id
    }

    pub(super) fn add_anchor(&mut self, id: InstallationId, anchor: Anchor<'a>) {
        for account in anchor.accounts() {
            self.accounts.entry(account).or_default().add(id);
        }
        if !self.get(id).is_dependent {
            // A stray lock does not make a namespace a shared one.
            if anchor.sign != Sign::DeadLock || !self.residents.contains_key(anchor.namespace) {
                self.residents.entry(anchor.namespace).or_default().add(id);
            }
            self.times.note(id, anchor.record);
        }
        self.get_mut(id).add_anchor(anchor);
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

    /// The installation that has a namespace to itself. Kubernetes' own namespaces are nobody's.
    pub(super) fn sole_resident(&self, namespace: &str) -> Option<InstallationId> {
        let only = self.residents.get(namespace).filter(|_| !is_system_namespace(namespace))?.only();
        only.filter(|id| !self.get(*id).is_living() || !self.with_strays.contains(namespace))
    }

    /// The Namespace that was made just before an installation, for it alone. It shows when the install began.
    pub(super) fn first_namespace(&self, id: InstallationId, times: &Times) -> Option<&'a Record> {
        let main =
            self.get(id).anchors.first().filter(|main| self.sole_resident(main.namespace) == Some(id))?;
        self.graph
            .inventory
            .namespace(main.namespace)
            .filter(|namespace| times.was_made_ahead_of(id, namespace))
    }
}

/// The objects, and whose they are.
impl<'a> View<'_, 'a> {
    /// Whether it could belong to any installation.
    pub(super) fn is_candidate(&self, record: &Record) -> bool {
        self.eligibility[record.position.index()] != Eligibility::Never
    }

    pub(super) fn follows_its_owner(&self, record: &Record) -> bool {
        self.eligibility[record.position.index()] == Eligibility::WithItsOwner
    }

    /// Whether any evidence but a declaration could still decide whose it is.
    pub(super) fn is_open(&self, record: &Record) -> bool {
        self.eligibility[record.position.index()] == Eligibility::Open
            && self.rank_of(record).is_none_or(|rank| rank.standing != Standing::Settled)
    }

    pub(super) fn is_unplaced(&self, record: &Record) -> bool {
        self.is_open(record) && !self.members.has(record)
    }

    /// The open objects of these kinds.
    pub(super) fn open(&self, kinds: &[&GroupKind]) -> impl Iterator<Item = &'a Record> + use<'_, 'a> {
        self.graph.inventory.of_kinds(kinds).filter(|record| self.is_open(record))
    }

    pub(super) fn rank(&self, id: InstallationId, evidence: Evidence) -> Rank {
        let (installation, strength) = (self.get(id), evidence.strength());
        let standing = if strength == Strength::Anchor
            || (strength >= Strength::Listed && !installation.has_stale_marks())
        {
            Standing::Settled
        } else if strength >= Strength::Controls && installation.is_living() {
            Standing::Living
        } else {
            Standing::Weak
        };
        Rank { standing, strength }
    }

    /// That of the claim by which the object is placed.
    pub(super) fn rank_of(&self, record: &Record) -> Option<Rank> {
        Some(self.rank(*self.members.of(record).first()?, self.members.evidence(record)?))
    }

    /// The installations of all of `records`, if each has one.
    pub(super) fn all_placed<'r>(&self, records: impl IntoIterator<Item = &'r Record>) -> Option<Claimants> {
        let mut claimants = Claimants::default();
        for record in records {
            let placed = Some(self.members.of(record)).filter(|placed| !placed.is_empty())?;
            claimants.extend(placed.iter().copied());
        }
        Some(claimants)
    }

    pub(super) fn holders_of(&self, account: &ObjectKey) -> &[InstallationId] {
        let placed = || Some(self.members.of(self.graph.inventory.get(account)?));
        self.accounts.get(account).map(Claimants::all).or_else(placed).unwrap_or_default()
    }

    /// The role of a binding, present or remembered.
    pub(super) fn role_of(&self, binding: &Binding) -> Option<&'a Record> {
        let present = self.graph.inventory.lookup(&binding.role).present();
        present.or_else(|| Some(self.remembered.get(&binding.role)?.0))
    }

    /// Each binding, present or remembered, with its role. What Kubernetes aggregates into `admin` says nothing of
    /// whoever holds that, and nor does a role that is known to be another installation's.
    pub(super) fn grants(&self) -> impl Iterator<Item = (&'a Binding, &'a Role)> {
        let inventory = self.graph.inventory;
        let present = inventory.of_kinds(&BINDINGS).filter(|record| self.is_candidate(record));
        present.chain(self.remembered.values().map(|(record, _)| *record)).filter_map(move |record| {
            let Facts::Binding(binding) = &record.facts else { return None };
            let Facts::Role(role) = &self.role_of(binding)?.facts else { return None };
            let is_borrowed = inventory.lookup(&binding.role).present().is_some_and(|record| {
                let owners = self.members.of(record);
                let holders =
                    binding.accounts.first().map(|account| self.holders_of(account)).unwrap_or_default();
                let is_anothers = !owners.is_empty()
                    && !holders.is_empty()
                    && !holders.iter().any(|id| owners.contains(id));
                (!self.is_candidate(record) && !role.aggregates.is_empty())
                    || (is_anothers && !self.stale.contains_key(&record.position))
            });
            (!is_borrowed).then_some((&**binding, &**role))
        })
    }
}

/// Labels and names.
impl View<'_, '_> {
    /// The one installation that the object's labels point at.
    pub(super) fn identified_by_labels(&self, record: &Record, index: &LabelIndex) -> Option<InstallationId> {
        index.best_match(record, |id| self.may_have_labelled(id, record))
    }

    /// Every living installation that the object's labels could point at. Of a crowd, a few stand for all.
    pub(super) fn living_with_labels_of<'s>(
        &'s self,
        record: &'s Record,
    ) -> impl Iterator<Item = InstallationId> {
        let carriers =
            self.labels.carriers(&record.key.namespace, record).chain(self.labels.carriers("", record));
        let living =
            carriers.flat_map(|all| all.iter().copied().filter(|id| self.get(*id).is_living()).take(CROWD));
        living.filter(|id| self.may_have_labelled(*id, record))
    }

    /// Some platforms give all that they install one `part-of`. What has a name of its own and came at another time is then
    /// another product.
    fn may_have_labelled(&self, id: InstallationId, record: &Record) -> bool {
        let is_another_product = labels::identifying(record, NAME)
            .filter(|name| !record.is(&CRD) || *name != record.key.name)
            .is_some_and(|name| {
                !self.carries(id, record, INSTANCE)
                    && !self.get(id).known_by.has_one_like(name)
                    && !self.times.was_made_with(id, record)
            });
        !is_another_product && !self.is_labelled_as_another(id, record)
    }

    pub(super) fn carries(&self, id: InstallationId, record: &Record, key: &str) -> bool {
        labels::identifying(record, key).is_some_and(|value| self.get(id).labels.contains(&(key, value)))
    }

    /// Whether it says that it is part of something else, or of another instance.
    pub(super) fn is_labelled_as_another(&self, id: InstallationId, record: &Record) -> bool {
        [PART_OF, INSTANCE].iter().any(|key| {
            let has_key = !self.get(id).labels.between(&(key, ""), &(key, "\u{10ffff}")).is_empty();
            has_key && labels::identifying(record, key).is_some() && !self.carries(id, record, key)
        })
    }

    /// Whether it has a label that identifies something, and none that identifies this installation.
    pub(super) fn has_foreign_label(&self, id: InstallationId, record: &Record) -> bool {
        let mut keys = labels::all_identifying(record).map(|(key, _)| key).peekable();
        keys.peek().is_some() && !keys.any(|key| self.carries(id, record, key))
    }

    /// Whether the object's name has the word that the installation's parts begin with.
    pub(super) fn has_its_name(&self, id: InstallationId, record: &Record) -> bool {
        let has_word = |word| record.key.name.split(['-', ':', '.']).any(|own| own == word);
        self.get(id).names.iter().filter_map(|name| first_word(name)).any(has_word)
    }

    /// As [`Self::has_its_name`], but not by the names of its accounts.
    pub(super) fn is_named_like_an_anchor(&self, id: InstallationId, record: &Record) -> bool {
        let (installation, name) = (self.get(id), &record.key.name);
        installation.anchor_names.gave_its_name_to(name)
            || installation.release.iter().any(|release| is_named_after(name, &release.name))
    }

    /// Whether an API group is named after the installation.
    pub(super) fn has_domain(&self, id: InstallationId, group: &str) -> bool {
        self.get(id).known_by.has_domain(group) || self.places(id).any(|name| is_domain_of(group, name))
    }

    /// Whether the group has the installation's very name, as a client's seldom does.
    pub(super) fn has_exact_domain(&self, id: InstallationId, group: &str) -> bool {
        let project = project_of(group);
        self.get(id).known_by.has(project) || self.places(id).any(|name| name == project)
    }

    /// The names of its own namespaces and of its release.
    fn places(&self, id: InstallationId) -> impl Iterator<Item = &str> {
        let installation = self.get(id);

        let namespaces = installation.namespaces().into_iter();
        let own = namespaces.filter(move |namespace| self.sole_resident(namespace) == Some(id));
        let declared = installation.release.iter().map(|release| release.name.as_str());
        own.chain(declared)
    }
}

pub(super) fn is_system_namespace(name: &str) -> bool {
    matches!(name, "default" | "kube-node-lease" | "kube-public" | "kube-system")
}
