//! The progress of a reading or a wait. It shows only when stderr is a terminal.

use std::time::Duration;

use indicatif::{ProgressFinish, ProgressStyle};
use leftovers_cluster::Progress;

/// Clears itself when dropped.
pub(crate) struct ProgressBar(indicatif::ProgressBar);

impl ProgressBar {
    fn new(template: &str) -> Self {
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar =
            indicatif::ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar)
    }

    pub(crate) fn start() -> Self {
        Self::new("{spinner} Reading the cluster{msg}")
    }

    /// Shows how long it has waited, of at most `limit`.
    pub(crate) fn waiting(limit: Option<Duration>) -> Self {
        let limit = limit.map(|limit| format!(" of {:.0}s", limit.as_secs_f32())).unwrap_or_default();
        Self::new(&format!("{{spinner}} {{elapsed}}{limit}"))
    }

    /// Counts what has been read, with [`Self::advance`].
    pub(crate) fn counting(things: &str, total: usize) -> Self {
        Self::new(&format!("{{spinner}} Read {{pos}} of {total} {things}"))
    }

    pub(crate) fn clear(&self) {
        self.0.finish_and_clear();
    }

    pub(crate) fn advance(&self) {
        self.0.inc(1);
    }

    pub(crate) fn show(&self, Progress { kinds_read, kinds, objects }: Progress) {
        self.0.set_message(format!(": {kinds_read} of {kinds} kinds, {objects} objects"));
    }
}
