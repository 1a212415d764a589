//! The two numbers by which an inventory knows a record.

/// An object's number, which it keeps for as long as its inventory has an object of that key.
///
/// Verdicts are filed under it, so that one reading's can be compared with the next's. It has no order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Id(u32);

/// A record's place in key order. It shifts whenever an object is added or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position(u32);

impl Id {
    pub(crate) fn new(number: usize) -> Self {
        Self(narrow(number))
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Position {
    /// No record has it.
    pub(crate) const NONE: Self = Self(u32::MAX);

    pub(crate) fn at(index: usize) -> Self {
        Self(narrow(index))
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Four billion records would not fit in memory.
fn narrow(number: usize) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}
