//! The installations that have no workload, found from what points at where one was.

use foldhash::{HashMap, HashSet};

use super::merge::{Merger, Tie, made_together};
use super::releases::Releases;
use crate::installations::anchor::{Anchor, Sign};
use crate::installations::claim::Evidence;
use crate::installations::evidence::locks::successor_of;
use crate::installations::installation::{Installation, InstallationId, ReleaseOwner};
use crate::installations::labels::{self, NAME};
use crate::installations::loose_ends;
use crate::installations::outside::is_led_from_outside;
use crate::installations::rights::Right;
use crate::installations::view::{View, is_system_namespace};
use crate::installations::words::{first_word, is_generic, is_named_after, start_alike};
use crate::inventory::Lookup;
use crate::model::kinds::{BINDINGS, CRD, EXTENSION_POINTS, LOCKS, SERVICE_ACCOUNT};
use crate::model::record::facts::{Binding, Facts};
use crate::model::{ObjectKey, Position, Record};

/// By account, the CRDs whose status or finalizers it may write.
type Controlled<'a> = HashMap<&'a ObjectKey, HashSet<Position>>;

/// The view has the labels of the installations with workloads, and no others.
pub(super) fn add<'a>(view: &mut View<'_, 'a>, releases: &mut Releases) {
    let controlled = crds_by_account(view);
    let mut anchors = present_anchors(view, &controlled);
    anchors.extend(remembered_anchors(view, releases));
    let is_a_stray = |anchor: &&Anchor| {
        let carriers = || view.living_with_labels_of(anchor.record);
        carriers().next().is_some() && !carriers().any(|id| view.get(id).is_at_home_in(anchor.namespace))
    };
    view.with_strays =
        anchors.iter().map(|(anchor, _)| anchor).filter(is_a_stray).map(|anchor| anchor.namespace).collect();
    anchors.retain(|(anchor, release)| match release {
        Some(release) => !view.get(*release).is_living() && !may_be_shipped(anchor, view.get(*release)),
        None => !is_part_of_another(view, anchor),
    });
    // A Job that has finished often outlives the rest.
    for id in view.ids().filter(|id| !view.get(*id).is_living() && !view.get(*id).is_dependent) {
        anchors.extend(view.get(id).anchors.iter().map(|job| (*job, Some(id))));
    }

    let mut merger = Merger::new(view, &anchors);
    // Two workloads may merely have been given one account. Two bindings of it are parts of one thing.
    merger.join_by_accounts(Tie::certain(Evidence::SameAccountAs), |one, other| {
        [one, other].iter().any(|anchor| anchor.sign != Sign::FormerWorkload)
    });
    merger.join_by_labels(Tie::certain(Evidence::SameLabelAs), made_together);
    let by_target = merger.keyed(|anchor| [(anchor.namespace, anchor.name)]);
    merger.join_within(by_target, Tie::certain(Evidence::NamedLike), |_, _| true);

    merger.join_by_labels(Tie::guess(Evidence::SameLabelAs), |one, other| {
        one.namespace == other.namespace
            || (start_alike(one.name, other.name) && !labels::differ(one.record, other.record, NAME))
    });
    let by_word = merger.keyed(|anchor| first_word(anchor.name).map(|word| (anchor.namespace, word)));
    merger.join_within(by_word, Tie::guess(Evidence::NamedLike), |one, other| {
        !labels::differ(one.record, other.record, NAME)
    });
    let crds =
        |anchor: &Anchor<'a>| anchor.accounts().filter_map(|account| controlled.get(account)).flatten();
    let by_crd = merger.keyed(|anchor| {
        let namespace = anchor.namespace;
        crds(anchor).map(move |crd| (namespace, *crd))
    });
    merger.join_within(by_crd, Tie::guess(Evidence::SameAccountAs), |_, _| true);
    join_loose_ends(view, &mut merger, |anchor| crds(anchor).next().is_some());
    join_locks(&mut merger);
    merger.finish(view, |anchor| anchor.sign != Sign::Workload);
}

/// Each with the release that declares it, if one does.
fn present_anchors<'a>(
    view: &View<'_, 'a>,
    controlled: &Controlled,
) -> Vec<(Anchor<'a>, Option<InstallationId>)> {
    let kinds = [&BINDINGS[..], &EXTENSION_POINTS, &[&CRD, &SERVICE_ACCOUNT], &LOCKS].concat();
    let is_free = |record: &&Record| match view.members.of(record) {
        [] => {
            view.is_open(record) && !(record.is(&SERVICE_ACCOUNT) && view.accounts.contains_key(&record.key))
        }
        [id] => {
            view.get(*id).release.is_some() && !view.get(*id).is_living() && !view.follows_its_owner(record)
        }
        _ => false,
    };
    let anchor =
        |record: &'a Record| dead_link(view, record).or_else(|| idle_account(view, record, controlled));
    let anchors = view.graph.inventory.of_kinds(&kinds).filter(is_free).filter_map(anchor);
    anchors.map(|anchor| (anchor, view.members.of(anchor.record).first().copied())).collect()
}

/// The anchors that only a backup or a snapshot still has.
fn remembered_anchors<'a>(
    view: &mut View<'_, 'a>,
    releases: &mut Releases,
) -> Vec<(Anchor<'a>, Option<InstallationId>)> {
    let mut remembered: Vec<_> = view.remembered.values().copied().collect();
    remembered.sort_by_key(|(record, _)| &record.key);
    let mut anchors = Vec::new();
    for (record, earlier) in remembered {
        let is_workload = matches!(record.facts, Facts::Workload(_)) && !record.has_owner_reference();
        let anchor = if is_workload {
            Some(Anchor::of(record, Sign::FormerWorkload))
        } else {
            dead_link(view, record)
        };
        if let Some(anchor) = anchor {
            anchors.push((Anchor { seen_in: Some(earlier), ..anchor }, releases.of_remembered(view, record)));
        }
    }
    anchors
}

fn crds_by_account<'a>(view: &View<'_, 'a>) -> Controlled<'a> {
    let mut controlled = HashMap::<_, HashSet<_>>::default();
    for (binding, role) in view.grants() {
        for (crd, _) in view.definitions.rights_of(role).filter(|(_, right)| *right >= Right::Finalizers) {
            binding
                .accounts
                .iter()
                .for_each(|account| _ = controlled.entry(account).or_default().insert(crd.position));
        }
    }
    controlled
}

fn dead_link<'a>(view: &View<'_, 'a>, record: &'a Record) -> Option<Anchor<'a>> {
    match &record.facts {
        Facts::Binding(binding) => dead_binding(view, record, binding),
        Facts::Backends(backends) if !backends.elsewhere => dead_backend(view, record, &backends.services),
        Facts::Crd(crd) => dead_backend(view, record, crd.conversion.as_slice()),
        _ => Some(Anchor { name: view.graph.absent_holder(record)?, ..Anchor::of(record, Sign::DeadLock) }),
    }
}

fn dead_binding<'a>(view: &View<'_, 'a>, record: &'a Record, binding: &'a Binding) -> Option<Anchor<'a>> {
    let (first, namespace) = (binding.accounts.first()?, record.key.namespace.as_str());
    // What a running installation binds for an account of another, which is yet to come, proves nothing.
    let is_beside_a_workload = namespace != first.namespace
        && !is_system_namespace(namespace)
        && view.residents.contains_key(namespace);
    let is_dead = !view.accounts.contains_key(first)
        && !is_beside_a_workload
        && view.graph.absent_subjects(binding).is_ok();
    is_dead.then(|| Anchor::pointing_at(record, Sign::DeadBinding, first))
}

fn dead_backend<'a>(
    view: &View<'_, 'a>,
    record: &'a Record,
    services: &'a [ObjectKey],
) -> Option<Anchor<'a>> {
    let mut sign = Sign::DeadBackend;
    for service in services {
        match view.graph.inventory.lookup(service) {
            Lookup::Absent(_) => {}
            Lookup::Present(service) if view.graph.selects_nothing(service) => sign = Sign::IdleBackend,
            _ => return None,
        }
    }
    Some(Anchor::pointing_at(record, sign, services.first()?))
}

fn idle_account<'a>(view: &View<'_, 'a>, record: &'a Record, controlled: &Controlled) -> Option<Anchor<'a>> {
    let crds = controlled.get(&record.key).filter(|_| record.is(&SERVICE_ACCOUNT))?;
    // An operator may ship an account for the workloads that it will make. It then has those rights itself.
    let is_for_a_neighbour = view.sole_resident(&record.key.namespace).is_some_and(|id| {
        let accounts = view.get(id).anchors.iter().flat_map(Anchor::accounts);
        accounts.filter_map(|account| controlled.get(account)).any(|own| !own.is_disjoint(crds))
    });
    let is_idle = view.graph.users(record).all(|user| user.record.is_any(&BINDINGS));
    (is_idle && !is_for_a_neighbour).then(|| Anchor::of(record, Sign::IdleAccount))
}

/// Whether it is a loose end of something that lives, or may live in another cluster.
fn is_part_of_another<'a>(view: &View<'_, 'a>, anchor: &Anchor<'a>) -> bool {
    let is_kept_up = view.graph.owners(anchor.record).iter().any(|owner| owner.absence().is_none());
    let shares_an_account =
        anchor.accounts().any(|account| account.name != "default" && view.accounts.contains_key(account));
    // A copy in another namespace has the same labels, and parts of the same names.
    let is_a_copy =
        |id| !view.get(id).is_at_home_in(anchor.namespace) && view.get(id).names.contains(&anchor.name);
    // An operator that runs outside the cluster may share a label, such as `part-of`, with one that runs here.
    let runs_elsewhere = |id| {
        !view.get(id).is_at_home_in(anchor.namespace) && is_led_from_outside(view.graph, anchor.namespace)
    };
    let calls_a_workload = matches!(anchor.sign, Sign::DeadBackend | Sign::IdleBackend)
        && anchor.seen_in.is_none()
        && anchor
            .record
            .facts
            .uses()
            .into_iter()
            .any(|service| loose_ends::workload_meant_by(view.graph, anchor.record, service).is_some());
    is_kept_up
        || shares_an_account
        || calls_a_workload
        || (anchor.sign == Sign::DeadLock && successor_of(view, anchor.record, anchor.name).is_some())
        || view.living_with_labels_of(anchor.record).any(|id| !is_a_copy(id) && !runs_elsewhere(id))
}

/// In a namespace where nothing runs and one installation is known, joins to it what has no identity of its own.
fn join_loose_ends<'a>(
    view: &View<'_, 'a>,
    merger: &mut Merger<'a>,
    controls_a_crd: impl Fn(&Anchor<'a>) -> bool,
) {
    let mut known = HashSet::default();
    for index in 0..merger.anchors.len() {
        let anchor = merger.anchors[index];
        if merger.is_declared(index)
            || controls_a_crd(&anchor)
            || labels::all_identifying(anchor.record).next().is_some()
        {
            known.insert(merger.root(index));
        }
    }
    let is_vacated =
        |namespace: &&str| !is_system_namespace(namespace) && !view.residents.contains_key(namespace);
    let mut by_namespace = merger.keyed(|anchor| Some(anchor.namespace).filter(is_vacated));
    by_namespace.sort_unstable();
    for residents in by_namespace.chunk_by(|a, b| a.0 == b.0) {
        let (mains, loose): (Vec<_>, Vec<_>) =
            residents.iter().map(|(_, index)| *index).partition(|index| known.contains(&merger.root(*index)));
        let Some(&main) = mains.first().or(loose.first()) else { continue };
        if mains.iter().any(|other| merger.root(*other) != merger.root(main)) {
            continue;
        }
        let namespace = merger.anchors[main].namespace;
        let is_gone = view.graph.inventory.lookup_namespace(namespace).absence().is_ok();
        let is_its_own = mains.iter().chain([&main]).map(|index| &merger.anchors[*index]).any(|anchor| {
            let labelled = labels::all_identifying(anchor.record).map(|(_, value)| value);
            labelled.chain([anchor.name]).any(|name| is_named_after(namespace, name))
        });
        for other in loose {
            let is_together = made_together(&merger.anchors[main], &merger.anchors[other]);
            if (is_gone && (is_its_own || is_together)) || (is_its_own && is_together) {
                merger.join(main, other, Tie::guess(Evidence::NamedLike));
            }
        }
    }
}

/// A lock in `kube-system` does not say where its holder ran. It joins the only remains that are named like that.
fn join_locks(merger: &mut Merger) {
    let is_lock = |anchor: &Anchor| anchor.sign == Sign::DeadLock && anchor.namespace == "kube-system";
    let mut by_name = HashMap::<_, Option<usize>>::default();
    let names = merger.keyed(|anchor| {
        let names = [Some(anchor.name), first_word(anchor.name), first_word(anchor.namespace)];
        names.map(|name| name.filter(|name| !is_lock(anchor) && !is_generic(name))).into_iter().flatten()
    });
    for (name, index) in names {
        let root = merger.root(index);
        by_name
            .entry(name)
            .and_modify(|only| *only = only.filter(|known| *known == root))
            .or_insert(Some(root));
    }
    for (name, lock) in merger.keyed(|anchor| is_lock(anchor).then_some(anchor.name)) {
        if let Some(Some(only)) = by_name.get(name).or_else(|| by_name.get(first_word(name)?)) {
            merger.join(*only, lock, Tie::guess(Evidence::NamedLike));
        }
    }
}

/// A release that still exists may ship a binding or a webhook for something that is installed later.
fn may_be_shipped(anchor: &Anchor, installation: &Installation) -> bool {
    let owner = installation.release.as_ref().map(|release| &release.owner);
    matches!(anchor.sign, Sign::DeadBinding | Sign::DeadBackend)
        && matches!(owner, Some(ReleaseOwner::Present | ReleaseOwner::Unknown))
}
