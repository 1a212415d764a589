//! Writing every instance of a CRD anew. The CRD's list of stored versions is shortened only after all of them.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use leftovers_core::model::kinds::api_version;
use leftovers_core::model::{Json, ObjectKey};
use leftovers_core::plan::{Location, Migration, RefusalCode};
use serde_json::Value;

use super::outcome::{Outcome, RunEvent, Status};
use super::save::Saved;
use crate::client::{ApiError, CONCURRENCY, Call, Collection, WriteMode};
use crate::read::list::Detail;

/// How often an instance is read afresh when something writes to it meanwhile.
const ATTEMPTS: usize = 8;

impl Saved<'_> {
    /// An error is the outcome for the CRD, which then stays as it is.
    pub(super) async fn migrate(&self, crd: &ObjectKey, migration: &Migration<'_>) -> Result<usize, Outcome> {
        let failed = |error: ApiError| Outcome::failed(crd.clone(), &error);
        let skipped = |code, why: String| Outcome::new(crd.clone(), Status::Skipped(code), why);
        let resource = migration.resource();
        let key_of = |instance: &Value| {
            ObjectKey::new(
                &resource.kind,
                instance["metadata"]["namespace"].text(),
                instance["metadata"]["name"].text(),
            )
        };
        let fields =
            |_: &str, instance: Value, _: Option<&_>| (key_of(&instance), Migration::fields(&instance));
        for retired in migration.resources_to_compare() {
            let before = self.cluster.list(&retired, "", Detail::Whole, fields).await.map_err(failed)?.items;
            let after: HashMap<_, _> = self
                .cluster
                .list(&resource, "", Detail::Whole, fields)
                .await
                .map_err(failed)?
                .items
                .into_iter()
                .collect();
            if let Some((key, lost)) =
                before.iter().find_map(|(key, had)| Some((key, had.difference(after.get(key)?).next()?)))
            {
                return Err(skipped(
                    RefusalCode::Data,
                    format!("{key} would lose {lost}, which the storage version lacks"),
                ));
            }
        }
        let rewrite = |version: &str, instance: Value, _: Option<&_>| {
            let api_version = api_version(&resource.kind.group, version);
            (
                Location { key: key_of(&instance), api_version, plural: resource.plural.clone() },
                migration.rewrite(&instance),
            )
        };
        let instances =
            self.cluster.list(&resource, "", Detail::Metadata, rewrite).await.map_err(failed)?.items;
        let (total, mut done) = (instances.len(), 0);
        let write = async |(location, patch): (Location, Value)| {
            self.rewrite(&location, patch, migration).await.map_err(|error| (location.key, error))
        };
        let mut writes = stream::iter(instances)
            .take_while(|_| std::future::ready(!self.stop.is_cancelled()))
            .map(write)
            .buffer_unordered(CONCURRENCY);
        while let Some(written) = writes.next().await {
            if let Err((key, error)) = written {
                let mut outcome = failed(error);
                outcome.notes.push(format!("{key} could not be written, after {done} of {total} instances"));
                return Err(outcome);
            }
            done += 1;
            (self.on_event)(RunEvent::Migrating { crd: crd.clone(), done, total });
        }
        if done < total {
            return Err(skipped(
                RefusalCode::NotReached,
                format!("the run was interrupted after {done} of {total} instances"),
            ));
        }
        Ok(total)
    }

    async fn rewrite(
        &self,
        location: &Location,
        mut patch: Value,
        migration: &Migration<'_>,
    ) -> Result<(), ApiError> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            match self
                .cluster
                .send(Collection::of(location).patch(&location.key.name, &patch, WriteMode::Real))
                .await
            {
                Err(error) if error.has_code(409) && attempts.next().is_some() => {}
                Ok(_) | Err(ApiError::NoSuchObject(_)) => return Ok(()),
                Err(error) => return Err(error),
            }
            let Some(now) = self.cluster.find(Call::get(location)).await? else { return Ok(()) };
            patch = migration.rewrite(&now);
        }
    }
}
