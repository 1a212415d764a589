//! The installations that have no workload, found from what points at where one was.

use foldhash::{HashMap, HashSet};

use super::anchor::{Anchor, Sign};
use super::declared::Releases;
use super::evidence::Evidence;
use super::installation::{Installation, ReleaseOwner};
use super::labelled::LabelIndex;
use super::labels::{self, NAME};
use super::merge::{Merger, made_together};
use super::rights::{Definitions, Right};
use super::search::{Search, is_system_namespace};
use super::words::{first_word, is_generic, is_named_after};
use crate::inventory::Lookup;
use crate::model::kinds::{BINDINGS, CONFIG_MAP, CRD, ENDPOINTS, EXTENSION_POINTS, LEASE, SERVICE_ACCOUNT};
use crate::model::record::facts::{Binding, Facts};
use crate::model::{ObjectKey, Position, Record};

impl<'a> Search<'_, 'a> {
    /// `living` has the labels of the installations that have workloads.
    pub(super) fn add_remains(
        &mut self,
        releases: &mut Releases,
        living: &LabelIndex<'a>,
        definitions: &Definitions<'a>,
    ) {
        let controlled = self.crds_by_account(definitions);
        let mut anchors = Vec::new();
        let kinds =
            [&BINDINGS[..], &EXTENSION_POINTS, &[&CRD, &SERVICE_ACCOUNT, &LEASE, &CONFIG_MAP, &ENDPOINTS]]
                .concat();
        for record in self.graph.inventory.of_kinds(&kinds) {
            let is_free = match self.members.of(record) {
                [] => self.is_open(record),
                [release] => !self.get(*release).is_living() && !self.follows_its_owner(record),
                _ => false,
            };
            let anchor = is_free
                .then(|| self.dead_link(record).or_else(|| self.idle_account(record, &controlled)))
                .flatten();
            anchors.extend(anchor.map(|anchor| (anchor, self.members.of(record).first().copied())));
        }
        let mut remembered: Vec<_> = self.remembered.values().copied().collect();
        remembered.sort_by_key(|(record, _)| &record.key);
        for (record, earlier) in remembered {
            let is_workload = matches!(record.facts, Facts::Workload(_)) && !record.has_owner_reference();
            if let Some(anchor) = is_workload
                .then(|| Anchor::of(record, Sign::FormerWorkload))
                .or_else(|| self.dead_link(record))
            {
                anchors.push((
                    Anchor { seen_in: Some(earlier), ..anchor },
                    self.release_of_remembered(releases, record),
                ));
            }
        }
        anchors.retain(|(anchor, release)| match release {
            Some(release) => !self.get(*release).is_living() && !may_be_shipped(anchor, self.get(*release)),
            None => !self.is_part_of_another(anchor, living),
        });

        // A Job that has finished often outlives the rest.
        for id in self.ids().filter(|id| !self.get(*id).is_living() && !self.get(*id).is_dependent) {
            anchors.extend(self.get(id).anchors.iter().map(|job| (*job, Some(id))));
        }

        let mut merger = Merger::new(&anchors);
        merger.join_by_accounts_and_labels();
        join_by_names(&mut merger);
        let crds =
            |anchor: &Anchor<'a>| anchor.accounts().filter_map(|account| controlled.get(account)).flatten();
        let by_crd = merger.keyed(|anchor| {
            let namespace = anchor.namespace;
            crds(anchor).map(move |crd| (namespace, *crd))
        });
        merger.join_within(by_crd, Evidence::SameAccountAs, |_, _| true);
        self.join_loose_ends(&mut merger, |anchor| crds(anchor).next().is_some());
        join_locks(&mut merger);
        self.add_merged(merger, |anchor| anchor.sign != Sign::Workload);
    }

    /// The CRDs whose status or finalizers each account may write.
    fn crds_by_account(&self, definitions: &Definitions<'a>) -> HashMap<&'a ObjectKey, HashSet<Position>> {
        let mut controlled = HashMap::<_, HashSet<_>>::default();
        for (binding, role) in self.grants() {
            for (crd, _) in definitions.rights_of(role).filter(|(_, right)| *right >= Right::Finalizers) {
                binding
                    .accounts
                    .iter()
                    .for_each(|account| _ = controlled.entry(account).or_default().insert(crd.position));
            }
        }
        controlled
    }

    fn dead_link(&self, record: &'a Record) -> Option<Anchor<'a>> {
        match &record.facts {
            Facts::Binding(binding) => self.dead_binding(record, binding),
            Facts::Backends(backends) if !backends.elsewhere => self.dead_backend(record, &backends.services),
            Facts::Crd(crd) => self.dead_backend(record, crd.conversion.as_slice()),
            _ => {
                Some(Anchor { name: self.graph.absent_holder(record)?, ..Anchor::of(record, Sign::DeadLock) })
            }
        }
    }

    fn dead_binding(&self, record: &'a Record, binding: &'a Binding) -> Option<Anchor<'a>> {
        let (first, namespace) = (binding.accounts.first()?, record.key.namespace.as_str());
        // What a running installation binds for an account of another, which is yet to come, proves nothing.
        let is_beside_a_workload = namespace != first.namespace
            && !is_system_namespace(namespace)
            && self.residents.contains_key(namespace);
        let is_dead = !self.accounts.contains_key(first)
            && !is_beside_a_workload
            && self.graph.absent_subjects(binding).is_ok();
        is_dead.then(|| Anchor::pointing_at(record, Sign::DeadBinding, first))
    }

    fn dead_backend(&self, record: &'a Record, services: &'a [ObjectKey]) -> Option<Anchor<'a>> {
        let mut sign = Sign::DeadBackend;
        for service in services {
            match self.graph.inventory.lookup(service) {
                Lookup::Absent(_) => {}
                Lookup::Present(service) if self.graph.selects_nothing(service) => sign = Sign::IdleBackend,
                _ => return None,
            }
        }
        Some(Anchor::pointing_at(record, sign, services.first()?))
    }

    fn idle_account(
        &self,
        record: &'a Record,
        controlled: &HashMap<&ObjectKey, HashSet<Position>>,
    ) -> Option<Anchor<'a>> {
        let crds = controlled.get(&record.key).filter(|_| record.is(&SERVICE_ACCOUNT))?;
        // An operator may ship an account for the workloads that it will make. It then has those rights itself.
        let is_for_a_neighbour = self.sole_resident(&record.key.namespace).is_some_and(|id| {
            let accounts = self.get(id).anchors.iter().flat_map(Anchor::accounts);
            accounts.filter_map(|account| controlled.get(account)).any(|own| !own.is_disjoint(crds))
        });
        let is_idle = self.graph.users(record).all(|user| user.record.is_any(&BINDINGS));
        (is_idle && !is_for_a_neighbour).then(|| Anchor::of(record, Sign::IdleAccount))
    }

    /// Whether it is a loose end of something that lives, or may live in another cluster.
    fn is_part_of_another(&self, anchor: &Anchor<'a>, living: &LabelIndex<'a>) -> bool {
        let is_kept_up = self.graph.owners(anchor.record).iter().any(|owner| owner.absence().is_none());
        let shares_an_account =
            anchor.accounts().any(|account| account.name != "default" && self.accounts.contains_key(account));
        // A copy in another namespace has the same labels, and parts of the same names.
        let is_a_copy =
            |id| !self.get(id).is_at_home_in(anchor.namespace) && self.get(id).names.contains(&anchor.name);
        is_kept_up
            || shares_an_account
            || self.identified_by_labels(anchor.record, living).is_some_and(|id| !is_a_copy(id))
    }

    /// In a namespace where nothing runs and one installation is known, joins to it what has no identity of its own.
    fn join_loose_ends(&self, merger: &mut Merger<'a>, controls_a_crd: impl Fn(&Anchor<'a>) -> bool) {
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
            |namespace: &&str| !is_system_namespace(namespace) && !self.residents.contains_key(namespace);
        let mut by_namespace = merger.keyed(|anchor| Some(anchor.namespace).filter(is_vacated));
        by_namespace.sort_unstable();
        for residents in by_namespace.chunk_by(|a, b| a.0 == b.0) {
            let (mains, loose): (Vec<_>, Vec<_>) = residents
                .iter()
                .map(|(_, index)| *index)
                .partition(|index| known.contains(&merger.root(*index)));
            let Some(&main) = mains.first().or(loose.first()) else { continue };
            if mains.iter().any(|other| merger.root(*other) != merger.root(main)) {
                continue;
            }
            let namespace = merger.anchors[main].namespace;
            let is_gone = self.graph.inventory.lookup_namespace(namespace).absence().is_ok();
            let is_its_own = mains.iter().chain([&main]).map(|index| &merger.anchors[*index]).any(|anchor| {
                let labelled = labels::all_identifying(anchor.record).map(|(_, value)| value);
                labelled.chain([anchor.name]).any(|name| is_named_after(namespace, name))
            });
            for other in loose {
                let is_together = made_together(&merger.anchors[main], &merger.anchors[other]);
                if (is_gone && (is_its_own || is_together)) || (is_its_own && is_together) {
                    merger.join(main, other, Evidence::NamedLike);
                }
            }
        }
    }
}

fn join_by_names(merger: &mut Merger) {
    let by_target = merger.keyed(|anchor| [(anchor.namespace, anchor.name)]);
    merger.join_within(by_target, Evidence::NamedLike, |_, _| true);
    let by_word = merger.keyed(|anchor| first_word(anchor.name).map(|word| (anchor.namespace, word)));
    merger.join_within(by_word, Evidence::NamedLike, |one, other| {
        !labels::differ(one.record, other.record, NAME)
    });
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
            merger.join(*only, lock, Evidence::NamedLike);
        }
    }
}

/// A release that still exists may ship a binding or a webhook for something that is installed later.
fn may_be_shipped(anchor: &Anchor, installation: &Installation) -> bool {
    let owner = installation.release.as_ref().map(|release| &release.owner);
    matches!(anchor.sign, Sign::DeadBinding | Sign::DeadBackend)
        && matches!(owner, Some(ReleaseOwner::Present | ReleaseOwner::Unknown))
}
