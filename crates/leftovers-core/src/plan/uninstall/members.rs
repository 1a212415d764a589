//! The members of the installations that go whole.

use std::collections::BTreeSet;

use super::planner::{Membership, UninstallPlanner};
use super::request::Subject;
use crate::graph::Propagation;
use crate::graph::owners::OwnerId;
use crate::graph::owners::table::HELM;
use crate::installations::{Anchor, Evidence, Installation, InstallationId, Sign, State};
use crate::model::kinds::{BINDINGS, CRD, NAMESPACE, ROLES, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::record::olm;
use crate::model::record::workload::Activity;
use crate::model::{Record, keep};

impl<'a> UninstallPlanner<'_, 'a> {
    /// The named one, or each whose workloads the target holds.
    pub(super) fn add_installations(&mut self) {
        let all = &self.analysis.installations;
        let touched = self.records().filter(|record| record.is_any(&WORKLOADS) || olm::is_csv(&record.key));
        self.touched = touched.flat_map(|record| all.of(record)).collect();
        self.whole = if let Subject::Installation(name) = &self.uninstall.subject {
            all.named(name).into_iter().collect()
        } else {
            let is_held =
                |workload: &Record| self.will_delete(workload) || workload.activity() == Activity::Finished;
            let running = self.touched.iter().copied().filter(|id| all.get(*id).workloads().all(is_held));
            running.chain(all.ids().filter(|id| self.holds_remains_of(all.get(*id)))).collect()
        };
        // What an owner takes along needs no request of its own.
        self.add_members(|record| !record.has_owner_reference());
        self.add_cascades();
        self.add_members(Record::has_owner_reference);
        // Helm refuses to install a release of which it has any record.
        for release in self.whole.clone().into_iter().filter_map(|id| all.get(id).release.as_ref()) {
            for record in &release.kept_history {
                self.consider(record, Membership { parent: None, why: "is Helm's history of it".to_owned() });
            }
        }
    }

    /// With no workload left, the target must cover those that it had, or else all that points at them.
    fn holds_remains_of(&self, installation: &Installation) -> bool {
        let covers = |anchor: &Anchor| match &self.uninstall.subject {
            Subject::Object(key) => {
                *key == anchor.record.key || (key.kind == NAMESPACE && key.name == anchor.namespace)
            }
            Subject::Matching(scope) => scope.covers(anchor.record),
            Subject::Installation(_) | Subject::Unfinished => false,
        };
        let had_workloads = installation.anchors.iter().any(|anchor| anchor.sign == Sign::FormerWorkload);
        let mut anchors = installation
            .anchors
            .iter()
            .filter(|anchor| !had_workloads || anchor.sign == Sign::FormerWorkload);
        installation.state == State::Removed && !installation.anchors.is_empty() && anchors.all(covers)
    }

    fn add_members(&mut self, wanted: impl Fn(&Record) -> bool) {
        let all = &self.analysis.installations;
        for record in self.inventory().records().iter().filter(|record| wanted(record)) {
            let Some(id) = all.of(record).find(|id| self.whole.contains(id)) else { continue };
            match self.why_still_needed(record, &self.whole).or_else(|| self.why_too_weak(id, record)) {
                Some(reason) => self.keep(record, reason),
                None => self.consider(
                    record,
                    Membership {
                        parent: all.evidence(record).and_then(Evidence::through),
                        why: all.why(id, record),
                    },
                ),
            }
        }
    }

    /// For what belongs to the target by other evidence than membership.
    pub(super) fn consider_unless_anothers(&mut self, record: &'a Record, membership: Membership) {
        match self.why_still_needed(record, &self.touched) {
            Some(reason) => self.keep(record, reason),
            None => self.consider(record, membership),
        }
    }

    /// Why an installation other than `going` needs it, or may. One that is only remembered needs nothing.
    fn why_still_needed(&self, record: &'a Record, going: &BTreeSet<InstallationId>) -> Option<String> {
        let all = &self.analysis.installations;
        let stays = |id: &InstallationId| !going.contains(id) && all.get(*id).only_seen_in().is_none();
        let sharer = all.of(record).find(stays).map(|id| {
            format!(
                "it belongs to {}{}",
                all.get(id).name,
                if all.of(record).count() > 1 { " too" } else { "" }
            )
        });
        let controller = || all.controllers_of(record).find(|id| stays(id) && all.get(*id).is_living());
        // OLM's CRDs hold the ClusterServiceVersions that own other operators.
        let taken_along = || {
            let cascade = self.analysis.graph().cascade(record, Propagation::Background, |_| true);
            let mut workloads = cascade.into_iter().filter(|other| other.is_any(&WORKLOADS));
            workloads.find_map(|workload| {
                Some(format!(
                    "it would take {} of {} along",
                    workload.key,
                    all.get(all.of(workload).find(stays)?).name
                ))
            })
        };
        let unseen = || self.inventory().why_unknown(&[&WORKLOADS[..], &BINDINGS, &ROLES].concat());
        sharer
            .or_else(|| Some(format!("{} controls it", all.get(controller()?).name)))
            .or_else(|| record.is(&CRD).then(taken_along)?)
            .or_else(|| {
                Some(format!("another installation may control it: {}", record.is(&CRD).then(unseen)??))
            })
    }

    /// A person could have made it. So it goes only with the Namespace, which takes `--delete-data`.
    fn why_too_weak(&self, id: InstallationId, record: &Record) -> Option<String> {
        let all = &self.analysis.installations;
        let source = all.rests_on_coincidence(record)?;
        let namespace = self.inventory().namespace(&source.key.namespace);
        let goes = |namespace: &Record| {
            all.of(namespace).any(|own| own == id) && !self.refused.contains_key(&namespace.position)
        };
        (!namespace.is_some_and(goes)).then(|| {
            format!("it may be someone else's, and goes only with Namespace {}", source.key.namespace)
        })
    }

    /// The owners that stand for an installation which goes whole, and so are no reason for its member to stay.
    pub(super) fn own_owners(&self, record: &Record) -> Vec<OwnerId> {
        let all = &self.analysis.installations;
        if !all.of(record).any(|id| self.whole.contains(&id)) {
            return Vec::new();
        }
        let is_declared = matches!(all.evidence(record), Some(Evidence::Marked | Evidence::Describes));
        let owners = self.analysis.graph().owners(record).into_iter();
        // Some operators make their Namespace the owner of their webhooks, so that these never outlive it.
        let own = owners.filter(|owner| {
            (is_declared && owner.is_deploy_tool) || owner.record().is_some_and(|found| found.is(&NAMESPACE))
        });
        own.map(|owner| owner.id()).collect()
    }

    /// The keep mark of a CRD, if only the tool that installed it has marked it. That mark protects the very data
    /// which `--delete-data` gives up.
    pub(super) fn waived_keep_mark(&self, record: &Record) -> Option<String> {
        let all = &self.analysis.installations;
        if !record.is(&CRD) || !self.uninstall.delete_data {
            return None;
        }
        let releases =
            all.of(record).filter(|id| self.whole.contains(id)).filter_map(|id| all.get(id).release.as_ref());
        // A chart has Helm's mark, whatever applied it.
        let tools: Vec<_> = releases.map(|release| release.method).chain([HELM]).collect();
        let is_own = |key: &str| tools.iter().any(|tool| key.contains(tool));
        let goes_whole = all.of(record).any(|id| self.whole.contains(&id))
            || self.uninstall.unfinished.contains(&record.uid);
        keep::foreign_mark(record)
            .filter(|_| goes_whole && keep::foreign_marks(record).all(|(key, _)| is_own(key)))
    }

    /// What goes with a CRD although it would keep any other object.
    pub(super) fn warnings_about_crds(&self) -> Vec<String> {
        let (graph, mut warnings) = (self.analysis.graph(), Vec::new());
        for crd in self.records().filter(|record| record.is(&CRD)) {
            warnings.extend(
                self.waived_keep_mark(crd)
                    .map(|mark| format!("{} goes although it is marked {mark}", crd.key)),
            );
            // Kubernetes takes the rules out of an aggregating role again.
            let is_a_client = |role: &&Record| {
                !self.will_delete(role)
                    && !matches!(&role.facts, Facts::Role(role) if !role.aggregates.is_empty())
            };
            let clients: Vec<_> =
                graph.rbac.roles_naming_definition(crd).into_iter().filter(is_a_client).collect();
            if let Some(first) = clients.first() {
                let others = if clients.len() > 1 {
                    format!(", as do {} more", clients.len() - 1)
                } else {
                    String::new()
                };
                warnings.push(format!("{} goes although {} still names it{others}", crd.key, first.key));
            }
        }
        warnings
    }
}
