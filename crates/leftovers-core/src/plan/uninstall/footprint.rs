//! An operator's footprint: what belongs to it, and what would be a leftover once it is gone.

use std::collections::BTreeMap;

use super::planner::UninstallPlanner;
use super::request::{Subject, Uninstall, describes_an_installation, is_uninstall_target};
use super::schedule::Schedule;
use crate::analysis::Analysis;
use crate::installations::Installations;
use crate::model::kinds::{NAMESPACE, WORKLOADS};
use crate::model::{ObjectKey, Record};
use crate::plan::LeftOut;
use crate::plan::gate::Gate;
use crate::report::tree::{Branch, tree};

#[derive(Clone, Debug)]
pub struct Footprint {
    /// Depth first.
    pub tree: Vec<Branch>,
    /// What is tied to the operator, but stays.
    pub kept: Vec<LeftOut>,
    /// What may belong to it, and stays without `--include likely`. Each reason is its evidence.
    pub likely: Vec<LeftOut>,
    /// Whether the target itself goes, or every workload that the selector matches.
    pub removes_subject: bool,
    /// The tools that still manage it, and may put it back.
    pub managers: Vec<String>,
    /// What else to know before approving it.
    pub warnings: Vec<String>,
    /// The instances whose finalizers nothing could lift. While there are any, it must not be carried out.
    pub traps: Vec<String>,
    pub schedule: Schedule,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0} is not a workload, a Namespace or a ClusterServiceVersion")]
    WrongKind(ObjectKey),
    #[error("{0} cannot be uninstalled: {1}")]
    Kept(ObjectKey, String),
    #[error("{0} may still run, so it cannot be uninstalled: {1}")]
    Unknown(String, String),
    #[error(
        "{0} would go, and its finalizer may delete what it deployed, such as {1}; delete it or its finalizer first"
    )]
    WouldPrune(ObjectKey, Box<ObjectKey>),
}

impl<'a> Analysis<'a> {
    pub fn footprint(&self, uninstall: &Uninstall) -> Result<Footprint, Refusal> {
        let inventory = self.inventory();
        let target = match &uninstall.subject {
            Subject::Object(key) if !is_uninstall_target(key) => return Err(Refusal::WrongKind(key.clone())),
            Subject::Object(key) => inventory.get(key),
            Subject::Matching(_) | Subject::Installation(_) | Subject::Unfinished => None,
        };
        if let Some((target, exemption)) =
            target.and_then(|target| Some((target, self.guards().protection(target)?)))
        {
            return Err(Refusal::Kept(target.key.clone(), exemption.describe().to_owned()));
        }
        let focused = self.installations_around(uninstall);
        let (planner, schedule) =
            members_that_may_go(self, focused.as_ref().unwrap_or(&self.installations), uninstall);
        // The contents of a Namespace can go without it.
        if let Some((target, why)) = target.and_then(|target| Some((target, planner.why_kept(target)?)))
            && !target.is(&NAMESPACE)
        {
            return Err(Refusal::Kept(target.key.clone(), why.to_owned()));
        }
        if let Subject::Installation(name) = &uninstall.subject {
            planner.check_that_nothing_runs_on(name)?;
        }
        if let Some((instance, workload)) = planner.pruned_by_a_finalizer() {
            return Err(Refusal::WouldPrune(instance.key.clone(), Box::new(workload.key.clone())));
        }
        // A Namespace that merely matches is data, which is kept as a matter of course.
        let is_asked_for = |record: &&Record| {
            target.is_some() || (is_uninstall_target(&record.key) && !record.is(&NAMESPACE))
        };
        let kept = planner.kept().map(|(record, reason)| LeftOut::new(record, reason));
        Ok(Footprint {
            tree: planner.tree(),
            kept: kept.collect(),
            likely: planner.likely().map(|(record, why)| LeftOut::new(record, why)).collect(),
            removes_subject: planner
                .subjects()
                .into_iter()
                .filter(is_asked_for)
                .all(|record| planner.will_delete(record)),
            managers: planner.managers(),
            warnings: [
                planner.warnings_about_crds(),
                planner.warnings_about_backends(),
                planner.staying_instances(),
            ]
            .concat(),
            traps: if uninstall.drop_finalizers { Vec::new() } else { planner.unliftable_finalizers() },
            schedule,
        })
    }

    fn installations_around(&self, uninstall: &Uninstall) -> Option<Installations<'a>> {
        let target = UninstallPlanner::of_target(self, &self.installations, uninstall, BTreeMap::new());
        self.installations.around(self.graph(), &self.settings.history, &target.records().collect::<Vec<_>>())
    }
}

/// Starts over whenever the gate refuses a part, since other parts may have belonged only through that one.
fn members_that_may_go<'s, 'a>(
    analysis: &'s Analysis<'a>,
    installations: &'s Installations<'a>,
    uninstall: &'s Uninstall,
) -> (UninstallPlanner<'s, 'a>, Schedule) {
    let given_up = |record: &Record| uninstall.names(record) || describes_an_installation(record);
    let mut refused = BTreeMap::new();
    loop {
        let planner =
            UninstallPlanner::of_target(analysis, installations, uninstall, refused.clone()).widened();
        let gate = Gate::new(analysis, &given_up).with_blind_spots(&planner.blind_spots);
        let admission = gate.admit(planner.parts.iter().map(|part| planner.request(part)));
        let before = refused.len();
        refused.extend(
            admission
                .refused()
                .map(|(part, obstacle)| (part.position, obstacle.explain("pass --delete-data"))),
        );
        if refused.len() == before {
            let schedule = Schedule::new(&planner, &admission);
            return (planner, schedule);
        }
    }
}

impl UninstallPlanner<'_, '_> {
    /// A workload that stays would be left without its rights and its CRDs.
    fn check_that_nothing_runs_on(&self, name: &str) -> Result<(), Refusal> {
        let graph = self.analysis.graph();
        for id in &self.whole {
            let unread =
                self.inventory().why_unknown(&WORKLOADS).filter(|_| !self.installations.get(*id).is_living());
            if let Some(unread) = unread {
                return Err(Refusal::Unknown(name.to_owned(), unread));
            }
            let mut workloads =
                self.installations.members_of(*id).filter(|member| graph.is_living_workload(member));
            if let Some((workload, why)) =
                workloads.find_map(|workload| Some((workload, self.why_kept(workload)?)))
            {
                return Err(Refusal::Kept(workload.key.clone(), why.to_owned()));
            }
        }
        Ok(())
    }

    fn tree(&self) -> Vec<Branch> {
        let entries = self
            .to_delete
            .iter()
            .map(|(position, membership)| (*position, membership.parent, membership.why.clone()));
        tree(self.analysis.graph(), entries.collect())
    }

    fn managers(&self) -> Vec<String> {
        let mut managers = BTreeMap::new();
        for record in self.records().filter(|record| is_uninstall_target(&record.key)) {
            for owner in self.analysis.graph().owners(record) {
                // A Helm release counts even if its record goes too, unless all its other parts do.
                let goes_whole = self.installations.of(record).any(|id| self.whole.contains(&id));
                let goes_too = owner
                    .record()
                    .is_some_and(|found| self.will_delete(found) && (goes_whole || !found.is_helm_record()));
                if !goes_too && (owner.lives() || owner.remote) {
                    let tool = owner.convention.unwrap_or_else(|| "its owner".to_owned());
                    managers.entry((tool, owner.name)).or_insert(&record.key);
                }
            }
        }
        let warning =
            |((tool, name), key)| format!("{key} is managed by {tool} ({name}), which may put it back");
        managers.into_iter().map(warning).collect()
    }
}
