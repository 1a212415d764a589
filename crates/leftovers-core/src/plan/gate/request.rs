//! What a command asks of the gate.

use serde::Serialize;

use crate::graph::Propagation;
use crate::graph::owners::OwnerId;
use crate::model::{Patch, Record};
use crate::plan::change::Change;

#[derive(Clone, Debug)]
pub(crate) struct Request<'a> {
    pub(crate) record: &'a Record,
    pub(super) change: Change,
    pub(crate) waivers: Vec<Waiver>,
    /// These owners may stay, though others may not.
    pub(crate) waived_owners: Vec<OwnerId>,
}

/// A check that a command skips. Nothing waives `leftovers/keep`, an exclusion, that it would delete a Node, or a CRD
/// that a staying workload could control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Waiver {
    /// Its owners, and those of what it contains.
    Owners,
    /// Owners that can only be in another cluster.
    RemoteOwners,
    /// Its own users, and the workloads that it serves. Not those of its cascade.
    Users,
    /// Old revisions of a workload, as users.
    RollbackHistory,
    /// A binding that names an account, a built-in role that aggregates a role, and a CustomResourceDefinition
    /// that converts through a Service. They point at what an installation offers, and outlast it by design.
    PassiveUsers,
    /// That it is a workload which runs, or takes one along.
    RunningWorkloads,
    /// That it is a lock whose term has not run out.
    LockTerm,
    /// Another tool's keep mark on the object itself.
    ForeignKeepMark,
    /// Owners, users and keep marks that a blind spot could hide.
    BlindSpots,
    /// Children that a blind spot could hide, unless they could be data.
    UnseenChildren,
    /// The data that a Namespace or a CustomResourceDefinition contains.
    ContainedData,
    /// All data, seen or unseen.
    Data,
}

impl<'a> Request<'a> {
    pub(crate) fn new(record: &'a Record, change: Change, waivers: impl Into<Vec<Waiver>>) -> Self {
        Self { record, change, waivers: waivers.into(), waived_owners: Vec::new() }
    }

    pub(super) fn waives(&self, waiver: Waiver) -> bool {
        self.waivers.contains(&waiver)
    }

    /// `None` for a patch, which removes nothing.
    pub(super) fn deletion(&self) -> Option<(&'a Record, Propagation)> {
        (!self.change.is_patch()).then(|| (self.record, self.propagation()))
    }

    pub(super) fn lifts_finalizers(&self) -> bool {
        matches!(self.change, Change::RemoveFinalizers(_) | Change::Patch(Patch::RemoveFinalizer(_)))
    }

    pub(crate) fn propagation(&self) -> Propagation {
        match self.change {
            Change::Delete(propagation) => propagation,
            Change::RemoveFinalizers(_) => Propagation::Background,
            _ => Propagation::Orphan,
        }
    }
}
