//! The thread that answers probes and renews the Lease. It never judges, so a large cluster cannot hold it up.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use super::leading::Candidate;
use super::server;
use super::shared::Shared;

/// Returns once the thread has been asked to stop, and has given up the Lease.
pub(super) async fn run(
    listen: Option<String>,
    serve_report: bool,
    candidate: Option<Candidate>,
    shared: Arc<Shared>,
) -> Result<()> {
    let work = async move || {
        if let Some(address) = listen {
            server::start(&address, serve_report, shared.telemetry.clone()).await?;
        }
        match candidate {
            Some(candidate) => candidate.campaign(&shared).await?,
            None => shared.stop.cancelled().await,
        }
        Ok(())
    };
    let (ended, ending) = oneshot::channel();
    std::thread::Builder::new().name("lifeline".to_owned()).spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        drop(ended.send(runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(work()))));
    })?;
    ending.await.context("the thread that holds the Lease has stopped")?
}
