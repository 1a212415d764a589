//! What a run reports as it goes.

use std::time::Duration;

use leftovers_core::model::ObjectKey;
use leftovers_core::plan::{Refusal, RefusalCode, Refused};

use crate::client::{ApiError, Reason};
use crate::read::collect::Progress;

#[derive(Debug)]
pub enum RunEvent {
    Settling(Duration),
    Reading(Progress),
    /// The backup with this ID is in place, and the first change is next.
    Saved(String),
    /// A deleted object is slow to go, and has these finalizers.
    Waiting(ObjectKey, Vec<String>),
    /// All is done that can be, and this object has that long left to go. It comes once a round.
    Awaiting(ObjectKey, Duration),
    /// So many instances of this CRD have been written anew.
    Migrating {
        crd: ObjectKey,
        done: usize,
        total: usize,
    },
    Outcome(Outcome),
    /// `unstick` has ended. Those of its objects that are `staying` are held by these causes.
    Unstuck {
        staying: Vec<ObjectKey>,
        causes: Vec<String>,
    },
    /// An object with no owner that appeared while one was being retired, and may have been its child.
    Ownerless(ObjectKey),
}

/// What became of one object.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub object: ObjectKey,
    pub status: Status,
    /// Why, or what to know about it.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Removed,
    /// It was released, but not deleted.
    Emptied,
    /// Something was taken out of it.
    Patched,
    /// It has a new owner.
    Moved,
    Restored,
    /// It was as wanted already.
    Unchanged,
    /// There was no such lock to release.
    Absent,
    /// It was written to after it was judged.
    Conflict,
    /// Another safeguard held it back.
    Skipped(RefusalCode),
    /// The server accepted the deletion, but the object or its Pods are still there.
    Terminating,
    Failed(RefusalCode),
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Removed => "removed",
            Self::Emptied => "emptied",
            Self::Patched => "patched",
            Self::Moved => "moved",
            Self::Restored => "restored",
            Self::Unchanged | Self::Absent => "unchanged",
            Self::Conflict | Self::Skipped(_) => "skipped",
            Self::Terminating => "terminating",
            Self::Failed(_) => "failed",
        }
    }

    /// Why the object is not as wanted. `None` if it is.
    pub fn code(self) -> Option<RefusalCode> {
        match self {
            Self::Skipped(code) | Self::Failed(code) => Some(code),
            Self::Conflict => Some(RefusalCode::Changed),
            Self::Terminating => Some(RefusalCode::Terminating),
            Self::Removed
            | Self::Emptied
            | Self::Patched
            | Self::Moved
            | Self::Restored
            | Self::Unchanged
            | Self::Absent => None,
        }
    }

    pub fn is_done(self) -> bool {
        self.code().is_none()
    }
}

impl Outcome {
    pub(super) fn new(object: ObjectKey, status: Status, note: impl Into<String>) -> Self {
        Self { object, status, notes: vec![note.into()] }
    }

    pub(super) fn skipped(object: ObjectKey, why: &Refusal) -> Self {
        Self::new(object, Status::Skipped(why.code), why.to_string())
    }

    pub(super) fn failed(object: ObjectKey, error: &ApiError) -> Self {
        let code = match error.reason() {
            Some(Reason::AdmissionBroken) => RefusalCode::WebhookFailed,
            _ => RefusalCode::RequestFailed,
        };
        Self::new(object, Status::Failed(code), error.to_string())
    }

    pub(super) fn conflict(object: ObjectKey) -> Self {
        Self::new(object, Status::Conflict, "it was changed")
    }
}

impl From<Refused> for Outcome {
    fn from(refused: Refused) -> Self {
        Self::skipped(refused.object.key(), &refused.reason)
    }
}
