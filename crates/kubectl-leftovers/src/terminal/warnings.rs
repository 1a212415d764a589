//! Warnings that several commands give.

use std::collections::BTreeMap;

use leftovers_cluster::ServerMessage;
use leftovers_core::{Analysis, BlindSpot, Scope, SetAside, Warning};

use super::streams::warn;

/// Blind spots with one reason, such as the kinds that a dump lacks, share a line.
pub(crate) fn warn_of_blind_spots(spots: &[BlindSpot]) {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    let is_refusal = |spot: &BlindSpot| ServerMessage::Forbidden.is_in(&spot.reason);
    let has_many_refusals = spots.iter().filter(|spot| is_refusal(spot)).count() > 1;
    for spot in spots {
        let reason =
            if has_many_refusals && is_refusal(spot) { "listing them is forbidden" } else { &spot.reason };
        by_reason.entry(reason).or_default().push(spot.resource.as_str());
    }
    for (reason, resources) in by_reason {
        warn(&format!("blind spot: {}: {reason}", resources.join(", ")));
    }
}

/// A rule that fails on one object tends to fail on many, so only the first few are shown.
pub(crate) fn warn_of(warnings: &[Warning]) {
    const SHOWN: usize = 10;
    for warning in warnings.iter().take(SHOWN) {
        warn(&warning.to_string());
    }
    if warnings.len() > SHOWN {
        warn(&format!("{} more; scan -o json lists them", warnings.len() - SHOWN));
    }
}

/// Of a namespace, a selector or an owner that matches nothing.
pub(crate) fn warn_of_mismatches(scope: &Scope, analysis: &Analysis) {
    for mismatch in scope.mismatches(analysis) {
        warn(&mismatch);
    }
}

pub(crate) fn warn_of_unmatched(SetAside { unmatched_entries, .. }: &SetAside) {
    for entry in unmatched_entries {
        warn(&format!("the baseline's entry {entry} matches nothing; `baseline --prune` drops it"));
    }
}
