//! Who uses, owns and runs what, worked out once for all rules.

mod activity;
pub(crate) mod backends;
mod built_in;
mod cascade;
mod children;
mod dead_links;
mod edges;
mod generated;
mod history;
mod mentions;
mod needed;
pub(crate) mod owners;
mod pod_index;
pub(crate) mod policies;
mod rbac;
mod revisions;
mod served;
mod terminating;
mod unsearched;
mod users;
mod workloads;

use std::cell::OnceCell;

use foldhash::HashMap;
use jiff::SignedDuration;

use crate::inventory::Inventory;
use crate::model::{ObjectKey, Position, Record};
use crate::tools::Convention;
use edges::Edges;
use owners::{Owner, Owners};
use unsearched::Unsearched;

pub use children::Propagation;
pub(crate) use mentions::Mentions;
pub(crate) use needed::Needed;
pub(crate) use pod_index::PodIndex;
pub(crate) use rbac::Rbac;
pub(crate) use users::{UsableNames, Via, are_of_one_service, service_of};
pub(crate) use workloads::Workloads;

pub(crate) struct Graph<'a> {
    pub(crate) inventory: &'a Inventory,
    pub(crate) rbac: Rbac<'a>,
    pub(crate) workloads: Workloads<'a>,
    pub(crate) owners: Owners<'a>,
    users: Edges<(Position, Via)>,
    children: Edges<Position>,
    /// By ServiceAccount.
    tokens: HashMap<Position, Vec<&'a Record>>,
    history: HashMap<Position, usize>,
    /// The reverse of `users`. Most clusters give no cause to ask, so it is made on first use.
    uses: OnceCell<Edges<Position>>,
    /// These are made on first use too.
    pods: OnceCell<PodIndex<'a>>,
    hand_made_lists: OnceCell<HashMap<ObjectKey, Vec<&'a Record>>>,
    unsearched: OnceCell<Unsearched<'a>>,
    awaited_writes: OnceCell<Vec<(&'a Record, Needed<'a>)>>,
}

/// An object that uses another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct User<'a> {
    pub(crate) record: &'a Record,
    pub(crate) via: Via,
    /// Set if the user is only rollback history; the newest old revision is 1.
    pub(crate) revisions_back: Option<usize>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(
        inventory: &'a Inventory,
        conventions: Vec<Convention>,
        min_age: SignedDuration,
    ) -> Self {
        let workloads = Workloads::new(inventory);
        Self {
            inventory,
            users: users::find(inventory, &workloads),
            rbac: Rbac::new(inventory),
            workloads,
            owners: Owners::new(inventory, conventions, min_age),
            children: children::by_owner(inventory),
            tokens: children::tokens_by_account(inventory),
            history: history::find(inventory),
            uses: OnceCell::new(),
            pods: OnceCell::new(),
            hand_made_lists: OnceCell::new(),
            unsearched: OnceCell::new(),
            awaited_writes: OnceCell::new(),
        }
    }

    pub(crate) fn users(&self, record: &Record) -> impl Iterator<Item = User<'a>> {
        self.users.of(record.position).iter().map(|&(position, via)| User {
            record: self.inventory.record(position),
            via,
            revisions_back: self.history.get(&position).copied(),
        })
    }

    /// Whether a user gains from `record` without needing it. An aggregating role and a Service take whatever is there, and
    /// an abandoned revision has never run.
    pub(crate) fn is_a_beneficiary(&self, user: &User<'a>, record: &Record) -> bool {
        user.via == Via::Aggregation
            || are_of_one_service(record, user.record)
            || self.is_abandoned_revision(user.record)
    }

    /// The objects that it uses, in key order.
    pub(crate) fn used_by(&self, user: &Record) -> impl Iterator<Item = &'a Record> {
        let uses = self.uses.get_or_init(|| {
            let records = self.inventory.records();
            let reversed = |used: &Record| {
                let position = used.position;
                self.users.of(position).iter().map(move |(user, _)| (*user, position))
            };
            Edges::new(records.len(), &records.iter().flat_map(reversed).collect::<Vec<_>>())
        });
        uses.of(user.position).iter().map(|position| self.inventory.record(*position))
    }

    fn pods(&self) -> &PodIndex<'a> {
        self.pods.get_or_init(|| PodIndex::new(self.inventory))
    }

    pub(crate) fn unsearched(&self) -> &Unsearched<'a> {
        self.unsearched.get_or_init(|| Unsearched::new(self.inventory))
    }

    /// The living Pod that holds the object, if it is a lock.
    pub(crate) fn holder_of(&self, record: &Record) -> Option<&'a Record> {
        self.workloads.holder_of(record)
    }

    /// Every owner that a reference or a mark names, dead or alive.
    pub(crate) fn owners(&self, record: &Record) -> Vec<Owner<'a>> {
        self.owners.of(record)
    }
}

impl Graph<'_> {
    /// Whether nobody but Kubernetes makes or removes the object.
    pub(crate) fn is_kubernetes_managed(&self, record: &Record) -> bool {
        self.is_maintained_by_kubernetes(record) || self.is_alias(record)
    }

    pub(crate) fn is_maintained_by_kubernetes(&self, record: &Record) -> bool {
        built_in::is_maintained_by_kubernetes(self.inventory, record)
    }

    /// Whether it is another object, shown under a second API group.
    pub(crate) fn is_alias(&self, record: &Record) -> bool {
        self.inventory.by_uid(&record.uid).is_some_and(|original| original.position != record.position)
    }
}
