//! Putting saved objects back. It creates, and undoes changes of owner; it overwrites nothing.

mod owners;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use backon::{BackoffBuilder, ConstantBuilder, Retryable};
use http::Method;
use leftovers_core::Json;
use leftovers_core::kinds::SERVICE;
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Outcome, Status, recreate};
use crate::api::{ApiError, Call};
use crate::backup::SavedObject;
use crate::connection::Cluster;
use crate::discovery::Served;

const PAUSE: Duration = Duration::from_millis(250);

struct Restorer<'a> {
    cluster: &'a Cluster,
    served: Vec<Served>,
    /// The old UIDs of what is being restored.
    restored_uids: HashSet<&'a str>,
    /// From the old UID of each object that is back to its present one.
    new_uids: HashMap<&'a str, String>,
    /// The old UIDs of what another run may yet bring back.
    postponed: HashSet<&'a str>,
}

impl Cluster {
    /// Reports one outcome for each object, as it happens. Running it again does no harm.
    pub async fn restore(
        &self,
        objects: &[SavedObject],
        stop: &CancellationToken,
        mut report: impl FnMut(Outcome),
    ) -> Result<(), ApiError> {
        let mut restorer = Restorer {
            cluster: self,
            served: self.discover().await?.kinds,
            restored_uids: objects.iter().map(SavedObject::uid).collect(),
            new_uids: HashMap::new(),
            postponed: HashSet::new(),
        };
        for saved in recreate::in_order(objects) {
            if stop.is_cancelled() {
                report(Outcome::new(
                    saved.key(),
                    Status::Skipped,
                    "the run was interrupted; restore again to go on",
                ));
                continue;
            }
            let mut notes = Vec::new();
            let status = restorer.restore(saved, &mut notes).await.unwrap_or_else(|error| {
                notes = vec![error.to_string()];
                restorer.postponed.insert(saved.uid());
                Status::Failed
            });
            report(Outcome { object: saved.key(), status, notes });
        }
        Ok(())
    }
}

impl<'a> Restorer<'a> {
    async fn restore(&mut self, saved: &'a SavedObject, notes: &mut Vec<String>) -> Result<Status, ApiError> {
        // Without the reference it would be back for good, but not as it was.
        if recreate::owner_references(&saved.body)
            .iter()
            .any(|owner| self.postponed.contains(owner["uid"].text()))
        {
            self.postponed.insert(saved.uid());
            notes.push("its owner is not back yet; restore again".to_owned());
            return Ok(Status::Skipped);
        }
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

        let mut attempts = 0..1;
        let created = loop {
            let refusal = match self.create(saved, &body).await {
                Ok(created) => break created,
                Err(refusal) => refusal,
            };
            let is_taken = saved.key().kind == SERVICE && refusal.to_string().contains("already allocated");
            if !is_taken && !refusal.has_code(409) {
                return Err(refusal);
            }
            if let Some(existing) = self.once_collected(saved).await? {
                return Ok(self.accept_existing(saved, &body, &existing, notes).await);
            }
            if attempts.next().is_none() {
                return Err(refusal);
            }
            if is_taken {
                recreate::give_up_allocations(&mut body);
                notes.push("its address or node port was taken, so it has new ones".to_owned());
            }
        };
        Ok(self.complete(saved, &created, notes).await)
    }

    /// The object of that name. One that names an owner which had to be made anew is about to be deleted, or to lose
    /// that reference, so this waits for the collector.
    async fn once_collected(&self, saved: &SavedObject) -> Result<Option<Value>, ApiError> {
        let is_replaced =
            |owner: &Value| self.new_uids.get(owner["uid"].text()).is_some_and(|new| owner["uid"] != *new);
        for pause in ConstantBuilder::new().with_delay(PAUSE).with_max_times(240).build() {
            match self.cluster.find(Call::get(saved.path())).await? {
                Some(doomed) if recreate::owner_references(&doomed).iter().any(is_replaced) => {
                    sleep(pause).await;
                }
                settled => return Ok(settled),
            }
        }
        Err(ApiError::TimedOut(PAUSE * 240))
    }

    /// A kind is served only a moment after its CustomResourceDefinition is back.
    async fn create(&self, saved: &SavedObject, body: &Value) -> Result<Value, ApiError> {
        let attempt = || self.cluster.object(Call::with_body(Method::POST, saved.collection().path(), body));
        let patience = ConstantBuilder::new().with_delay(PAUSE).with_max_times(20);
        attempt.retry(patience).when(|error| error.has_code(404)).await
    }

    async fn accept_existing(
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
            self.postponed.insert(saved.uid());
            (Status::Skipped, "it is still being deleted; restore again once it is gone")
        } else if uid == saved.uid() {
            (Status::Unchanged, "it was never removed")
        } else if recreate::is_unfinished(existing, saved) {
            return self.complete(saved, existing, notes).await;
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

    /// The object is back whatever happens here, so its children can follow.
    async fn complete(&mut self, saved: &'a SavedObject, created: &Value, notes: &mut Vec<String>) -> Status {
        let uid = created["metadata"]["uid"].text();
        self.new_uids.insert(saved.uid(), uid.to_owned());
        if let Err(error) = self.restore_status(saved, created).await {
            notes.push(format!("it is back without its status, so restore again: {error}"));
            return Status::Failed;
        }
        match self.restore_managers(saved, uid).await {
            Ok(()) => Status::Restored,
            // Its content is whole, and another run would be refused too.
            Err(error) if error.has_code(403) => {
                notes.push(format!("its field managers are not restored: {error}"));
                Status::Restored
            }
            Err(error) => {
                notes.push(format!("it is back without its field managers, so restore again: {error}"));
                Status::Failed
            }
        }
    }

    /// A create drops a custom resource's status.
    async fn restore_status(&self, saved: &SavedObject, created: &Value) -> Result<(), ApiError> {
        if !recreate::has_own_status(saved) {
            return Ok(());
        }
        let patch = json!({"metadata": {"uid": created["metadata"]["uid"]}, "status": saved.body["status"]});
        match self
            .cluster
            .send(Call::with_body(Method::PATCH, format!("{}/status", saved.path()), &patch))
            .await
        {
            // It has no status subresource, so the create kept the status.
            Err(ApiError::NoSuchObject(_) | ApiError::Refused { code: 404, .. })
                if !created["status"].is_null() =>
            {
                Ok(())
            }
            answer => answer.map(drop),
        }
    }

    /// A create gives every field to its creator, so that the next apply by the real manager would conflict.
    async fn restore_managers(&self, saved: &SavedObject, uid: &str) -> Result<(), ApiError> {
        let managers = &saved.body["metadata"]["managedFields"];
        if managers.is_array() {
            let patch = json!({"metadata": {"uid": uid, "managedFields": managers}});
            self.cluster.send(Call::with_body(Method::PATCH, saved.path(), &patch)).await?;
        }
        Ok(())
    }
}
