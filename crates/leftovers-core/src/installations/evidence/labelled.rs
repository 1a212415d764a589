//! Labelled evidence: a label that one installation carries, and no other.

use foldhash::HashMap;

use crate::installations::claim::{Claim, Evidence, Strength};
use crate::installations::installation::InstallationId;
use crate::installations::labels::{INSTANCE, PART_OF};
use crate::installations::view::View;
use crate::model::kinds::{BINDINGS, NAMESPACE, ROLES, VOLUME};
use crate::model::{Position, Record};

pub(super) fn claims(view: &View) -> Vec<Claim> {
    let claim = |record: &Record| {
        let id = view.identified_by_labels(record, &view.labels).filter(|id| may_take(view, *id, record))?;
        Some(Claim::new(record, id, Evidence::Labelled))
    };
    let open = view.graph.inventory.records().iter().filter(|record| view.is_open(record));
    open.filter_map(claim).collect()
}

/// The objects that no label claims only because several living installations carry it, each with one of those. A second
/// carrier of a label must not turn into leftovers what the first one spared.
pub(in crate::installations) fn contested(view: &View) -> HashMap<Position, InstallationId> {
    let contester = |record: &Record| {
        let is_living = view.members.of(record).iter().any(|id| view.get(*id).is_living());
        if is_living && view.members.evidence(record)?.strength() >= Strength::Labelled {
            return None;
        }
        let carriers = || view.living_with_labels_of(record).filter(|id| may_take(view, *id, record));
        let first = carriers().next()?;
        (!is_living || !carriers().any(|id| view.members.of(record).contains(&id)))
            .then_some((record.position, first))
    };
    view.graph
        .inventory
        .records()
        .iter()
        .filter(|record| view.is_open(record))
        .filter_map(contester)
        .collect()
}

/// Users copy labels from samples, and an operator puts its own on what it makes for them.
fn may_take(view: &View, id: InstallationId, record: &Record) -> bool {
    let namespace = record.key.namespace.as_str();
    let is_at_home = namespace.is_empty() || view.get(id).is_at_home_in(namespace);
    if record.is_any(&[&NAMESPACE, &VOLUME]) {
        return false;
    }
    if record.is_instance() {
        return is_at_home && view.times.was_made_with(id, record);
    }
    let is_usual_elsewhere = namespace == "kube-system" || record.is_any(&ROLES) || record.is_any(&BINDINGS);
    let names_the_whole = [PART_OF, INSTANCE].iter().any(|key| view.carries(id, record, key));
    is_at_home
        || (is_usual_elsewhere && names_the_whole)
        || ((is_usual_elsewhere || names_the_whole) && view.times.was_made_with(id, record))
}
