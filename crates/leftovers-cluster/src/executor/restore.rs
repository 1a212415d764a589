//! Putting saved objects back. It creates, and undoes changes of owner; it overwrites nothing.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use http::Method;
use leftovers_core::kinds::{GroupKind, SERVICE, split_api_version};
use leftovers_core::{Json, ObjectKey};
use serde_json::{Value, json};

use super::{Outcome, Status, recreate};
use crate::api::{ApiError, Call, Collection};
use crate::backup::SavedObject;
use crate::connection::Cluster;
use crate::discovery::Served;

struct Restorer<'a> {
    cluster: &'a Cluster,
    served: Vec<Served>,
    /// The old UIDs of what is being restored.
    restored_uids: HashSet<&'a str>,
    /// From the old UID of each object that is back to its present one.
    new_uids: HashMap<&'a str, String>,
}

impl Cluster {
    /// Reports one outcome for each object, as it happens. Running it again does no harm.
    pub async fn restore(
        &self,
        objects: &[SavedObject],
        mut report: impl FnMut(Outcome),
    ) -> Result<(), ApiError> {
        let mut restorer = Restorer {
            cluster: self,
            served: self.discover().await?.kinds,
            restored_uids: objects.iter().map(SavedObject::uid).collect(),
            new_uids: HashMap::new(),
        };
        for saved in recreate::in_order(objects) {
            let mut notes = Vec::new();
            let status = restorer.restore(saved, &mut notes).await.unwrap_or_else(|error| {
                notes = vec![error.to_string()];
                Status::Failed
            });
            report(Outcome { object: saved.key(), status, notes });
        }
        Ok(())
    }
}

impl<'a> Restorer<'a> {
    async fn restore(&mut self, saved: &'a SavedObject, notes: &mut Vec<String>) -> Result<Status, ApiError> {
        if let Some(moved_to) = &saved.moved_to
            && let Some(child) = self.cluster.find(Call::get(saved.path())).await?
        {
            return self.move_back(saved, moved_to, &child, notes).await;
        }
        if recreate::comes_back_by_itself(saved, &self.restored_uids) {
            notes.push("Kubernetes makes it again".to_owned());
            return Ok(Status::Unchanged);
        }
        let (mut body, caveat) = recreate::creatable(saved, &self.restored_uids);
        notes.extend(caveat.map(str::to_owned));
        self.point_at_owners(&mut body, notes).await?;

        let created = match self.create(saved, &body).await {
            Err(error) if saved.key().kind == SERVICE && error.to_string().contains("already allocated") => {
                if let Some(existing) = self.cluster.find(Call::get(saved.path())).await? {
                    return Ok(self.judge_existing(saved, &body, &existing, notes));
                }
                recreate::give_up_allocations(&mut body);
                notes.push("its address or node port was taken, so it has new ones".to_owned());
                self.create(saved, &body).await?
            }
            Err(error) if error.has_code(409) => {
                let existing = self.cluster.object(Call::get(saved.path())).await?;
                return Ok(self.judge_existing(saved, &body, &existing, notes));
            }
            created => created?,
        };
        let uid = created["metadata"]["uid"].text();
        self.new_uids.insert(saved.uid(), uid.to_owned());
        if let Err(error) = self.finish(saved, uid).await {
            notes.push(format!("its status or field managers are not restored: {error}"));
        }
        Ok(Status::Restored)
    }

    /// A kind is served only a moment after its CustomResourceDefinition is back.
    async fn create(&self, saved: &SavedObject, body: &Value) -> Result<Value, ApiError> {
        let attempt = || self.cluster.object(Call::with_body(Method::POST, saved.collection().path(), body));
        let patience = ConstantBuilder::new().with_delay(Duration::from_millis(250)).with_max_times(20);
        attempt.retry(patience).when(|error| error.has_code(404)).await
    }

    fn judge_existing(
        &mut self,
        saved: &'a SavedObject,
        wanted: &Value,
        existing: &Value,
        notes: &mut Vec<String>,
    ) -> Status {
        let uid = existing["metadata"]["uid"].text();
        let same_controller = recreate::controller_uid(wanted)
            .is_some_and(|own| recreate::controller_uid(existing) == Some(own));
        let (status, note) = if existing["metadata"]["deletionTimestamp"].is_string() {
            (Status::Skipped, "it is still being deleted; restore again once it is gone")
        } else if uid == saved.uid() {
            (Status::Unchanged, "it was never removed")
        } else if recreate::is_alike(existing, wanted) || same_controller {
            (Status::Unchanged, "it is back already")
        } else {
            (Status::Skipped, "a different object has its name")
        };
        if status == Status::Unchanged {
            self.new_uids.insert(saved.uid(), uid.to_owned());
        }
        *notes = vec![note.to_owned()];
        status
    }

    /// The collector would delete a child at once if it named an owner's old UID.
    async fn point_at_owners(&self, body: &mut Value, notes: &mut Vec<String>) -> Result<(), ApiError> {
        let child = ObjectKey::of(body);
        let Some(Value::Array(references)) = body.pointer_mut("/metadata/ownerReferences") else {
            return Ok(());
        };
        for mut reference in std::mem::take(references) {
            match (self.present_uid(&child, &reference).await?, reference.get_mut("uid")) {
                (Some(present), Some(uid)) => {
                    *uid = present.into();
                    references.push(reference);
                }
                _ => notes.push(format!(
                    "its owner {} is gone, so it has no reference to it",
                    reference["name"].text()
                )),
            }
        }
        Ok(())
    }

    /// Takes away the references that the run added, and gives back those that it took. Others stay.
    async fn move_back(
        &self,
        saved: &SavedObject,
        moved_to: &[String],
        child: &Value,
        notes: &mut Vec<String>,
    ) -> Result<Status, ApiError> {
        let (before, now) = (recreate::owner_references(&saved.body), recreate::owner_references(child));
        let is_kept = |reference: &Value| moved_to.iter().any(|uid| reference["uid"] == *uid);
        let was_added = |reference: &Value| {
            is_kept(reference) && !before.iter().any(|old| old["uid"] == reference["uid"])
        };
        let mut owners: Vec<_> = now.iter().filter(|reference| !was_added(reference)).cloned().collect();
        for taken in before.iter().filter(|reference| !is_kept(reference)) {
            let Some(uid) = self.returned_owner(saved, taken).await? else {
                notes.push(format!("its old owner {} is not back", taken["name"].text()));
                return Ok(Status::Skipped);
            };
            if !owners.iter().any(|present| present["uid"] == uid) {
                owners.push(
                    taken
                        .fields()
                        .map(|(field, value)| (field, if field == "uid" { &uid } else { value }.clone()))
                        .collect(),
                );
            }
        }
        if owners == now {
            return Ok(Status::Unchanged);
        }
        let metadata =
            json!({"resourceVersion": child["metadata"]["resourceVersion"], "ownerReferences": owners});
        self.cluster
            .send(Call::with_body(Method::PATCH, saved.path(), &json!({"metadata": metadata})))
            .await?;
        Ok(Status::Restored)
    }

    /// The UID of a child's old owner. By name too, since another backup may be what brought it back.
    async fn returned_owner(
        &self,
        child: &SavedObject,
        reference: &Value,
    ) -> Result<Option<Value>, ApiError> {
        if let Some(uid) = self.present_uid(&child.key(), reference).await? {
            return Ok(Some(uid.into()));
        }
        let Some(path) = self.owner_path(&child.key(), reference) else { return Ok(None) };
        Ok(self.staying_uid(path).await?.map(Value::from))
    }

    /// An owner that is being deleted would take the child along.
    async fn staying_uid(&self, path: String) -> Result<Option<String>, ApiError> {
        let owner = self
            .cluster
            .find(Call::get(path))
            .await?
            .filter(|owner| owner["metadata"]["deletionTimestamp"].is_null());
        Ok(owner.map(|owner| owner["metadata"]["uid"].text().to_owned()))
    }

    /// The UID that a reference must now carry, or `None` if it must be dropped.
    async fn present_uid(&self, child: &ObjectKey, reference: &Value) -> Result<Option<String>, ApiError> {
        let old_uid = reference["uid"].text();
        if let Some(new_uid) = self.new_uids.get(old_uid) {
            return Ok(Some(new_uid.clone()));
        }
        // A reference that the collector cannot follow does no harm, and stays as it was.
        let Some(path) = self.owner_path(child, reference) else { return Ok(Some(old_uid.to_owned())) };
        Ok(self.staying_uid(path).await?.filter(|uid| uid == old_uid))
    }

    /// Where the collector would look for an owner, if it can.
    fn owner_path(&self, child: &ObjectKey, reference: &Value) -> Option<String> {
        let api_version = reference["apiVersion"].text();
        let kind = GroupKind::of(api_version, reference["kind"].text());
        let resource = self.served.iter().map(|served| &served.resource).find(|owner| {
            owner.kind == kind
                && owner.versions.iter().any(|version| version == split_api_version(api_version).1)
                && (!owner.namespaced || !child.namespace.is_empty())
        })?;
        let namespace = if resource.namespaced { child.namespace.as_str() } else { "" };
        let key = ObjectKey::new(&kind, namespace, reference["name"].text());
        Some(Collection::new(api_version, &resource.plural, namespace).path_of(&key))
    }

    /// A create drops a custom resource's status, and gives every field to its creator, so that the
    /// next apply by the real manager would conflict.
    async fn finish(&self, saved: &SavedObject, uid: &str) -> Result<(), ApiError> {
        let patch = |path, body| self.cluster.send(Call::with_body(Method::PATCH, path, &body));
        if saved.key().kind.is_custom() && saved.body["status"].is_object() {
            let status = json!({"metadata": {"uid": uid}, "status": saved.body["status"]});
            match patch(format!("{}/status", saved.path()), status).await {
                // It has no status subresource, so the create kept the status.
                Err(ApiError::NoSuchObject(_) | ApiError::Refused { code: 404, .. }) => {}
                answer => drop(answer?),
            }
        }
        let managers = &saved.body["metadata"]["managedFields"];
        if managers.is_array() {
            patch(saved.path(), json!({"metadata": {"uid": uid, "managedFields": managers}})).await?;
        }
        Ok(())
    }
}
