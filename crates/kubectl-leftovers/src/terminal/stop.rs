//! The answer to Ctrl-C.

use std::pin::pin;

use tokio_util::sync::CancellationToken;

use super::streams::print_to_stderr;
use crate::render::Line;

/// Awaits `work`, and says so if `stop` is cancelled meanwhile. A person who sees no answer presses Ctrl-C again.
pub(crate) async fn acknowledging_stop<T>(
    stop: &CancellationToken,
    clear_progress: impl FnOnce(),
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    if let Some(ending) = stop.run_until_cancelled(&mut work).await {
        return ending;
    }
    clear_progress();
    print_to_stderr(&Line::plain(
        "Stopping after the requests under way. A second Ctrl-C ends the run at once.",
    ));
    work.await
}
