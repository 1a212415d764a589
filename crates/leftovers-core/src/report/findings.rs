//! Findings as they are published. Fields may be added here, but never changed or removed.

use serde::Serialize;

use super::evidence::Evidence;
use super::installations::Overview;
use super::links::{self, Link};
use crate::analysis::rules::Rule;
use crate::analysis::verdict::{Confidence, Doubt};
use crate::analysis::{Analysis, Judgement, Scope, Warning};
use crate::graph::Propagation;
use crate::inventory::BlindSpot;
use crate::model::{ObjectRef, Record};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    api_version: &'static str,
    kind: &'static str,
    /// One an object, by API group, kind, namespace and name.
    pub findings: Vec<Finding>,
    pub blind_spots: Vec<BlindSpot>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// For the HTML page. Empty until [`Analysis::overview`] is put here.
    #[serde(skip)]
    pub overviews: Vec<Overview>,
}

impl Report {
    pub fn new(findings: Vec<Finding>, blind_spots: Vec<BlindSpot>, warnings: Vec<Warning>) -> Self {
        Self {
            api_version: "leftovers/v1",
            kind: "Report",
            findings,
            blind_spots,
            warnings,
            overviews: Vec::new(),
        }
    }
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
    /// Why it is not certain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    /// What a deletion would take along.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cascade: Vec<ObjectRef>,
    /// Empty until [`Analysis::add_links`](crate::Analysis::add_links).
    #[serde(skip)]
    pub links: Vec<Link>,
}

impl<'a> Analysis<'a> {
    pub fn report(&self, scope: &Scope) -> Report {
        let findings = self.in_scope(scope).map(|judgement| self.finding(judgement)).collect();
        Report::new(findings, self.inventory().blind_spots().to_vec(), self.warnings(scope))
    }

    /// Only a picture needs the links, so other reports are spared their time and memory.
    pub fn add_links(&self, findings: &mut [Finding]) {
        for finding in findings {
            let record = self.inventory().get(&finding.object.key());
            finding.links = record.map(|record| links::of(self.graph(), record)).unwrap_or_default();
        }
    }

    pub(crate) fn finding(&self, judgement: &Judgement<'a>) -> Finding {
        let Judgement { record, rule, verdict } = judgement;
        // Opting in to other rules must not change what is said of this one.
        let is_finding = |other: &Record| {
            self.judgements.get(other).is_some_and(|other| !other.is_opt_in() || judgement.is_opt_in())
        };
        let cascade = self.graph().cascade(record, Propagation::Background, is_finding);
        Finding {
            rule: *rule,
            confidence: judgement.confidence(),
            object: (*record).into(),
            owner: self.groups.name_of(record).unwrap_or_default().to_owned(),
            summary: verdict.summary.clone(),
            evidence: verdict.evidence.iter().map(|message| Evidence { message: message.clone() }).collect(),
            doubts: verdict.doubts.clone(),
            cascade: cascade.into_iter().map(Into::into).collect(),
            links: Vec::new(),
        }
    }
}
