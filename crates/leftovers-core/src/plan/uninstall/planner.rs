//! Finding what an uninstall removes: the members of an installation, or a target with what would be a leftover
//! without it.
//!
//! This decides only what belongs. Whether it may go is for the gate to say.

use std::collections::{BTreeMap, BTreeSet};

use super::request::{Subject, Uninstall, is_uninstall_target};
use crate::analysis::Analysis;
use crate::graph::Propagation;
use crate::graph::owners::OwnerId;
use crate::installations::{InstallationId, Installations};
use crate::inventory::{BlindSpot, Inventory};
use crate::model::kinds::{API_SERVICE, NAMESPACE};
use crate::model::{Position, Record};
use crate::plan::change::Change;
use crate::plan::gate::causes::trace_causes;
use crate::plan::gate::consent::Consent;
use crate::plan::gate::request::GateRequest;
use crate::plan::refusal::{Refusal, RefusalCode, Refused};
use crate::tools::olm;

/// Why an owner stays, if there is no more particular reason.
pub(super) const NO_MEMBER: &str = "it is not part of what is being uninstalled";

pub(super) struct UninstallPlanner<'s, 'a> {
    pub(super) analysis: &'s Analysis<'a>,
    pub(super) uninstall: &'s Uninstall,
    /// Those of the analysis, or as [`Installations::around`] finds them for the target.
    pub(super) installations: &'s Installations<'a>,
    /// The installations that go with all their members.
    pub(super) whole: BTreeSet<InstallationId>,
    /// What the gate has refused in an earlier round, and why.
    pub(super) refused: BTreeMap<Position, Refusal>,
    /// The deploy tools that manage the subject, and so all its parts.
    tools: Vec<OwnerId>,
    /// What belongs to the subject in its own right.
    pub(super) parts: Vec<&'a Record>,
    /// The parts, and all that they will take along.
    pub(super) to_delete: BTreeMap<Position, Membership>,
    kept: BTreeMap<Position, Refusal>,
    /// What stays because it is only likely, with its evidence.
    pub(super) likely: BTreeMap<Position, String>,
    /// Those that remain without the operator; its own unavailable API is none.
    pub(super) blind_spots: Vec<BlindSpot>,
}

#[derive(Clone, Debug)]
pub(super) struct Membership {
    pub(super) parent: Option<Position>,
    pub(super) why: String,
}

impl Membership {
    pub(super) fn to(parent: &Record, why: impl Into<String>) -> Self {
        Self { parent: Some(parent.position), why: why.into() }
    }

    fn root(why: &str) -> Self {
        Self { parent: None, why: why.to_owned() }
    }
}

impl<'s, 'a> UninstallPlanner<'s, 'a> {
    /// With nothing but the target and what it takes along. `refused` is what the gate has refused so far, and why.
    pub(super) fn of_target(
        analysis: &'s Analysis<'a>,
        installations: &'s Installations<'a>,
        uninstall: &'s Uninstall,
        refused: BTreeMap<Position, Refusal>,
    ) -> Self {
        let (whole, tools, parts, to_delete, kept, likely, blind_spots) = Default::default();
        let mut planner = Self {
            analysis,
            uninstall,
            installations,
            whole,
            refused,
            tools,
            parts,
            to_delete,
            kept,
            likely,
            blind_spots,
        };
        planner.add_subjects();
        planner.add_cascades();
        planner
    }

    /// Adds all that belongs to the target.
    pub(super) fn widened(self) -> Self {
        let (analysis, uninstall, mut planner) = (self.analysis, self.uninstall, self);
        planner.add_installations();
        let targets = planner.records().filter(|record| is_uninstall_target(&record.key));
        planner.tools = targets.flat_map(|top| planner.tools_of(top)).collect();
        planner.tools.sort_unstable();
        planner.tools.dedup();

        let mut size = None;
        // A Service that is kept changes what remains too.
        let size_of = |planner: &Self| planner.parts.len() + planner.kept.len();
        while size.replace(size_of(&planner)) != Some(size_of(&planner)) {
            planner.add_cascades();
            let remaining = planner.remaining();
            let stays_unread = |spot: &&BlindSpot| !planner.ends_with_its_api(spot);
            planner.blind_spots = remaining.blind_spots().iter().filter(stays_unread).cloned().collect();
            if matches!(uninstall.subject, Subject::Objects(_) | Subject::Matching(_)) {
                planner.add_new_findings(&Analysis::new(&remaining, analysis.settings));
            }
            for record in uninstall.unfinished.iter().filter_map(|uid| analysis.inventory().by_uid(uid)) {
                planner.consider(record, Membership::root("an earlier run did not get to it"));
            }
        }
        planner
    }

    /// Discovery can go on listing the kinds of an aggregated API that no longer answers. If that API goes, they hide nothing.
    fn ends_with_its_api(&self, spot: &BlindSpot) -> bool {
        let serves_it =
            |api: &&Record| spot.kind.as_ref().is_some_and(|kind| kind.group == api.key.served_group());
        let mut apis = self.inventory().of_kind(&API_SERVICE).iter().filter(serves_it).peekable();
        apis.peek().is_some() && apis.all(|api| self.will_delete(api) && !api.facts.uses().is_empty())
    }

    pub(super) fn request(&self, record: &'a Record) -> GateRequest<'a> {
        // An unread kind may hold children. Only an object that is known to have some is trusted with them.
        let has_children =
            || record.is(&NAMESPACE) || self.analysis.graph().children(record).next().is_some();
        let orphans = !self.blind_spots.is_empty() && !has_children();
        let propagation = if orphans { Propagation::Orphan } else { Propagation::Background };

        // With the workload gone, only the earlier run's plan shows which tools were its own.
        let is_unfinished = self.uninstall.unfinished.contains(&record.uid);
        let own_tools = self.tools_of(record).filter(|tool| is_unfinished || self.tools.contains(tool));
        GateRequest::new(record, Change::Delete(propagation), Consent::Member)
            .and_if(self.uninstall.delete_data, Consent::DeleteData)
            .and_if(self.uninstall.names(record), Consent::UninstallTarget)
            .and_if(self.waived_keep_mark(record).is_some(), Consent::OwnKeepMark)
            .and_if(record.is_helm_record(), Consent::HelmRecord)
            .despite_owners(own_tools.chain(self.own_owners(record)))
    }

    fn tools_of(&self, record: &Record) -> impl Iterator<Item = OwnerId> + use<'a> {
        self.analysis
            .graph()
            .owners(record)
            .into_iter()
            .filter(|owner| owner.is_deploy_tool)
            .map(|owner| owner.id())
    }

    pub(super) fn inventory(&self) -> &'a Inventory {
        self.analysis.inventory()
    }

    pub(super) fn will_delete(&self, record: &Record) -> bool {
        self.to_delete.contains_key(&record.position)
    }

    pub(super) fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.to_delete.keys().map(|position| self.inventory().record(*position))
    }

    /// What is tied to the subject but stays, and why.
    pub(super) fn kept(&self) -> Vec<Refused> {
        let records = self.kept.keys().map(|position| self.inventory().record(*position));
        let mut kept: Vec<_> =
            records.filter_map(|record| Some(self.why_kept(record)?.clone().of(record))).collect();
        let only_likely = |record: &Record| {
            let is_likely = self.likely.contains_key(&record.position) && !self.will_delete(record);
            is_likely.then(|| RefusalCode::OnlyLikely.saying("it is only a likely member"))
        };
        trace_causes(self.analysis, &mut kept, only_likely, NO_MEMBER);
        kept
    }

    /// What `--include likely` would add, and why.
    pub(super) fn likely(&self) -> impl Iterator<Item = (&'a Record, &str)> {
        let likely =
            self.likely.iter().map(|(position, why)| (self.inventory().record(*position), why.as_str()));
        likely.filter(|(record, _)| !self.will_delete(record))
    }

    pub(super) fn why_kept(&self, record: &Record) -> Option<&Refusal> {
        self.kept.get(&record.position).filter(|_| !self.will_delete(record))
    }

    /// The target, or all that the selector matches.
    pub(super) fn subjects(&self) -> Vec<&'a Record> {
        match &self.uninstall.subject {
            Subject::Objects(keys) => keys.iter().filter_map(|key| self.inventory().get(key)).collect(),
            Subject::Matching(scope) => {
                self.inventory().records().iter().filter(|record| scope.covers(record)).collect()
            }
            Subject::Installations(_) | Subject::Unfinished => Vec::new(),
        }
    }

    fn add_subjects(&mut self) {
        for record in self.subjects() {
            let membership = match self.living_owner(record) {
                _ if self.uninstall.names(record) => Membership::root("the target"),
                owner => Membership {
                    parent: owner.map(|owner| owner.position),
                    ..Membership::root("matches the selector")
                },
            };
            self.consider(record, membership);
        }
        // What a named Namespace holds goes even if the Namespace itself must stay.
        let uninstall = self.uninstall;
        for namespace in
            self.subjects().into_iter().filter(|record| record.is(&NAMESPACE) && uninstall.names(record))
        {
            // OLM would make a copy of a CSV again for as long as its original and the Namespace exist.
            for content in self.inventory().contents(&namespace.key.name).filter(|held| !olm::is_copy(held)) {
                let membership =
                    match self.living_owner(content).filter(|owner| !owner.key.namespace.is_empty()) {
                        Some(owner) => Membership::to(owner, "goes with it"),
                        None => Membership::to(namespace, "is in the namespace"),
                    };
                self.consider(content, membership);
            }
        }
    }

    fn living_owner(&self, record: &Record) -> Option<&'a Record> {
        record.owner_references.iter().find_map(|owner| self.inventory().by_uid(&owner.uid))
    }

    /// Makes an object a part, unless the gate has refused it or it is too young.
    pub(super) fn consider(&mut self, record: &'a Record, membership: Membership) {
        let refusal = self.refused.get(&record.position).cloned();
        let too_young = || self.analysis.why_too_young(record).map(|why| RefusalCode::TooYoung.saying(why));
        if let Some(reason) = refusal.or_else(too_young) {
            self.keep(record, reason);
        } else if !self.will_delete(record) && !self.analysis.graph().is_kubernetes_managed(record) {
            self.to_delete.insert(record.position, membership);
            self.parts.push(record);
        }
    }

    pub(super) fn keep(&mut self, record: &Record, reason: Refusal) {
        if !self.analysis.graph().is_kubernetes_managed(record) {
            self.kept.insert(record.position, reason);
        }
    }

    pub(super) fn add_cascades(&mut self) {
        let graph = self.analysis.graph();
        let deletions: Vec<_> = self.parts.iter().map(|part| (*part, Propagation::Background)).collect();
        let to_delete = graph.will_go(&deletions);
        for part in self.parts.clone() {
            for dependent in graph
                .cascade_where(part, Propagation::Background, |child, _| to_delete.contains(&child.position))
            {
                let owner = self.living_owner(dependent).filter(|owner| {
                    to_delete.contains(&owner.position) && owner.position != dependent.position
                });
                self.to_delete
                    .entry(dependent.position)
                    .or_insert_with(|| Membership::to(owner.unwrap_or(part), "goes with it"));
            }
        }
    }
}
