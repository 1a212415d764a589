//! Findings as they are published. Fields may be added here, but never changed or removed.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::installations::Overview;
use super::links::{self, Link};
use super::outages::Outage;
use super::set_aside::SetAside;
use super::uncontrolled::{self, UncontrolledApi};
use crate::analysis::impact::{Impact, ImpactKind};
use crate::analysis::rules::Rule;
use crate::analysis::verdict::{Confidence, Fix};
use crate::analysis::{Analysis, Judgement, Scope, Warning};
use crate::inventory::BlindSpot;
use crate::model::kinds::NAMESPACE;
use crate::model::record::facts::Facts;
use crate::model::record::seconds::Seconds;
use crate::model::{ObjectRef, Patch, Record};
use crate::reasons::{Doubt, Evidence};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    api_version: &'static str,
    kind: &'static str,
    pub outages: Vec<Outage>,
    /// One an object: those that block, and then the others, each by API group, kind, namespace and name.
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub set_aside: SetAside,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stuck_namespaces: Vec<StuckNamespace>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncontrolled_apis: Vec<UncontrolledApi>,
    pub blind_spots: Vec<BlindSpot>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// Of the reading.
    #[serde(skip)]
    pub time: Timestamp,
    /// For a summary and the HTML page. Empty until [`Analysis::overview`] is put here.
    #[serde(skip)]
    pub overviews: Vec<Overview>,
    /// For a summary. Empty until [`Analysis::remarks`] are put here.
    #[serde(skip)]
    pub remarks: Vec<String>,
}

impl Report {
    pub fn new(findings: Vec<Finding>, blind_spots: Vec<BlindSpot>, warnings: Vec<Warning>) -> Self {
        Self {
            api_version: "leftovers/v1",
            kind: "Report",
            outages: Vec::new(),
            findings,
            set_aside: SetAside::default(),
            stuck_namespaces: Vec::new(),
            uncontrolled_apis: Vec::new(),
            blind_spots,
            warnings,
            time: Timestamp::UNIX_EPOCH,
            overviews: Vec::new(),
            remarks: Vec::new(),
        }
    }

    fn with_findings(self, mut findings: Vec<Finding>) -> Self {
        findings.sort_by_cached_key(|finding| !finding.blocks());
        Self { findings, ..self }
    }
}

/// One that has been terminating for longer than the minimum age.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StuckNamespace {
    pub name: String,
    pub since: Timestamp,
    /// The one that frees it. Empty until the caller, who knows the flags, has put it here.
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub confidence: Confidence,
    pub object: ObjectRef,
    /// The name of its installation, or else a guess at the operator that left it.
    pub owner: String,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub impact: Vec<Impact>,
    /// `delete`, or the name of a patch.
    pub fix: &'static str,
    /// What that patch takes out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removes: Vec<String>,
    /// Only a part of the object is left over, and the fix leaves the rest in place.
    #[serde(skip)]
    pub keeps_object: bool,
    /// Why it is not certain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    /// What a deletion would take along.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cascade: Vec<ObjectRef>,
    /// The last day on which a baseline accepted it.
    #[serde(rename = "acceptanceExpired", skip_serializing_if = "Option::is_none")]
    pub acceptance_expired: Option<Date>,
    #[serde(skip)]
    pub created: Option<Timestamp>,
    /// Of a volume or a claim, such as `10Gi`.
    #[serde(skip)]
    pub size: Option<Box<str>>,
    /// Empty until [`Analysis::add_links`](crate::analysis::Analysis::add_links).
    #[serde(skip)]
    pub links: Vec<Link>,
}

impl Finding {
    /// The worst that it blocks.
    pub fn harm(&self) -> Option<ImpactKind> {
        self.impact.iter().map(|impact| impact.kind).filter(|kind| kind.blocks()).min()
    }

    pub fn blocks(&self) -> bool {
        self.impact.iter().any(|impact| impact.kind.blocks())
    }
}

/// The parts of a finding that depend on more than its own verdict.
#[derive(Default, PartialEq)]
struct Effects {
    impact: Box<[Impact]>,
    cascade: Box<[ObjectRef]>,
    acceptance_expired: Option<Date>,
}

impl<'a> Analysis<'a> {
    pub fn report(&self, scope: &Scope) -> Report {
        let findings = self.unaccepted(scope).map(|judgement| self.finding(judgement)).collect();
        self.report_without_findings(scope).with_findings(findings)
    }

    /// The same report. Each verdict becomes its finding, so that a great many are not in memory twice.
    pub fn into_report(self, scope: &Scope) -> Report {
        let report = self.report_without_findings(scope);
        let with_effects = |judgement: &Judgement<'a>| {
            let effects = self.effects(judgement);
            (
                judgement.record,
                self.group_of(judgement).into_owned(),
                (effects != Effects::default()).then(|| Box::new(effects)),
            )
        };

        let reported: Vec<_> = self.unaccepted(scope).map(with_effects).collect();
        let mut judgements = self.into_verdicts();
        let mut findings = Vec::with_capacity(reported.len());
        for (record, group, effects) in reported {
            let effects = *effects.unwrap_or_default();
            findings.extend(judgements.remove(record).map(|judgement| publish(judgement, effects, group)));
        }
        report.with_findings(findings)
    }

    fn unaccepted(&self, scope: &Scope) -> impl Iterator<Item = &Judgement<'a>> {
        self.in_scope(scope).filter(|judgement| self.accepting(judgement.record).is_none())
    }

    fn report_without_findings(&self, scope: &Scope) -> Report {
        Report {
            outages: self.outages(scope),
            time: self.inventory().now(),
            set_aside: self.set_aside(scope),
            stuck_namespaces: self.stuck_namespaces(scope),
            uncontrolled_apis: uncontrolled::find(self, scope),
            ..Report::new(Vec::new(), self.inventory().blind_spots().to_vec(), self.warnings(scope))
        }
    }

    fn stuck_namespaces(&self, scope: &Scope) -> Vec<StuckNamespace> {
        let stuck = |namespace: &Record| {
            let since = self.stuck_since(namespace, scope)?;
            Some(StuckNamespace { name: namespace.key.name.to_string(), since, command: String::new() })
        };
        self.inventory()
            .of_kind(&NAMESPACE)
            .iter()
            .filter(|namespace| namespace.matches(&scope.selector))
            .filter_map(stuck)
            .collect()
    }

    /// Only a picture needs the links, so other reports are spared their time and memory.
    pub fn add_links(&self, findings: &mut [Finding]) {
        for finding in findings {
            let record = self.inventory().get(&finding.object.key());
            finding.links = record.map(|record| links::of(self.graph(), record)).unwrap_or_default();
        }
    }

    pub(crate) fn finding(&self, judgement: &Judgement<'a>) -> Finding {
        publish(judgement.clone(), self.effects(judgement), self.group_of(judgement).into_owned())
    }

    fn effects(&self, judgement: &Judgement<'a>) -> Effects {
        let Judgement { record, verdict, .. } = judgement;
        // Opting in to other rules must not change what is said of this one.
        let is_finding = |other: &Record| {
            self.judgements.removal(other).is_some_and(|other| !other.is_opt_in() || judgement.is_opt_in())
        };
        let cascade =
            verdict.removes_object().then(|| self.graph().cascade_of_finding(record, is_finding).records);
        let last_day = self.entries_for(record).filter_map(|(_, entry)| entry.until).max();
        Effects {
            impact: self.impact(judgement).into(),
            cascade: cascade.into_iter().flatten().map(Into::into).collect(),
            acceptance_expired: last_day.filter(|_| self.accepting(record).is_none()),
        }
    }
}

fn publish(judgement: Judgement, effects: Effects, group: String) -> Finding {
    let confidence = judgement.confidence();
    let Judgement { record, rule, verdict } = judgement;
    let keeps_object = !verdict.removes_object();
    let patch = match &verdict.fix {
        Fix::Delete | Fix::DeleteDespiteOwner => None,
        Fix::RemoveFinalizers(names) => Some(Patch::RemoveFinalizer(names.clone())),
        Fix::Patch(patch) => Some(patch.clone()),
    };
    Finding {
        rule,
        confidence,
        object: record.into(),
        owner: group,
        summary: verdict.summary,
        evidence: verdict.evidence,
        impact: effects.impact.into(),
        fix: patch.as_ref().map_or("delete", Patch::name),
        removes: patch.map(|patch| patch.removes().to_vec()).unwrap_or_default(),
        keeps_object,
        doubts: verdict.doubts,
        cascade: effects.cascade.into(),
        acceptance_expired: effects.acceptance_expired,
        created: record.created.map(Seconds::time),
        size: match &record.facts {
            Facts::Claim { size, .. } => Some(size.clone()),
            Facts::Volume(volume) => Some(volume.size.clone()),
            _ => None,
        },
        links: Vec::new(),
    }
}
