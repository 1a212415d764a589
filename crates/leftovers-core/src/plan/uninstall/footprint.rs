//! An operator's footprint: what belongs to it, and what would be a leftover once it is gone.

use std::collections::BTreeMap;

use super::planner::UninstallPlanner;
use super::request::{Subject, Uninstall, describes_an_installation, is_uninstall_target};
use super::schedule::Schedule;
use crate::analysis::Analysis;
use crate::installations::Installations;
use crate::model::Record;
use crate::model::kinds::{NAMESPACE, WORKLOADS};
use crate::plan::approval::{Approved, Drift};
use crate::plan::gate::Gate;
use crate::plan::gate::obstacle::Obstacle;
use crate::plan::refusal::{LeftOut, Refusal, RefusalCode, Refused};
use crate::report::tree::{Branch, tree};

#[derive(Clone, Debug)]
pub struct Footprint {
    /// Depth first.
    pub tree: Vec<Branch>,
    /// What is tied to the operator, but stays.
    pub kept: Vec<Refused>,
    /// What may belong to it, and stays without `--include likely`. Each reason is its evidence.
    pub likely: Vec<LeftOut>,
    /// Whether the target itself goes, or every workload that the selector matches.
    pub removes_subject: bool,
    /// The tools that still manage it, and may put it back.
    pub managers: Vec<String>,
    /// What else to know before approving it.
    pub warnings: Vec<String>,
    /// The instances whose finalizers nothing could lift. While there are any, it must not be carried out.
    pub traps: Vec<Refusal>,
    pub schedule: Schedule,
}

pub fn plan_uninstall(analysis: &Analysis, uninstall: &Uninstall) -> Result<Footprint, Refusal> {
    let keys = if let Subject::Objects(keys) = &uninstall.subject { &keys[..] } else { &[] };
    if let Some(key) = keys.iter().find(|key| !is_uninstall_target(key)) {
        return Err(RefusalCode::WrongKind
            .saying(format!("{key} is not a workload, a Namespace or a ClusterServiceVersion")));
    }
    let targets: Vec<_> = keys.iter().filter_map(|key| analysis.inventory().get(key)).collect();
    for target in &targets {
        if let Some(exemption) = analysis.guards().protection(target) {
            return Err(cannot_uninstall(target, Obstacle::Exempt(exemption).into()));
        }
    }
    let focused = installations_around(analysis, uninstall);
    let (planner, schedule) =
        members_that_may_go(analysis, focused.as_ref().unwrap_or(&analysis.installations), uninstall);
    let kept = planner.kept();
    // The contents of a Namespace can go without it.
    ensure_none_is_kept(targets.iter().copied().filter(|target| !target.is(&NAMESPACE)), &kept)?;
    if let Subject::Installations(_) = &uninstall.subject {
        planner.check_that_nothing_runs_on(&kept)?;
    }
    if let Some((instance, workload)) = planner.pruned_by_a_finalizer() {
        return Err(RefusalCode::WouldPrune.saying(format!(
            "{} would go, and its finalizer may delete what it deployed, such as {}; delete it or its finalizer first",
            instance.key, workload.key
        )));
    }
    // A Namespace that merely matches is data, which is kept as a matter of course.
    let is_asked_for = |record: &&Record| {
        !targets.is_empty() || (is_uninstall_target(&record.key) && !record.is(&NAMESPACE))
    };
    let likely =
        planner.likely().map(|(record, why)| LeftOut { object: record.into(), reason: why.to_owned() });
    Ok(Footprint {
        tree: planner.tree(),
        kept,
        likely: likely.collect(),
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

/// The schedule by a later reading. A footprint may shrink. One that has grown needs a new approval, since removing
/// half of it could wedge the cluster.
pub fn confirm_uninstall(
    analysis: &Analysis,
    uninstall: &Uninstall,
    approved: &Approved,
) -> Result<Schedule, Refusal> {
    let Footprint { schedule, traps, .. } = plan_uninstall(analysis, uninstall)?;
    if let Some(trap) = traps.into_iter().next() {
        return Err(trap);
    }
    // A new blind spot would shrink the footprint, and with the workload gone no later run could find the rest.
    if let Some(resource) = schedule.approval().unread.difference(&approved.unread).next() {
        return Err(RefusalCode::BlindSpot.saying(format!("{resource} can no longer be read; run again")));
    }
    for action in &schedule.plan().actions {
        let Some(drift) = approved.drift(action, analysis) else { continue };
        let gained = if let Drift::NewDependent(key) = &drift { key.clone() } else { action.object.key() };
        return Err(Refusal::from(drift)
            .code
            .saying(format!("the footprint has gained {gained}; run again to see it")));
    }
    Ok(schedule)
}

fn cannot_uninstall(record: &Record, why: Refusal) -> Refusal {
    why.after(format_args!("{} cannot be uninstalled: ", record.key))
}

fn ensure_none_is_kept<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    kept: &[Refused],
) -> Result<(), Refusal> {
    let refusal = |record: &Record| {
        let found = kept.iter().find(|kept| kept.object.uid == record.uid)?;
        Some(cannot_uninstall(record, found.reason.clone()))
    };
    records.into_iter().find_map(refusal).map_or(Ok(()), Err)
}

fn installations_around<'a>(analysis: &Analysis<'a>, uninstall: &Uninstall) -> Option<Installations<'a>> {
    let target = UninstallPlanner::of_target(analysis, &analysis.installations, uninstall, BTreeMap::new());
    analysis.installations.around(
        analysis.graph(),
        &analysis.settings.history,
        &target.records().collect::<Vec<_>>(),
    )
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
        refused.extend(admission.refused().map(|(part, refusal)| (part.position, refusal)));
        if refused.len() == before {
            let schedule = Schedule::new(&planner, &admission);
            return (planner, schedule);
        }
    }
}

impl UninstallPlanner<'_, '_> {
    /// A workload that stays would be left without its rights and its CRDs.
    fn check_that_nothing_runs_on(&self, kept: &[Refused]) -> Result<(), Refusal> {
        let graph = self.analysis.graph();
        for id in &self.whole {
            let name = &self.installations.get(*id).name;
            let unread =
                self.inventory().why_unknown(&WORKLOADS).filter(|_| !self.installations.get(*id).is_living());
            if let Some(unread) = unread {
                return Err(RefusalCode::BlindSpot
                    .saying(format!("{name} may still run, so it cannot be uninstalled: {unread}")));
            }
            let workloads =
                self.installations.members_of(*id).filter(|member| graph.is_living_workload(member));
            ensure_none_is_kept(workloads, kept)?;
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
