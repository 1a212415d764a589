//! The gate's answer, and the clearances that follow from it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::data::holds_data;
use super::obstacle::Obstacle;
use super::request::GateRequest;
use super::{Gate, Removed};
use crate::model::{ObjectRef, Position, Record};
use crate::plan::change::Change;
use crate::plan::refusal::Refusal;

/// The proof that the gate let an object pass, with the fields of the action that follows from it.
pub(crate) struct Clearance<'a> {
    pub(crate) record: &'a Record,
    pub(crate) change: Change,
    pub(crate) cascade: Vec<ObjectRef>,
    pub(crate) may_cascade: Vec<ObjectRef>,
    pub(crate) orphans: Vec<ObjectRef>,
    pub(crate) irreversible: Option<String>,
    pub(crate) after: Vec<String>,
    /// Being private, it lets only this file make one.
    _sealed: (),
}

pub(crate) struct Admission<'g, 'a> {
    gate: Gate<'g, 'a>,
    admitted: BTreeMap<Position, GateRequest<'a>>,
    removed: Removed,
    /// For each admitted request, the owners and users that go too.
    needs: HashMap<Position, Vec<Position>>,
    /// For each object of a cascade, the admitted requests that lead to it.
    taken_by: HashMap<Position, Vec<Position>>,
    refused: BTreeMap<Position, Obstacle>,
}

impl<'g, 'a> Admission<'g, 'a> {
    pub(super) fn new(
        gate: Gate<'g, 'a>,
        admitted: BTreeMap<Position, GateRequest<'a>>,
        removed: Removed,
        needs: HashMap<Position, Vec<Position>>,
        refused: BTreeMap<Position, Obstacle>,
    ) -> Self {
        let mut taken_by = HashMap::<_, Vec<_>>::new();
        for (position, request) in &admitted {
            for dependent in gate.reach(request, &removed.will) {
                taken_by.entry(dependent.position).or_default().push(*position);
            }
        }
        Self { gate, admitted, removed, needs, taken_by, refused }
    }

    /// The requests whose objects stay. One that was refused can still go with its Namespace or its owner.
    pub(crate) fn refused(&self) -> impl Iterator<Item = (&'a Record, Refusal)> {
        self.all_refused().filter(|(record, _)| !self.removed.will.contains(&record.position))
    }

    pub(crate) fn removes(&self, record: &Record) -> bool {
        self.removed.will.contains(&record.position)
    }

    pub(crate) fn all_refused(&self) -> impl Iterator<Item = (&'a Record, Refusal)> {
        self.refused.iter().map(|(position, obstacle)| {
            (self.gate.analysis.inventory().record(*position), obstacle.clone().into())
        })
    }

    /// Of the admitted requests, in key order.
    pub(crate) fn clearances(&self) -> impl Iterator<Item = Clearance<'a>> {
        self.admitted.values().filter_map(|request| self.clearance(request))
    }

    /// `None` if the object stays. One that a cascade will take may also be deleted ahead of it.
    pub(crate) fn clearance(&self, request: &GateRequest<'a>) -> Option<Clearance<'a>> {
        let record = request.record;
        let request = self
            .admitted
            .get(&record.position)
            .or(self.taken_by.contains_key(&record.position).then_some(request))?;
        let (graph, Removed { will, may }) = (self.gate.analysis.graph(), &self.removed);
        let at_stake = self.gate.reach(request, may);
        let (sure, unsure): (Vec<_>, Vec<_>) =
            at_stake.iter().copied().partition(|dependent| will.contains(&dependent.position));
        let going = request.deletion().map(|_| record);
        let children =
            going.into_iter().chain(sure.iter().copied()).flat_map(|parent| graph.children(parent));
        let orphans: BTreeSet<_> =
            children.map(|child| child.position).filter(|position| !may.contains(position)).collect();

        Some(Clearance {
            record,
            change: request.change.clone(),
            after: self.preceding(record, &sure),
            irreversible: self.irreversible(request, &at_stake).map(|risk| risk.to_string()),
            cascade: sure.into_iter().map(ObjectRef::from).collect(),
            may_cascade: unsure.into_iter().map(ObjectRef::from).collect(),
            orphans: orphans.into_iter().map(|position| graph.inventory.record(position).into()).collect(),
            _sealed: (),
        })
    }

    /// The UIDs of the other requests on which this one rests.
    fn preceding(&self, record: &Record, cascade: &[&Record]) -> Vec<String> {
        let is_own = |position: &Position| {
            *position == record.position
                || cascade.binary_search_by_key(position, |dependent| dependent.position).is_ok()
        };
        let requests_for = |position: &Position| {
            if self.admitted.get(position).and_then(GateRequest::deletion).is_some() {
                vec![*position]
            } else {
                self.taken_by.get(position).cloned().unwrap_or_default()
            }
        };
        let needed =
            self.needs.get(&record.position).into_iter().flatten().filter(|position| !is_own(position));
        let requests: BTreeSet<_> = needed.flat_map(requests_for).collect();
        requests
            .into_iter()
            .map(|position| self.gate.analysis.inventory().record(position).uid.clone())
            .collect()
    }

    fn irreversible(&self, request: &GateRequest<'a>, cascade: &[&'a Record]) -> Option<Obstacle> {
        if request.change.is_patch() {
            return None;
        } else if request.lifts_finalizers() {
            return Some(Obstacle::Finalizer);
        }
        let data = [&request.record].into_iter().chain(cascade).find(|record| holds_data(record));
        data.map(|record| Obstacle::Data(record.key.clone())).or_else(|| {
            let spot = self.gate.hiding_children(request.record, request.propagation()).next()?;
            Some(Obstacle::UnseenChildren(spot.resource.clone()))
        })
    }
}
