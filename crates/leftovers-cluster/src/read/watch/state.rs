//! What the watches have delivered, and the inventory that follows from it. No I/O.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use leftovers_core::analysis::Watchlist;
use leftovers_core::inventory::{Access, Catalog, Inventory};
use leftovers_core::model::kinds::{GroupKind, Resource};
use leftovers_core::model::{ObjectKey, Record};

use super::follow::Update;

pub(super) struct State {
    /// As of the last [`Self::apply`], but for renewals of locks.
    pub(super) inventory: Inventory,
    /// With no access until the first list has succeeded or failed.
    kinds: BTreeMap<GroupKind, (Resource, Option<Access>)>,
    unavailable: Vec<(String, String)>,
    /// The kinds whose records are all replaced, with their new ones.
    listed: HashMap<GroupKind, Vec<Record>>,
    /// Since the kind was listed. `None` is a deletion.
    changed: HashMap<ObjectKey, Option<Record>>,
    /// Of `inventory`.
    watchlist: Watchlist,
    /// The most pressing of the changes that are yet to be judged.
    pub(super) news: Option<News>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum News {
    Routine,
    /// It may begin or end an outage, or changes what can be seen.
    Urgent,
}

impl State {
    pub(super) fn new() -> Self {
        let (kinds, unavailable, listed, changed) = Default::default();
        let inventory = Inventory::new(Timestamp::UNIX_EPOCH, Catalog::default(), Vec::new());
        Self {
            inventory,
            kinds,
            unavailable,
            listed,
            changed,
            watchlist: Watchlist::default(),
            news: Some(News::Urgent),
        }
    }

    pub(super) fn has_synced(&self) -> bool {
        self.kinds.values().all(|(_, access)| access.is_some())
    }

    pub(super) fn add_kind(&mut self, resource: Resource, is_followed: bool) {
        self.kinds.insert(resource.kind.clone(), (resource, (!is_followed).then_some(Access::Skipped)));
        self.news = Some(News::Urgent);
    }

    pub(super) fn remove_kind(&mut self, kind: &GroupKind) {
        self.kinds.remove(kind);
        self.replace(kind, Vec::new());
    }

    pub(super) fn set_unavailable(&mut self, unavailable: Vec<(String, String)>) {
        self.news = self.news.max((self.unavailable != unavailable).then_some(News::Urgent));
        self.unavailable = unavailable;
    }

    pub(super) fn take(&mut self, kind: &GroupKind, update: Update) {
        let Some((_, access)) = self.kinds.get_mut(kind) else { return };
        match update {
            Update::Listed(records) => {
                *access = Some(Access::Read);
                self.replace(kind, records);
            }
            Update::Broken(error) => {
                let broken = Some(error.as_access());
                if std::mem::replace(access, broken.clone()) != broken {
                    self.replace(kind, Vec::new());
                }
            }
            Update::Applied(record) => {
                let is_current = !self.listed.contains_key(kind) && !self.changed.contains_key(&record.key);
                let news = if is_current { self.inventory.absorb_renewal(record) } else { Some(record) };
                if let Some(record) = news {
                    self.change(record.key.clone(), Some(record));
                }
            }
            Update::Deleted(key) => self.change(key, None),
        }
    }

    fn change(&mut self, key: ObjectKey, record: Option<Record>) {
        let is_urgent = self.watchlist.is_urgent(self.inventory.get(&key), record.as_ref());
        self.news = self.news.max(Some(if is_urgent { News::Urgent } else { News::Routine }));
        self.changed.insert(key, record);
    }

    fn replace(&mut self, kind: &GroupKind, records: Vec<Record>) {
        self.changed.retain(|key, _| key.kind != *kind);
        self.listed.insert(kind.clone(), records);
        self.news = Some(News::Urgent);
    }

    /// Brings the inventory up to date.
    pub(super) fn apply(&mut self, now: Timestamp) {
        let mut catalog = Catalog::discovered(self.unavailable.clone());
        for (resource, access) in self.kinds.values().cloned() {
            catalog.insert(
                resource,
                access.unwrap_or_else(|| Access::Unreadable("its watch has not synced yet".to_owned())),
            );
        }
        let (mut listed, mut changed) = (std::mem::take(&mut self.listed), std::mem::take(&mut self.changed));
        let applied: Vec<_> = changed.values_mut().filter_map(Option::take).collect();
        let lists: Vec<_> = listed.values_mut().map(std::mem::take).collect();
        let is_changed = |record: &Record| changed.contains_key(&record.key);
        let fresh = lists.into_iter().flatten().filter(|record| !is_changed(record));
        self.inventory.revise(
            now,
            catalog,
            |record| listed.contains_key(&record.key.kind) || is_changed(record),
            fresh.chain(applied),
        );
        (self.watchlist, self.news) = (Watchlist::of(&self.inventory), None);
    }
}

#[cfg(test)]
mod tests {
    use leftovers_core::model::kinds::{CONFIG_MAP, known_resources};
    use serde_json::json;

    use super::*;
    use crate::client::ApiError;

    fn config_map(name: &str) -> Record {
        Record::of(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}))
    }

    /// The names of the ConfigMaps after these updates, or `None` if they are unknown.
    fn after(updates: impl IntoIterator<Item = Update>) -> Option<Vec<String>> {
        let mut state = State::new();
        state.add_kind(known_resources().into_iter().find(|known| known.kind == CONFIG_MAP).unwrap(), true);
        updates.into_iter().for_each(|update| state.take(&CONFIG_MAP, update));
        state.apply(Timestamp::UNIX_EPOCH);
        let names = state.inventory.records().iter().map(|record| record.key.name.to_string());
        state.inventory.why_unknown(&[&CONFIG_MAP]).is_none().then(|| names.collect())
    }

    #[test]
    fn a_kind_is_unknown_until_it_is_listed() {
        assert_eq!(after([]), None);
    }

    #[test]
    fn a_kind_is_unknown_while_its_watch_is_broken() {
        assert_eq!(after([Update::Listed(vec![config_map("a")]), Update::Broken(ApiError::CutShort)]), None);
    }

    #[test]
    fn changes_apply_on_top_of_the_list() {
        let listed = Update::Listed(vec![config_map("a"), config_map("b")]);
        let names =
            after([listed, Update::Deleted(config_map("a").key.clone()), Update::Applied(config_map("c"))]);
        assert_eq!(names.unwrap(), ["b", "c"]);
    }

    #[test]
    fn a_new_list_replaces_the_changes_before_it() {
        let names = after([Update::Applied(config_map("a")), Update::Listed(vec![config_map("b")])]);
        assert_eq!(names.unwrap(), ["b"]);
    }
}
