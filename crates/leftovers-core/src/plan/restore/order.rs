//! An order of creation that works.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::saved::SavedObject;
use crate::model::kinds::{CLUSTER_ROLE, CRD, ENDPOINTS, NAMESPACE, ROLE, SERVICE_ACCOUNT, VOLUME};

/// Containers and owners first, and Endpoints after their Service. Webhooks last, since a dead one would refuse the rest.
pub(super) fn in_order(objects: &[SavedObject]) -> Vec<&SavedObject> {
    let stage = |object: &SavedObject| {
        let stages: [&[_]; 3] = [&[&NAMESPACE], &[&CRD], &[&SERVICE_ACCOUNT, &CLUSTER_ROLE, &ROLE, &VOLUME]];
        let kind = &object.key().kind;
        let rest = stages.len() + usize::from(*kind == ENDPOINTS) + 2 * usize::from(kind.deletion_priority());
        stages.iter().position(|kinds| kinds.contains(&kind)).unwrap_or(rest)
    };
    let by_uid: HashMap<_, _> = objects.iter().map(|object| (object.uid(), object)).collect();
    let mut pending: Vec<_> = objects.iter().map(|object| (object, false)).collect();
    pending.sort_by_cached_key(|(object, _)| Reverse((stage(object), object.key())));

    let (mut ordered, mut visited) = (Vec::new(), HashSet::new());
    while let Some((object, owners_done)) = pending.pop() {
        if owners_done {
            ordered.push(object);
        } else if visited.insert(object.key()) {
            pending.push((object, true));
            pending
                .extend(object.owner_uids().filter_map(|uid| by_uid.get(uid)).map(|owner| (*owner, false)));
        }
    }
    ordered
}
