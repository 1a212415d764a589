//! Turning saved copies into objects that the server accepts, in an order that works. No I/O.

use std::collections::{HashMap, HashSet};

use leftovers_core::kinds::{CLAIM, CLUSTER_ROLE, CRD, ENDPOINT_SLICE, ENDPOINTS, JOB, NAMESPACE};
use leftovers_core::kinds::{POD, ROLE, SECRET, SERVICE_ACCOUNT, VOLUME};
use leftovers_core::{Json, ObjectKey};
use serde_json::Value;

use crate::backup::{SavedObject, take_server_fields};

/// Containers and owners first. Webhooks last, since a dead one would refuse the rest.
pub(super) fn in_order(objects: &[SavedObject]) -> Vec<&SavedObject> {
    let stage = |object: &SavedObject| {
        let stages: [&[_]; 3] = [&[&NAMESPACE], &[&CRD], &[&SERVICE_ACCOUNT, &CLUSTER_ROLE, &ROLE, &VOLUME]];
        let kind = &object.key().kind;
        let rest = stages.len() + usize::from(kind.power_to_block());
        stages.iter().position(|kinds| kinds.contains(&kind)).unwrap_or(rest)
    };
    let by_uid: HashMap<_, _> = objects.iter().map(|object| (object.uid(), object)).collect();
    let mut pending: Vec<_> = objects.iter().map(|object| (object, false)).collect();
    pending.sort_by_cached_key(|(object, _)| std::cmp::Reverse((stage(object), object.key())));

    let (mut ordered, mut visited) = (Vec::new(), HashSet::new());
    while let Some((object, owners_done)) = pending.pop() {
        if owners_done {
            ordered.push(object);
        } else if visited.insert(object.key()) {
            pending.push((object, true));
            let owners =
                owner_references(&object.body).iter().filter_map(|owner| by_uid.get(owner["uid"].text()));
            pending.extend(owners.map(|owner| (*owner, false)));
        }
    }
    ordered
}

pub(super) fn owner_references(object: &Value) -> &[Value] {
    object["metadata"]["ownerReferences"].items()
}

pub(super) fn controller_uid(object: &Value) -> Option<&str> {
    owner_references(object).iter().find(|owner| owner["controller"] == true).map(|owner| owner["uid"].text())
}

/// Whether Kubernetes makes the object again by itself, given the UIDs of all that is being restored.
pub(super) fn comes_back_by_itself(saved: &SavedObject, restored_uids: &HashSet<&str>) -> bool {
    let kind = saved.key().kind;
    let controlled = controller_uid(&saved.body).is_some_and(|uid| restored_uids.contains(uid));
    (controlled && (kind == POD || kind == ENDPOINT_SLICE))
        || (kind == ENDPOINTS
            && saved.body["metadata"]["labels"]["endpoints.kubernetes.io/managed-by"]
                == "endpoint-controller")
}

/// The body to create, and what the caller should know about it.
pub(super) fn creatable(saved: &SavedObject, restored_uids: &HashSet<&str>) -> (Value, Option<&'static str>) {
    let (kind, mut body) = (saved.key().kind, saved.body.clone());
    take_server_fields(&mut body);
    let mut note = None;
    if kind == JOB && body["spec"]["manualSelector"] != true {
        remove(&mut body, "/spec", &["selector"]);
        for labels in ["/metadata/labels", "/spec/template/metadata/labels"] {
            remove(&mut body, labels, &["controller-uid", "batch.kubernetes.io/controller-uid"]);
        }
        note = Some("it runs again");
    } else if kind == SECRET && body["type"] == "kubernetes.io/service-account-token" {
        remove(&mut body, "/metadata/annotations", &["kubernetes.io/service-account.uid"]);
        remove(&mut body, "", &["data"]);
        note = Some("it holds a new token");
    } else if kind == CLAIM && body["spec"]["volumeName"].is_string() {
        let bound = ["pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller"];
        remove(&mut body, "/metadata/annotations", &bound);
        note = Some("it binds only if its volume still exists, with no spec.claimRef.uid");
    } else if kind == VOLUME && restored_uids.contains(body["spec"]["claimRef"]["uid"].text()) {
        remove(&mut body, "/spec/claimRef", &["uid", "resourceVersion"]);
    }
    (body, note)
}

/// For a Service whose address or node ports another has taken meanwhile.
pub(super) fn give_up_allocations(service: &mut Value) {
    if service["spec"]["clusterIP"] != "None" {
        remove(service, "/spec", &["clusterIP", "clusterIPs", "healthCheckNodePort"]);
    }
    for index in 0..service["spec"]["ports"].items().len() {
        remove(service, &format!("/spec/ports/{index}"), &["nodePort"]);
    }
}

/// Whether two objects of one name have the same content, labels and annotations.
pub(super) fn is_alike(one: &Value, other: &Value) -> bool {
    let content = |object: &Value| {
        let mut content = object.clone();
        remove(&mut content, "", &["metadata", "status"]);
        (
            content,
            ["labels", "annotations"].map(|field| object["metadata"][field].clone()),
            ObjectKey::of(object),
        )
    };
    content(one) == content(other)
}

/// Whether an earlier restore created the object, and stopped before its status or its managers were back.
pub(super) fn is_unfinished(existing: &Value, saved: &SavedObject) -> bool {
    fn managers(object: &Value) -> impl Iterator<Item = &str> {
        let entries =
            object["metadata"]["managedFields"].items().iter().filter(|entry| entry["subresource"].is_null());
        entries.map(|entry| entry["manager"].text()).filter(|manager| *manager != "kube-controller-manager")
    }
    let is_ours_alone = |object| managers(object).eq(["leftovers"]);
    let lacks_managers = saved.body["metadata"]["managedFields"].is_array() && !is_ours_alone(&saved.body);
    is_ours_alone(existing) && (lacks_managers || (has_own_status(saved) && existing["status"].is_null()))
}

/// Kubernetes works out the status of its own kinds again.
pub(super) fn has_own_status(saved: &SavedObject) -> bool {
    saved.key().kind.is_custom() && saved.body["status"].is_object()
}

fn remove(object: &mut Value, pointer: &str, fields: &[&str]) {
    if let Some(Value::Object(map)) = object.pointer_mut(pointer) {
        map.retain(|field, _| !fields.contains(&field.as_str()));
    }
}
