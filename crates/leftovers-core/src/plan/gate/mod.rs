//! The one gate: whether an object may go. No deletion can be made without it.
//!
//! A command says what it wants removed, and what it waives for each object. The gate judges them together,
//! since an owner or a user that goes too is no obstacle.

mod admission;
mod checks;
mod data;
mod obstacle;
mod request;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::analysis::Analysis;
use crate::graph::Propagation;
use crate::inventory::BlindSpot;
use crate::model::{Position, Record};
pub(crate) use admission::{Admission, Clearance};
use checks::Check;
pub(crate) use data::holds_data;
pub(crate) use obstacle::Obstacle;
pub(crate) use request::{Request, Waiver};

pub(crate) struct Gate<'g, 'a> {
    analysis: &'g Analysis<'a>,
    blind_spots: &'g [BlindSpot],
    /// The objects whose data the caller has given up, one by one.
    given_up: &'g dyn Fn(&Record) -> bool,
    /// What an earlier step of the same run has deleted, and is not gone yet.
    deleted: Vec<&'a Record>,
}

/// What a set of deletions removes.
struct Removed {
    /// Only these count as gone when the gate asks for owners and users.
    will: BTreeSet<Position>,
    /// These must all be free to go, and are all backed up.
    may: BTreeSet<Position>,
}

impl<'g, 'a> Gate<'g, 'a> {
    pub(crate) fn new(analysis: &'g Analysis<'a>, given_up: &'g dyn Fn(&Record) -> bool) -> Self {
        Self { analysis, blind_spots: analysis.inventory().blind_spots(), given_up, deleted: Vec::new() }
    }

    /// For a plan that ends some blind spots, by removing the API that does not answer.
    pub(crate) fn with_blind_spots(self, blind_spots: &'g [BlindSpot]) -> Self {
        Self { blind_spots, ..self }
    }

    pub(crate) fn after_deleting(self, deleted: Vec<&'a Record>) -> Self {
        Self { deleted, ..self }
    }

    /// The largest part of `requests` that may go together.
    pub(crate) fn admit(self, requests: impl IntoIterator<Item = Request<'a>>) -> Admission<'g, 'a> {
        let mut requests: BTreeMap<_, _> =
            requests.into_iter().map(|request| (request.record.position, request)).collect();
        let mut refused = BTreeMap::new();
        loop {
            let (mut removed, before) = (self.removed(&requests), refused.len());
            let needs = self.check_all(&mut requests, &mut removed, &mut refused);
            if refused.len() == before {
                return Admission::new(self, requests, removed, needs, refused);
            }
        }
    }

    fn removed(&self, requests: &BTreeMap<Position, Request<'a>>) -> Removed {
        let deleted = self.deleted.iter().map(|record| (*record, Propagation::Background));
        let roots: Vec<_> =
            requests.values().map(|request| (request.record, request.propagation())).chain(deleted).collect();
        Removed { will: self.analysis.graph().will_go(&roots), may: self.analysis.graph().may_go(&roots) }
    }

    /// Moves what it refuses to `refused`. Returns, for each request, the objects that must go for it to pass.
    fn check_all(
        &self,
        requests: &mut BTreeMap<Position, Request<'a>>,
        removed: &mut Removed,
        refused: &mut BTreeMap<Position, Obstacle>,
    ) -> HashMap<Position, Vec<Position>> {
        let cascade =
            |request: &Request<'a>| self.reach(request.record, request.propagation(), &removed.will);
        let taken_along: HashSet<_> =
            requests.values().flat_map(cascade).map(|record| record.position).collect();
        let (mut needs, mut needed_by) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        let mut pending: Vec<_> = requests.keys().rev().copied().collect();
        while let Some(position) = pending.pop() {
            let Some(request) = requests.get(&position) else { continue };
            match Check::run(self, removed, request) {
                Ok(needed) => {
                    for other in &needed {
                        needed_by.entry(*other).or_default().push(position);
                    }
                    needs.insert(position, needed);
                }
                Err(obstacle) => {
                    requests.remove(&position);
                    refused.insert(position, obstacle);
                    // The next pass would find this too, but a chain of users would then take a pass for each link.
                    if !taken_along.contains(&position) {
                        removed.will.remove(&position);
                        pending.extend(needed_by.remove(&position).unwrap_or_default());
                    }
                }
            }
        }
        needs
    }

    /// The part of `removed` that deleting `root` leads to.
    fn reach(
        &self,
        root: &'a Record,
        propagation: Propagation,
        removed: &BTreeSet<Position>,
    ) -> Vec<&'a Record> {
        self.analysis.graph().cascade_where(root, propagation, |child, _| removed.contains(&child.position))
    }
}
