//! What an installation ships without using it: its other CRDs, and roles for those who use them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::controls::Rights;
use super::evidence::Evidence;
use super::installation::{Installation, InstallationId};
use super::labelled::LabelIndex;
use super::labels;
use super::members::Claimants;
use super::rights::{Definitions, group_of};
use super::search::{Search, claim_by};
use super::words::project_of;
use crate::graph::Via;
use crate::model::Record;
use crate::model::kinds::{API_SERVICE, CLUSTER_ROLE, CRD, GroupKind, ROLES};
use crate::model::record::facts::Facts;

impl<'a> Search<'_, 'a> {
    pub(super) fn add_shipped(&mut self, definitions: &Definitions<'a>, rights: &Rights) {
        // A role may name CRDs of both sorts, and be the only tie of those that nobody controls.
        self.add_spare_crds(rights);
        self.add_offered_roles(definitions);
        self.add_spare_crds(rights);
    }

    fn add_spare_crds(&mut self, rights: &Rights) {
        let mut by_project = HashMap::<_, BTreeMap<_, Vec<_>>>::default();
        for crd in self.graph.inventory.of_kind(&CRD) {
            for id in self.members.of(crd) {
                by_project.entry(project_of(group_of(crd))).or_default().entry(*id).or_default().push(crd);
            }
        }
        self.place_each(&[&CRD], |search, crd| {
            let rivals = by_project.get(project_of(group_of(crd)))?;
            let is_controlled =
                search.controllers.get(&crd.position).is_some_and(|others| !others.is_empty());
            let strength = |(id, own): (&InstallationId, &Vec<&Record>)| {
                Some((search.tie_to_spare(*id, crd, own, rights)?, *id))
            };
            let ties: Vec<_> = rivals.iter().filter_map(strength).filter(|_| !is_controlled).collect();
            let (best, _) = ties.iter().max()?;
            let strongest: Claimants =
                ties.iter().filter(|(tie, _)| tie == best).map(|(_, id)| *id).collect();
            // Copies of one operator share all their CRDs. Between two that only share a group, nothing decides.
            let own = |id| rivals.get(id).map(|own| own.iter().map(|crd| crd.position).collect::<Vec<_>>());
            strongest
                .all()
                .windows(2)
                .all(|pair| own(&pair[0]) == own(&pair[1]))
                .then_some((strongest.clone(), Evidence::InItsGroup))
        });
    }

    /// How strongly a CRD that nobody controls is tied to an installation with CRDs of the same project, if at all.
    fn tie_to_spare(
        &self,
        id: InstallationId,
        crd: &Record,
        own: &[&Record],
        rights: &Rights,
    ) -> Option<[bool; 3]> {
        let is_labelled = |crd: &Record| labels::all_identifying(crd).next().is_some();
        // A project can ship several operators under one group, each with its own labels.
        if self.has_foreign_label(id, crd) || (!is_labelled(crd) && own.iter().all(|crd| is_labelled(crd))) {
            return None;
        }
        let roles = self.graph.rbac.roles_naming_definition(crd);
        let is_named = rights.names(id, crd) || roles.iter().any(|role| self.members.of(role).contains(&id));
        let is_same_group = own.iter().any(|other| group_of(other) == group_of(crd));
        let is_made_with_it =
            self.was_made_with(id, crd) || own.iter().any(|other| other.created == crd.created);
        let is_tied = if is_same_group {
            let controls_one = own
                .iter()
                .any(|other| self.controllers.get(&other.position).is_some_and(|all| all.contains(&id)));
            (is_named || is_made_with_it) && (controls_one || self.has_domain(id, group_of(crd)))
        } else {
            let is_its_domain = self.has_domain(id, group_of(crd));
            (is_named && is_made_with_it && (is_its_domain || rights.updates(id, crd)))
                || (is_its_domain && self.was_made_only_with(id, crd))
                || (is_made_with_it && self.has_exact_domain(id, group_of(crd)))
        };
        is_tied.then(|| [is_same_group, is_named, self.was_made_only_with(id, crd)])
    }

    pub(super) fn add_offered_roles(&mut self, definitions: &Definitions<'a>) {
        let inventory = self.graph.inventory;
        let aggregated: HashMap<_, _> = (inventory.of_kind(&API_SERVICE).iter())
            .filter_map(|api| Some((api.key.name.split_once('.')?.1, api)))
            .filter(|(_, api)| self.members.has(api))
            .collect();
        self.place_each(&ROLES, |search, record| {
            let Facts::Role(role) = &record.facts else { return None };
            let users = || search.graph.users(record);
            let aggregators = || users().filter(|user| user.via == Via::Aggregation).map(|user| user.record);
            if users().any(|user| user.via == Via::Reference) && aggregators().next().is_none() {
                return None;
            }
            let groups = || role.rules.iter().flat_map(|rule| &rule.groups);
            let apis = groups().filter_map(|group| aggregated.get(group.as_str()).copied());
            let mut named: Vec<_> = definitions.rights_of(role).map(|(crd, _)| crd).chain(apis).collect();
            named.sort_by_key(|other| other.position);
            let (claimants, evidence) = match named.iter().find(|other| search.members.has(other)) {
                Some(first) => {
                    let holders = search.members.of(first);
                    let is_its_own = |other: &&Record| {
                        search.members.of(other) == holders
                            || (!search.members.has(other) && group_of(other) == group_of(first))
                    };
                    let only_custom = groups().all(|group| GroupKind::new(group, "").is_custom());
                    (only_custom && named.iter().all(is_its_own))
                        .then_some((holders, Evidence::NamesItsCrd(first.position)))
                }
                None => aggregators()
                    .find(|role| search.members.has(role))
                    .map(|own| (search.members.of(own), Evidence::AggregatedBy(own.position))),
            }?;
            let is_at_home = |id: &InstallationId| {
                record.key.namespace.is_empty() || search.sole_resident(&record.key.namespace) == Some(*id)
            };
            claimants
                .iter()
                .all(|id| is_at_home(id) && !search.is_labelled_as_another(*id, record))
                .then(|| (claimants.iter().copied().collect(), evidence))
        });
    }

    /// The CRDs that are left make installations of their own, by their label or else their API group.
    pub(super) fn add_uncontrolled_crds(&mut self, definitions: &Definitions<'a>) {
        let (mut made, mut index) = (HashMap::default(), LabelIndex::default());
        for crd in self.graph.inventory.of_kind(&CRD) {
            if self.is_open(crd) {
                let label = labels::all_identifying(crd).next().map(|(_, value)| value);
                let name = label.unwrap_or(group_of(crd));
                let id = *made.entry(name).or_insert_with(|| self.add(Installation::named(name)));
                self.place(crd, &[id], Evidence::NoController);
                self.add_labels(&mut index, id, crd, "");
            }
        }
        if !made.is_empty() {
            self.place_each(&[&CLUSTER_ROLE], |search, role| {
                Some(claim_by(search.identified_by_labels(role, &index)?, Evidence::Labelled))
            });
            self.add_offered_roles(definitions);
        }
    }
}
