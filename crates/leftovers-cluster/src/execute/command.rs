//! Carrying out an approved command.

use std::cell::RefCell;
use std::collections::HashSet;

use leftovers_core::analysis::Analysis;
use leftovers_core::plan::{Approved, Prune, Selection, WriteCommand, confirm_clean, confirm_prune};

use super::outcome::{Outcome, RunEvent};
use super::run::{Run, RunError};

impl Run<'_> {
    /// Plans `command` afresh, and does only what `approved` shows, whatever a later reading says.
    pub async fn carry_out(mut self, command: &WriteCommand, approved: &Approved) -> Result<(), RunError> {
        self.command = Some(command.title());
        match command {
            WriteCommand::Clean(selection) => self.clean(selection, approved).await,
            WriteCommand::Prune(prune) => self.prune(prune, approved).await,
            WriteCommand::Uninstall { uninstall, name } => self.uninstall(uninstall, approved, name).await,
            WriteCommand::Adopt { adoption, .. } => self.adopt(adoption.clone(), approved).await,
            WriteCommand::Unstick { unstick, timeout } => self.unstick(unstick, approved, *timeout).await,
        }
    }

    /// A dropped workload still runs, so a conflict is judged afresh.
    async fn prune(mut self, prune: &Prune, approved: &Approved) -> Result<(), RunError> {
        self.settle().await;
        let (on_event, removed) = (self.on_event, RefCell::new(HashSet::new()));
        let judge = |analysis: &Analysis| {
            let mut plan = confirm_prune(analysis, prune, approved);
            plan.left_out.retain(|left| !removed.borrow().contains(&left.object.key()));
            plan
        };
        let done = |outcome: Outcome| {
            removed.borrow_mut().insert(outcome.object.clone());
            on_event(RunEvent::Outcome(outcome));
        };
        let (_, undone) = self.converge(judge, done).await?;
        for outcome in undone {
            self.report(outcome);
        }
        Ok(())
    }

    /// A leftover that changes is alive, so a conflict is final.
    async fn clean(mut self, selection: &Selection, approved: &Approved) -> Result<(), RunError> {
        self.settle().await;
        let confirmed = self.read_again(|analysis| confirm_clean(analysis, selection, approved)).await?;
        self.save(&confirmed).await?.execute(|outcome| self.report(outcome)).await;
        Ok(())
    }
}
