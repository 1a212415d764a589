//! What a run reports as it goes.

use std::time::Duration;

use leftovers_core::{LeftOut, ObjectKey};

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
    Outcome(Outcome),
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
    Skipped,
    /// The server accepted the deletion, but the object or its Pods are still there.
    Terminating,
    Failed,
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
            Self::Conflict | Self::Skipped => "skipped",
            Self::Terminating => "terminating",
            Self::Failed => "failed",
        }
    }

    pub fn is_done(self) -> bool {
        matches!(
            self,
            Self::Removed
                | Self::Emptied
                | Self::Patched
                | Self::Moved
                | Self::Restored
                | Self::Unchanged
                | Self::Absent
        )
    }
}

impl Outcome {
    pub(super) fn new(object: ObjectKey, status: Status, note: impl Into<String>) -> Self {
        Self { object, status, notes: vec![note.into()] }
    }

    pub(super) fn conflict(object: ObjectKey) -> Self {
        Self::new(object, Status::Conflict, "it was changed")
    }
}

impl From<LeftOut> for Outcome {
    fn from(left: LeftOut) -> Self {
        Self::new(left.object.key(), Status::Skipped, left.reason)
    }
}
