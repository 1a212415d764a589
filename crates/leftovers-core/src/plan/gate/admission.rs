//! The gate's answer, and the actions that follow from it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::data::holds_data;
use super::obstacle::Obstacle;
use super::request::{Request, Waiver};
use super::{Gate, Going};
use crate::model::{Id, Record};
use crate::plan::action::{Action, Change};
use crate::report::ObjectRef;

/// The proof that the gate let an object pass. Nothing else can make one.
pub(crate) struct Clearance<'a> {
    record: &'a Record,
    change: Change,
    waivers: Vec<Waiver>,
}

impl<'a> Clearance<'a> {
    pub(crate) fn into_parts(self) -> (&'a Record, Change, Vec<Waiver>) {
        (self.record, self.change, self.waivers)
    }
}

pub(crate) struct Admission<'g, 'a> {
    gate: Gate<'g, 'a>,
    admitted: BTreeMap<Id, Request<'a>>,
    going: Going,
    /// For each admitted request, the owners and users that go too.
    needs: HashMap<Id, Vec<Id>>,
    /// For each object of a cascade, the admitted requests that lead to it.
    taken_by: HashMap<Id, Vec<Id>>,
    refused: BTreeMap<Id, Obstacle>,
}

impl<'g, 'a> Admission<'g, 'a> {
    pub(super) fn new(
        gate: Gate<'g, 'a>,
        admitted: BTreeMap<Id, Request<'a>>,
        going: Going,
        needs: HashMap<Id, Vec<Id>>,
        refused: BTreeMap<Id, Obstacle>,
    ) -> Self {
        let mut taken_by = HashMap::<_, Vec<_>>::new();
        for (id, request) in &admitted {
            for member in gate.reach(request.record, request.propagation(), &going.will) {
                taken_by.entry(member.id).or_default().push(*id);
            }
        }
        Self { gate, admitted, going, needs, taken_by, refused }
    }

    /// The requests whose objects stay. One that was refused can still go with its Namespace or its owner.
    pub(crate) fn refused(&self) -> impl Iterator<Item = (&'a Record, &Obstacle)> {
        let staying = self.refused.iter().filter(|(id, _)| !self.going.will.contains(id));
        staying.map(|(id, obstacle)| (self.gate.analysis.inventory().record(*id), obstacle))
    }

    /// Of the admitted requests, in key order.
    pub(crate) fn actions(&self) -> impl Iterator<Item = (&'a Record, Action)> {
        self.admitted.values().filter_map(|request| Some((request.record, self.action(request)?)))
    }

    /// `None` if the object stays. One that a cascade will take may also be deleted ahead of it.
    pub(crate) fn action(&self, request: &Request<'a>) -> Option<Action> {
        let record = request.record;
        let request =
            self.admitted.get(&record.id).or(self.taken_by.contains_key(&record.id).then_some(request))?;
        let (graph, Going { will, may }) = (self.gate.analysis.graph(), &self.going);
        let at_stake = self.gate.reach(record, request.propagation(), may);
        let (sure, unsure): (Vec<_>, Vec<_>) =
            at_stake.iter().copied().partition(|member| will.contains(&member.id));
        let children =
            [record].into_iter().chain(sure.iter().copied()).flat_map(|parent| graph.children(parent));
        let orphans: BTreeSet<_> = children.map(|child| child.id).filter(|id| !may.contains(id)).collect();

        let clearance =
            Clearance { record, change: request.change.clone(), waivers: request.waivers.clone() };
        let mut action = Action::cleared(clearance);
        action.after = self.preceding(record, &sure);
        action.irreversible = self.irreversible(request, &at_stake).map(|risk| risk.to_string());
        action.cascade = sure.into_iter().map(ObjectRef::from).collect();
        action.may_cascade = unsure.into_iter().map(ObjectRef::from).collect();
        action.orphans = orphans.into_iter().map(|id| graph.inventory.record(id).into()).collect();
        Some(action)
    }

    /// The UIDs of the other requests on which this one rests.
    fn preceding(&self, record: &Record, cascade: &[&Record]) -> Vec<String> {
        let is_own =
            |id: &Id| *id == record.id || cascade.binary_search_by_key(id, |member| member.id).is_ok();
        let requests_for = |id: &Id| {
            if self.admitted.contains_key(id) {
                vec![*id]
            } else {
                self.taken_by.get(id).cloned().unwrap_or_default()
            }
        };
        let needed = self.needs.get(&record.id).into_iter().flatten().filter(|id| !is_own(id));
        let requests: BTreeSet<_> = needed.flat_map(requests_for).collect();
        requests.into_iter().map(|id| self.gate.analysis.inventory().record(id).uid.clone()).collect()
    }

    fn irreversible(&self, request: &Request<'a>, cascade: &[&'a Record]) -> Option<Obstacle> {
        if matches!(request.change, Change::RemoveFinalizers(_)) {
            return Some(Obstacle::Finalizer);
        }
        let data = [&request.record].into_iter().chain(cascade).find(|record| holds_data(record));
        data.map(|record| Obstacle::Data(record.key.clone())).or_else(|| {
            let spot = self.gate.hiding_children(request.record, request.propagation()).next()?;
            Some(Obstacle::UnseenChildren(spot.resource.clone()))
        })
    }
}
