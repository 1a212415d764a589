//! Which installation controls each CRD. Clients, and operators that integrate with one another, have rights on it too.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::anchor::Anchor;
use super::evidence::Evidence;
use super::installation::InstallationId;
use super::members::Claimants;
use super::rights::{Definitions, Right, group_of, may_write_anything};
use super::search::Search;
use super::words::{is_domain_of, project_of};
use crate::graph::Via;
use crate::model::kinds::CRD;
use crate::model::record::facts::Facts;
use crate::model::{Position, Record};

/// What each installation may do with custom resources.
#[derive(Default)]
pub(super) struct Rights<'a> {
    /// By CRD.
    named: HashMap<Position, BTreeMap<InstallationId, Right>>,
    pub(super) with_wildcards: HashSet<InstallationId>,
    /// Those that control a CRD in a domain of their own.
    with_own_api: HashSet<InstallationId>,
    /// The API groups in which each may write a CRD that was made with it.
    made_with: HashSet<(InstallationId, &'a str)>,
}

impl Rights<'_> {
    pub(super) fn names(&self, id: InstallationId, crd: &Record) -> bool {
        self.named.get(&crd.position).is_some_and(|rights| rights.contains_key(&id))
    }

    pub(super) fn updates(&self, id: InstallationId, crd: &Record) -> bool {
        self.named.get(&crd.position).and_then(|rights| rights.get(&id)) > Some(&Right::Uses)
    }
}

impl<'a> Search<'_, 'a> {
    pub(super) fn rights(&self, definitions: &Definitions<'a>) -> Rights<'a> {
        let mut rights = Rights::default();
        for (binding, role) in self.grants() {
            let holders = || binding.accounts.iter().flat_map(|account| self.holders_of(account)).copied();
            if may_write_anything(role) {
                rights.with_wildcards.extend(holders());
            }
            for (crd, right) in definitions.rights_of(role) {
                for id in holders() {
                    let known = rights.named.entry(crd.position).or_default().entry(id).or_insert(right);
                    *known = right.max(*known);
                    if right > Right::Uses
                        && !rights.with_own_api.contains(&id)
                        && self.has_domain(id, group_of(crd))
                    {
                        rights.with_own_api.insert(id);
                    }
                    if right > Right::Uses && self.was_made_with(id, crd) {
                        rights.made_with.insert((id, group_of(crd)));
                    }
                }
            }
        }
        rights
    }

    /// Whether an API group is named after the installation.
    pub(super) fn has_domain(&self, id: InstallationId, group: &str) -> bool {
        self.all_names(id).any(|name| is_domain_of(group, name))
    }

    /// Whether the group has its very name, as a client's seldom does.
    pub(super) fn has_exact_domain(&self, id: InstallationId, group: &str) -> bool {
        self.all_names(id).any(|name| name == project_of(group))
    }

    fn all_names(&self, id: InstallationId) -> impl Iterator<Item = &str> {
        let installation = self.get(id);
        let labelled = installation.labels.iter().map(|(_, value)| *value);
        let own = installation
            .namespaces()
            .into_iter()
            .filter(move |namespace| self.sole_resident(namespace) == Some(id));
        let declared = installation.release.iter().map(|release| release.name.as_str());
        installation.names.iter().copied().chain(labelled).chain(own).chain(declared)
    }

    pub(super) fn add_controlled(&mut self, rights: &Rights) {
        let mut by_manager = HashMap::<_, Claimants>::default();
        for id in self.ids() {
            for manager in
                self.get(id).anchors.iter().filter(|anchor| anchor.is_workload()).flat_map(Anchor::managers)
            {
                by_manager.entry(manager).or_default().add(id);
            }
        }
        for crd in self.graph.inventory.of_kind(&CRD) {
            let Facts::Crd(definition) = &crd.facts else { continue };
            let managers =
                self.graph.inventory.of_kind(&definition.defines).iter().flat_map(|instance| match &instance
                    .facts
                {
                    Facts::Instance { controllers } => &**controllers,
                    _ => &[],
                });
            let writers: Claimants = managers.filter_map(|manager| by_manager.get(manager)?.only()).collect();
            let (controllers, evidence) = self.controllers_of(crd, rights, writers.all());
            let listed: Claimants =
                controllers.iter().copied().filter(|id| !self.get(*id).is_dependent).collect();
            if self.is_open(crd) {
                self.place(crd, listed.all(), evidence);
            }
            self.controllers.insert(crd.position, controllers);
        }
    }

    /// `writers` have been seen to write the status or finalizers of its instances.
    fn controllers_of(
        &self,
        crd: &Record,
        rights: &Rights,
        writers: &[InstallationId],
    ) -> (Vec<InstallationId>, Evidence) {
        let mut claims = rights.named.get(&crd.position).cloned().unwrap_or_default();
        let by_rights = claims.values().any(|right| *right >= Right::Finalizers);
        claims.extend(writers.iter().map(|id| (*id, Right::Status)));
        // One with an API of its own only integrates with another's, and many implement those of Kubernetes' own projects.
        let group = group_of(crd);
        let is_guest = |id| {
            !self.has_domain(id, group) && (rights.with_own_api.contains(&id) || group.ends_with("k8s.io"))
        };
        let is_credible = |&(id, right): &(InstallationId, Right)| {
            let is_made_with_it = rights.made_with.contains(&(id, group));
            match right {
                _ if self.is_an_operand_of(id, group) => false,
                // A proxy only reads its own configuration.
                Right::Uses => self.has_exact_domain(id, group) && self.was_made_ahead_of(id, crd),
                _ if is_guest(id) => {
                    (right == Right::Status && is_made_with_it) || self.was_made_only_with(id, crd)
                }
                Right::Updates => {
                    (is_made_with_it && self.get(id).is_living())
                        || self.has_domain(id, group)
                        || self.is_named_after_kind(id, crd)
                }
                Right::Finalizers | Right::Status => true,
            }
        };
        let credible: Vec<_> = claims.into_iter().filter(is_credible).collect();
        let strength = |&(id, right): &(InstallationId, Right)| {
            let installation = self.get(id);
            (
                !is_guest(id),
                right.min(Right::Finalizers),
                installation.is_living(),
                !installation.is_dependent,
            )
        };
        let Some(best) = credible.iter().map(strength).max() else {
            return self.by_wildcard_rights(crd, rights);
        };
        let evidence = match best {
            (_, Right::Finalizers, ..) if by_rights => Evidence::ControlledByRights,
            (_, Right::Finalizers, ..) => Evidence::ControlledByManager,
            (_, Right::Uses, ..) => Evidence::ReadByIt,
            _ => Evidence::WrittenByIt,
        };
        (credible.iter().filter(|claim| strength(claim) == best).map(|(id, _)| *id).collect(), evidence)
    }

    /// They prove nothing, but with nobody else's claim they support that it was made in one go with the installation.
    fn by_wildcard_rights(&self, crd: &Record, rights: &Rights) -> (Vec<InstallationId>, Evidence) {
        let is_named_in_its_role = |id| {
            let roles = self.graph.rbac.roles_naming_definition(crd);
            roles.iter().any(|role| {
                self.was_made_with(id, role)
                    && self.graph.users(role).all(|user| user.via == Via::Aggregation)
                    && self.has_its_name(id, role)
            })
        };
        let is_its_own = |id: &InstallationId| {
            self.was_made_with(*id, crd)
                && !self.has_foreign_label(*id, crd)
                && (self.was_made_only_with(*id, crd)
                    || self.has_domain(*id, group_of(crd))
                    || is_named_in_its_role(*id))
        };
        let only = rights.with_wildcards.iter().copied().filter(is_its_own).collect::<Claimants>().only();
        (only.into_iter().collect(), Evidence::MadeWithItsWildcardRights)
    }

    /// A database's own Pods may write its status, and outlive the operator.
    fn is_an_operand_of(&self, id: InstallationId, group: &str) -> bool {
        let installation = self.get(id);
        installation.is_dependent
            && installation
                .workloads()
                .flat_map(|workload| workload.owner_references.iter())
                .any(|owner| owner.kind.group == group)
    }

    fn is_named_after_kind(&self, id: InstallationId, crd: &Record) -> bool {
        let Facts::Crd(definition) = &crd.facts else { return false };
        let kind = definition.defines.kind.to_lowercase();
        self.get(id).names.iter().any(|name| name.starts_with(kind.as_str()))
    }
}
