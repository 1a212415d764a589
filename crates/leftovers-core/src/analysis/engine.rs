//! Running the rules, phase by phase, with the guards in between.

use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::context::Context;
use super::guards::Guards;
use super::guards::baseline::BaselineEntry;
use super::guards::exemptions::{Exemption, inherent_exemption};
use super::judgement::{Judgement, Judgements, Warning};
use super::rules::Rule;
use super::rules::definition::{Basis, Checker, Phase};
use super::scope::Scope;
use super::settings::Settings;
use super::verdict::NoVerdict;
use crate::analysis::verdict::Fix;
use crate::graph::Graph;
use crate::installations::Installations;
use crate::inventory::Inventory;
use crate::model::kinds::{CONFIGS, KindPattern};
use crate::model::{Id, Record};
use crate::reasons::Reason;
use crate::tools::helm;

/// How often a custom rule that reads the clock is run again.
const CLOCK_INTERVAL: SignedDuration = SignedDuration::from_secs(30);

/// The verdicts on one reading of a cluster. Reports and plans are made from it.
///
/// ```
/// use leftovers_core::analysis::{Analysis, Confidence, Scope, Settings};
/// use leftovers_core::formats::Dump;
/// use serde_json::json;
///
/// let settings = Settings::default();
/// let mut dump = Dump::new(&settings);
/// dump.add(&json!({"apiVersion": "v1", "kind": "NamespaceList", "items": [{"metadata": {"name": "kube-system"}}]}))?;
/// dump.add(&json!({"apiVersion": "v1", "kind": "ServiceList", "items": []}))?;
/// dump.add(&json!({
///     "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
///     "metadata": {"name": "v1.example.com"},
///     "spec": {"service": {"namespace": "gone", "name": "api"}},
/// }))?;
/// let inventory = dump.into_inventory(jiff::Timestamp::now());
///
/// let report = Analysis::new(&inventory, &settings).report(&Scope::default());
/// assert_eq!(report.findings[0].rule.name(), "dead-backend");
/// assert_eq!(report.findings[0].confidence, Confidence::Certain);
/// # Ok::<(), leftovers_core::model::NotAnObject>(())
/// ```
pub struct Analysis<'a> {
    graph: Graph<'a>,
    pub(crate) installations: Installations<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) judgements: Judgements<'a>,
    notes: Notes<'a>,
}

/// What the rules have to say besides verdicts.
#[derive(Default)]
struct Notes<'a> {
    /// Each with the object that it concerns, if there is one.
    warnings: Vec<(Option<&'a Record>, Warning)>,
    /// When one of them may next find something, though no object changes.
    next_change: Option<Timestamp>,
}

impl<'a> Notes<'a> {
    fn warn(&mut self, rule: Rule, record: Option<&'a Record>, message: String) {
        self.warnings.push((record, Warning { rule, object: record.map(Into::into), message }));
    }

    fn expect_change(&mut self, time: Timestamp) {
        self.next_change = Some(self.next_change.map_or(time, |known| known.min(time)));
    }
}

impl<'a> Analysis<'a> {
    pub fn new(inventory: &'a Inventory, settings: &'a Settings) -> Self {
        let (judgements, notes) = Default::default();
        let graph = Graph::new(inventory, settings.conventions(), settings.min_age);
        let installations = Installations::find(&graph, &settings.history);
        let mut analysis = Self { graph, installations, settings, judgements, notes };
        let mut notes = Notes::default();
        analysis.run_direct_rules(&mut notes);
        analysis.run_derived_rules(&mut notes);
        analysis.run_opt_in_rules(&mut notes);
        Self { notes, ..analysis }
    }

    fn run_direct_rules(&mut self, notes: &mut Notes<'a>) {
        let checkers = self.checkers(self.settings.running(Phase::Direct));
        let mut found = Judgements::default();
        found.extend(
            self.inventory().records().iter().filter_map(|record| self.strongest(&checkers, record, notes)),
        );
        drop(checkers);
        self.judgements = found;
        let removals = self.judgements.iter_mut().filter(|judgement| judgement.verdict.removes_object());
        let verdicts = removals.map(|judgement| (judgement.record, &mut judgement.verdict));
        self.settings.guards(&self.graph, &self.installations).downgrade(verdicts);
    }

    fn strongest(
        &self,
        checkers: &[(Rule, Checker)],
        record: &'a Record,
        notes: &mut Notes<'a>,
    ) -> Option<Judgement<'a>> {
        let judge = |(rule, check): &(Rule, Checker)| match check(record) {
            Ok(verdict) => Some(Judgement { record, rule: *rule, verdict }),
            Err(NoVerdict::Failed(why)) if self.settings.reports(*rule) => {
                notes.warn(*rule, Some(record), why);
                None
            }
            Err(_) => None,
        };
        let mut found = checkers.iter().filter_map(judge).peekable();
        // Few objects get a verdict, and only those are worth asking the guards about.
        found.peek()?;
        let exemption = self.guards().exemption(record);
        found
            .filter(|judgement| match exemption {
                Some(Exemption::BeingRemoved) => {
                    matches!(judgement.verdict.fix, Fix::RemoveFinalizers(_))
                }
                other => other.is_none(),
            })
            .min_by_key(|judgement| Reverse((self.settings.reports(judgement.rule), judgement.confidence())))
    }

    /// Each sees the verdicts of all before it.
    fn run_derived_rules(&mut self, notes: &mut Notes<'a>) {
        for rule in self.settings.running(Phase::Derived) {
            let checkers = self.checkers([rule]);
            // What an upgrade left can also be another rule's finding, which must not hide it from `--rule`.
            let overrules =
                matches!(rule.basis(), Basis::Upgrade | Basis::RetiredApi) && self.settings.reports(rule);
            let is_open = |known: &Judgement| overrules && !self.settings.reports(known.rule);
            let unjudged = self
                .inventory()
                .records()
                .iter()
                .filter(|record| self.judgements.get(record).is_none_or(is_open));
            let mut found: Vec<_> =
                unjudged.filter_map(|record| self.strongest(&checkers, record, notes)).collect();
            if rule.basis() == Basis::RemovedInstallation {
                let spared = self.spared_by_settings(&found);
                found.retain(|judgement| !spared.contains(&judgement.record.id));
            }
            drop(checkers);
            for judgement in found.iter_mut().filter(|judgement| judgement.verdict.removes_object()) {
                judgement.verdict.doubts.extend(self.guards().doubts(judgement.record));
            }
            self.judgements.extend(found);
        }
    }

    /// What a rule that is turned off would find stays, and so does all that it uses.
    fn spared_by_settings(&self, found: &[Judgement<'a>]) -> HashSet<Id> {
        let turned_off = self.turned_off_rule();
        let records = found.iter().map(|judgement| judgement.record);
        let mut pending: Vec<_> = records.filter(|record| turned_off(record).is_some()).collect();
        let mut spared = HashSet::new();
        while let Some(record) = pending.pop() {
            if spared.insert(record.id) {
                pending.extend(self.graph.used_by(record));
            }
        }
        spared
    }

    /// Gives a rule that would find an object, if it were not turned off.
    pub(crate) fn turned_off_rule(&self) -> impl Fn(&Record) -> Option<Rule> {
        let checkers = self.checkers(self.settings.turned_off());
        move |record| checkers.iter().find(|(_, check)| check(record).is_ok()).map(|(rule, _)| *rule)
    }

    /// How many objects only an exclusion keeps from being findings.
    pub(crate) fn count_excluded(&self, scope: &Scope) -> usize {
        let exclusions = &self.settings.config.exclusions;
        let is_only_excluded = |record: &&Record| {
            exclusions.cover(record)
                && scope.covers(record)
                && self.guards().exemption(record) == Some(Exemption::Excluded)
                && inherent_exemption(&self.graph, record).is_none()
        };
        let excluded: Vec<_> = self.inventory().records().iter().filter(is_only_excluded).collect();
        let phases =
            [Phase::Direct, Phase::Derived, Phase::OptIn].into_iter().filter(|_| !excluded.is_empty());
        let rules = phases.flat_map(|phase| self.settings.running(phase));
        let checkers = self.checkers(rules.filter(|rule| self.settings.reports(*rule)));
        excluded.into_iter().filter(|record| checkers.iter().any(|(_, check)| check(record).is_ok())).count()
    }

    /// They judge the objects that have no verdict to report.
    fn run_opt_in_rules(&mut self, notes: &mut Notes<'a>) {
        let mut rules = self.settings.running(Phase::OptIn);
        rules.retain(|rule| self.settings.reports(*rule));
        if rules.is_empty() {
            return;
        }

        self.check_custom_rules(&rules, notes);
        let checkers = self.checkers(rules);
        let is_open = |record: &&Record| {
            self.judgements.get(record).is_none_or(|judgement| !self.settings.reports(judgement.rule))
                && self.guards().exemption(record).is_none()
        };
        let open = self.inventory().records().iter().filter(is_open);
        let found: Vec<_> = open.filter_map(|record| self.first_opt_in(&checkers, record, notes)).collect();
        drop(checkers);
        self.judgements.extend(found);
    }

    /// What there is to say of the custom ones among `rules`, whatever the objects are.
    fn check_custom_rules(&self, rules: &[Rule], notes: &mut Notes<'a>) {
        let inventory = self.inventory();
        for custom in
            self.settings.config.custom_rules.iter().filter(|custom| rules.contains(&Rule(custom.name)))
        {
            let is_served = |pattern: &KindPattern| {
                inventory.catalog().resources().any(|served| pattern.covers(&served.kind))
            };
            for kind in custom.kinds.iter().filter(|pattern| !is_served(pattern)) {
                notes.warn(
                    Rule(custom.name),
                    None,
                    format!("no kind is named {kind}; write Kind or Kind.group"),
                );
            }
            if custom.reads_the_clock() {
                notes.expect_change(inventory.now().saturating_add(CLOCK_INTERVAL).unwrap_or(Timestamp::MAX));
            }
        }
    }

    /// A verdict that the controller may act on comes before all others.
    fn first_opt_in(
        &self,
        checkers: &[(Rule, Checker)],
        record: &'a Record,
        notes: &mut Notes<'a>,
    ) -> Option<Judgement<'a>> {
        let mut found = Vec::new();
        for (rule, check) in checkers {
            match check(record) {
                Ok(verdict) => found.push(Judgement { record, rule: *rule, verdict }),
                Err(NoVerdict::Failed(why)) => notes.warn(*rule, Some(record), why),
                Err(NoVerdict::NotYet(time)) => notes.expect_change(time),
                Err(NoVerdict::NotApplicable | NoVerdict::Cleared(_)) => {}
            }
        }
        let is_attended =
            |judgement: &Judgement| self.settings.unattended_rule(judgement.rule, &record.key.kind).is_none();
        let mut first = found.into_iter().min_by_key(is_attended)?;
        first.verdict.doubts.extend(self.guards().doubts_for_opt_in(record));
        Some(first)
    }

    pub(crate) fn context(&self) -> Context<'_, 'a> {
        Context::new(self.guards(), &self.judgements)
    }

    /// The checks of these rules, which see the verdicts that there are so far.
    pub(crate) fn checkers(&self, rules: impl IntoIterator<Item = Rule>) -> Vec<(Rule, Checker<'_>)> {
        let context = self.context();
        rules
            .into_iter()
            .map(|rule| (rule, rule.checker(context, &self.settings.config.custom_rules)))
            .collect()
    }

    pub fn inventory(&self) -> &'a Inventory {
        self.graph.inventory
    }

    /// Frees all that the verdicts were drawn from.
    pub(crate) fn into_verdicts(self) -> Judgements<'a> {
        self.judgements
    }

    pub(crate) fn graph(&self) -> &Graph<'a> {
        &self.graph
    }

    pub(crate) fn guards(&self) -> Guards<'_, 'a> {
        self.settings.guards(&self.graph, &self.installations)
    }

    /// The judgements that are reported, in key order.
    pub(crate) fn in_scope(&self, scope: &Scope) -> impl Iterator<Item = &Judgement<'a>> {
        self.judgements.iter().filter(|judgement| {
            self.settings.reports(judgement.rule)
                && scope.covers(judgement.record)
                && (scope.owners.is_empty()
                    || scope.owners.iter().any(|name| *name == self.group_of(judgement)))
        })
    }

    pub fn warnings(&self, scope: &Scope) -> Vec<Warning> {
        let warnings = self.notes.warnings.iter();
        let covered = warnings.filter(|(record, _)| record.is_none_or(|record| scope.covers(record)));
        covered.map(|(_, warning)| warning.clone()).collect()
    }

    /// When a verdict may next change though no object does: by growing old enough, or by expiring.
    pub fn next_recheck_time(&self) -> Option<Timestamp> {
        let inventory = self.inventory();
        let is_young = |judgement: &&Judgement| {
            judgement.verdict.doubts.iter().any(|doubt| doubt.reason == Reason::RecentlyWritten)
        };
        let with_cascade = |judgement: &Judgement<'a>| {
            let is_finding = |other: &Record| self.judgements.removal(other).is_some();
            self.graph
                .cascade_of_finding(judgement.record, is_finding)
                .records
                .into_iter()
                .chain([judgement.record])
        };
        let young = self.judgements.iter().filter(is_young).flat_map(with_cascade);
        let terminating = inventory.records().iter().filter(|record| record.deleted.is_some());
        young
            .chain(terminating)
            .filter_map(|record| record.last_activity()?.checked_add(self.settings.min_age).ok())
            .chain(
                inventory
                    .of_kinds(&CONFIGS)
                    .filter_map(|record| helm::Release::of(record)?.stuck_from(self.settings.min_age)),
            )
            .chain(self.settings.baseline.entries().iter().filter_map(BaselineEntry::expiry))
            .filter(|time| *time > inventory.now())
            .chain(self.notes.next_change)
            .min()
    }
}
