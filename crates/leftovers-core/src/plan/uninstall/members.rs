//! The members of the installations that go whole.

use super::planner::{Membership, UninstallPlanner};
use super::request::Subject;
use crate::analysis::Judgement;
use crate::analysis::verdict::Confidence;
use crate::graph::Propagation;
use crate::graph::owners::OwnerId;
use crate::installations::{Anchor, Evidence, Installation, InstallationId, Sign, State};
use crate::model::Record;
use crate::model::kinds::{CRD, EXTENSION_POINTS, NAMESPACE, ROLES};
use crate::model::record::facts::Facts;
use crate::model::record::workload::Activity;
use crate::plan::refusal::RefusalCode;
use crate::tools::{Tool, keep, olm};

impl<'a> UninstallPlanner<'_, 'a> {
    /// The named one, or each whose workloads the target holds.
    pub(super) fn add_installations(&mut self) {
        let all = self.installations;
        self.whole = if let Subject::Installations(names) = &self.uninstall.subject {
            names.iter().filter_map(|name| all.named(name)).collect()
        } else {
            let running = all.held_whole(self.analysis.graph(), &self.records().collect::<Vec<_>>());
            let removed = all.ids().filter(|id| self.holds_remains_of(all.get(*id)));
            running.into_iter().chain(removed).chain(all.target).collect()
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
            Subject::Objects(keys) => keys.iter().any(|key| {
                *key == anchor.record.key || (key.kind == NAMESPACE && key.name == anchor.namespace)
            }),
            Subject::Matching(scope) => scope.covers(anchor.record),
            Subject::Installations(_) | Subject::Unfinished => false,
        };
        let had_workloads = installation.anchors.iter().any(|anchor| anchor.sign == Sign::FormerWorkload);
        let mut anchors = installation
            .anchors
            .iter()
            .filter(|anchor| !had_workloads || anchor.sign == Sign::FormerWorkload);
        installation.state == State::Removed && !installation.anchors.is_empty() && anchors.all(covers)
    }

    fn add_members(&mut self, wanted: impl Fn(&Record) -> bool) {
        let all = self.installations;
        for record in self.inventory().records().iter().filter(|record| wanted(record)) {
            let Some(id) = all.of(record).find(|id| self.whole.contains(id)) else { continue };
            // A part of an installation takes nothing that the whole of it may need.
            if Some(id) == all.target && record.is_any(&[&CRD, &NAMESPACE]) {
                continue;
            }
            let is_proven = |found: &Judgement| found.confidence() == Confidence::Certain;
            let is_certain =
                all.is_certain(id, record) || self.analysis.judgements.proof(record).is_some_and(is_proven);
            let parent = all.evidence(record).and_then(Evidence::through);
            self.consider_member(record, Membership { parent, why: all.why(id, record) }, is_certain);
        }
    }

    /// For what belongs to the target, unless another installation needs it or the evidence is only a guess.
    pub(super) fn consider_member(&mut self, record: &'a Record, membership: Membership, is_certain: bool) {
        if let Some(reason) = self.why_still_needed(record) {
            self.keep(record, RefusalCode::OtherInstallation.saying(reason));
        } else if is_certain {
            self.consider(record, membership);
        } else if let Some(operand) = self.running_on(record).filter(|_| self.uninstall.include_likely) {
            self.keep(
                record,
                RefusalCode::OnlyLikely.saying(format!(
                    "it is only a likely member, and would take the running {} along",
                    operand.key
                )),
            );
        } else if self.uninstall.include_likely {
            self.consider(record, Membership { why: format!("{} (likely)", membership.why), ..membership });
        } else if !self.analysis.graph().is_kubernetes_managed(record) {
            self.likely.entry(record.position).or_insert_with(|| format!("it {}", membership.why));
        }
    }

    /// A running workload that an instance of a CRD owns. A client of a removed operator has the same rights as its successor.
    fn running_on(&self, record: &'a Record) -> Option<&'a Record> {
        let graph = self.analysis.graph();
        let cascade = record.is(&CRD).then(|| graph.cascade(record, Propagation::Background, |_| true))?;
        cascade.into_iter().find(|other| graph.activity(other) == Some(Activity::Running))
    }

    /// Why an installation that stays needs it, or may. One that is only remembered needs nothing.
    fn why_still_needed(&self, record: &'a Record) -> Option<String> {
        let all = self.installations;
        let stays = |id: &InstallationId| !self.whole.contains(id) && all.get(*id).only_seen_in().is_none();
        let sharer = all.of(record).find(stays).map(|id| {
            format!(
                "it belongs to {}{}",
                all.get(id).name,
                if all.of(record).count() > 1 { " too" } else { "" }
            )
        });
        // OLM's CRDs hold the ClusterServiceVersions that own other operators.
        let taken_along = || {
            let cascade = self.analysis.graph().cascade(record, Propagation::Background, |_| true);
            let mut workloads =
                cascade.into_iter().filter(|other| self.analysis.graph().activity(other).is_some());
            workloads.find_map(|workload| {
                Some(format!(
                    "it would take {} of {} along",
                    workload.key,
                    all.get(all.of(workload).find(stays)?).name
                ))
            })
        };
        let contester = all
            .contesting(record)
            .filter(stays)
            .filter(|_| !all.of(record).any(|id| all.is_certain(id, record)));
        let contested = contester.map(|id| format!("it has the labels of {}", all.get(id).name));
        sharer
            .or(contested)
            .or_else(|| self.why_still_offered(record))
            .or_else(|| record.is(&CRD).then(taken_along)?)
    }

    /// An installation that is only CRDs and their roles may be a part of whatever could control those CRDs.
    fn why_still_offered(&self, record: &Record) -> Option<String> {
        let all = self.installations;
        let id = all.of(record).next().filter(|_| record.is_any(&ROLES))?;
        let is_its_own = |crd: &&Record| {
            all.evidence(crd) == Some(Evidence::NoController) && all.of(crd).any(|own| own == id)
        };
        self.inventory().of_kind(&CRD).iter().filter(is_its_own).find_map(|crd| {
            Some(format!(
                "it came with {}, which {} could control",
                crd.key,
                all.possible_controllers(crd).first()?.key
            ))
        })
    }

    /// The owners that stand for an installation which goes whole, and so are no reason for its member to stay.
    pub(super) fn own_owners(&self, record: &Record) -> Vec<OwnerId> {
        let all = self.installations;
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
        let all = self.installations;
        if !record.is(&CRD) || !self.uninstall.delete_data {
            return None;
        }
        let releases =
            all.of(record).filter(|id| self.whole.contains(id)).filter_map(|id| all.get(id).release.as_ref());
        // A chart has Helm's mark, whatever applied it.
        let tools: Vec<_> = releases.map(|release| release.tool).chain([Tool::Helm]).collect();
        let is_own = |key: &str| tools.iter().any(|tool| key.contains(tool.name()));
        let goes_whole = all.of(record).any(|id| self.whole.contains(&id))
            || self.uninstall.unfinished.contains(&record.uid);
        keep::foreign_mark(record)
            .filter(|_| goes_whole && keep::foreign_marks(record).all(|(key, _)| is_own(key)))
    }

    /// The webhooks and APIServices that stay, though every workload behind them goes.
    pub(super) fn warnings_about_backends(&self) -> Vec<String> {
        let graph = self.analysis.graph();
        let loses_its_backend = |record: &&Record| {
            let served = graph.served_by(record);
            !self.will_delete(record)
                && !served.is_empty()
                && served.iter().all(|workload| self.will_delete(workload))
        };
        let staying = self.inventory().of_kinds(&EXTENSION_POINTS).filter(loses_its_backend);
        staying
            .map(|record| format!("{} stays with nothing behind it, and may then block requests", record.key))
            .collect()
    }

    /// What goes with a CRD although it would keep any other object.
    pub(super) fn warnings_about_crds(&self) -> Vec<String> {
        let (graph, mut warnings) = (self.analysis.graph(), Vec::new());
        for crd in self.records().filter(|record| record.is(&CRD)) {
            warnings.extend(
                self.waived_keep_mark(crd)
                    .map(|mark| format!("{} goes although it is marked {mark}", crd.key)),
            );
            // Kubernetes takes the rules out of an aggregating role again, and an `OperatorGroup`'s roles are OLM's.
            let is_a_client = |role: &&Record| {
                !self.will_delete(role)
                    && !olm::names_another_kind_of_owner(role)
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
