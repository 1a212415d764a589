//! An inventory that watches keep current, and that says when it is worth judging again.

mod follow;
mod state;
mod stream;

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{AbortHandle, LocalBoxStream, SelectAll, abortable};
use jiff::{SignedDuration, Timestamp};
use leftovers_core::analysis::{Analysis, Settings, Wanted};
use leftovers_core::model::kinds::{API_SERVICE, CRD, GroupKind};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

use super::discovery::{Discovery, Served};
use crate::client::{ApiError, Cluster};
use follow::{Source, Update};
use state::{News, State};

/// Changes that come this close together are judged together.
const DEBOUNCE: Duration = Duration::from_millis(50);
/// The cluster is judged at least this often, whatever has changed.
const SWEEP_PERIOD: Duration = Duration::from_mins(10);
/// After a judgement, routine changes wait this many times as long as it took, which keeps judging to 3% of a core.
const ROUTINE_PAUSE_FACTOR: u32 = 32;
/// However large the cluster is, a finding is then reported within half a minute.
const LONGEST_ROUTINE_PAUSE: Duration = Duration::from_secs(25);
/// So much unused time for judging is saved up, which lets a few urgent changes in a row be judged with no pause.
const BURST: Duration = Duration::from_secs(15);
/// While no judgement is due, it sleeps for `IDLE_SLEEP` whenever no update has come for `IDLE_AFTER`.
const IDLE_AFTER: Duration = Duration::from_millis(1);
const IDLE_SLEEP: Duration = Duration::from_millis(200);
const LISTS_AT_ONCE: usize = 4;
/// Discovery lags behind a change of the APIs, an aggregated one by up to a minute. So it is asked again after
/// pauses that double from the first of these to the second.
const REDISCOVERY: [Duration; 2] = [Duration::from_millis(100), Duration::from_mins(1)];
const NO_DEADLINE: Duration = Duration::from_hours(24 * 365);

pub struct WatchCache {
    source: Rc<Source>,
    state: State,
    followed: BTreeMap<GroupKind, (Served, Option<AbortHandle>)>,
    updates: SelectAll<LocalBoxStream<'static, (GroupKind, Update)>>,
    /// When to ask discovery next, and the pause that led there.
    rediscovery: Option<(Instant, Duration)>,
    /// How far the server's clock is ahead of ours.
    skew: SignedDuration,
    next_recheck_time: Option<Timestamp>,
    /// Over time, judging may take a third of it at most, however urgent the changes are.
    earliest_evaluation: Instant,
    next_routine_evaluation: Instant,
    next_sweep: Instant,
    /// What the last analysis asked for, so that what cannot be read is tried only once.
    tried: HashSet<Wanted>,
}

impl WatchCache {
    /// Returns once every kind has been listed, or has failed to be.
    pub async fn open(cluster: Cluster, settings: Settings, poll_period: Duration) -> Result<Self, ApiError> {
        let discovery = cluster.discover().await?;
        let mut cache = Self {
            source: Rc::new(Source { cluster, settings, turns: Semaphore::new(LISTS_AT_ONCE), poll_period }),
            state: State::new(),
            followed: BTreeMap::new(),
            updates: SelectAll::new(),
            rediscovery: None,
            skew: SignedDuration::ZERO,
            next_recheck_time: None,
            earliest_evaluation: Instant::now(),
            next_routine_evaluation: Instant::now(),
            next_sweep: Instant::now(),
            tried: HashSet::new(),
        };
        cache.follow(discovery);
        while !cache.state.has_synced() {
            cache.step(Instant::now() + NO_DEADLINE).await;
        }
        Ok(cache)
    }

    /// Returns once a verdict may have changed, by a change in the cluster or by the clock. It is cancel safe.
    pub async fn changed(&mut self) {
        while !self.is_due() {
            let next =
                [self.state.inventory.next_lock_expiry(), self.next_recheck_time].into_iter().flatten().min();
            let wait = next.map_or(Ok(NO_DEADLINE), |time| time.duration_since(self.now()).try_into());
            let Ok(wait) = wait else { break };
            // A lock that is renewed meanwhile puts the time off, which the next turn finds out.
            let deadline = self.next_sweep.min(Instant::now() + wait.min(NO_DEADLINE));
            while !self.is_due() && self.step(self.sooner_for_news(deadline)).await {
                while !self.is_due() && self.step(Instant::now() + IDLE_AFTER).await {}
                // Waking for each update would cost far more than reading it. They wait in the socket meanwhile.
                sleep_until(self.sooner_for_news(Instant::now() + IDLE_SLEEP)).await;
            }
        }
        let calm = self.earliest_evaluation.max(Instant::now() + DEBOUNCE);
        while self.step(calm).await {}
    }

    fn is_due(&self) -> bool {
        self.sooner_for_news(self.next_sweep) <= Instant::now()
    }

    /// `time`, unless the changes so far are to be judged before it.
    fn sooner_for_news(&self, time: Instant) -> Instant {
        match self.state.news {
            None => time,
            Some(News::Routine) => time.min(self.next_routine_evaluation),
            Some(News::Urgent) => time.min(self.earliest_evaluation),
        }
    }

    /// Judges the cluster as it is known now.
    pub async fn evaluate<T>(&mut self, judge: impl FnOnce(&Analysis) -> T) -> T {
        let mut began = Instant::now();
        self.state.apply(self.now());
        loop {
            let analysis = Analysis::new(&self.state.inventory, &self.source.settings);
            let wanted = analysis.wanted();
            let untried: Vec<_> =
                wanted.iter().filter(|wanted| !self.tried.contains(wanted)).cloned().collect();
            self.tried = wanted.into_iter().collect();
            if untried.is_empty() {
                self.next_recheck_time = analysis.next_recheck_time();
                let judgement = judge(&analysis);
                let routine_pause = LONGEST_ROUTINE_PAUSE.min(began.elapsed() * ROUTINE_PAUSE_FACTOR);
                self.next_routine_evaluation = Instant::now() + routine_pause;
                let saved_since = began.checked_sub(BURST).unwrap_or(began);
                self.earliest_evaluation = self.earliest_evaluation.max(saved_since) + began.elapsed() * 3;
                self.next_sweep = Instant::now() + SWEEP_PERIOD;
                return judgement;
            }
            drop(analysis);
            self.source
                .cluster
                .fetch_wanted(&mut self.state.inventory, &self.source.settings, &untried)
                .await;
            began = Instant::now();
        }
    }

    /// By the server's clock.
    fn now(&self) -> Timestamp {
        Timestamp::now().saturating_add(self.skew).unwrap_or(Timestamp::MAX)
    }

    /// Takes one update, or asks discovery. Returns false instead if the deadline comes first.
    async fn step(&mut self, deadline: Instant) -> bool {
        let rediscovery = self.rediscovery.filter(|(time, _)| *time < deadline);
        tokio::select! {
            biased;
            () = sleep_until(rediscovery.map_or(deadline, |(time, _)| time)) => match rediscovery {
                Some((_, pause)) => self.rediscover(pause).await,
                None => return false,
            },
            Some((kind, update)) = self.updates.next() => {
                // A watch also breaks when the server is replaced by one with other kinds.
                let was_forbidden = matches!(&update, Update::Broken(error) if error.has_code(403));
                let broke = matches!(update, Update::Broken(_)) && !was_forbidden;
                if broke || (!was_forbidden && (kind == CRD || kind == API_SERVICE)) {
                    let soon = Instant::now() + REDISCOVERY[0];
                    self.rediscovery = Some((self.rediscovery.map_or(soon, |(time, _)| time.min(soon)), REDISCOVERY[0]));
                }
                self.state.take(&kind, update);
            }
        }
        true
    }

    async fn rediscover(&mut self, last_pause: Duration) {
        let answered = self.source.cluster.discover().await.map(|discovery| self.follow(discovery)).is_ok();
        let pause = (last_pause * 2).min(REDISCOVERY[1]);
        self.rediscovery =
            (last_pause < REDISCOVERY[1] || !answered).then(|| (Instant::now() + pause, pause));
    }

    /// Starts following the kinds that are new, and stops following those that are gone.
    fn follow(&mut self, Discovery { now, kinds, unavailable }: Discovery) {
        // The server gives whole seconds. A clock that jumped to and fro within one would make verdicts flicker.
        let skew = now.duration_since(Timestamp::now());
        if skew > self.skew || self.skew - skew > SignedDuration::from_secs(2) || self.followed.is_empty() {
            self.skew = skew;
        }
        self.state.set_unavailable(unavailable);
        self.followed.retain(|kind, (served, watch)| {
            let stays = kinds.contains(served);
            if !stays {
                watch.iter().for_each(AbortHandle::abort);
                self.state.remove_kind(kind);
            }
            stays
        });
        for served in kinds {
            let kind = served.resource.kind.clone();
            if !self.followed.contains_key(&kind) {
                let is_wanted = served.holds_evidence(&self.source.settings);
                self.state.add_kind(served.resource.clone(), is_wanted);
                let watch = is_wanted.then(|| self.start(&served));
                self.followed.insert(kind, (served, watch));
            }
        }
    }

    fn start(&mut self, served: &Served) -> AbortHandle {
        let (source, resource) = (self.source.clone(), served.resource.clone());
        let kind = resource.kind.clone();
        let (updates, handle) = abortable(if served.watchable {
            follow::watch(source, resource).boxed_local()
        } else {
            follow::poll(source, resource).boxed_local()
        });
        self.updates.push(updates.map(move |update| (kind.clone(), update)).boxed_local());
        handle
    }
}
