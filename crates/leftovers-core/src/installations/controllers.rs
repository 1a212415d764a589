//! The workloads that could control each CRD. This is generous, since it only keeps a CRD and gives it to nobody.

use foldhash::{HashMap, HashSet};

use super::anchor::{Anchor, Sign};
use super::evidence::controls::{Control, is_an_operand, status_writers};
use super::installation::{InstallationId, State};
use super::outside::OutsideLocks;
use super::rights::{Right, may_write_anything};
use super::times::LONGEST_PAUSE;
use super::view::View;
use super::words::{is_domain_of, is_generic, is_named_after};
use crate::model::kinds::{BINDINGS, CRD};
use crate::model::record::facts::Facts;
use crate::model::record::managers::Manager;
use crate::model::{Position, Record};

/// A workload, or an account that may stand for one outside the cluster.
#[derive(Clone, Copy)]
struct Actor<'v, 'a> {
    anchor: &'v Anchor<'a>,
    installation: InstallationId,
}

/// What the actors may do, through any kind of subject and whoever made the role.
#[derive(Default)]
struct Grants<'v, 'a> {
    /// By CRD.
    named: HashMap<Position, Vec<(Actor<'v, 'a>, Right)>>,
    with_wildcards: Vec<Actor<'v, 'a>>,
    /// The API groups in which each installation may write a status or finalizers.
    controlled_groups: HashSet<(InstallationId, &'a str)>,
}

/// By CRD, in key order.
pub(super) fn possible<'a>(
    view: &View<'_, 'a>,
    control: &Control,
    outside: &OutsideLocks<'a>,
) -> HashMap<Position, Vec<&'a Record>> {
    let crds = view.graph.inventory.of_kind(&CRD);
    let actors = if crds.is_empty() { HashMap::default() } else { actors(view) };
    let grants = Grants::read(view, &actors);
    let locks = locks_of_outsiders(view, outside);
    let mut by_image = HashMap::<_, Vec<_>>::default();
    for actor in actors.values() {
        if let Some(image) = image_of(actor.anchor) {
            by_image.entry(image).or_default().push(*actor);
        }
    }

    let of = |crd: &Record| {
        let mut found = grants.with_authority_over(view, control, crd);
        // A copy of the controller may have rights that cannot be seen. The original may be gone by now.
        let controllers = control.controllers_of(crd).iter().flat_map(|id| &view.get(*id).anchors);
        let former = controllers.filter(|anchor| anchor.sign == Sign::FormerWorkload);
        let images: HashSet<_> =
            found.iter().map(|actor| actor.anchor).chain(former).filter_map(image_of).collect();
        found.extend(images.iter().filter_map(|image| by_image.get(image)).flatten());

        found.retain(|actor| {
            !view.get(actor.installation).is_dependent
                || !is_an_operand(actor.anchor.record, crd.key.served_group())
        });
        let mut records: Vec<_> = found.iter().map(|actor| actor.anchor.record).collect();
        records.extend(locks.get(&crd.position));
        records.sort_by_key(|record| record.position);
        records.dedup_by_key(|record| record.position);
        (crd.position, records)
    };
    crds.iter().map(of).collect()
}

/// By CRD, the lock of a program outside the cluster that may write its instances.
fn locks_of_outsiders<'a>(view: &View<'_, 'a>, outside: &OutsideLocks<'a>) -> HashMap<Position, &'a Record> {
    let (crds, mut locks) = (view.graph.inventory.of_kind(&CRD), HashMap::default());
    for record in view.graph.inventory.of_kinds(&BINDINGS).take_while(|_| !outside.is_empty()) {
        let Facts::Binding(binding) = &record.facts else { continue };
        let Some(lock) = outside.of_binding(view, binding) else { continue };
        let Some(Facts::Role(role)) = view.role_of(binding).map(|role| &role.facts) else { continue };
        let named =
            view.definitions.rights_of(role).filter(|(_, right)| *right > Right::Uses).map(|(crd, _)| crd);
        let came_with_it = |crd: &&Record| {
            let gap = crd.created.zip(record.created).map(|(one, other)| one.count().abs_diff(other.count()));
            gap.is_some_and(|gap| gap <= LONGEST_PAUSE) || is_named_after(&crd.key.name, &lock.key.name)
        };
        let by_wildcards = crds.iter().take_while(|_| may_write_anything(role)).filter(came_with_it);
        locks.extend(named.chain(by_wildcards).map(|crd| (crd.position, lock)));
    }
    locks
}

fn actors<'v, 'a>(view: &'v View<'_, 'a>) -> HashMap<Position, Actor<'v, 'a>> {
    let mut actors = HashMap::default();
    for installation in view.ids().filter(|id| view.get(*id).state != State::Removed) {
        let may_act = |anchor: &&Anchor| {
            (anchor.is_workload() && anchor.is_living()) || anchor.sign == Sign::IdleAccount
        };
        for anchor in view.get(installation).anchors.iter().filter(may_act) {
            actors.insert(anchor.record.position, Actor { anchor, installation });
        }
    }
    actors
}

/// Whether an installation goes by a word of a CRD's name, or by the name of one that has the CRD, as a copy does.
fn is_named_like(view: &View, id: InstallationId, crd: &Record) -> bool {
    let names = |id| {
        let installation = view.get(id);
        installation
            .names
            .iter()
            .copied()
            .chain(installation.release.iter().map(|release| release.name.as_str()))
    };
    let mut theirs = view.members.of(crd).iter().flat_map(|holder| names(*holder));
    view.members.of(crd).contains(&id)
        || names(id).any(|name| is_named_after(&crd.key.name, name))
        || theirs.any(|name| !is_generic(name) && names(id).any(|own| own == name))
}

/// A mirror changes the path of an image. Many projects call theirs `controller`, and only the path tells those apart.
fn image_of<'a>(anchor: &Anchor<'a>) -> Option<&'a str> {
    let Facts::Workload(workload) = &anchor.record.facts else { return None };
    let (name, _) = workload.image();
    Some(if is_generic(name) { workload.repository() } else { name }).filter(|image| !image.is_empty())
}

impl<'v, 'a> Grants<'v, 'a> {
    fn read(view: &View<'_, 'a>, actors: &HashMap<Position, Actor<'v, 'a>>) -> Self {
        let (graph, mut grants) = (view.graph, Self::default());
        for record in graph.inventory.of_kinds(&BINDINGS).take_while(|_| !actors.is_empty()) {
            let Facts::Binding(binding) = &record.facts else { continue };
            let Some(role_record) = graph.inventory.get(&binding.role) else { continue };
            let Facts::Role(role) = &role_record.facts else { continue };
            // Operators aggregate rights for people into `admin` and `edit`.
            let is_for_people = graph.is_kubernetes_managed(role_record) && !role.aggregates.is_empty();
            let rights: Vec<_> =
                view.definitions.rights_of(role).filter(|(_, right)| *right > Right::Uses).collect();
            if is_for_people || (rights.is_empty() && !may_write_anything(role)) {
                continue;
            }

            let accounts = binding.accounts.iter().filter_map(|key| graph.inventory.get(key));
            let holders = graph.granted_by(binding).into_iter().chain(accounts);
            for actor in holders.filter_map(|holder| actors.get(&holder.position).copied()) {
                grants.with_wildcards.extend(may_write_anything(role).then_some(actor));
                for (crd, right) in &rights {
                    grants.named.entry(crd.position).or_default().push((actor, *right));
                    grants.controlled_groups.extend(
                        (*right >= Right::Finalizers).then_some((actor.installation, crd.key.served_group())),
                    );
                }
            }
        }
        grants
    }

    fn with_authority_over(&self, view: &View, control: &Control, crd: &Record) -> Vec<Actor<'v, 'a>> {
        let (group, writers) =
            (crd.key.served_group(), status_writers(view, crd).collect::<HashSet<&Manager>>());
        let has_a_namesake = view.members.of(crd).iter().any(|id| view.has_domain(*id, group));
        let is_its_operator = |actor: &Actor| {
            control.controllers_of(crd).contains(&actor.installation)
                || view.has_domain(actor.installation, group)
                || is_domain_of(group, actor.anchor.namespace)
                || is_named_like(view, actor.installation, crd)
                || actor.anchor.accounts().any(|account| is_named_after(&crd.key.name, &account.name))
                || actor.anchor.managers().any(|manager| writers.contains(&manager))
        };
        // An operator may have brought a second API group, which is not named after it.
        let only_integrates = |id| {
            control.integrates_with(view, id, group) && (has_a_namesake || !view.times.was_made_with(id, crd))
        };
        let counts = |(actor, right): &&(Actor, Right)| {
            let has_enough =
                *right >= Right::WholeGroup || self.controlled_groups.contains(&(actor.installation, group));
            (has_enough && !only_integrates(actor.installation)) || is_its_operator(actor)
        };
        let named =
            self.named.get(&crd.position).into_iter().flatten().filter(counts).map(|(actor, _)| *actor);
        named.chain(self.with_wildcards.iter().copied().filter(is_its_operator)).collect()
    }
}
