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

/// Helm's own `--timeout` is five minutes by default.
const STUCK_AFTER: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct HelmReleases<'a> {
    inventory: &'a Inventory,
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

/// When the operation began that a record shows as under way.
pub(crate) fn under_way_since(record: &Record) -> Option<Timestamp> {
    let labelled = |key| Timestamp::from_second(record.labels.get(key)?.parse().ok()?).ok();
    let since = || labelled("modifiedAt").max(labelled("createdAt")).or_else(|| record.last_activity());
    (record.is_helm_record() && is_under_way(status(record))).then(since)?
}

/// From when on that operation counts as given up.
pub(crate) fn stuck_from(record: &Record) -> Option<Timestamp> {
    under_way_since(record)?.checked_add(STUCK_AFTER).ok()
}

/// By its newest record. What an uninstall that was given up never reached has lost its owner too.
pub(crate) fn is_installed(record: &Record, now: Timestamp) -> bool {
    match status(record) {
        UNINSTALLING => stuck_from(record).is_none_or(|time| now < time),
        status => status != UNINSTALLED,
    }
}

impl<'a> HelmReleases<'a> {
    pub(super) fn new(inventory: &'a Inventory) -> Self {
        let mut newest = BTreeMap::<_, &Record>::new();
        for (name, record) in records(inventory) {
            let known = newest.entry((record.key.namespace.as_str(), name)).or_insert(record);
            if revision(record) > revision(known) {
                *known = record;
            }
        }
        let installed = newest.iter().filter(|(_, record)| is_installed(record, inventory.now()));
        let installed_names = installed.map(|((_, name), _)| *name).collect();
        Self { inventory, newest, installed_names, unclaimed: OnceCell::new() }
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
        if own.is_some_and(|record| is_installed(record, self.inventory.now())) {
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
        let unclaimed = self.newest.iter().rev().filter(|(release, record)| {
            is_installed(record, self.inventory.now()) && !claimed.contains(release)
        });
        unclaimed.map(|((_, name), record)| (*name, *record)).collect()
    }
}
