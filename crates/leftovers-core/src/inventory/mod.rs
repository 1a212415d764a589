//! One reading of a cluster, and look-ups in it that have three answers.

mod blind_spot;
mod catalog;
mod find_blind_spots;
mod index;
mod lookup;
mod reduce;
mod revision;
mod unsearched;

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use crate::model::kinds::{GroupKind, NAMESPACE};
use crate::model::record::facts::Facts;
use crate::model::{ClusterIdentity, Id, ObjectKey, Position, Record};
use crate::reasons::{Evidence, EvidenceCode};
pub use blind_spot::{BlindSpot, BlindSpotCause};
pub use catalog::{Access, Catalog};
use index::Index;
pub(crate) use lookup::Lookup;
pub(crate) use reduce::redact;

/// The records of one reading, and which kinds it could see.
///
/// ```
/// use leftovers_core::model::kinds::{POD, SECRET, known_resources};
/// use leftovers_core::inventory::{Access, Catalog, Inventory};
///
/// let mut catalog = Catalog::discovered(Vec::new());
/// for resource in known_resources() {
///     let is_secret = resource.kind == SECRET;
///     catalog.insert(resource, if is_secret { Access::Unreadable("forbidden".into()) } else { Access::Read });
/// }
/// let inventory = Inventory::new(jiff::Timestamp::now(), catalog, Vec::new());
///
/// // There are no Pods. Whether there are Secrets is unknown.
/// assert_eq!(inventory.why_unknown(&[&POD]), None);
/// assert_eq!(inventory.blind_spots()[0].resource, "secrets");
/// ```
#[derive(Debug)]
pub struct Inventory {
    now: Timestamp,
    /// How the cluster was reached. Its UID is among the records.
    source: ClusterIdentity,
    catalog: Catalog,
    /// Sorted by key, so that a kind, and a kind within a namespace, is one slice.
    records: Vec<Record>,
    /// By id. That of an object which has gone is vacant until a later revision gives it to another.
    positions: Vec<Position>,
    index: Index,
    blind_spots: Vec<BlindSpot>,
}

impl Inventory {
    /// `now` is the server's time when the reading began.
    pub fn new(now: Timestamp, catalog: Catalog, mut records: Vec<Record>) -> Self {
        sort_by_key(&mut records);
        records.iter_mut().enumerate().for_each(|(number, record)| record.id = Id::new(number));
        Self::with_ids(now, catalog, records)
    }

    /// For records that are sorted by key, and have their ids.
    fn with_ids(now: Timestamp, catalog: Catalog, mut records: Vec<Record>) -> Self {
        let ids = records.iter().map(|record| record.id.index() + 1).max().unwrap_or_default();
        let mut positions = vec![Position::NONE; ids];
        for (index, record) in records.iter_mut().enumerate() {
            record.position = Position::at(index);
            positions[record.id.index()] = record.position;
        }
        let index = Index::new(&records);
        let mut inventory = Self {
            now,
            source: ClusterIdentity::default(),
            catalog,
            records,
            positions,
            index,
            blind_spots: Vec::new(),
        };
        inventory.blind_spots = inventory.find_blind_spots();
        inventory
    }

    /// Says which cluster was read.
    #[must_use]
    pub fn of_cluster(self, source: ClusterIdentity) -> Self {
        Self { source, ..self }
    }

    pub fn cluster(&self) -> ClusterIdentity {
        let uid = self.namespace("kube-system").map(|namespace| namespace.uid.clone());
        ClusterIdentity { uid: uid.or_else(|| self.source.uid.clone()), ..self.source.clone() }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Whether `time` lies less than `span` before the reading. A span of zero covers nothing, not even the future.
    pub(crate) fn is_within(&self, span: SignedDuration, time: Timestamp) -> bool {
        !span.is_zero() && self.now.duration_since(time) < span
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn blind_spots(&self) -> &[BlindSpot] {
        &self.blind_spots
    }

    pub fn of_kind(&self, kind: &GroupKind) -> &[Record] {
        range(&self.records, |record| record.key.kind.cmp(kind))
    }

    /// The record of an object that was read. `None` proves nothing.
    pub fn get(&self, key: &ObjectKey) -> Option<&Record> {
        self.index.by_key(&self.records, key)
    }

    /// The object that an entry of a deploy tool's list means. An entry may leave out the namespace `home`, and may give
    /// one for a cluster-scoped kind.
    pub(crate) fn get_listed(&self, key: &ObjectKey, home: &str) -> Option<&Record> {
        let namespace = match (self.catalog.resource(&key.kind)?.namespaced, key.namespace.as_str()) {
            (false, _) => "",
            (true, "") => home,
            (true, given) => given,
        };
        self.get(&ObjectKey::new(&key.kind, namespace, &key.name))
    }

    pub(crate) fn record(&self, position: Position) -> &Record {
        &self.records[position.index()]
    }

    pub(crate) fn by_id(&self, id: Id) -> Option<&Record> {
        self.records.get(self.positions.get(id.index())?.index())
    }

    pub(crate) fn of_kinds<'a>(&'a self, kinds: &[&GroupKind]) -> impl Iterator<Item = &'a Record> + use<'a> {
        kinds.iter().map(|kind| self.of_kind(kind)).collect::<Vec<_>>().into_iter().flatten()
    }

    pub(crate) fn in_namespace(&self, kind: &GroupKind, namespace: &str) -> &[Record] {
        range(self.of_kind(kind), |record| record.key.namespace.as_str().cmp(namespace))
    }

    /// Everything that a namespace holds.
    pub(crate) fn contents<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Record> {
        self.catalog.resources().flat_map(move |resource| self.in_namespace(&resource.kind, namespace))
    }

    pub(crate) fn by_uid(&self, uid: &str) -> Option<&Record> {
        self.index.by_uid(&self.records, uid)
    }

    /// The owners that its `ownerReferences` name, as far as they were read.
    pub(crate) fn parents<'a>(&'a self, record: &Record) -> impl Iterator<Item = &'a Record> {
        record.owner_references.iter().filter_map(|owner| self.by_uid(&owner.uid))
    }

    /// The object itself, its owners by reference, their owners, and so on.
    pub(crate) fn ancestors<'a>(&'a self, record: &'a Record) -> Vec<&'a Record> {
        let (mut all, mut seen, mut next) = (vec![record], HashSet::from([record.position]), 0);
        while let Some(child) = all.get(next).copied() {
            let owners = self.parents(child);
            all.extend(owners.filter(|owner| seen.insert(owner.position)));
            next += 1;
        }
        all
    }

    /// The CustomResourceDefinition of a kind.
    pub(crate) fn definition(&self, kind: &GroupKind) -> Option<&Record> {
        self.index.definitions.get(kind).map(|position| self.record(*position))
    }

    pub(crate) fn namespace(&self, name: &str) -> Option<&Record> {
        self.get(&ObjectKey::new(&NAMESPACE, "", name))
    }

    /// A terminating namespace counts as gone, with all that it holds.
    pub(crate) fn is_terminating(&self, namespace: &str) -> bool {
        self.index.terminating.contains(namespace)
    }

    pub(crate) fn lookup(&self, key: &ObjectKey) -> Lookup<'_> {
        if key.kind == NAMESPACE && self.is_terminating(&key.name) {
            return Lookup::Absent(EvidenceCode::NamespaceTerminating.about(key));
        }
        match self.get(key) {
            Some(_) if self.is_terminating(&key.namespace) => {
                Lookup::Absent(EvidenceCode::InTerminatingNamespace.about(key))
            }
            Some(record) => Lookup::Present(record),
            None => self.missing_in(&key.namespace, &[&key.kind], EvidenceCode::Absent.about(key)),
        }
    }

    pub(crate) fn lookup_namespace(&self, name: &str) -> Lookup<'_> {
        self.lookup(&ObjectKey::new(&NAMESPACE, "", name))
    }

    /// The proof that a namespace does not exist, not even as a terminating one. Only a cluster can give it.
    pub(crate) fn lost_namespace(&self, name: &str) -> Option<Evidence> {
        let is_missing = !name.is_empty() && self.catalog.complete && self.namespace(name).is_none();
        is_missing.then(|| self.lookup_namespace(name).absence().ok()).flatten()
    }

    /// The answer when a search of `kinds` found nothing: absent only if all of them were read.
    pub(crate) fn missing(&self, kinds: &[&GroupKind], proof: Evidence) -> Lookup<'_> {
        self.missing_in("", kinds, proof)
    }

    /// Likewise, for a search of one namespace.
    pub(crate) fn missing_in(&self, namespace: &str, kinds: &[&GroupKind], proof: Evidence) -> Lookup<'_> {
        self.why_unknown_in(namespace, kinds).map_or(Lookup::Absent(proof), Lookup::Unknown)
    }

    /// Why objects of these kinds may exist unseen, if they may.
    pub fn why_unknown(&self, kinds: &[&GroupKind]) -> Option<String> {
        self.why_unknown_in("", kinds)
    }

    /// Likewise, for one namespace.
    pub fn why_unknown_in(&self, namespace: &str, kinds: &[&GroupKind]) -> Option<String> {
        kinds.iter().find_map(|kind| match self.catalog.kinds.get(kind) {
            Some((_, Access::Read)) => None,
            Some((_, Access::Within(namespaces))) if namespaces.contains(namespace) => None,
            Some((_, Access::Within(_))) if self.is_absent_from_files(namespace) => None,
            Some((resource, _)) => Some(format!("{} were not read", resource.name())),
            None if self.catalog.unavailable.iter().any(|(group, _)| *group == kind.group) => {
                Some(format!("the API group {} is unavailable", kind.group))
            }
            // Discovery lags behind a new CustomResourceDefinition.
            None if self.catalog.complete && self.definition(kind).is_none() => None,
            None => Some(format!("objects of kind {kind} were not read")),
        })
    }

    /// Whether a dump lists every namespace, and this is not among them, so that nothing can be in it.
    fn is_absent_from_files(&self, namespace: &str) -> bool {
        !self.catalog.complete
            && !namespace.is_empty()
            && matches!(self.catalog.kinds.get(&NAMESPACE), Some((_, Access::Read)))
            && self.get(&ObjectKey::new(&NAMESPACE, "", namespace)).is_none()
    }

    /// The version in which a custom kind is stored, if its definition was read and serves it.
    pub fn stored_version(&self, kind: &GroupKind) -> Option<&str> {
        let Facts::Crd(crd) = &self.definition(kind)?.facts else { return None };
        crd.stored_version.as_deref()
    }

    /// Whether an object is being removed along with its namespace or its CustomResourceDefinition.
    pub(crate) fn goes_with_its_container(&self, record: &Record) -> bool {
        self.is_terminating(&record.key.namespace)
            || self.definition(&record.key.kind).is_some_and(|crd| crd.deleted.is_some())
    }
}

/// Overlapping files can hold an object twice: the later version wins, whatever their order.
fn sort_by_key(records: &mut Vec<Record>) {
    let recency = |record: &Record| (record.resource_version.len(), record.resource_version.clone());
    records.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| recency(b).cmp(&recency(a))));
    records.dedup_by(|later, first| later.key == first.key);
}

fn range(sorted: &[Record], compare: impl Fn(&Record) -> std::cmp::Ordering) -> &[Record] {
    let start = sorted.partition_point(|record| compare(record).is_lt());
    let end = sorted.partition_point(|record| compare(record).is_le());
    &sorted[start..end]
}
