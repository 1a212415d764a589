//! Which installation controls each CRD. Clients, and operators that integrate with one another, have rights on it too.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::graph::Via;
use crate::installations::anchor::Anchor;
use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::InstallationId;
use crate::installations::members::Claimants;
use crate::installations::rights::{Right, may_write_anything};
use crate::installations::view::View;
use crate::model::kinds::CRD;
use crate::model::record::facts::Facts;
use crate::model::record::managers::Manager;
use crate::model::{Position, Record};

pub(super) fn claims(view: &View) -> Vec<Claim> {
    let control = Control::find(view);
    let claims = |crd: &Record| {
        let (controllers, evidence) = control.controllers.get(&crd.position)?;
        let listed: Claimants =
            controllers.iter().copied().filter(|id| !view.get(*id).is_dependent).collect();
        Some(Claim::by_each(crd, listed.all(), *evidence))
    };
    view.open(&[&CRD]).filter_map(claims).flatten().collect()
}

/// What each installation may do with custom resources, and who controls each CRD, whoever installed it.
#[derive(Default)]
pub(in crate::installations) struct Control<'a> {
    /// By CRD.
    rights: HashMap<Position, BTreeMap<InstallationId, Right>>,
    with_wildcards: HashSet<InstallationId>,
    /// The installations that may write a CRD in a domain of their own.
    with_own_api: HashSet<InstallationId>,
    /// The API groups in which each installation may write a CRD that was made with it.
    made_with: HashSet<(InstallationId, &'a str)>,
    /// By CRD.
    controllers: HashMap<Position, (Vec<InstallationId>, Evidence)>,
}

/// Decides between the installations with rights on one CRD, by its first field before the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(clippy::struct_excessive_bools, reason = "each is one step of the ranking")]
struct Authority {
    is_no_guest: bool,
    /// At most [`Right::Finalizers`], since a controller needs either that or the status.
    right: Right,
    has_its_domain: bool,
    is_living: bool,
    is_no_dependent: bool,
}

impl<'a> Control<'a> {
    pub(in crate::installations) fn find(view: &View<'_, 'a>) -> Self {
        let (mut control, crds) = (Self::default(), view.graph.inventory.of_kind(&CRD));
        if crds.is_empty() {
            return control;
        }
        control.read_rights(view);
        let mut by_manager = HashMap::<_, Claimants>::default();
        for id in view.ids() {
            let workloads = view.get(id).anchors.iter().filter(|anchor| anchor.is_workload());
            workloads
                .flat_map(Anchor::managers)
                .for_each(|manager| by_manager.entry(manager).or_default().add(id));
        }
        for crd in crds {
            let writers: Claimants =
                status_writers(view, crd).filter_map(|manager| by_manager.get(manager)?.only()).collect();
            let found =
                control.strongest(view, crd, writers.all()).or_else(|| control.by_wildcard_rights(view, crd));
            control.controllers.extend(found.map(|found| (crd.position, found)));
        }
        control
    }

    pub(in crate::installations) fn controllers_of(&self, crd: &Record) -> &[InstallationId] {
        self.controllers.get(&crd.position).map_or(&[], |(controllers, _)| controllers)
    }

    pub(in crate::installations) fn into_controllers(self) -> HashMap<Position, Vec<InstallationId>> {
        self.controllers.into_iter().map(|(crd, (controllers, _))| (crd, controllers)).collect()
    }

    pub(super) fn right(&self, id: InstallationId, crd: &Record) -> Option<Right> {
        self.rights.get(&crd.position)?.get(&id).copied()
    }

    /// An operator with an API of its own only integrates with another's.
    pub(in crate::installations) fn integrates_with(
        &self,
        view: &View,
        id: InstallationId,
        group: &str,
    ) -> bool {
        self.with_own_api.contains(&id) && !view.has_domain(id, group)
    }

    /// Many also implement the APIs of Kubernetes' own projects, such as the Gateway API.
    fn is_guest(&self, view: &View, id: InstallationId, group: &str) -> bool {
        self.integrates_with(view, id, group) || (group.ends_with("k8s.io") && !view.has_domain(id, group))
    }

    fn read_rights(&mut self, view: &View<'_, 'a>) {
        for (binding, role) in view.grants() {
            let holders = || binding.accounts.iter().flat_map(|account| view.holders_of(account)).copied();
            if may_write_anything(role) {
                self.with_wildcards.extend(holders());
            }
            for (crd, right) in view.definitions.rights_of(role) {
                for id in holders() {
                    let known = self.rights.entry(crd.position).or_default().entry(id).or_insert(right);
                    *known = right.max(*known);
                    // The rights of a shared account may be meant for a neighbour with a similar name.
                    let is_meant = || {
                        holders().all(|holder| holder == id)
                            || view.members.of(crd).contains(&id)
                            || view.has_exact_domain(id, crd.key.served_group())
                    };
                    if right > Right::Uses
                        && !self.with_own_api.contains(&id)
                        && view.has_domain(id, crd.key.served_group())
                        && is_meant()
                    {
                        self.with_own_api.insert(id);
                    }
                    // Little is left of a removed installation, and its CRDs may have come well before any of that.
                    let is_together = view.times.was_made_with(id, crd)
                        || (!view.get(id).is_living() && view.times.was_made_ahead_of(id, crd));
                    if right > Right::Uses && is_together {
                        self.made_with.insert((id, crd.key.served_group()));
                    }
                }
            }
        }
    }

    /// `writers` have been seen to write the status or finalizers of its instances.
    fn strongest(
        &self,
        view: &View,
        crd: &Record,
        writers: &[InstallationId],
    ) -> Option<(Vec<InstallationId>, Evidence)> {
        let mut rights = self.rights.get(&crd.position).cloned().unwrap_or_default();
        let is_by_rights = rights.values().any(|right| *right >= Right::Finalizers);
        rights.extend(writers.iter().map(|id| (*id, Right::Status)));

        // A CRD that is older than an installation, and was made together with another that may write it, is that other's.
        // One big apply also makes all CRDs first, so a guest's or a wildcard's time counts for less.
        let is_younger =
            |id: &InstallationId| crd.created < view.get(*id).began && !view.times.was_made_with(*id, crd);
        if rights.keys().any(is_younger) {
            let writers = rights.iter().filter(|(id, right)| {
                **right > Right::Uses && !self.is_guest(view, **id, crd.key.served_group())
            });
            let has_its_name = |id: InstallationId| {
                view.has_domain(id, crd.key.served_group())
                    || view.times.was_made_only_with(id, crd)
                    || view.stale.get(&crd.position) == Some(&id)
            };
            let almighty = self.with_wildcards.iter().filter(|id| has_its_name(**id));
            if writers.map(|(id, _)| id).chain(almighty).any(|id| view.times.was_made_with(*id, crd)) {
                rights.retain(|id, _| !is_younger(id));
            }
        }

        let credible = rights.into_iter().filter(|(id, right)| self.is_credible(view, *id, *right, crd));
        let ranked: Vec<_> = credible.map(|(id, right)| (self.authority(view, id, right, crd), id)).collect();
        let best = ranked.iter().map(|(authority, _)| *authority).max()?;
        let evidence = match best.right {
            Right::Finalizers if is_by_rights => Evidence::ControlledByRights,
            Right::Finalizers if !writers.is_empty() => Evidence::ControlledByManager,
            Right::Uses => Evidence::ReadByIt,
            _ => Evidence::WrittenByIt,
        };
        Some((
            ranked.iter().filter(|(authority, _)| *authority == best).map(|(_, id)| *id).collect(),
            evidence,
        ))
    }

    fn is_credible(&self, view: &View, id: InstallationId, right: Right, crd: &Record) -> bool {
        let group = crd.key.served_group();
        let is_made_with_it = self.made_with.contains(&(id, group));
        match right {
            _ if view.get(id).is_dependent
                && view.get(id).workloads().any(|own| is_an_operand(own, group)) =>
            {
                false
            }
            // A proxy only reads its own configuration.
            Right::Uses => view.has_exact_domain(id, group) && view.times.was_made_ahead_of(id, crd),
            _ if self.is_guest(view, id, group) => {
                (right == Right::Status && is_made_with_it && !view.has_foreign_label(id, crd))
                    || view.times.was_made_only_with(id, crd)
            }
            Right::Updates | Right::WholeGroup => {
                (is_made_with_it && view.get(id).is_living())
                    || view.has_domain(id, group)
                    || is_named_after_kind(view, id, crd)
            }
            Right::Finalizers | Right::Status => true,
        }
    }

    fn authority(&self, view: &View, id: InstallationId, right: Right, crd: &Record) -> Authority {
        let has_its_domain = view.has_domain(id, crd.key.served_group());
        Authority {
            is_no_guest: !self.is_guest(view, id, crd.key.served_group()),
            right: match right {
                Right::Status => Right::Finalizers,
                Right::WholeGroup if has_its_domain => Right::Finalizers,
                Right::WholeGroup => Right::Updates,
                other => other,
            },
            has_its_domain,
            is_living: view.get(id).is_living(),
            is_no_dependent: !view.get(id).is_dependent,
        }
    }

    /// Wildcard rights prove nothing. With nobody else's claim, they support that the CRD was part of the install.
    fn by_wildcard_rights(&self, view: &View, crd: &Record) -> Option<(Vec<InstallationId>, Evidence)> {
        let is_named_in_its_role = |id| {
            view.graph.rbac.roles_naming_definition(crd).iter().any(|role| {
                view.times.was_made_with(id, role)
                    && view.graph.users(role).all(|user| user.via == Via::Aggregation)
                    && view.has_its_name(id, role)
            })
        };
        // `hatshop.io` looks like a domain of `hats`, but is rather that of a `hatshop` which came at the same time.
        let namesakes = view.times.near(crd.created).flat_map(Claimants::all);
        let namesakes: Vec<_> =
            namesakes.filter(|id| view.has_exact_domain(**id, crd.key.served_group())).collect();
        let is_its_own = |id: &InstallationId| {
            view.times.was_made_with(*id, crd)
                && (namesakes.is_empty() || namesakes.contains(&id))
                && !view.has_foreign_label(*id, crd)
                && (view.times.was_made_only_with(*id, crd)
                    || view.has_domain(*id, crd.key.served_group())
                    || is_named_in_its_role(*id))
        };
        let only = self.with_wildcards.iter().copied().filter(is_its_own).collect::<Claimants>().only()?;
        Some((vec![only], Evidence::MadeWithItsWildcardRights))
    }
}

/// The field managers that wrote the status or the finalizers of the CRD's instances.
pub(in crate::installations) fn status_writers<'a>(
    view: &View<'_, 'a>,
    crd: &Record,
) -> impl Iterator<Item = &'a Manager> + use<'a> {
    let instances = if let Facts::Crd(definition) = &crd.facts {
        view.graph.inventory.of_kind(&definition.defines)
    } else {
        &[]
    };
    instances.iter().flat_map(|instance| match &instance.facts {
        Facts::Instance { controllers, .. } => &**controllers,
        _ => &[],
    })
}

/// Whether an instance of that API group owns the workload. A database's own Pods may write its status, and outlive the
/// operator.
pub(in crate::installations) fn is_an_operand(workload: &Record, group: &str) -> bool {
    workload.owner_references.iter().any(|owner| owner.kind.group == group)
}

fn is_named_after_kind(view: &View, id: InstallationId, crd: &Record) -> bool {
    let Facts::Crd(definition) = &crd.facts else { return false };
    let kind = definition.defines.kind.to_lowercase();
    view.get(id).names.iter().any(|name| name.starts_with(kind.as_str()))
}
