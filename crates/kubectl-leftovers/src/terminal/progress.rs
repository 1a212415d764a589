//! The progress of a reading. It shows only when stderr is a terminal.

use std::time::Duration;

use indicatif::ProgressFinish;
use leftovers_cluster::Progress;

/// Clears itself when dropped.
pub(crate) struct ProgressBar(indicatif::ProgressBar);

impl ProgressBar {
    pub(crate) fn start() -> Self {
        let bar = indicatif::ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        bar.set_message("Reading the cluster");
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar)
    }

    pub(crate) fn show(&self, Progress { kinds_read, kinds, objects }: Progress) {
        self.0.set_message(format!("Reading the cluster: {kinds_read} of {kinds} kinds, {objects} objects"));
    }
}
