//! Who applied objects, and whether two writes are of one apply.

use std::collections::BTreeMap;

use crate::installations::MARGIN;
use crate::model::Record;
use crate::model::record::managers::Manager;
use crate::model::record::seconds::Seconds;

/// The field manager that has applied the most of these objects.
pub(super) fn installer_of<'r>(records: impl IntoIterator<Item = &'r Record>) -> Option<Manager> {
    let mut counts = BTreeMap::<_, usize>::new();
    for manager in records.into_iter().filter_map(|record| record.latest_manager) {
        *counts.entry(manager).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(manager, _)| manager)
}

/// Whether both times could be of one apply.
pub(super) fn are_together(one: Option<Seconds>, other: Option<Seconds>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one.count().abs_diff(other.count()) <= MARGIN)
}

/// Whether `later` is of another apply than `earlier`, and a later one.
pub(super) fn is_well_after(later: Option<Seconds>, earlier: Option<Seconds>) -> bool {
    later.zip(earlier).is_some_and(|(later, earlier)| later.count() > earlier.count() + MARGIN)
}
