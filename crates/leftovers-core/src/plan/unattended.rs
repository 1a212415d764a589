//! What may be removed with nobody watching, and when: the grace period, the breaker, and what came back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::action::Action;
use super::clean::{Selection, plan_clean};
use super::refusal::{RefusalCode, Refused};
use super::steps::Plan;
use crate::analysis::Analysis;
use crate::inventory::Inventory;
use crate::model::kinds::NAMESPACE;
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, ObjectRef, Record};

/// The breaker counts the removals of this long.
const BREAKER_WINDOW: SignedDuration = SignedDuration::from_hours(1);
/// A change of this annotation on the controller's Lease resets the breaker.
pub const RESET_BREAKER: &str = "leftovers/reset-breaker";
/// An object that stays after an attempt waits twice as long before each next one, within these bounds.
const RETRY_PAUSES: [SignedDuration; 2] = [SignedDuration::from_secs(5), SignedDuration::from_hours(24)];

#[derive(Clone, Debug)]
pub struct CleanupPolicy {
    pub selection: Selection,
    pub grace: SignedDuration,
    pub retention: SignedDuration,
    pub max_deletions: Option<usize>,
    /// Allows removing a webhook that fails closed.
    pub remove_gates: bool,
    /// The namespaces of the controller's own Lease and backups.
    pub homes: Vec<String>,
}

/// What a backup says of its run.
#[derive(Clone, Debug)]
pub struct PastRun {
    pub id: String,
    pub time: Timestamp,
    pub unattended: bool,
    /// With their UIDs.
    pub objects: Vec<(ObjectKey, String)>,
}

/// What to do next.
#[derive(Debug)]
pub enum NextStep {
    /// Log that these will not be removed.
    ReportOnly(Vec<Refused>),
    /// Give warning: the grace period of these has begun.
    Warn(Vec<Action>),
    Remove(Plan),
    /// Stop cleaning: it would bring the last hour's removals to this total, which is over the limit.
    StopAtLimit(usize),
    /// Discard the backup with this ID.
    Discard(String),
    /// Nothing, until this time or the next review.
    Wait(Option<Timestamp>),
}

/// Schedules one leader's removals. A new leader starts a new one, and so gives every finding its whole grace period again.
pub struct CleanupScheduler {
    policy: CleanupPolicy,
    /// What a `clean` would do, by the last review.
    plan: Plan,
    /// Those of the last review, if it planned anything.
    records: Arc<[Record]>,
    /// By UID.
    countdowns: HashMap<String, Countdown>,
    held: HashSet<String>,
    /// By ID.
    past: BTreeMap<String, PastRun>,
    /// The IDs of our own runs none of whose objects came back, by the last review. Only a backup remembers that.
    dispensable: HashSet<String>,
    breaker: Breaker,
}

#[derive(Default)]
struct Breaker {
    is_tripped: bool,
    lease: Option<ObjectKey>,
    /// The value of [`RESET_BREAKER`] when the Lease was last seen, which is empty if it had none.
    last_request: Option<String>,
    /// The IDs of the runs before the last reset. Somebody has looked at those, so they no longer count.
    forgiven: HashSet<String>,
}

struct Countdown {
    resource_version: String,
    due: Timestamp,
    /// How long it waits if the next attempt leaves it in place.
    pause: SignedDuration,
}

fn after(time: Timestamp, span: SignedDuration) -> Timestamp {
    time.saturating_add(span).unwrap_or(Timestamp::MAX)
}

impl CleanupScheduler {
    pub fn new(policy: CleanupPolicy) -> Self {
        let (countdowns, held, past, dispensable) = Default::default();
        Self {
            policy,
            plan: Plan::default(),
            records: Arc::default(),
            countdowns,
            held,
            past,
            dispensable,
            breaker: Breaker::default(),
        }
    }

    /// Lets [`RESET_BREAKER`] on this Lease reset the breaker.
    #[must_use]
    pub fn with_lease(mut self, lease: ObjectKey) -> Self {
        self.breaker.lease = Some(lease);
        self
    }

    pub fn is_tripped(&self) -> bool {
        self.breaker.is_tripped
    }

    /// A value that was there when this leader began is no request.
    fn reset_if_asked(&mut self, inventory: &Inventory) {
        let Some(lease) = self.breaker.lease.as_ref().and_then(|key| inventory.get(key)) else { return };
        let request = lease.annotations.get(RESET_BREAKER).unwrap_or_default();
        let earlier = self.breaker.last_request.replace(request.to_owned());
        if self.is_tripped() && !request.is_empty() && earlier.is_some_and(|earlier| earlier != request) {
            self.breaker.is_tripped = false;
            self.breaker.forgiven = self.past.keys().cloned().collect();
        }
    }

    /// Must see every evaluation: a finding that lapses in one, or whose object changes, starts over.
    pub fn review(&mut self, analysis: &Analysis) {
        let inventory = analysis.inventory();
        self.reset_if_asked(inventory);
        let fails_closed = |object: &&ObjectRef| {
            let facts = inventory.get(&object.key()).map(|record| &record.facts);
            matches!(facts, Some(Facts::Backends(backends)) if backends.fails_closed())
        };
        self.plan = plan_clean(analysis, &self.policy.selection);
        self.plan.leave_out(|action| {
            let webhook =
                action.objects_at_stake().find(fails_closed).filter(|_| !self.policy.remove_gates)?;
            Some(
                RefusalCode::FailsClosed
                    .saying(format!("{webhook} fails closed, and may be a security gate")),
            )
        });

        self.plan.leave_out(|action| {
            let is_own_namespace = |object: &ObjectRef| {
                object.key().kind == NAMESPACE && self.policy.homes.iter().any(|home| object.name == home)
            };
            action.objects_at_stake().any(is_own_namespace).then(|| {
                RefusalCode::ControllerNamespace.saying("the controller keeps its Lease or its backups there")
            })
        });

        self.records = if self.plan.actions.is_empty() { Arc::default() } else { inventory.records().into() };
        let versions: HashMap<_, _> =
            self.plan.actions.iter().map(|action| (&action.object.uid, &action.resource_version)).collect();
        self.countdowns.retain(|uid, countdown| versions.get(uid) == Some(&&countdown.resource_version));

        let may_be_back = |(key, uid): &(ObjectKey, String)| match inventory.get(key) {
            Some(record) => record.uid != *uid,
            None => inventory.why_unknown(&[&key.kind]).is_some(),
        };
        let dispensable =
            self.past.values().filter(|run| run.unattended && !run.objects.iter().any(may_be_back));
        self.dispensable = dispensable.map(|run| run.id.clone()).collect();
    }

    /// Forgets the runs whose backups are not among `ids`, and returns the IDs that it has yet to [`remember`](Self::remember).
    pub fn reconcile(&mut self, mut ids: Vec<String>) -> Vec<String> {
        let stored: HashSet<_> = ids.iter().collect();
        self.past.retain(|id, _| stored.contains(id));
        ids.retain(|id| !self.past.contains_key(id));
        ids
    }

    pub fn remember(&mut self, run: PastRun) {
        self.past.insert(run.id.clone(), run);
    }

    /// For the second reading to share memory with.
    pub fn records(&self) -> Arc<[Record]> {
        self.records.clone()
    }

    /// How many objects have been warned of, and wait.
    pub fn pending(&self) -> usize {
        self.countdowns.len()
    }

    /// Each step is returned only once.
    pub fn next(&mut self, now: Timestamp) -> NextStep {
        let mut plan = self.plan.clone();
        self.leave_out_what_came_back(&mut plan);
        let planned: HashSet<_> = plan.actions.iter().map(|action| &action.object.uid).collect();
        self.countdowns.retain(|uid, _| planned.contains(uid) && !self.breaker.is_tripped);

        let mut held = std::mem::take(&mut plan.left_out);
        let known =
            std::mem::replace(&mut self.held, held.iter().map(|left| left.object.uid.clone()).collect());
        held.retain(|left| !known.contains(&left.object.uid));
        if !held.is_empty() {
            return NextStep::ReportOnly(held);
        }
        if self.is_tripped() {
            return self.discard_or_wait(now);
        }
        let step =
            self.trip(&plan, now).or_else(|| self.warn(&plan, now)).or_else(|| self.remove(&plan, now));
        step.unwrap_or_else(|| self.discard_or_wait(now))
    }

    /// Somebody restored or applied it again, and so wants it.
    fn leave_out_what_came_back(&self, plan: &mut Plan) {
        let mut removed = HashMap::<_, Vec<_>>::new();
        for run in self.past.values() {
            run.objects.iter().for_each(|(key, uid)| removed.entry(key).or_default().push((uid, &run.id)));
        }
        plan.leave_out(|action| {
            action.objects_at_stake().find_map(|object| {
                let (_, id) = removed.get(&object.key())?.iter().find(|(uid, _)| **uid != object.uid)?;
                Some(
                    RefusalCode::CameBack.saying(format!("{object} came back after the run {id} removed it")),
                )
            })
        });
    }

    fn warn(&mut self, plan: &Plan, now: Timestamp) -> Option<NextStep> {
        let unwarned = plan.actions.iter().filter(|action| !self.countdowns.contains_key(&action.object.uid));
        let unwarned: Vec<_> = unwarned.cloned().collect();
        let (due, pause) = (after(now, self.policy.grace), self.policy.grace.max(RETRY_PAUSES[0]));
        for action in &unwarned {
            let countdown = Countdown { resource_version: action.resource_version.clone(), due, pause };
            self.countdowns.insert(action.object.uid.clone(), countdown);
        }
        (!unwarned.is_empty()).then_some(NextStep::Warn(unwarned))
    }

    fn remove(&mut self, planned: &Plan, now: Timestamp) -> Option<NextStep> {
        let is_due = |action: &Action| {
            self.countdowns.get(&action.object.uid).is_some_and(|countdown| countdown.due <= now)
        };
        let plan = planned.only(is_due);
        if plan.actions.is_empty() {
            return None;
        }
        for action in &plan.actions {
            if let Some(countdown) = self.countdowns.get_mut(&action.object.uid) {
                countdown.due = after(now, countdown.pause);
                countdown.pause = countdown.pause.saturating_mul(2).min(RETRY_PAUSES[1]);
            }
        }
        Some(NextStep::Remove(plan))
    }

    /// Those that still wait count too, so that a flood trips the breaker before any of it is announced.
    fn trip(&mut self, planned: &Plan, now: Timestamp) -> Option<NextStep> {
        let limit = self.policy.max_deletions.filter(|_| !planned.actions.is_empty())?;
        let counts = |run: &&PastRun| {
            run.unattended
                && after(run.time, BREAKER_WINDOW) > now
                && !self.breaker.forgiven.contains(&run.id)
        };
        let removed = self.past.values().filter(counts).flat_map(|run| &run.objects).map(|(_, uid)| uid);
        let planned = planned.actions.iter().flat_map(Action::objects_at_stake).map(|object| &object.uid);
        let total = removed.chain(planned).collect::<HashSet<_>>().len();
        self.breaker.is_tripped = total > limit;
        self.is_tripped().then_some(NextStep::StopAtLimit(total))
    }

    fn discard_or_wait(&mut self, now: Timestamp) -> NextStep {
        let dispensable = self.past.values().filter(|run| self.dispensable.contains(&run.id));
        // The breaker counts by the backups, so they must outlast its window.
        let needed = self.policy.max_deletions.map_or(SignedDuration::ZERO, |_| BREAKER_WINDOW);
        let retention = self.policy.retention.max(needed);
        let oldest = dispensable.map(|run| (after(run.time, retention), run.id.clone())).min();
        match oldest {
            Some((expiry, id)) if expiry <= now => {
                self.past.remove(&id);
                NextStep::Discard(id)
            }
            _ => {
                let dues = self.countdowns.values().map(|countdown| countdown.due).filter(|due| *due > now);
                NextStep::Wait(dues.chain(oldest.map(|(expiry, _)| expiry)).min())
            }
        }
    }
}
