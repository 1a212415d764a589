//! Sorting anchors into installations. A wrong merge would let one uninstall take another's workload, so each tie
//! but the strongest needs support, and labels that disagree forbid it.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};

use super::anchor::{Anchor, Sign};
use super::evidence::Evidence;
use super::installation::{Installation, InstallationId};
use super::labels::{self, INSTANCE, NAME, PART_OF};
use super::search::Search;
use super::words::start_alike;
use crate::model::Position;

/// Two anchors that were made this many seconds apart, or less, may be of one install.
const TOGETHER: u64 = 10;

/// An anchor is compared with this many before it, so that a crowded namespace costs no more than a quiet one.
const COMPARED: usize = 4;

pub(super) struct Merger<'a> {
    pub(super) anchors: Vec<Anchor<'a>>,
    /// A forest of indexes. Each tree is one installation.
    parents: Vec<usize>,
    /// Only that of a root is kept up.
    identities: Vec<Identity<'a>>,
    evidence: Vec<Option<Evidence>>,
}

/// Two sets of anchors that differ in any of these are two installations.
#[derive(Clone, Copy)]
struct Identity<'a> {
    release: Option<InstallationId>,
    part_of: Option<&'a str>,
    instance: Option<&'a str>,
}

impl Identity<'_> {
    fn merged(self, other: Self) -> Option<Self> {
        fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
            one.zip(other).is_some_and(|(one, other)| one != other)
        }
        let is_same_release = self.release.is_some() && self.release == other.release;
        let is_other = differ(self.release, other.release)
            || differ(self.part_of, other.part_of)
            || differ(self.instance, other.instance);
        (is_same_release || !is_other).then_some(Self {
            release: self.release.or(other.release),
            part_of: self.part_of.or(other.part_of),
            instance: self.instance.or(other.instance),
        })
    }
}

pub(super) fn made_together(one: &Anchor, other: &Anchor) -> bool {
    let (one, other) = (one.record, other.record);
    one.created.zip(other.created).is_none_or(|(one, other)| one.count().abs_diff(other.count()) <= TOGETHER)
        && one.creator.zip(other.creator).is_none_or(|(one, other)| one == other)
}

/// What supports a tie: they were made together, are named alike, or one's program made the other.
fn coincide(one: &Anchor, other: &Anchor) -> bool {
    let made =
        |maker: &Anchor, made: &Anchor| maker.managers().any(|manager| made.record.creator == Some(manager));
    made_together(one, other) || start_alike(one.name, other.name) || made(one, other) || made(other, one)
}

impl<'a> Merger<'a> {
    /// Each anchor comes with the release that declares it, if one does.
    pub(super) fn new(anchors: &[(Anchor<'a>, Option<InstallationId>)]) -> Self {
        let identity = |(anchor, release): &(Anchor<'a>, _)| Identity {
            release: *release,
            part_of: labels::identifying(anchor.record, PART_OF),
            instance: labels::identifying(anchor.record, INSTANCE),
        };
        let mut merger = Self {
            parents: (0..anchors.len()).collect(),
            identities: anchors.iter().map(identity).collect(),
            evidence: vec![None; anchors.len()],
            anchors: anchors.iter().map(|(anchor, _)| *anchor).collect(),
        };
        let declared =
            anchors.iter().enumerate().filter_map(|(index, (_, release))| Some(((*release)?, index)));
        merger.join_within(declared.collect(), Evidence::SameLabelAs, |_, _| true);
        merger
    }

    pub(super) fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    pub(super) fn is_declared(&mut self, index: usize) -> bool {
        let root = self.root(index);
        self.identities[root].release.is_some()
    }

    pub(super) fn join(&mut self, one: usize, other: usize, tie: fn(Position) -> Evidence) {
        let (first, second) = (self.root(one), self.root(other));
        let Some(identity) =
            self.identities[first].merged(self.identities[second]).filter(|_| first != second)
        else {
            return;
        };
        self.parents[second] = first;
        self.identities[first] = identity;
        for (member, through) in [(one, other), (other, one)] {
            self.evidence[member].get_or_insert(tie(self.anchors[through].record.position));
        }
    }

    /// Each anchor's index under each of its keys.
    pub(super) fn keyed<K, I: IntoIterator<Item = K>>(
        &self,
        keys: impl Fn(&Anchor<'a>) -> I,
    ) -> Vec<(K, usize)> {
        let with_index = |(index, anchor)| keys(anchor).into_iter().map(move |key| (key, index));
        self.anchors.iter().enumerate().flat_map(with_index).collect()
    }

    /// Joins the anchors that have a key in common, where `supports` holds for them.
    pub(super) fn join_within<K: Ord>(
        &mut self,
        mut keyed: Vec<(K, usize)>,
        tie: fn(Position) -> Evidence,
        supports: impl Fn(&Anchor, &Anchor) -> bool,
    ) {
        let by_age = |one: usize, other: usize| -> Ordering {
            self.anchors[one].record.created.cmp(&self.anchors[other].record.created)
        };
        keyed.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| by_age(a.1, b.1)));
        for alike in keyed.chunk_by(|a, b| a.0 == b.0) {
            for (at, (_, later)) in alike.iter().enumerate() {
                for (_, earlier) in &alike[at.saturating_sub(COMPARED)..at] {
                    if supports(&self.anchors[*earlier], &self.anchors[*later]) {
                        self.join(*earlier, *later, tie);
                    }
                }
            }
        }
    }

    /// The ties that hold for workloads and for remains alike.
    pub(super) fn join_by_accounts_and_labels(&mut self) {
        let accounts = self.keyed(|anchor| anchor.accounts().filter(|account| account.name != "default"));
        // Two workloads may merely have been given one account. Two bindings of it are parts of one thing.
        self.join_within(accounts, Evidence::SameAccountAs, |one, other| {
            one.sign != Sign::Workload || coincide(one, other)
        });

        let beside = |anchor: &Anchor<'a>, key| {
            Some((anchor.namespace, key, labels::identifying(anchor.record, key)?))
        };
        let strong =
            self.keyed(|anchor| [INSTANCE, NAME].map(|key| beside(anchor, key)).into_iter().flatten());
        self.join_within(strong, Evidence::SameLabelAs, |_, _| true);
        let weak = self.keyed(|anchor| {
            let (record, namespace) = (anchor.record, anchor.namespace);
            let own = labels::in_own_domain(record, [anchor.name, namespace]);
            labels::all_identifying(record)
                .map(|(key, value)| (key as &str, value))
                .chain(own)
                .map(move |label| (namespace, label))
        });
        self.join_within(weak, Evidence::SameLabelAs, coincide);
        self.join_across_namespaces();
    }

    /// Copies of one installation carry the same labels. They are told by having parts of the same name.
    fn join_across_namespaces(&mut self) {
        let mut keyed = self.keyed(|anchor| labels::identifying(anchor.record, PART_OF));
        let (mut homes, mut has_copies) = (HashMap::default(), HashSet::default());
        for (label, index) in &keyed {
            let anchor = &self.anchors[*index];
            for name in [anchor.name].into_iter().chain(labels::identifying(anchor.record, NAME)) {
                if *homes.entry((*label, name)).or_insert(anchor.namespace) != anchor.namespace {
                    has_copies.insert(*label);
                }
            }
        }
        keyed.retain(|(label, _)| !has_copies.contains(label));
        self.join_within(keyed, Evidence::SameLabelAs, coincide);
    }
}

impl<'a> Search<'_, 'a> {
    /// Makes an installation of each set of anchors that no release declares, and places the anchors.
    pub(super) fn add_merged(&mut self, mut merger: Merger<'a>, is_new: impl Fn(&Anchor) -> bool) {
        let mut made = HashMap::default();
        let mut ids = Vec::new();
        for index in 0..merger.anchors.len() {
            let root = merger.root(index);
            let id = merger.identities[root]
                .release
                .unwrap_or_else(|| *made.entry(root).or_insert_with(|| self.add(Installation::default())));
            ids.push((id, self.get(id).anchors.len().try_into().unwrap_or(u32::MAX)));
            if is_new(&merger.anchors[index]) {
                self.add_anchor(id, merger.anchors[index]);
            }
        }
        for ((anchor, tie), (id, index)) in merger.anchors.into_iter().zip(merger.evidence).zip(ids) {
            if anchor.seen_in.is_some() || self.members.has(anchor.record) {
                self.note_creation(id, anchor.record);
            } else if anchor.sign == Sign::Workload {
                self.place(anchor.record, &[id], tie.unwrap_or(Evidence::Workload));
            } else {
                self.place(anchor.record, &[id], Evidence::Remains(index));
            }
        }
    }
}
