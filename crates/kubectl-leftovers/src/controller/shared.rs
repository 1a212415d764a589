//! What the thread that judges and the thread that holds the Lease share.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::telemetry::Telemetry;

pub(super) struct Shared {
    pub(super) telemetry: Arc<Telemetry>,
    pub(super) stop: CancellationToken,
    /// Cancelled by the first judgement.
    pub(super) has_read: CancellationToken,
    /// Held for as long as a removal takes.
    pub(super) acting: Mutex<()>,
}
