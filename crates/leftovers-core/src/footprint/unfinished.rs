//! Going on from a run that stopped. Its objects are taken on trust, unless something has come to need them.

use std::collections::BTreeMap;

use super::search::{Search, Tie};
use crate::kinds::{SERVICE, SERVICE_ACCOUNT};
use crate::record::{Id, Record};

impl<'a> Search<'_, 'a> {
    pub(super) fn add_unfinished(&mut self) {
        let found = self.uninstall.unfinished.iter().filter_map(|uid| self.inventory().by_uid(uid));
        let mut unneeded: BTreeMap<Id, &Record> = found.map(|record| (record.id, record)).collect();
        loop {
            let stays = |other: &&Record| !self.is_going(other) && !unneeded.contains_key(&other.id);
            let needed =
                |record: &&'a Record| Some((*record, self.dependants(record).into_iter().find(stays)?));
            let newly_needed: Vec<_> = unneeded.values().filter_map(needed).collect();
            if newly_needed.is_empty() {
                break;
            }
            for (record, other) in newly_needed {
                unneeded.remove(&record.id);
                self.keep(record, Some(format!("{}, which stays, needs it", other.key)));
            }
        }
        for record in unneeded.into_values() {
            self.consider(record, Tie::root("an earlier run did not get to it"));
        }
    }

    /// Its users and its holder; and for a binding or a webhook, the account or Service that it serves.
    fn dependants(&self, record: &Record) -> Vec<&'a Record> {
        let graph = self.analysis.graph();
        let pointed_at = record.facts.uses().into_iter().filter_map(|key| self.inventory().get(key));
        (graph.users(record).map(|user| user.record))
            .chain(graph.holder_of(record))
            .chain(self.staying_backend(record))
            .chain(pointed_at.filter(|served| served.is_any(&[&SERVICE, &SERVICE_ACCOUNT])))
            .collect()
    }
}
