//! The commands whose plans can be saved.

use std::collections::HashMap;
use std::time::Duration;

use super::action::SavedAction;
use crate::analysis::Analysis;
use crate::plan::adopt::Adoption;
use crate::plan::clean::{Selection, plan_clean};
use crate::plan::prune::{Prune, plan_prune};
use crate::plan::refusal::{Refusal, RefusalCode};
use crate::plan::steps::Plan;
use crate::plan::uninstall::{Uninstall, plan_uninstall};
use crate::plan::unstick::{Unstick, plan_unstick};

/// What was asked for, with every name resolved.
#[derive(Clone, Debug)]
pub enum WriteCommand {
    Clean(Selection),
    Prune(Prune),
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

/// A command's plan, with what a saved plan says beside its actions.
#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) plan: Plan,
    pub(crate) warnings: Vec<String>,
    /// What would stop the plan, or stays in spite of it, and is not about one object.
    pub(crate) obstacles: Vec<Refusal>,
    /// By UID, why an object is a member of what is uninstalled.
    memberships: HashMap<String, String>,
}

impl WriteCommand {
    /// Its name and its targets, for people.
    pub fn title(&self) -> String {
        match self {
            Self::Clean(selection) if selection.unattended => "controller".to_owned(),
            Self::Clean(_) => "clean".to_owned(),
            Self::Prune(prune) => format!("prune {}", prune.names.join(" ")),
            Self::Uninstall { name, .. } => format!("uninstall {name}"),
            Self::Adopt { .. } => "adopt".to_owned(),
            Self::Unstick { unstick, .. } => {
                unstick.objects.iter().fold("unstick".to_owned(), |title, object| {
                    format!("{title} {}", object.key().kubectl_name())
                })
            }
        }
    }

    /// Whether its objects are alive, rather than leftovers.
    pub(super) fn acts_on_objects_in_use(&self) -> bool {
        !matches!(self, Self::Clean(_))
    }

    pub(crate) fn draft(&self, analysis: &Analysis) -> Result<Draft, Refusal> {
        let of = |plan| Draft { plan, ..Draft::default() };
        Ok(match self {
            Self::Clean(selection) => of(plan_clean(analysis, selection)),
            Self::Prune(prune) => of(plan_prune(analysis, prune)?),
            Self::Adopt { adoption, retire } => of(adoption.plan(analysis, *retire)),
            Self::Unstick { unstick, .. } => {
                let planned = plan_unstick(analysis, unstick);
                Draft { obstacles: planned.staying, ..of(planned.plan) }
            }
            Self::Uninstall { uninstall, .. } => {
                let footprint = plan_uninstall(analysis, uninstall)?;
                let likely = footprint.likely.into_iter().map(|left| {
                    RefusalCode::OnlyLikely
                        .saying(format!("it is only likely: {}", left.reason))
                        .of(left.object)
                });
                let left_out = footprint.kept.into_iter().chain(likely).collect();
                Draft {
                    plan: Plan { left_out, ..footprint.schedule.plan() },
                    warnings: [footprint.managers, footprint.warnings].concat(),
                    obstacles: footprint.traps,
                    memberships: footprint
                        .tree
                        .into_iter()
                        .map(|branch| (branch.object.uid, branch.why))
                        .collect(),
                }
            }
        })
    }
}

impl Draft {
    pub(crate) fn refused(why: Refusal) -> Self {
        Self { obstacles: vec![why], ..Self::default() }
    }

    pub(crate) fn saved_actions(&self, command: &WriteCommand, analysis: &Analysis) -> Vec<SavedAction> {
        let actions = self.plan.actions.iter().filter_map(|action| {
            let record = analysis.inventory().by_uid(&action.object.uid)?;
            let mut saved = SavedAction::new(action, record, command.acts_on_objects_in_use())?;
            saved.evidence.extend(self.memberships.get(&record.uid).cloned());
            Some(saved)
        });
        actions.collect()
    }
}
