//! Finding a record in constant time. The tables hold positions, not copies of keys.

use std::hash::BuildHasher;

use compact_str::CompactString;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use hashbrown::HashTable;

use crate::model::kinds::{GroupKind, NAMESPACE};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Position, Record};

#[derive(Debug, Default)]
pub(super) struct Index {
    hasher: RandomState,
    keys: HashTable<Position>,
    uids: HashTable<Position>,
    /// The CustomResourceDefinition of each kind.
    pub(super) definitions: HashMap<GroupKind, Position>,
    /// The namespaces that are being deleted.
    pub(super) terminating: HashSet<CompactString>,
}

impl Index {
    pub(super) fn new(records: &[Record]) -> Self {
        let table = || HashTable::with_capacity(records.len());
        let mut index = Self { keys: table(), uids: table(), ..Self::default() };
        let hash_key = |position: &Position| index.hasher.hash_one(&records[position.index()].key);
        let hash_uid = |position: &Position| index.hasher.hash_one(records[position.index()].uid.as_str());
        for record in records {
            let (position, uid, key) = (&record.position, &record.uid, &record.key);
            index.keys.insert_unique(hash_key(position), *position, hash_key);
            if !uid.is_empty() {
                let entry = index.uids.entry(
                    hash_uid(position),
                    |other| records[other.index()].uid == *uid,
                    hash_uid,
                );
                // Some servers show a built-in object a second time, under a group of their own.
                entry
                    .and_modify(|other| {
                        if !key.kind.is_custom() {
                            *other = *position;
                        }
                    })
                    .or_insert(*position);
            }
            if let Facts::Crd(crd) = &record.facts {
                index.definitions.insert(crd.defines.clone(), *position);
            } else if record.is(&NAMESPACE) && record.deleted.is_some() {
                index.terminating.insert(key.name.clone());
            }
        }
        index
    }

    pub(super) fn by_key<'a>(&self, records: &'a [Record], key: &ObjectKey) -> Option<&'a Record> {
        records.get(
            self.keys
                .find(self.hasher.hash_one(key), |position| records[position.index()].key == *key)?
                .index(),
        )
    }

    pub(super) fn by_uid<'a>(&self, records: &'a [Record], uid: &str) -> Option<&'a Record> {
        records.get(
            self.uids
                .find(self.hasher.hash_one(uid), |position| records[position.index()].uid == uid)?
                .index(),
        )
    }
}
