//! Fetching each object whole and writing the backup. No backup, no change.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use leftovers_core::{Action, Catalog, Json, ObjectRef};

use super::{Confirmed, Outcome, Status, collection_of};
use crate::api::{ApiError, Call};
use crate::backup::{Backup, BackupError, SavedObject, Store};
use crate::collect::CONCURRENCY;
use crate::connection::Cluster;

/// Actions whose objects are in a backup on disk.
pub struct Saved<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) steps: Vec<Step>,
    /// The actions that fell away, with their objects' UIDs.
    pub(super) dropped: Vec<(String, Outcome)>,
    backup_id: Option<String>,
}

/// An action with the saved copy on whose UID and resourceVersion it is taken.
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) copy: SavedObject,
    pub(super) dependents: Vec<SavedObject>,
}

impl Saved<'_> {
    /// `None` if nothing is left to do.
    pub fn backup_id(&self) -> Option<&str> {
        self.backup_id.as_deref()
    }
}

impl<'a> Confirmed<'a> {
    pub async fn save(self, store: &Store) -> Result<Saved<'a>, BackupError> {
        let Self { cluster, catalog, plan } = self;
        let mut dropped: Vec<_> = (plan.left_out.into_iter())
            .map(|left| {
                (left.object.uid.clone(), Outcome::new(left.object.key(), Status::Skipped, left.reason))
            })
            .collect();
        let mut steps = Vec::new();
        let mut fetches = stream::iter(plan.actions)
            .map(async |action| (action.finding.object.clone(), cluster.fetch_step(&catalog, action).await))
            .buffered(CONCURRENCY);
        while let Some((object, fetched)) = fetches.next().await {
            let (status, note) = match fetched {
                Ok(Some(step)) => {
                    steps.push(step);
                    continue;
                }
                Ok(None) => (Status::Skipped, "it was changed".to_owned()),
                Err(error) => (Status::Failed, format!("it could not be backed up: {error}")),
            };
            dropped.push((object.uid.clone(), Outcome::new(object.key(), status, note)));
        }

        let mut backup_id = None;
        if !steps.is_empty() {
            let mut seen = HashSet::new();
            let copies =
                steps.iter().map(|step| &step.copy).chain(steps.iter().flat_map(|step| &step.dependents));
            let backup = Backup::new(
                cluster.identity().await,
                copies.filter(|c| seen.insert(c.uid())).cloned().collect(),
            );
            store.save(&backup)?;
            backup_id = Some(backup.id);
        }
        Ok(Saved { cluster, steps, dropped, backup_id })
    }
}

impl Cluster {
    /// `None` if the object is no longer the one that was judged.
    async fn fetch_step(&self, catalog: &Catalog, action: Action) -> Result<Option<Step>, ApiError> {
        let is_as_judged = |copy: &SavedObject| {
            copy.uid() == action.finding.object.uid
                && copy.body["metadata"]["resourceVersion"].text() == action.resource_version
        };
        let Some(copy) = self.fetch(catalog, &action.finding.object).await?.filter(is_as_judged) else {
            return Ok(None);
        };
        let mut dependents = Vec::new();
        for dependent in &action.finding.cascade {
            dependents.extend(self.fetch(catalog, dependent).await?);
        }
        Ok(Some(Step { action, copy, dependents }))
    }

    pub(super) async fn fetch(
        &self,
        catalog: &Catalog,
        object: &ObjectRef,
    ) -> Result<Option<SavedObject>, ApiError> {
        let (collection, plural) = collection_of(catalog, object)?;
        Ok(self
            .find(Call::get(collection.path_of(&object.key())))
            .await?
            .map(|body| SavedObject { plural, body }))
    }
}
