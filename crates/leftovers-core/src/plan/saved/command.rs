//! The commands whose plans can be saved.

use std::collections::HashMap;
use std::time::Duration;

use super::action::SavedAction;
use crate::analysis::Analysis;
use crate::plan::adopt::Adoption;
use crate::plan::clean::Selection;
use crate::plan::uninstall::{Refusal, Uninstall};
use crate::plan::unstick::Unstick;
use crate::plan::{LeftOut, Plan};

/// What was asked for, with every name resolved.
#[derive(Clone, Debug)]
pub enum Command {
    Clean(Selection),
    /// By its `name`, a later run finds the backup of an earlier one.
    Uninstall {
        uninstall: Uninstall,
        name: String,
    },
    Adopt {
        adoption: Adoption,
        retire: bool,
    },
    Unstick {
        unstick: Unstick,
        timeout: Duration,
    },
}

/// A command's plan, in the form that is saved.
#[derive(Default)]
pub(crate) struct Proposal {
    pub(crate) actions: Vec<SavedAction>,
    pub(crate) left_out: Vec<LeftOut>,
    pub(crate) warnings: Vec<String>,
}

impl Analysis<'_> {
    pub(crate) fn propose(&self, command: &Command) -> Result<Proposal, Refusal> {
        let (mut warnings, mut memberships) = (Vec::new(), HashMap::new());
        let plan = match command {
            Command::Clean(selection) => self.plan(selection),
            Command::Adopt { adoption, retire } => adoption.plan(self, *retire),
            Command::Unstick { unstick, .. } => {
                let planned = self.unstick(unstick);
                warnings = planned.staying;
                planned.plan
            }
            Command::Uninstall { uninstall, .. } => {
                let footprint = self.footprint(uninstall)?;
                warnings = [footprint.managers, footprint.warnings, footprint.traps].concat();
                memberships.extend(footprint.tree.into_iter().map(|branch| (branch.object.uid, branch.why)));
                let likely = footprint
                    .likely
                    .into_iter()
                    .map(|left| LeftOut::new(left.object, format!("it is only likely: {}", left.reason)));
                Plan {
                    left_out: footprint.kept.into_iter().chain(likely).collect(),
                    ..footprint.schedule.plan()
                }
            }
        };
        let inventory = self.inventory();
        let unread = inventory.blind_spots().iter().map(|spot| spot.resource.as_str()).collect::<Vec<_>>();
        warnings.extend((!unread.is_empty()).then(|| format!("these were not read: {}", unread.join(", "))));

        let is_in_use = !matches!(command, Command::Clean(_));
        let actions = plan.actions.iter().filter_map(|action| {
            let mut saved = SavedAction::new(action, inventory.by_uid(&action.object.uid)?, is_in_use)?;
            saved.evidence.extend(memberships.remove(&action.object.uid));
            Some(saved)
        });
        Ok(Proposal { actions: actions.collect(), left_out: plan.left_out, warnings })
    }
}
