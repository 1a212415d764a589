//! What a baseline and the configuration keep out of a report. Fields may be added here, but never changed or removed.

use std::collections::BTreeSet;

use jiff::civil::Date;
use serde::Serialize;

use crate::analysis::guards::baseline::{BaselineEntry, KindNames, ObjectPattern};
use crate::analysis::rules::Rule;
use crate::analysis::verdict::Confidence;
use crate::analysis::{Analysis, Scope};
use crate::manifests::lint::risk::LintCheck;
use crate::model::{ObjectRef, Record};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetAside {
    pub accepted: Vec<Accepted>,
    /// How many objects would be findings, if the configuration did not exclude them.
    #[serde(skip_serializing_if = "is_zero")]
    pub excluded: usize,
    /// The entries of the baseline that match nothing in the whole cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmatched_entries: Vec<String>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// A finding, or else an addition in a diff.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Accepted {
    pub object: ObjectRef,
    #[serde(flatten)]
    pub finding: Option<AcceptedFinding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AcceptedFinding {
    pub rule: Rule,
    pub confidence: Confidence,
    pub summary: String,
}

impl Analysis<'_> {
    pub fn set_aside(&self, scope: &Scope) -> SetAside {
        let entries = self.settings.baseline.entries();
        let unmatched = self.unmatched_entries().into_iter().filter_map(|index| entries.get(index));
        SetAside {
            accepted: self.in_scope(scope).filter_map(|judgement| self.accepted(judgement.record)).collect(),
            excluded: self.count_excluded(scope),
            unmatched_entries: unmatched.map(ToString::to_string).collect(),
        }
    }

    pub(crate) fn accepted(&self, record: &Record) -> Option<Accepted> {
        let BaselineEntry { reason, until, .. } = self.accepting(record)?.clone();
        let finding = self.judgements.get(record).map(|judgement| AcceptedFinding {
            rule: judgement.rule,
            confidence: judgement.confidence(),
            summary: judgement.verdict.summary.clone(),
        });
        Some(Accepted { object: record.into(), finding, reason, until })
    }

    /// By index. One with no rule matches any object of its name, since it may be there to accept an addition.
    pub fn unmatched_entries(&self) -> BTreeSet<usize> {
        let (inventory, baseline) = (self.inventory(), &self.settings.baseline);
        if baseline.entries().is_empty() {
            return BTreeSet::new();
        }
        let spots = inventory.blind_spots();
        let kinds = inventory.catalog().resources().map(|resource| &resource.kind);
        let unread = kinds.filter(|kind| inventory.why_unknown(&[kind]).is_some());
        let unread = KindNames::of(unread.chain(spots.iter().filter_map(|spot| spot.kind.as_ref())));
        let may_hide_anything = spots.iter().any(|spot| spot.kind.is_none());
        let may_be_hidden = |pattern: &ObjectPattern| may_hide_anything || pattern.covers_any(&unread);
        // Only `lint` can tell whether its own entries are needed.
        let is_for_lint = |entry: &BaselineEntry| entry.rule.as_deref().is_some_and(LintCheck::exists);
        let entries = baseline.entries().iter().enumerate().filter(|(_, entry)| !is_for_lint(entry));
        let mut unmatched: BTreeSet<_> =
            entries.filter(|(_, entry)| !may_be_hidden(&entry.object)).map(|(index, _)| index).collect();
        // A finding can also be missing because of a blind spot, or because of the rules that were chosen.
        let may_be_missed = |entry: &BaselineEntry| {
            let runs = |name: &String| name.parse().is_ok_and(|rule| self.settings.runs(rule));
            !spots.is_empty() || !self.settings.only.is_empty() || !entry.rule.iter().all(runs)
        };
        for record in inventory.records() {
            let rule = self.judgements.get(record).map(|judgement| judgement.rule.name());
            for (index, entry) in baseline.naming(&record.key) {
                if entry.admits(rule) || may_be_missed(entry) {
                    unmatched.remove(&index);
                }
            }
        }
        unmatched
    }

    /// The entries that accept every finding in scope. Each has the index of the expired one that it renews, if any.
    pub fn entries_to_accept(
        &self,
        scope: &Scope,
        reason: Option<&str>,
        until: Option<Date>,
    ) -> Vec<(Option<usize>, BaselineEntry)> {
        let (mut entries, mut renewed) = (Vec::new(), BTreeSet::new());
        for judgement in self.in_scope(scope).filter(|judgement| self.accepting(judgement.record).is_none()) {
            match self.entries_for(judgement.record).next() {
                // Only a new date renews one, or else a nightly job would make it last for ever.
                Some((index, expired)) if until.is_some() && renewed.insert(index) => {
                    let reason = expired.reason.clone().or(reason.map(str::to_owned));
                    entries.push((Some(index), BaselineEntry { reason, until, ..expired.clone() }));
                }
                Some(_) => {}
                None => {
                    let object = ObjectPattern::new(judgement.record.key.clone());
                    let (rule, reason) = (Some(judgement.rule.to_string()), reason.map(str::to_owned));
                    entries.push((None, BaselineEntry { object, rule, reason, until }));
                }
            }
        }
        entries
    }
}
