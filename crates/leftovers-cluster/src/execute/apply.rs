//! From an action to the one request that carries it out.

use std::cell::Cell;

use http::Method;
use leftovers_core::{Action, Change, Json, SavedObject};
use serde_json::{Value, json};

use crate::client::{ApiError, Call, Cluster, Collection, parse, path_to, with_retries};

impl Cluster {
    /// Returns the server's answer: the object, or a `Status` if it is gone.
    pub(super) async fn apply(&self, action: &Action, copy: &SavedObject) -> Result<Value, ApiError> {
        let (call, may_have_acted) = (request_for(action, copy), Cell::new(false));
        let attempt = async || {
            let answer = self.send_without_retry(&call).await.and_then(|answer| parse(answer.body()));
            answer.inspect_err(|error| may_have_acted.set(may_have_acted.get() || error.is_inconclusive()))
        };
        match with_retries(attempt).await {
            // A request whose answer was lost makes its own repetition conflict, so only the object can tell.
            Err(error) if may_have_acted.get() => match self.find(Call::get(path_to(&copy.location()))).await
            {
                Ok(now) if has_taken_effect(action, now.as_ref()) => {
                    Ok(now.unwrap_or_else(|| json!({"kind": "Status"})))
                }
                _ => Err(error),
            },
            answer => answer,
        }
    }
}

/// The server refuses it unless the object is still the one that was judged.
pub(super) fn request_for(action: &Action, copy: &SavedObject) -> Call {
    let (location, saved) = (copy.location(), &copy.body);
    let path = path_to(&location);
    let preconditions = json!({"uid": action.object.uid, "resourceVersion": action.resource_version});
    let guarded = |mut patch: Value| {
        preconditions.fields().for_each(|(field, value)| patch["metadata"][field] = value.clone());
        Call::with_body(Method::PATCH, &path, &patch)
    };
    match &action.change {
        Change::Delete(propagation) => {
            let options = json!({
                "apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions, "propagationPolicy": propagation,
            });
            Call::with_body(Method::DELETE, &path, &options)
        }
        Change::RemoveFinalizers(removed) => {
            let all = saved["metadata"]["finalizers"].items().iter().map(Json::text);
            let staying: Vec<_> = all.filter(|name| !removed.iter().any(|gone| gone == name)).collect();
            guarded(json!({"metadata": {"finalizers": staying}}))
        }
        Change::Empty(patch) => guarded(patch.clone()),
        Change::SetOwners(owners) => guarded(json!({"metadata": {"ownerReferences": owners}})),
        Change::Create { owners, new_address } => Call::with_body(
            Method::POST,
            Collection::of(&location).path(),
            &copy.body_to_create(owners, *new_address),
        ),
        // Controllers write to an object as soon as it is back, so these two hold for any version of it.
        Change::RestoreStatus => {
            let patch = json!({"metadata": {"uid": action.object.uid}, "status": saved["status"]});
            Call::with_body(Method::PATCH, format!("{path}/status"), &patch)
        }
        Change::RestoreManagers => {
            let metadata =
                json!({"uid": action.object.uid, "managedFields": saved["metadata"]["managedFields"]});
            Call::with_body(Method::PATCH, &path, &json!({"metadata": metadata}))
        }
    }
}

/// `now` is what has the object's name. The changes that are not told here are judged afresh after a failure.
fn has_taken_effect(action: &Action, now: Option<&Value>) -> bool {
    let metadata = now.map(|now| &now["metadata"]).filter(|metadata| metadata["uid"] == action.object.uid);
    match (&action.change, metadata) {
        (change, None) => change.removes(),
        (Change::Delete(_), Some(metadata)) => metadata["deletionTimestamp"].is_string(),
        (Change::RemoveFinalizers(removed), Some(metadata)) => {
            !metadata["finalizers"].items().iter().any(|name| removed.iter().any(|gone| name == gone))
        }
        (Change::SetOwners(owners), Some(metadata)) => {
            metadata["ownerReferences"].items() == json!(owners).items()
        }
        _ => false,
    }
}
