//! The installations of one reading, and their members.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::claim::Evidence;
use super::evidence::controls::Control;
use super::evidence::{SOURCES, labelled, namespaces, ships};
use super::history::History;
use super::identify::{Focus, identify, uncontrolled};
use super::installation::{Installation, InstallationId, State};
use super::members::Members;
use super::outside::OutsideLocks;
use super::resolve::{place, resolve};
use super::view::View;
use super::{confidence, controllers, names, state};
use crate::graph::Graph;
use crate::inventory::Inventory;
use crate::model::kinds::{CRD, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::{Position, Record};

/// How many links of evidence to follow. Real chains have about three.
const LONGEST_CHAIN: usize = 8;

pub(crate) struct Installations<'a> {
    pub(super) inventory: &'a Inventory,
    all: Vec<Installation<'a>>,
    is_listed: Vec<bool>,
    members: Members,
    /// By CRD.
    controllers: HashMap<Position, Vec<InstallationId>>,
    /// By CRD.
    possible_controllers: HashMap<Position, Vec<&'a Record>>,
    /// The objects that have the labels of several living installations, each with one of those.
    contested: HashMap<Position, InstallationId>,
    pub(super) outside: OutsideLocks<'a>,
    /// By namespace, a removed installation that ran there.
    pub(super) vacated: HashMap<&'a str, InstallationId>,
    /// The installation that was made of the parts of an `uninstall`'s target.
    pub(crate) target: Option<InstallationId>,
    /// Most clusters give no cause to ask, so it is made on first use.
    pub(super) domains: OnceCell<Domains>,
}

/// An installation's names, each under its first distinctive word, and the API groups of its CRDs.
#[derive(Default)]
pub(super) struct Domains {
    pub(super) names: HashMap<String, Vec<(InstallationId, String)>>,
    pub(super) groups: HashMap<String, BTreeSet<InstallationId>>,
}

impl<'a> Installations<'a> {
    pub(crate) fn find(graph: &Graph<'a>, history: &'a History) -> Self {
        Self::find_with(graph, history, &Focus::default())
    }

    pub(super) fn find_with(graph: &Graph<'a>, history: &'a History, focus: &Focus<'a>) -> Self {
        let mut view = View::new(graph, history);
        let target = identify(&mut view, focus);
        let mut claims = resolve(&mut view, &SOURCES);

        let control = Control::find(&view);
        let known = view.installations.len();
        claims.extend(uncontrolled::add(&mut view, |crd| !control.controllers_of(crd).is_empty()));
        if view.installations.len() > known {
            let mut roles = ships::offered_roles(&view);
            place(&mut view, &mut roles);
            claims.append(&mut roles);
        }
        let certain_times = confidence::judge(&mut view, claims);
        namespaces::judge(&mut view, &certain_times);

        let outside = OutsideLocks::find(&view);
        let mut is_listed = state::judge(&mut view, &outside);
        if let Some(id) = target {
            is_listed[id.index()] = true;
        }
        let listed: Vec<_> = view.ids().filter(|id| is_listed[id.index()]).collect();
        names::name_all(&mut view, &listed);
        let removed = listed.iter().filter(|id| view.get(**id).state == State::Removed);
        let vacated = removed
            .flat_map(|id| view.get(*id).anchors.iter().map(|anchor| (anchor.namespace, *id)))
            .collect();
        Self {
            inventory: graph.inventory,
            possible_controllers: controllers::possible(&view, &control, &outside),
            contested: labelled::contested(&view),
            controllers: control.into_controllers(),
            all: view.installations,
            members: view.members,
            is_listed,
            outside,
            vacated,
            target,
            domains: OnceCell::new(),
        }
    }

    pub(crate) fn get(&self, id: InstallationId) -> &Installation<'a> {
        &self.all[id.index()]
    }

    fn listed(&self, ids: &[InstallationId]) -> impl Iterator<Item = InstallationId> {
        ids.iter().copied().filter(|id| self.is_listed[id.index()])
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = InstallationId> {
        (0..self.all.len()).filter(|index| self.is_listed[*index]).map(InstallationId::at)
    }

    pub(crate) fn named(&self, name: &str) -> Option<InstallationId> {
        self.ids().find(|id| self.get(*id).name == name)
    }

    /// In key order.
    pub(crate) fn members_of(&self, id: InstallationId) -> impl Iterator<Item = &'a Record> {
        self.inventory.records().iter().filter(move |record| self.members.of(record).contains(&id))
    }

    /// More than one if it is shared.
    pub(crate) fn of(&self, record: &Record) -> impl Iterator<Item = InstallationId> {
        self.listed(self.members.of(record))
    }

    pub(crate) fn evidence(&self, record: &Record) -> Option<Evidence> {
        self.members.evidence(record)
    }

    /// Whether it is a member of that installation on more than a guess.
    pub(crate) fn is_certain(&self, id: InstallationId, record: &Record) -> bool {
        self.members.is_certain(id, record)
    }

    /// An installation that runs or may, and that has the object as a member or could.
    pub(crate) fn running_with(&self, record: &Record) -> Option<&Installation<'a>> {
        let ids = self.of(record).chain(self.contesting(record));
        ids.map(|id| self.get(id)).find(|installation| installation.may_run())
    }

    /// A living installation that is not among its holders, and could have it by its labels.
    pub(crate) fn contesting(&self, record: &Record) -> Option<InstallationId> {
        self.contested.get(&record.position).copied().filter(|id| self.is_listed[id.index()])
    }

    /// The workloads that could control a CRD, and the accounts and locks that stand for a controller outside the cluster.
    pub(crate) fn possible_controllers(&self, crd: &Record) -> &[&'a Record] {
        self.possible_controllers.get(&crd.position).map_or(&[], Vec::as_slice)
    }

    /// The names that an installation would take if its own were contested.
    pub(crate) fn possible_names(&self, id: InstallationId) -> Vec<String> {
        names::possible_names(self.inventory, self.get(id))
    }

    /// The member through which it belongs, if that merely appeared in the installation's namespace along with it.
    pub(crate) fn rests_on_coincidence(&self, record: &Record) -> Option<&'a Record> {
        let through = |member: &&'a Record| Some(self.inventory.record(self.evidence(member)?.through()?));
        let mut chain =
            std::iter::successors(Some(self.inventory.record(record.position)), through).take(LONGEST_CHAIN);
        chain.find(|member| self.evidence(member) == Some(Evidence::MadeInItsNamespace))
    }

    /// Those that control a CRD, whichever installed it.
    pub(crate) fn controllers_of(&self, crd: &Record) -> impl Iterator<Item = InstallationId> {
        self.listed(self.controllers.get(&crd.position).map(Vec::as_slice).unwrap_or_default())
    }

    /// Those that have it as a member, or control it.
    pub(crate) fn relying_on(&self, record: &Record) -> BTreeSet<InstallationId> {
        self.of(record).chain(self.controllers_of(record)).collect()
    }

    /// Each installation's, in key order.
    pub(crate) fn members(&self) -> HashMap<InstallationId, Vec<&'a Record>> {
        let mut members = HashMap::<_, Vec<_>>::default();
        for record in self.inventory.records() {
            self.of(record).for_each(|id| members.entry(id).or_default().push(record));
        }
        members
    }

    /// What users made with each installation: the instances of its CRDs, and the workloads that these own.
    pub(crate) fn dependents(&self, graph: &Graph<'a>) -> HashMap<InstallationId, Vec<&'a Record>> {
        let mut dependents = HashMap::<_, Vec<_>>::default();
        for crd in self.inventory.of_kind(&CRD) {
            let Facts::Crd(definition) = &crd.facts else { continue };
            for id in self.relying_on(crd) {
                let instances = self.inventory.of_kind(&definition.defines).iter();
                let with_workloads = instances.flat_map(|instance| {
                    [instance]
                        .into_iter()
                        .chain(graph.children(instance).filter(|child| child.is_any(&WORKLOADS)))
                });
                dependents
                    .entry(id)
                    .or_default()
                    .extend(with_workloads.filter(|record| !self.members.of(record).contains(&id)));
            }
        }
        for records in dependents.values_mut() {
            records.sort_by_key(|record| record.position);
            records.dedup_by_key(|record| record.position);
        }
        dependents
    }
}
