//! The second reading. Preconditions notice neither a new user nor an owner that came back: only this does.

use std::time::Duration;

use leftovers_core::{Analysis, Catalog, Plan, Selection, Settings};

use crate::api::ApiError;
use crate::collect::Progress;
use crate::connection::Cluster;

/// A plan that two readings agree on.
pub struct Confirmed<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) catalog: Catalog,
    pub(super) plan: Plan,
}

impl Cluster {
    /// Waits `settle`, reads the cluster again, and drops from `plan` whatever has changed.
    pub async fn confirm(
        &self,
        plan: Plan,
        settle: Duration,
        (settings, selection): (&Settings, &Selection),
        progress: impl Fn(Progress),
    ) -> Result<Confirmed<'_>, ApiError> {
        tokio::time::sleep(settle).await;
        let inventory = self.read(settings, progress).await?;
        let second = Analysis::new(&inventory, settings).plan(selection);
        Ok(Confirmed { cluster: self, catalog: inventory.catalog().clone(), plan: plan.confirmed_by(second) })
    }
}
