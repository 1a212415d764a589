//! An operator's footprint: what belongs to it, and what would be a leftover once it is gone.

use std::collections::BTreeMap;

use super::planner::UninstallPlanner;
use super::request::{Subject, Uninstall, describes_an_installation, is_uninstall_target};
use super::schedule::Schedule;
use crate::analysis::Analysis;
use crate::analysis::guards::exemptions::is_kubernetes_managed;
use crate::model::kinds::{CONFIGS, NAMESPACE};
use crate::model::{ObjectKey, ObjectRef, Position, Record};
use crate::plan::LeftOut;
use crate::plan::gate::Gate;

#[derive(Clone, Debug)]
pub struct Footprint {
    /// Depth first.
    pub tree: Vec<Branch>,
    /// What is tied to the operator, but stays.
    pub kept: Vec<LeftOut>,
    /// Whether the target itself goes, or every workload that the selector matches.
    pub removes_subject: bool,
    /// The tools that still manage it, and may put it back.
    pub managers: Vec<String>,
    pub schedule: Schedule,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub object: ObjectRef,
    pub depth: usize,
    /// Why it belongs to its parent.
    pub why: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0} is not a workload, a Namespace or a ClusterServiceVersion")]
    WrongKind(ObjectKey),
    #[error("{0} cannot be uninstalled: {1}")]
    Kept(ObjectKey, String),
}

impl Analysis<'_> {
    pub fn footprint(&self, uninstall: &Uninstall) -> Result<Footprint, Refusal> {
        let inventory = self.inventory();
        let target = match &uninstall.subject {
            Subject::Object(key) if !is_uninstall_target(key) => return Err(Refusal::WrongKind(key.clone())),
            Subject::Object(key) => inventory.get(key),
            Subject::Matching(_) => None,
        };
        if let Some((target, exemption)) =
            target.and_then(|target| Some((target, self.guards().protection(target)?)))
        {
            return Err(Refusal::Kept(target.key.clone(), exemption.describe().to_owned()));
        }
        let (planner, schedule) = members_that_may_go(self, uninstall);
        // The contents of a Namespace can go without it.
        if let Some((target, why)) = target.and_then(|target| Some((target, planner.why_kept(target)?)))
            && !target.is(&NAMESPACE)
        {
            return Err(Refusal::Kept(target.key.clone(), why.to_owned()));
        }
        // A Namespace that merely matches is data, which is kept as a matter of course.
        let is_asked_for = |record: &&Record| {
            target.is_some() || (is_uninstall_target(&record.key) && !record.is(&NAMESPACE))
        };
        let kept = planner.kept().map(|(record, reason)| LeftOut::new(record, reason));
        Ok(Footprint {
            tree: planner.tree(),
            kept: kept.collect(),
            removes_subject: planner
                .subjects()
                .into_iter()
                .filter(is_asked_for)
                .all(|record| planner.will_delete(record)),
            managers: planner.managers(),
            schedule,
        })
    }
}

/// Starts over whenever the gate refuses a part, since other parts may have belonged only through that one.
fn members_that_may_go<'s, 'a>(
    analysis: &'s Analysis<'a>,
    uninstall: &'s Uninstall,
) -> (UninstallPlanner<'s, 'a>, Schedule) {
    let given_up = |record: &Record| uninstall.names(record) || describes_an_installation(record);
    let mut refused = BTreeMap::new();
    loop {
        let planner = UninstallPlanner::new(analysis, uninstall, refused.clone());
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
    fn tree(&self) -> Vec<Branch> {
        let mut children = BTreeMap::<Option<Position>, Vec<_>>::new();
        for (position, membership) in self.to_delete.iter().rev() {
            children
                .entry(membership.parent.filter(|parent| self.to_delete.contains_key(parent)))
                .or_default()
                .push((*position, membership));
        }
        let (mut pending, mut tree) = (Vec::new(), Vec::new());
        loop {
            // The roots come first. Whatever is left after them is in a cycle of owners, and is shown too.
            if pending.is_empty() {
                pending.extend(
                    children.pop_first().into_iter().flat_map(|(_, targets)| targets).map(|top| (top, 0)),
                );
            }
            let Some(((position, membership), depth)) = pending.pop() else { return tree };
            let record = self.inventory().record(position);
            let shown = !is_kubernetes_managed(self.analysis.graph(), record);
            tree.extend(shown.then(|| Branch { object: record.into(), depth, why: membership.why.clone() }));
            let below = children.remove(&Some(position)).into_iter().flatten();
            pending.extend(below.map(|child| (child, depth + usize::from(shown))));
        }
    }

    fn managers(&self) -> Vec<String> {
        let mut managers = BTreeMap::new();
        for record in self.records().filter(|record| is_uninstall_target(&record.key)) {
            for owner in self.analysis.graph().owners(record) {
                // A Helm release counts even if its record goes too, since its other parts may be anywhere.
                let goes_too =
                    owner.record().is_some_and(|found| self.will_delete(found) && !found.is_any(&CONFIGS));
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
