//! The one gate: whether an object may go. No deletion can be made without it.
//!
//! A command says what it wants removed, and which consents it has for each object. The gate judges them together,
//! since an owner or a user that goes too is no obstacle.

pub(super) mod admission;
mod admit;
pub(super) mod causes;
mod checks;
pub(super) mod consent;
pub(super) mod data;
pub(super) mod nested;
pub(super) mod obstacle;
pub(super) mod request;

use std::collections::BTreeSet;

use crate::analysis::Analysis;
use crate::inventory::BlindSpot;
use crate::model::{Position, Record};
use request::GateRequest;

pub(crate) struct Gate<'g, 'a> {
    analysis: &'g Analysis<'a>,
    blind_spots: &'g [BlindSpot],
    /// Whether the person has named an object, and so given up its data and overruled the baseline.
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

    /// The part of `removed` that a request leads to.
    fn reach(&self, request: &GateRequest<'a>, removed: &BTreeSet<Position>) -> Vec<&'a Record> {
        let Some((root, propagation)) = request.deletion() else { return Vec::new() };
        self.analysis.graph().cascade_where(root, propagation, |child, _| removed.contains(&child.position))
    }
}
