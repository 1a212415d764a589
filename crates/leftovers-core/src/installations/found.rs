//! The installations of one reading, and the order in which evidence is weighed.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::evidence::Evidence;
use super::history::History;
use super::installation::{Installation, InstallationId};
use super::labelled::LabelIndex;
use super::members::Members;
use super::rights::Definitions;
use super::search::Search;
use crate::graph::Graph;
use crate::inventory::Inventory;
use crate::model::kinds::{CRD, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::{Position, Record};

/// From a role, by its binding, to an account is three.
const LONGEST_CHAIN: usize = 8;

pub(crate) struct Installations<'a> {
    pub(super) inventory: &'a Inventory,
    all: Vec<Installation<'a>>,
    is_listed: Vec<bool>,
    members: Members,
    controllers: HashMap<Position, Vec<InstallationId>>,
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
    /// An object stays where it is first placed, so the stronger evidence comes first.
    pub(crate) fn find(graph: &Graph<'a>, history: &'a History) -> Self {
        let (mut search, mut labels) = (Search::new(graph, history), LabelIndex::default());
        let definitions = Definitions::new(graph.inventory);
        let mut releases = search.add_declared();
        search.add_workloads();
        search.add_accounts();
        search.index_labels(&mut labels, Installation::is_living);

        search.add_remains(&mut releases, &labels, &definitions);
        search.add_accounts();
        search.index_labels(&mut labels, |installation| !installation.is_living());
        search.index_labels_of_releases(&mut labels);
        search.note_creation_of_namespaces();

        // A label comes before use, since an installation may use a role or a class that another has shipped.
        search.add_labelled(&labels);
        search.add_wired();
        search.add_marked_children();
        let dedicated = search.with_a_dedicated_namespace();
        search.add_namespace_contents(&dedicated);
        search.add_accounts();
        search.add_wired();

        // The CRDs that are plainly its own show when the others were made.
        search.add_controlled(&search.rights(&definitions));
        let rights = search.rights(&definitions);
        search.add_controlled(&rights);
        search.add_shipped(&definitions, &rights);
        search.add_classes();
        search.add_spare_roles();
        search.add_uncontrolled_crds(&definitions);
        search.add_namespaces(&labels, &dedicated);

        let is_listed = search.judge_states();
        search.name_all(&search.ids().filter(|id| is_listed[id.index()]).collect::<Vec<_>>());
        let Search { installations: all, members, controllers, .. } = search;
        Self { inventory: graph.inventory, all, is_listed, members, controllers, domains: OnceCell::new() }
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
