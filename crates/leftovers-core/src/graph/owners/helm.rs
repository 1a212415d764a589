//! Helm's records, and which release each is of.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use crate::inventory::Inventory;
use crate::model::Record;
use crate::model::helm::{UNINSTALLED, UNINSTALLING, is_under_way};
use crate::model::kinds::CONFIGS;

pub(crate) const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub(crate) const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

/// An operation counts as given up after this many times `--min-age`. That is an hour by default, and Helm's own
/// `--timeout` is five minutes.
const PATIENCE: i32 = 6;

pub(super) struct HelmReleases<'a> {
    inventory: &'a Inventory,
    min_age: SignedDuration,
    /// By namespace and name.
    newest: BTreeMap<(&'a str, &'a str), &'a Record>,
    installed_names: HashSet<&'a str>,
    /// By name, the records that no object's marks point at. Only these can be of a release in another namespace.
    unclaimed: OnceCell<HashMap<&'a str, &'a Record>>,
}

/// Every record outside terminating namespaces, with the name of its release.
pub(crate) fn records(inventory: &Inventory) -> impl Iterator<Item = (&str, &Record)> {
    let records = inventory.of_kinds(&CONFIGS).filter(|record| record.is_helm_record());
    records
        .filter(|record| !inventory.is_terminating(&record.key.namespace))
        .filter_map(|record| Some((record.labels.get("name")?, record)))
}

pub(crate) fn revision(record: &Record) -> Option<u64> {
    record.labels.get("version")?.parse().ok()
}

pub(crate) fn status(record: &Record) -> &str {
    record.labels.get("status").unwrap_or_default()
}

/// When Helm last wrote a record that shows an operation as under way. Helm copies the labels `createdAt` and
/// `modifiedAt` from the first revision, so those say nothing of a later one.
pub(crate) fn under_way_since(record: &Record) -> Option<Timestamp> {
    record.last_activity().filter(|_| record.is_helm_record() && is_under_way(status(record)))
}

/// From when on that operation counts as given up.
pub(crate) fn stuck_from(record: &Record, min_age: SignedDuration) -> Option<Timestamp> {
    under_way_since(record)?.checked_add(min_age.checked_mul(PATIENCE)?).ok()
}

impl<'a> HelmReleases<'a> {
    pub(super) fn new(inventory: &'a Inventory, min_age: SignedDuration) -> Self {
        let mut newest = BTreeMap::<_, &Record>::new();
        for (name, record) in records(inventory) {
            let known = newest.entry((record.key.namespace.as_str(), name)).or_insert(record);
            if revision(record) > revision(known) {
                *known = record;
            }
        }
        let (installed_names, unclaimed) = Default::default();
        let mut releases = Self { inventory, min_age, newest, installed_names, unclaimed };
        let installed = releases.newest.iter().filter(|(_, record)| releases.is_installed(record));
        releases.installed_names = installed.map(|((_, name), _)| *name).collect();
        releases
    }

    /// By its newest record. What an uninstall that was given up never reached has lost its owner too.
    pub(super) fn is_installed(&self, record: &Record) -> bool {
        match status(record) {
            UNINSTALLING => stuck_from(record, self.min_age).is_none_or(|time| self.inventory.now() < time),
            status => status != UNINSTALLED,
        }
    }

    pub(super) fn is_installed_anywhere(&self, name: &str) -> bool {
        self.installed_names.contains(name)
    }

    pub(super) fn newest(&self, namespace: &str, name: &str) -> Option<&'a Record> {
        self.newest.get(&(namespace, name)).copied()
    }

    /// The newest record of the release, if it is installed.
    pub(super) fn record_for(
        &self,
        namespace: &str,
        name: &str,
        is_namespace_gone: impl Fn() -> bool,
    ) -> Option<&'a Record> {
        let own = self.newest(namespace, name);
        if own.is_some_and(|record| self.is_installed(record)) {
            return own;
        }
        let may_be_elsewhere = self.is_installed_anywhere(name) && !is_namespace_gone();
        may_be_elsewhere
            .then(|| self.unclaimed.get_or_init(|| self.find_unclaimed()).get(name).copied())
            .flatten()
    }

    fn find_unclaimed(&self) -> HashMap<&'a str, &'a Record> {
        let marks = |record: &'a Record| {
            record.annotations.get(RELEASE_NAMESPACE).zip(record.annotations.get(RELEASE_NAME))
        };
        let claimed: HashSet<_> = self.inventory.records().iter().filter_map(marks).collect();
        let unclaimed = self
            .newest
            .iter()
            .rev()
            .filter(|(release, record)| self.is_installed(record) && !claimed.contains(release));
        unclaimed.map(|((_, name), record)| (*name, *record)).collect()
    }
}
