//! A reading that leaves the bodies of bulky custom resources, such as vulnerability reports, unread if it can.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use leftovers_core::analysis::{Analysis, Settings, are_generations};
use leftovers_core::inventory::Inventory;
use leftovers_core::model::Record;
use leftovers_core::model::kinds::Resource;
use tokio_util::sync::CancellationToken;

use super::collect::Progress;
use super::list::Detail;
use super::wanted::Completion;
pub use super::wanted::Purpose;
use crate::client::{ApiError, Cluster};

impl Cluster {
    /// Like [`Self::read`], but the inventory is good only for `purpose`.
    pub async fn read_for(
        &self,
        purpose: Purpose<'_>,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<Inventory, ApiError> {
        let (mut inventory, completion) = self.list_for(purpose, settings, progress).await?;
        self.complete(&mut inventory, settings, completion, |_| ()).await;
        Ok(inventory)
    }

    /// Likewise, and judges it. A reading may need an analysis of its own, which then serves `judge` too.
    pub async fn judge_for<T>(
        &self,
        purpose: Purpose<'_>,
        settings: &Settings,
        progress: impl Fn(Progress),
        judge: impl Fn(Analysis) -> T,
    ) -> Result<(T, Inventory), ApiError> {
        let (mut inventory, completion) = self.list_for(purpose, settings, progress).await?;
        let judged = self.complete(&mut inventory, settings, completion, &judge).await;
        Ok((judged.unwrap_or_else(|| judge(Analysis::new(&inventory, settings))), inventory))
    }

    async fn list_for<'p>(
        &self,
        purpose: Purpose<'p>,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<(Inventory, Completion<'p>), ApiError> {
        // ConfigMaps are listed first, and often show at once that the bodies are needed. That saves a list of metadata.
        let (bodies_wanted, deferred) = (CancellationToken::new(), Mutex::new(BTreeSet::new()));
        if matches!(purpose, Purpose::Everything) {
            bodies_wanted.cancel();
        }
        let reduce = |kind: &_, version: &_, object, previous: Option<&Record>| {
            let record = Record::for_rules(kind, version, &object, settings, previous);
            if matches!(purpose, Purpose::Findings)
                && previous.is_some_and(|previous| are_generations(previous, &record))
            {
                bodies_wanted.cancel();
            }
            record
        };
        let list = async |resource: &Resource| {
            let (kind, list) = (&resource.kind, |detail| self.list_kind(resource, detail, reduce));
            if settings.may_defer_bodies(kind) && !bodies_wanted.is_cancelled() {
                let sample = list(Detail::EvidenceUnlessBulky).await;
                if !sample.was_given_up {
                    return sample;
                }
                if let Some(metadata) = bodies_wanted.run_until_cancelled(list(Detail::Metadata)).await {
                    deferred.lock().unwrap_or_else(PoisonError::into_inner).insert(kind.clone());
                    return metadata;
                }
            }
            list(Detail::for_rules(settings, kind)).await
        };
        let (now, catalog, records) = self.list_all(settings, list, progress).await?;
        let inventory = Inventory::new(now, catalog, records).of_cluster(self.endpoint.clone());
        let deferred = deferred.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok((inventory, Completion::new(purpose, deferred)))
    }
}
