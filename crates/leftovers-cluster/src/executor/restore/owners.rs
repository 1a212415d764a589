//! Pointing restored and moved children at their owners as they are now.

use http::Method;
use leftovers_core::kinds::{GroupKind, split_api_version};
use leftovers_core::{Json, ObjectKey};
use serde_json::{Value, json};

use super::Restorer;
use crate::api::{ApiError, Call, Collection};
use crate::backup::SavedObject;
use crate::executor::{Status, recreate};

impl Restorer<'_> {
    /// The collector would delete a child at once if it named an owner's old UID.
    pub(super) async fn point_at_owners(
        &self,
        body: &mut Value,
        notes: &mut Vec<String>,
    ) -> Result<(), ApiError> {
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
    pub(super) async fn move_back(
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
}
