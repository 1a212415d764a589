//! From an inventory to findings: rules, then guards, then the rules that build on other findings.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::grouping;
use super::guards::{self, Exemption};
use super::opt_in::{self, OptInOutput};
use super::rules::{self, Context, Rule, stranded};
use super::scope::Scope;
use super::settings::Settings;
use super::verdict::{Origin, Reason, Verdict, Verdicts};
use crate::graph::{Graph, Propagation};
use crate::inventory::Inventory;
use crate::model::kinds::{CRD, SECRET};
use crate::model::{Position, Record};
use crate::report::findings::Evidence;
use crate::report::{Finding, Report, Warning, links};

pub struct Analysis<'a> {
    pub(crate) context: Context<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) verdicts: Verdicts,
    operators: HashMap<Position, String>,
    output: OptInOutput,
}

impl<'a> Analysis<'a> {
    pub fn new(inventory: &'a Inventory, settings: &'a Settings) -> Self {
        let context = Context::new(Graph::new(inventory, settings.conventions()), settings.min_age);
        let graph = &context.graph;
        let eligible = |record: &Record| guards::exemption(graph, &settings.config.exclude, record).is_none();

        let judged =
            inventory.records().iter().filter_map(|r| Some((r.position, strongest(&context, settings, r)?)));
        let mut verdicts: Verdicts = judged.collect();
        guards::downgrade(graph, settings, &mut verdicts);

        if settings.runs(Rule::Stranded) {
            stranded::spread(graph, &mut verdicts, eligible);
        }
        for crd in
            inventory.of_kind(&CRD).iter().filter(|crd| settings.runs(Rule::AbandonedCrd) && eligible(crd))
        {
            if let Ok(verdict) = rules::abandoned_crd::check(graph, &verdicts, crd) {
                verdicts.entry(crd.position).or_insert(verdict);
            }
        }
        for (position, verdict) in verdicts.iter_mut().filter(|(_, verdict)| verdict.rule.runs_late()) {
            verdict.doubts.extend(guards::doubts(graph, settings, inventory.record(*position)));
        }

        let mut operators = grouping::operators(graph, &verdicts);
        let output = opt_in::extend(graph, settings, &mut verdicts);
        for (position, verdict) in verdicts.iter().filter(|(_, verdict)| !verdict.rule.proves()) {
            if let Origin::Operator(name) = &verdict.origin {
                operators.insert(*position, name.clone());
            }
        }
        Self { context, settings, verdicts, operators, output }
    }

    pub fn inventory(&self) -> &'a Inventory {
        self.graph().inventory
    }

    pub fn report(&self, scope: &Scope) -> Report {
        let findings = self.in_scope(scope).filter_map(|record| self.finding(record)).collect();
        Report::new(findings, self.inventory().blind_spots().to_vec(), self.warnings(scope))
    }

    /// Only a picture needs the links, so other reports are spared their time and memory.
    pub fn add_links(&self, findings: &mut [Finding]) {
        for finding in findings {
            let record = self.inventory().get(&finding.object.key());
            finding.links = record.map(|record| links::of(self.graph(), record)).unwrap_or_default();
        }
    }

    pub fn warnings(&self, scope: &Scope) -> Vec<Warning> {
        let is_covered = |position: Position| scope.covers(self.inventory().record(position));
        let covered = self.output.warnings.iter().filter(|(position, _)| position.is_none_or(is_covered));
        covered.map(|(_, warning)| warning.clone()).collect()
    }

    /// The Secrets whose content would decide a verdict. No other Secret's content needs reading.
    pub fn secrets_to_verify(&self) -> impl Iterator<Item = &'a Record> {
        self.inventory().of_kind(&SECRET).iter().filter(|secret| {
            secret.is_unchecked()
                && self
                    .verdicts
                    .get(&secret.position)
                    .is_some_and(|verdict| verdict.rule <= Rule::MissingOwner)
        })
    }

    /// When a finding or a deletion next outgrows the minimum age, or an object expires, though none changes.
    pub fn next_recheck_time(&self) -> Option<Timestamp> {
        let inventory = self.inventory();
        let is_young =
            |verdict: &Verdict| verdict.doubts.iter().any(|doubt| doubt.reason == Reason::RecentlyWritten);
        let young = self
            .verdicts
            .iter()
            .filter(|(_, verdict)| is_young(verdict))
            .map(|(position, _)| inventory.record(*position));
        let terminating = inventory.records().iter().filter(|record| record.deleted.is_some());
        young
            .flat_map(|record| self.cascade(record, Propagation::Background).into_iter().chain([record]))
            .chain(terminating)
            .filter_map(|record| record.last_activity()?.checked_add(self.settings.min_age).ok())
            .filter(|time| *time > inventory.now())
            .chain(self.output.next_change)
            .min()
    }

    pub(crate) fn group_names(&self) -> BTreeSet<&str> {
        self.operators.values().map(String::as_str).collect()
    }

    /// Its verdict, unless that is only an opt-in rule's.
    pub(crate) fn proof(&self, position: Position) -> Option<&Verdict> {
        self.verdicts.get(&position).filter(|verdict| verdict.rule.proves())
    }

    pub(crate) fn graph(&self) -> &Graph<'a> {
        &self.context.graph
    }

    pub(crate) fn exemption(&self, record: &Record) -> Option<Exemption> {
        guards::exemption(self.graph(), &self.settings.config.exclude, record)
    }

    /// The exemption that forbids deleting an object. That it is going anyway does not.
    pub(crate) fn protection(&self, record: &Record) -> Option<Exemption> {
        self.exemption(record).filter(|found| *found != Exemption::BeingRemoved)
    }

    /// The administrator's request to leave an object alone, if there is one.
    pub(crate) fn user_protection(&self, record: &Record) -> Option<Exemption> {
        self.exemption(record).filter(|found| found.is_user_protection())
    }

    pub(crate) fn in_scope(&self, scope: &Scope) -> impl Iterator<Item = &'a Record> {
        let reported = self.verdicts.iter().filter(|(_, verdict)| self.settings.reports(verdict.rule));
        reported.map(|(position, _)| self.inventory().record(*position)).filter(|record| {
            let operator = self.operators.get(&record.position);
            scope.covers(record)
                && (scope.owners.is_empty() || operator.is_some_and(|name| scope.owners.contains(name)))
        })
    }

    pub(crate) fn cascade(&self, record: &'a Record, propagation: Propagation) -> Vec<&'a Record> {
        self.graph().cascade(record, propagation, |other| self.verdicts.contains_key(&other.position))
    }

    pub(crate) fn finding(&self, record: &'a Record) -> Option<Finding> {
        let verdict = self.verdicts.get(&record.position)?;
        // Opting in to other rules must not change what is said of this one.
        let is_suspect = |other: &Record| {
            self.verdicts
                .get(&other.position)
                .is_some_and(|other| other.rule.proves() || !verdict.rule.proves())
        };
        let cascade = self.graph().cascade(record, Propagation::Background, is_suspect);
        Some(Finding {
            rule: verdict.rule,
            confidence: verdict.confidence(),
            object: record.into(),
            owner: self.operators.get(&record.position).cloned().unwrap_or_default(),
            summary: verdict.summary.clone(),
            evidence: verdict.evidence.iter().map(|message| Evidence { message: message.clone() }).collect(),
            doubts: verdict.doubts.clone(),
            cascade: cascade.into_iter().map(Into::into).collect(),
            links: Vec::new(),
        })
    }
}

fn strongest(context: &Context, settings: &Settings, record: &Record) -> Option<Verdict> {
    let running = Rule::ALL.iter().filter(|rule| settings.runs(**rule));
    let mut verdicts = running.filter_map(|rule| context.check(*rule, record).ok()).peekable();
    verdicts.peek()?;
    let exemption = guards::exemption(&context.graph, &settings.config.exclude, record);
    verdicts
        .filter(|verdict| {
            exemption.is_none_or(|e| e == Exemption::BeingRemoved && verdict.rule == Rule::StuckFinalizer)
        })
        .min_by_key(|verdict| Reverse((settings.reports(verdict.rule), verdict.confidence())))
}
