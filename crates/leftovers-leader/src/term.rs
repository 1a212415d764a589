//! How long this replica may go on acting.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::watch;
use tokio::time::Instant;

/// A moment on two clocks, since the monotonic one stands still while a machine is suspended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment(Instant, SystemTime);

impl Moment {
    pub(crate) fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

/// Counts from when the last successful renewal was *sent*: no rival can have seen it earlier than that.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    /// `None` once it has ended, which is for good.
    renewed: Arc<watch::Sender<Option<Moment>>>,
    length: Duration,
}

impl Term {
    pub(crate) fn begin(sent: Moment, length: Duration) -> Self {
        Self { renewed: Arc::new(watch::Sender::new(Some(sent))), length }
    }

    /// Reads the clock, so it is right even in a process that has only just been resumed.
    pub(crate) fn is_running(&self) -> bool {
        self.remaining().is_some()
    }

    fn remaining(&self) -> Option<Duration> {
        let renewed = (*self.renewed.borrow())?;
        self.length.checked_sub(renewed.elapsed()).filter(|left| !left.is_zero())
    }

    /// An answer that arrives after the term has run out does not revive it.
    pub(crate) fn extend(&self, sent: Moment) {
        self.renewed.send_modify(|renewed| {
            *renewed = renewed.filter(|last| last.elapsed() < self.length).map(|_| sent);
        });
    }

    pub(crate) fn end(&self) {
        self.renewed.send_replace(None);
    }

    pub(crate) async fn ended(&self) {
        let mut changes = self.renewed.subscribe();
        while let Some(left) = self.remaining() {
            let _ = tokio::time::timeout(left, changes.changed()).await;
        }
    }

    /// Runs `work` until it finishes or the term ends. The clock is read before every poll, because after a
    /// pause the work may be woken before any timer is.
    pub(crate) async fn bound<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work);
        let guarded = std::future::poll_fn(|context| {
            if self.is_running() {
                work.as_mut().poll(context).map(Some)
            } else {
                std::task::Poll::Ready(None)
            }
        });
        tokio::select! {
            result = guarded => result,
            () = self.ended() => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LENGTH: Duration = Duration::from_hours(1);

    #[tokio::test(start_paused = true)]
    async fn a_late_renewal_does_not_revive_a_term() {
        let term = Term::begin(Moment::now(), LENGTH);
        tokio::time::advance(LENGTH / 2).await;
        term.extend(Moment::now());
        tokio::time::advance(LENGTH / 2).await;
        assert!(term.is_running());

        let sent = Moment::now();
        tokio::time::advance(LENGTH / 2).await;
        term.extend(sent);
        assert!(!term.is_running());
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_wakes_after_the_term_never_runs() {
        // The two branches of the select are polled in random order.
        for _ in 0..50 {
            let term = Term::begin(Moment::now(), LENGTH);
            assert_eq!(term.bound(tokio::time::sleep(LENGTH)).await, None);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn time_spent_suspended_counts() {
        let before_suspension = Moment(Instant::now(), SystemTime::now() - LENGTH);
        assert!(!Term::begin(before_suspension, LENGTH).is_running());
    }
}
