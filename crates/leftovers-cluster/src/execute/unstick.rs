//! Ending what holds a terminating object, round by round, until it is gone.

use std::time::Duration;

use leftovers_core::analysis::Analysis;
use leftovers_core::model::{ObjectKey, ObjectRef, Record};
use leftovers_core::plan::{
    Approved, Plan, Unstick, confirm_closing, confirm_unstick, plan_unstick, reopening,
};
use tokio::time::Instant;

use super::fetch::locate;
use super::outcome::{Outcome, RunEvent};
use super::run::{Run, RunError};

/// How long the object has to go before the cluster is read again.
const ROUND: Duration = Duration::from_secs(20);
/// The server takes a moment to notice that a webhook is gone, so what it refused is soon tried again.
const ROUND_AFTER_REFUSAL: Duration = Duration::from_secs(2);

impl Run<'_> {
    /// Ends once the objects are gone, or after `timeout`, and reports which.
    pub(super) async fn unstick(
        mut self,
        unstick: &Unstick,
        approved: &Approved,
        timeout: Duration,
    ) -> Result<(), RunError> {
        // Many of these objects are not deleted yet, and only the named one matters.
        self.awaits_finalized = false;
        if !approved.objects().is_empty() {
            self.settle().await;
        }
        let (unstick, mut staying) = self.close_lost_namespaces(unstick, approved).await?;
        let unstick = &unstick;
        let (on_event, deadline) = (self.on_event, Instant::now() + timeout);
        let report = |outcome| on_event(RunEvent::Outcome(outcome));
        loop {
            let due = |analysis: &Analysis| confirm_unstick(analysis, unstick, approved);
            let (reading, undone) = self.converge(due, report).await?;
            let mut targets = Vec::new();
            for object in &unstick.objects {
                let found = match locate(reading.catalog(), object) {
                    Ok(location) => self.cluster.fetch(location).await?,
                    // Its kind went too, with its CustomResourceDefinition.
                    Err(_) if reading.why_unknown(&[&object.key().kind]).is_none() => None,
                    Err(error) => return Err(error.into()),
                };
                targets.extend(found.filter(|found| found.uid() == object.uid));
            }
            drop(reading);
            let Some(first) = targets.first() else { break };
            on_event(RunEvent::Awaiting(first.key(), deadline.saturating_duration_since(Instant::now())));
            let until =
                deadline.min(Instant::now() + if undone.is_empty() { ROUND } else { ROUND_AFTER_REFUSAL });
            let goes_on = |_: &[String]| Instant::now() < until && !self.stop.is_cancelled();
            let mut remaining = Vec::new();
            for target in &targets {
                remaining
                    .extend(self.cluster.wait_until_gone(target, goes_on).await.err().map(|_| target.key()));
            }
            if remaining.is_empty() {
                break;
            }
            if Instant::now() >= deadline || self.stop.is_cancelled() {
                undone.into_iter().for_each(report);
                staying.extend(remaining);
                on_event(RunEvent::Unstuck { staying, causes: self.what_holds(unstick).await? });
                return Ok(());
            }
        }
        on_event(RunEvent::Unstuck { staying, causes: Vec::new() });
        Ok(())
    }

    /// Returns what is now terminating, and the lost Namespaces that are not.
    async fn close_lost_namespaces(
        &mut self,
        unstick: &Unstick,
        approved: &Approved,
    ) -> Result<(Unstick, Vec<ObjectKey>), RunError> {
        let (mut reopened, mut closed) = (Vec::new(), Vec::new());
        for lost in unstick.lost().filter(|lost| approved.lists(&lost.key()) && !self.stop.is_cancelled()) {
            let (action, namespace) = reopening(lost);
            match self.cluster.apply(&action, &namespace).await {
                Ok(made) => reopened.push(ObjectRef::from(&Record::of(&made))),
                Err(error) => self.report(Outcome::failed(lost.key(), &error)),
            }
        }
        if !reopened.is_empty() {
            let on_event = self.on_event;
            let done = |outcome: Outcome| {
                closed.push(outcome.object.clone());
                on_event(RunEvent::Outcome(outcome));
            };
            let (_, undone) =
                self.converge(|analysis| confirm_closing(analysis, &reopened, approved), done).await?;
            for mut outcome in undone {
                outcome.notes.push("it has been made again, and stays".to_owned());
                self.report(outcome);
            }
        }
        reopened.retain(|namespace| closed.contains(&namespace.key()));
        let objects =
            unstick.objects.iter().filter(|object| !object.uid.is_empty()).cloned().chain(reopened).collect();
        let staying = unstick.lost().map(ObjectRef::key).filter(|key| !closed.contains(key)).collect();
        Ok((Unstick { objects, ..unstick.clone() }, staying))
    }

    async fn what_holds(&self, unstick: &Unstick) -> Result<Vec<String>, RunError> {
        let mut causes = Vec::new();
        let judge = |analysis: &Analysis| {
            causes = plan_unstick(analysis, unstick).causes;
            Plan::default()
        };
        self.read_again(judge).await?;
        Ok(causes)
    }
}
