//! Fetching each object whole and writing the backup. No backup, no change.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use leftovers_core::{Action, Catalog, Change, Json, ObjectRef};
use tokio_util::sync::CancellationToken;

use super::run::Confirmed;
use super::{Event, Outcome, Run, RunError, Status, collection_of};
use crate::api::{ApiError, Call};
use crate::backup::{Backup, BackupError, SavedObject};
use crate::collect::CONCURRENCY;
use crate::connection::Cluster;

/// Actions whose objects are in a backup.
pub(super) struct Saved<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) stop: CancellationToken,
    pub(super) steps: Vec<Step>,
    /// The actions that fell away, with their objects' UIDs.
    pub(super) dropped: Vec<(String, Outcome)>,
}

/// An action with the saved copy on whose UID and resourceVersion it is taken.
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) copy: SavedObject,
    pub(super) dependents: Vec<SavedObject>,
    orphans: Vec<SavedObject>,
}

impl<'a> Run<'a> {
    pub(super) async fn save(&mut self, confirmed: &Confirmed) -> Result<Saved<'a>, RunError> {
        let (cluster, catalog, plan) = (self.cluster, confirmed.inventory.catalog(), &confirmed.plan);
        let mut dropped: Vec<_> =
            plan.left_out.iter().map(|left| (left.object.uid.clone(), left.clone().into())).collect();
        let mut steps = Vec::new();
        let mut fetches = stream::iter(&plan.actions)
            .map(async |action| (&action.object, cluster.fetch_step(catalog, action).await))
            .buffered(CONCURRENCY);
        while let Some((object, fetched)) =
            self.stop.run_until_cancelled(fetches.next()).await.ok_or(RunError::Stopped)?
        {
            match fetched {
                Ok(Some(step)) => steps.push(step),
                Ok(None) => dropped.push((object.uid.clone(), Outcome::conflict(object.key()))),
                Err(error) => {
                    let note = format!("it could not be backed up: {error}");
                    dropped.push((object.uid.clone(), Outcome::new(object.key(), Status::Failed, note)));
                }
            }
        }
        // An orphan that is also removed must be saved as removed, so it comes first.
        let orphans = steps.iter().flat_map(|step| &step.orphans);
        let dependents = orphans.chain(steps.iter().flat_map(|step| &step.dependents));
        self.add_to_backup(dependents.chain(steps.iter().map(|step| &step.copy)).cloned().collect()).await?;
        Ok(Saved { cluster, stop: self.stop.clone(), steps, dropped })
    }

    /// Saves what later rounds will remove, so that the backup also records what the run set out to do.
    pub(super) async fn save_ahead(&mut self, confirmed: &Confirmed) -> Result<(), RunError> {
        let objects = stream::iter(confirmed.plan.actions.iter().flat_map(Action::objects));
        let fetches = objects.map(|object| self.cluster.fetch(confirmed.inventory.catalog(), object));
        let copies: Vec<_> = fetches.buffered(CONCURRENCY).try_collect().await?;
        Ok(self.add_to_backup(copies.into_iter().flatten().collect()).await?)
    }

    /// A later copy of an object replaces the earlier one. If it was made anew during the run, the original
    /// is what a restore must bring back, and only one can have the name.
    async fn add_to_backup(&mut self, copies: Vec<SavedObject>) -> Result<(), BackupError> {
        if copies.is_empty() {
            return Ok(());
        }
        let mut backup = match &self.backup {
            Some(earlier) => earlier.clone(),
            None => Backup {
                unattended: self.unattended,
                ..Backup::new(self.cluster.identity().await, self.uninstalls.clone())
            },
        };
        let mut places: HashMap<_, _> = backup.objects.iter().map(SavedObject::key).zip(0..).collect();
        for copy in copies {
            let place = *places.entry(copy.key()).or_insert(backup.objects.len());
            match backup.objects.get_mut(place) {
                Some(earlier) if earlier.uid() == copy.uid() => *earlier = copy,
                Some(_) => {}
                None => backup.objects.push(copy),
            }
        }
        if self.backup.as_ref() != Some(&backup) {
            self.store.save(&backup).await?;
            let id = backup.id.clone();
            if self.backup.replace(backup).is_none() {
                (self.tell)(Event::Saved(id));
            }
        }
        Ok(())
    }
}

impl Cluster {
    /// `None` if the object is no longer the one that was judged.
    async fn fetch_step(&self, catalog: &Catalog, action: &Action) -> Result<Option<Step>, ApiError> {
        let is_as_judged = |copy: &SavedObject| {
            copy.uid() == action.object.uid
                && copy.body["metadata"]["resourceVersion"].text() == action.resource_version
        };
        let Some(mut copy) = self.fetch(catalog, &action.object).await?.filter(is_as_judged) else {
            return Ok(None);
        };
        if let Change::SetOwners(owners) = &action.change {
            copy.moved_to = Some(owners.iter().map(|owner| owner.uid.clone()).collect());
        }
        let mut dependents = Vec::new();
        for dependent in &action.cascade {
            dependents.extend(self.fetch(catalog, dependent).await?);
        }
        let mut orphans = Vec::new();
        for orphan in &action.orphans {
            let copy = self.fetch(catalog, orphan).await?;
            orphans.extend(copy.map(|copy| SavedObject { moved_to: Some(Vec::new()), ..copy }));
        }
        Ok(Some(Step { action: action.clone(), copy, dependents, orphans }))
    }

    pub(super) async fn fetch(
        &self,
        catalog: &Catalog,
        object: &ObjectRef,
    ) -> Result<Option<SavedObject>, ApiError> {
        let (collection, plural) = collection_of(catalog, object)?;
        let found = self.find(Call::get(collection.path_of(&object.key()))).await?;
        Ok(found.map(|body| SavedObject { plural, body, moved_to: None }))
    }
}
