//! A Namespace is a member only if nothing else lives in it, and certain only if all that lives in it is. So it is judged
//! after everything else.

use foldhash::HashMap;

use super::coincides::dedicated_namespaces;
use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::InstallationId;
use crate::installations::resolve::place;
use crate::installations::times::{LONGEST_PAUSE, Times};
use crate::installations::view::View;
use crate::model::Record;
use crate::model::kinds::NAMESPACE;
use crate::model::record::managers::Manager;

struct Candidate {
    claim: Claim,
    is_certain: bool,
}

/// `certain` are the times at which the certain members were made.
pub(in crate::installations) fn judge(view: &mut View, certain: &Times) {
    let inventory = view.graph.inventory;
    let mut candidates = candidates(view, certain);
    let is_any_claimed = !candidates.is_empty();
    for record in inventory.records().iter().filter(|record| is_any_claimed && view.is_candidate(record)) {
        let Some(candidate) = candidates.get_mut(record.key.namespace.as_str()) else { continue };
        match certainty_of_content(view, candidate.claim.installation, record) {
            Some(is_certain) => candidate.is_certain &= is_certain,
            None => drop(candidates.remove(record.key.namespace.as_str())),
        }
    }

    let unread: Vec<_> = (inventory.blind_spots().iter().filter_map(|spot| spot.kind.as_ref()))
        .filter(|kind| inventory.catalog().resource(kind).is_none_or(|resource| resource.namespaced))
        .collect();
    candidates.retain(|name, _| inventory.why_unknown_in(name, &unread).is_none());
    inventory.of_kind(&NAMESPACE).iter().for_each(|namespace| view.members.remove(namespace));
    place(view, &mut candidates.values().map(|candidate| candidate.claim).collect());
    for Candidate { claim, is_certain } in candidates.into_values() {
        view.members.set_certain(claim.installation, inventory.record(claim.object), is_certain);
    }
}

fn candidates<'a>(view: &View<'_, 'a>, certain: &Times) -> HashMap<&'a str, Candidate> {
    let dedicated = dedicated_namespaces(view);
    let candidate = |namespace: &Record| {
        if let Some((&id, evidence)) =
            view.members.of(namespace).first().zip(view.members.evidence(namespace))
        {
            let is_certain = view.members.is_certain(id, namespace);
            return Some(Candidate { claim: Claim::new(namespace, id, evidence), is_certain });
        }
        let resident = view.sole_resident(&namespace.key.name).filter(|id| {
            dedicated.contains_key(namespace.key.name.as_str())
                || (view.get(*id).is_living() && view.times.was_made_with(*id, namespace))
        });
        let (id, evidence) = match resident {
            Some(id) => (id, Evidence::HoldsOnlyIt),
            None => (view.identified_by_labels(namespace, &view.labels)?, Evidence::Labelled),
        };
        let is_certain = certain.was_made_with(id, namespace) || was_made_by_hand_for(view, id, namespace);
        (is_certain || !was_provided(view, id, namespace))
            .then(|| Candidate { claim: Claim::new(namespace, id, evidence), is_certain })
    };
    let namespaces =
        view.graph.inventory.of_kind(&NAMESPACE).iter().filter(|record| view.is_candidate(record));
    namespaces.filter_map(|namespace| Some((namespace.key.name.as_str(), candidate(namespace)?))).collect()
}

/// Many installs begin with `kubectl create namespace`, which has a field manager of its own.
fn was_made_by_hand_for(view: &View, id: InstallationId, namespace: &Record) -> bool {
    let head_start =
        namespace.created.zip(view.get(id).began).map(|(made, began)| began.count().abs_diff(made.count()));
    namespace.creator == Some(Manager::named("kubectl-create"))
        && head_start.is_some_and(|seconds| seconds <= LONGEST_PAUSE)
}

/// Whether another field manager made the Namespace before the install, as a platform team does for its tenants.
fn was_provided(view: &View, id: InstallationId, namespace: &Record) -> bool {
    let installers = &view.get(id).installers;
    namespace.creator.is_some_and(|creator| !installers.is_empty() && !installers.contains(&creator))
}

/// Whether an object in the Namespace is certain to go with the installation. `None` if it is someone else's. What is owned
/// by something beside it passes, since that owner is asked about in its turn.
fn certainty_of_content(view: &View, id: InstallationId, record: &Record) -> Option<bool> {
    let inventory = view.graph.inventory;
    let as_member =
        |record: &Record| (view.members.of(record) == [id]).then(|| view.members.is_certain(id, record));
    let as_dependent = |record: &Record| as_member(inventory.definition(&record.key.kind)?);
    let by_owner =
        |owner: &Record| if owner.key.namespace.is_empty() { as_dependent(owner) } else { Some(true) };
    as_member(record)
        .or_else(|| as_dependent(record))
        .or_else(|| inventory.parents(record).find_map(by_owner))
}
