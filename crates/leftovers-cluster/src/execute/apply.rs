//! From an action to the one request that carries it out.

use std::cell::Cell;

use kube::api::{DeleteParams, Preconditions};
use leftovers_core::graph::Propagation;
use leftovers_core::model::Json;
use leftovers_core::plan::{Action, Change, SavedObject};
use serde_json::{Value, json};

use crate::client::{ApiError, Call, Cluster, Collection, WriteMode, parse, with_retries};

impl Cluster {
    /// Returns the server's answer: the object, or a `Status` if it is gone. For a patch or its reversal, `copy` is the
    /// object as it is to be.
    pub(super) async fn apply(&self, action: &Action, copy: &SavedObject) -> Result<Value, ApiError> {
        let (call, may_have_acted) = (request_for(action, copy, WriteMode::Real), Cell::new(false));
        let attempt = async || {
            let answer = self.send_without_retry(&call).await.and_then(|answer| parse(answer.body()));
            answer.inspect_err(|error| may_have_acted.set(may_have_acted.get() || error.is_inconclusive()))
        };
        match with_retries(attempt).await {
            // A request whose answer was lost makes its own repetition conflict, so only the object can tell.
            Err(error) if may_have_acted.get() => match self.find(Call::get(&copy.location())).await {
                Ok(now) if has_taken_effect(action, copy, now.as_ref()) => {
                    Ok(now.unwrap_or_else(|| json!({"kind": "Status"})))
                }
                _ => Err(error),
            },
            answer => answer,
        }
    }
}

/// The server refuses it unless the object is still the one that was judged.
pub(super) fn request_for(action: &Action, copy: &SavedObject, mode: WriteMode) -> Call {
    let (location, saved) = (copy.location(), &copy.body);
    let (collection, name) = (Collection::of(&location), location.key.name.as_str());
    let (uid, resource_version) = (&action.object.uid, &action.resource_version);
    let pinned = |mut patch: Value| {
        patch["metadata"]["uid"] = json!(uid);
        patch["metadata"]["resourceVersion"] = json!(resource_version);
        patch
    };
    let guarded = |patch: Value| collection.patch(name, &pinned(patch), mode);
    match &action.change {
        Change::Delete(propagation) => {
            let params = match propagation {
                Propagation::Background => DeleteParams::background(),
                Propagation::Orphan => DeleteParams::orphan(),
            };
            let unchanged =
                Preconditions { uid: Some(uid.clone()), resource_version: Some(resource_version.clone()) };
            collection.delete(
                name,
                &DeleteParams { dry_run: mode == WriteMode::DryRun, ..params.preconditions(unchanged) },
            )
        }
        Change::RemoveFinalizers(removed) => {
            let all = saved["metadata"]["finalizers"].items().iter().map(Json::text);
            let staying: Vec<_> = all.filter(|name| !removed.iter().any(|gone| gone == name)).collect();
            guarded(json!({"metadata": {"finalizers": staying}}))
        }
        Change::Patch(patch) | Change::Revert(patch) if patch.is_of_status() => {
            collection.patch_status(name, &pinned(patch.fields_of(saved)), mode)
        }
        Change::Patch(patch) | Change::Revert(patch) => guarded(patch.fields_of(saved)),
        Change::Empty(patch) => guarded(patch.clone()),
        Change::SetOwners(owners) => guarded(json!({"metadata": {"ownerReferences": owners}})),
        Change::Create { owners, new_address } => {
            collection.create(&copy.body_to_create(owners, *new_address), mode)
        }
        // Controllers write to an object as soon as it is back, so these two hold for any version of it.
        Change::RestoreStatus => {
            collection.patch_status(name, &json!({"metadata": {"uid": uid}, "status": saved["status"]}), mode)
        }
        Change::RestoreManagers => {
            // The server takes one empty entry for "no managers", and an empty list for "no change".
            let managers = saved["metadata"].get("managedFields").cloned().unwrap_or_else(|| json!([{}]));
            let metadata = json!({"uid": uid, "managedFields": managers});
            collection.patch(name, &json!({"metadata": metadata}), mode)
        }
    }
}

/// `now` is the object of that name, if any. Other changes count as failed, and their command plans them again.
fn has_taken_effect(action: &Action, copy: &SavedObject, now: Option<&Value>) -> bool {
    let metadata = now.map(|now| &now["metadata"]).filter(|metadata| metadata["uid"] == action.object.uid);
    match (&action.change, metadata) {
        (change, None) => change.removes(),
        (Change::Delete(_), Some(metadata)) => metadata["deletionTimestamp"].is_string(),
        (Change::RemoveFinalizers(removed), Some(metadata)) => {
            !metadata["finalizers"].items().iter().any(|name| removed.iter().any(|gone| name == gone))
        }
        (Change::Patch(patch) | Change::Revert(patch), Some(_)) => {
            now.is_some_and(|now| patch.fields_of(now) == patch.fields_of(&copy.body))
        }
        (Change::SetOwners(owners), Some(metadata)) => {
            metadata["ownerReferences"].items() == json!(owners).items()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use leftovers_core::analysis::{Analysis, Confidence, Scope, Settings};
    use leftovers_core::formats::Dump;
    use leftovers_core::model::ObjectKey;
    use leftovers_core::plan::{Selection, plan_clean};

    use super::*;

    fn dead_api_service(metadata: &Value) -> Value {
        json!({
            "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata,
            "spec": {"service": {"namespace": "gone", "name": "api"}},
        })
    }

    /// The action by which `clean` removes an APIService with the UID `1`.
    fn deletion() -> Action {
        let settings = Settings::default();
        let mut dump = Dump::new(&settings);
        dump.add(&json!({"apiVersion": "v1", "kind": "ServiceList"})).unwrap();
        dump.add(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system"}}))
            .unwrap();
        let api = dead_api_service(&json!({"name": "v1.example.com", "uid": "1"}));
        dump.add(&api).unwrap();
        let selection = Selection {
            scope: Scope::default(),
            named: vec![ObjectKey::of(&api)],
            at_least: Confidence::Likely,
            delete_data: false,
            unattended: false,
        };
        plan_clean(&Analysis::new(&dump.into_inventory(jiff::Timestamp::UNIX_EPOCH), &settings), &selection)
            .actions
            .remove(0)
    }

    fn has_deleted(now: Option<&Value>) -> bool {
        has_taken_effect(&deletion(), &SavedObject::new(String::new(), Value::Null), now)
    }

    #[test]
    fn a_deletion_whose_answer_was_lost_has_not_happened_while_its_object_is_as_it_was() {
        assert!(!has_deleted(Some(&dead_api_service(&json!({"uid": "1"})))));
    }

    #[test]
    fn a_deletion_whose_answer_was_lost_has_happened_once_that_uid_is_gone_or_going() {
        assert!(has_deleted(None));
        for metadata in
            [json!({"uid": "2"}), json!({"uid": "1", "deletionTimestamp": "2026-01-01T00:00:00Z"})]
        {
            assert!(has_deleted(Some(&dead_api_service(&metadata))), "{metadata}");
        }
    }
}
