//! The one way from a plan that has been shown to the exit code: publish it, ask, run it, and sum up.

use std::cell::RefCell;

use anyhow::Result;
use leftovers_cluster::Run;
use leftovers_core::analysis::Settings;
use leftovers_core::inventory::Inventory;
use leftovers_core::model::ObjectRef;
use leftovers_core::plan::{Approved, Plan, WriteCommand};

use super::progress::{Holding, RunProgress};
use super::writer::Writer;
use crate::exit::Exit;
use crate::render::{Line, count, plans, suggest};
use crate::signal;
use crate::terminal::{self, OutcomeCounts};

/// A command's plan, which has been shown.
pub(crate) struct Proposal {
    /// As it was asked for, and as a saved plan records it.
    pub(crate) command: WriteCommand,
    /// What to run in its place, if a part of it has been refused already.
    pub(crate) narrowed: Option<WriteCommand>,
    pub(crate) plan: Plan,
    /// What the person approves by saying yes.
    pub(crate) approval: Approved,
    /// Whether the plan does all that was asked for.
    pub(crate) is_complete: bool,
    /// What to say instead of running, if there is nothing to run.
    pub(crate) nothing_to_do: Option<String>,
}

impl Writer<'_> {
    /// `inventory` is the reading that the plan was made from. It is dropped before the cluster is read again.
    pub(crate) async fn carry_out(
        &self,
        proposal: Proposal,
        inventory: Inventory,
        settings: &Settings,
    ) -> Result<Exit> {
        let Proposal { command, plan, is_complete, .. } = &proposal;
        plan.broken_releases(&inventory).iter().for_each(|warning| terminal::warn(warning));
        self.publish(plan, command, &inventory, settings)?;
        if let Some(sentence) = &proposal.nothing_to_do {
            self.say(sentence)?;
            return Ok(Exit::done_if(*is_complete));
        }
        // An `unstick` with no step only waits, and needs no approval.
        if !plan.actions.is_empty()
            && !self.approves(plan, inventory.catalog(), &proposal.question(&inventory)).await?
        {
            return Ok(Exit::done_if(*is_complete));
        }
        drop(inventory);

        let (finished, holding) = self.run(&proposal, settings).await?;
        match command {
            WriteCommand::Unstick { unstick, .. } => {
                let (staying, causes) = holding
                    .unwrap_or_else(|| (unstick.objects.iter().map(ObjectRef::key).collect(), Vec::new()));
                for object in &unstick.objects {
                    let state = if staying.contains(&object.key()) { "still there" } else { "gone" };
                    terminal::print_regardless(Line::plain(&format!("{object} is {state}.")));
                }
                for cause in &causes {
                    terminal::print_regardless(Line::plain(cause).indented());
                }
                return Ok(Exit::done_if(staying.is_empty()));
            }
            WriteCommand::Uninstall { .. } if !is_complete => {
                terminal::warn(
                    "the uninstall is incomplete: a workload or Namespace that it was asked for is kept",
                );
            }
            _ => {}
        }
        Ok(Exit::done_if(finished && *is_complete))
    }

    /// Returns whether every action was carried out, and [`RunProgress::holding`].
    async fn run(&self, proposal: &Proposal, settings: &Settings) -> Result<(bool, Option<Holding>)> {
        let (verb, counts) = proposal.tally();
        let progress = RefCell::new(RunProgress::new(counts));
        let on_event = |event| progress.borrow_mut().show(event, &self.store);
        let stop = signal::token()?;
        let run =
            Run::new(&self.cluster, &self.store, settings, self.flags.settle, &on_event).until(stop.clone());
        let command = proposal.narrowed.as_ref().unwrap_or(&proposal.command);
        let work = Box::pin(run.carry_out(command, &proposal.approval));
        let ending = terminal::acknowledging_stop(&stop, || progress.borrow_mut().clear(), work).await;
        progress.borrow_mut().clear();
        let RunProgress { backup, counts, holding, .. } = progress.into_inner();

        let finished = match ending.map_err(anyhow::Error::from) {
            Ok(()) => true,
            Err(error) if backup.is_none() => return Err(error.context("nothing was changed")),
            Err(error) => {
                terminal::error(&error.context("the run stopped partway"));
                false
            }
        };
        let undo = backup.map(|id| {
            suggest("restore", &[vec![id], self.flags.write.store.to_args(), self.connection.to_args()])
        });
        let undo = undo.map(|command| format!(" To undo: {command}")).unwrap_or_default();
        if !counts.is_empty() || !undo.is_empty() {
            terminal::print_regardless(Line::plain(&(counts.summary(verb) + &undo)));
        }
        Ok((finished && counts.not_done == 0, holding))
    }
}

impl Proposal {
    /// Less the cluster and the question mark.
    fn question(&self, inventory: &Inventory) -> String {
        let actions = self.plan.actions.len();
        match &self.command {
            WriteCommand::Clean(_) | WriteCommand::Prune(_) | WriteCommand::Uninstall { .. } => {
                plans::extent(&self.plan, inventory)
            }
            WriteCommand::Adopt { .. } => format!("Make {}", count(actions, "change")),
            WriteCommand::Unstick { unstick, .. } => {
                format!("Free {unstick} in {}", count(actions, "step"))
            }
        }
    }

    /// The verb that begins the closing line, and how that line counts.
    fn tally(&self) -> (&'static str, OutcomeCounts) {
        let patches = self.plan.actions.iter().any(|action| action.change.is_patch());
        match self.command {
            WriteCommand::Clean(_) | WriteCommand::Prune(_) | WriteCommand::Uninstall { .. } => {
                (if patches { "Fixed" } else { "Removed" }, OutcomeCounts::of_removals(&self.plan))
            }
            WriteCommand::Adopt { .. } => ("Carried out", OutcomeCounts::default()),
            WriteCommand::Unstick { .. } => ("Fixed", OutcomeCounts::default()),
        }
    }
}
