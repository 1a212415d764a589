//! Fetching each object whole and writing the backup. No backup, no change.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use leftovers_core::inventory::Inventory;
use leftovers_core::model::kinds::{GroupKind, api_version};
use leftovers_core::model::{Json, ObjectRef};
use leftovers_core::plan::{Action, Change, Location, Plan, RefusalCode, SavedObject};
use tokio_util::sync::CancellationToken;

use super::fetch::locate;
use super::outcome::{Outcome, RunEvent, Status};
use super::run::{Confirmed, Run, RunError};
use crate::backup::Backup;
use crate::client::{ApiError, CONCURRENCY, Cluster, ServerMessage};

/// Actions whose objects are in a backup.
pub(super) struct Saved<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) stop: CancellationToken,
    pub(super) on_event: &'a dyn Fn(RunEvent),
    pub(super) steps: Vec<BackedUpAction>,
    /// Whether lifting an object's finalizers is done only once that object is gone.
    pub(super) awaits_finalized: bool,
    /// The actions that fell away, with their objects' UIDs.
    pub(super) dropped: Vec<(String, Outcome)>,
}

/// An action with the saved copy on whose UID and resourceVersion it is taken.
pub(super) struct BackedUpAction {
    pub(super) action: Action,
    pub(super) copy: SavedObject,
    /// For a patch, the object as it is to be.
    pub(super) patched: Option<SavedObject>,
    /// What must be gone before the step is done.
    pub(super) dependents: Vec<SavedObject>,
    /// What loses an owner, and may or may not outlive that.
    children: Vec<SavedObject>,
}

impl<'a> Run<'a> {
    pub(super) async fn save(&mut self, confirmed: &Confirmed) -> Result<Saved<'a>, RunError> {
        let plan = &confirmed.plan;
        let fetcher = Fetcher::new(self.cluster, &confirmed.inventory, plan).await?;
        let mut dropped: Vec<_> =
            plan.left_out.iter().map(|left| (left.object.uid.clone(), left.clone().into())).collect();
        let mut steps = Vec::new();
        let mut fetches = stream::iter(&plan.actions)
            .map(async |action| (&action.object, fetcher.step(action).await))
            .buffered(CONCURRENCY);
        while let Some((object, fetched)) =
            self.stop.run_until_cancelled(fetches.next()).await.ok_or(RunError::Stopped)?
        {
            match fetched {
                Ok(Ok(step)) => steps.push(step),
                Ok(Err(outcome)) => dropped.push((object.uid.clone(), outcome)),
                Err(error) => {
                    let note = format!("it could not be backed up: {error}");
                    dropped.push((
                        object.uid.clone(),
                        Outcome::new(object.key(), Status::Failed(RefusalCode::BackupFailed), note),
                    ));
                }
            }
        }
        let changed =
            steps.iter().flat_map(|step| &step.dependents).chain(steps.iter().map(|step| &step.copy));
        let children = steps.iter().flat_map(|step| &step.children);
        self.add_to_backup(plan, changed.cloned().collect(), children.cloned().collect()).await?;

        // A child of several owners goes only with the last of them.
        let mut awaited = HashSet::new();
        for step in steps.iter_mut().rev() {
            step.dependents.retain(|dependent| awaited.insert(dependent.uid().to_owned()));
        }
        Ok(Saved {
            cluster: self.cluster,
            stop: self.stop.clone(),
            on_event: self.on_event,
            steps,
            awaits_finalized: self.awaits_finalized,
            dropped,
        })
    }

    /// Saves what later rounds will remove, so that the backup also records what the run set out to do.
    pub(super) async fn save_ahead(
        &mut self,
        Confirmed { inventory, plan }: &Confirmed,
    ) -> Result<(), RunError> {
        let fetcher = Fetcher::new(self.cluster, inventory, plan).await?;
        let fetches =
            stream::iter(plan.actions.iter().flat_map(Action::objects)).map(|object| fetcher.copy(object));
        let copies: Vec<_> = fetches.buffered(CONCURRENCY).try_collect().await?;
        self.add_to_backup(plan, copies.into_iter().flatten().collect(), Vec::new()).await
    }

    async fn add_to_backup(
        &mut self,
        plan: &Plan,
        changed: Vec<SavedObject>,
        children: Vec<SavedObject>,
    ) -> Result<(), RunError> {
        if changed.is_empty() {
            return Ok(());
        }
        let mut backup = if let Some(earlier) = &self.backup {
            earlier.clone()
        } else {
            // The caller may get a Namespace without being allowed to list them.
            let cluster = if plan.cluster.uid.is_some() {
                plan.cluster.clone()
            } else {
                self.cluster.identity().await?
            };
            Backup {
                unattended: self.unattended,
                command: self.command.clone(),
                ..Backup::new(cluster, self.uninstalls.clone())
            }
        };
        backup.add(changed);
        backup.add_children(children);
        if self.backup.as_ref() != Some(&backup) {
            self.store.save(&backup).await?;
            let id = backup.id.clone();
            if self.backup.replace(backup).is_none() {
                (self.on_event)(RunEvent::Saved(id));
            }
        }
        Ok(())
    }
}

struct Fetcher<'a> {
    cluster: &'a Cluster,
    inventory: &'a Inventory,
    /// Any other version of a custom resource may lack some of its fields.
    stored_versions: HashMap<GroupKind, String>,
}

impl<'a> Fetcher<'a> {
    async fn new(cluster: &'a Cluster, inventory: &'a Inventory, plan: &Plan) -> Result<Self, ApiError> {
        let objects = plan.actions.iter().flat_map(|action| action.objects_at_stake().chain(&action.orphans));
        let kinds: BTreeSet<_> =
            objects.map(|object| object.key().kind).filter(GroupKind::is_custom).collect();
        let resources = kinds.iter().filter_map(|kind| inventory.catalog().resource(kind));
        let mut stored_versions = HashMap::new();
        for resource in resources.filter(|resource| resource.versions.len() > 1) {
            let version = match inventory.stored_version(&resource.kind) {
                Some(version) => Some(version.to_owned()),
                None => cluster.discover_stored_version(resource).await?,
            };
            stored_versions.extend(version.map(|version| (resource.kind.clone(), version)));
        }
        Ok(Self { cluster, inventory, stored_versions })
    }

    /// An outcome if the object is no longer the one that was judged, or cannot take its patch.
    async fn step(&self, action: &Action) -> Result<Result<BackedUpAction, Outcome>, ApiError> {
        let is_as_judged = |copy: &SavedObject| {
            copy.uid() == action.object.uid
                && copy.body["metadata"]["resourceVersion"].text() == action.resource_version
        };
        let Some(mut copy) = self.copy(&action.object).await?.filter(is_as_judged) else {
            return Ok(Err(Outcome::conflict(action.object.key())));
        };
        let mut patched = None;
        match &action.change {
            Change::SetOwners(owners) => {
                copy.moved_to = Some(owners.iter().map(|owner| owner.uid.clone()).collect());
            }
            Change::Patch(patch) => {
                match patch.apply(&copy.body) {
                    Ok(body) => patched = Some(SavedObject::new(copy.plural.clone(), body)),
                    Err(reason) => {
                        return Ok(Err(Outcome::new(
                            copy.key(),
                            Status::Skipped(RefusalCode::Changed),
                            reason,
                        )));
                    }
                }
                copy = copy.patched(patch.clone());
            }
            _ => {}
        }
        let (mut dependents, mut children) = (Vec::new(), Vec::new());
        for dependent in &action.cascade {
            dependents.extend(self.copy(dependent).await?);
        }
        for child in &action.may_cascade {
            children.extend(self.copy(child).await?);
        }
        for orphan in &action.orphans {
            // It is sure to stay, so its copy would only bring back a reference.
            let unless_forbidden = |error: ApiError| if error.has_code(403) { Ok(None) } else { Err(error) };
            children.extend(self.copy(orphan).await.or_else(unless_forbidden)?);
        }
        Ok(Ok(BackedUpAction { action: action.clone(), copy, patched, dependents, children }))
    }

    async fn copy(&self, object: &ObjectRef) -> Result<Option<SavedObject>, ApiError> {
        let listed = locate(self.inventory.catalog(), object)?;
        if let Some(version) = self.stored_versions.get(&listed.key.kind) {
            let stored =
                Location { api_version: api_version(&listed.key.kind.group, version), ..listed.clone() };
            match self.cluster.fetch(stored).await {
                // It was last written before the stored version changed, and nothing converts it any more.
                Err(error) if error.says(ServerMessage::ConversionFailed) => {}
                answer => return answer,
            }
        }
        self.cluster.fetch(listed).await
    }
}
