//! What a running installation was applied together with, though it still has the marks of a release that is gone. That
//! happens when people change deploy tools, or move an operator to another namespace.

use foldhash::HashMap;

use crate::installations::claim::{Claim, Evidence};
use crate::installations::members::Claimants;
use crate::installations::view::View;

pub(super) fn claims(view: &View) -> Vec<Claim> {
    let stale =
        || view.stale.iter().map(|(position, release)| (view.graph.inventory.record(*position), *release));
    let mut successors = HashMap::<_, Claimants>::default();
    for (record, release) in stale() {
        let heirs = view.members.of(record).iter().filter(|id| view.get(**id).is_living());
        successors.entry(release).or_default().extend(heirs.copied());
    }

    let mut claims = Vec::new();
    for (record, release) in stale() {
        let Some(manager) = record.latest_manager.filter(|latest| Some(*latest) != record.creator) else {
            continue;
        };
        // An apply that changes nothing leaves no time, and only its field manager tells.
        let by_time = view.times.near(record.last_write).filter(|_| record.last_write > record.created);
        let candidates = by_time.chain(successors.get(&release)).flat_map(Claimants::all);
        let appliers = candidates
            .filter(|id| view.get(**id).is_living() && view.get(**id).installers.contains(&manager));
        claims.extend(appliers.map(|id| Claim::new(record, *id, Evidence::AppliedAgain)));
    }
    claims
}
