//! A time in an object's metadata, in a third of the memory that an `Option<Timestamp>` takes.

use std::num::NonZeroU64;

use jiff::Timestamp;
use serde_json::Value;

use crate::model::json::Json;

/// Counted from just before the earliest time that there is, so that it is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seconds(NonZeroU64);

impl Seconds {
    pub(super) fn read(time: &Value) -> Option<Self> {
        Some(Self(
            NonZeroU64::MIN.saturating_add(time.time()?.as_second().abs_diff(Timestamp::MIN.as_second())),
        ))
    }

    /// Only the difference between two of these means anything.
    pub(crate) fn count(self) -> u64 {
        self.0.get()
    }

    pub(crate) fn time(self) -> Timestamp {
        let second = Timestamp::MIN.as_second().saturating_add_unsigned(self.0.get() - 1);
        Timestamp::from_second(second).unwrap_or(Timestamp::MAX)
    }
}
