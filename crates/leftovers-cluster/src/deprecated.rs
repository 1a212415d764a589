//! Earlier names of public items.

use std::collections::HashMap;

use leftovers_core::{Catalog, Plan};

use crate::backup::BackupError;
use crate::client::Cluster;
use crate::execute::RunEvent;
use crate::read::watch::WatchCache;

#[deprecated = "renamed to `WatchCache`"]
pub type Mirror = WatchCache;
#[deprecated = "renamed to `RunEvent`"]
pub type Event = RunEvent;

#[deprecated = "renamed to `files`"]
pub mod documents {
    pub use crate::files::*;
}

impl BackupError {
    #[deprecated = "renamed to `is_transient`"]
    pub fn may_pass(&self) -> bool {
        self.is_transient()
    }
}

impl Cluster {
    #[deprecated = "renamed to `dry_run_errors`"]
    pub async fn vetoes(&self, catalog: &Catalog, plan: &Plan) -> HashMap<String, String> {
        self.dry_run_errors(catalog, plan).await
    }
}
