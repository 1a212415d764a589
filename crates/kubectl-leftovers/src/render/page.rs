//! What a document shows, whatever its format.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use leftovers_core::{BlindSpot, Diff, Finding, Overview, Report};

use super::table::totals;

pub(crate) struct Page<'a> {
    pub(super) title: &'static str,
    pub(super) findings: &'a [Finding],
    pub(super) blind_spots: &'a [BlindSpot],
    /// One for each cluster. Only HTML shows them.
    pub(super) overviews: &'a [Overview],
    /// Titled lists that stand before the findings.
    pub(super) sections: Vec<(&'static str, Vec<String>)>,
}

/// What one operator left.
pub(super) struct Group<'a> {
    pub(super) owner: &'a str,
    pub(super) totals: String,
    pub(super) findings: Vec<&'a Finding>,
}

pub(super) fn details(finding: &Finding) -> impl Iterator<Item = String> {
    let evidence = finding.evidence.iter().map(|evidence| format!("evidence: {}", evidence.message));
    let doubts = finding.doubts.iter().map(|doubt| format!("but: {}", doubt.message));
    evidence.chain(doubts).chain(finding.cascade.iter().map(|child| format!("takes along: {child}")))
}

/// The lists of a diff that are not empty, with their titles.
pub(crate) fn changes(diff: &Diff) -> Vec<(&'static str, Vec<String>)> {
    let twins = diff.duplicated.iter().map(|twin| format!("{} stands beside {}", twin.object, twin.of.name));
    let mut lists = vec![
        ("Added", diff.added.iter().map(|object| format!("+ {object}")).collect()),
        ("Removed", diff.removed.iter().map(|object| format!("- {object}")).collect()),
        ("Duplicated", twins.collect::<Vec<_>>()),
    ];
    lists.retain(|(_, entries)| !entries.is_empty());
    lists
}

impl<'a> Page<'a> {
    pub(crate) fn of_diff(diff: &'a Diff, overviews: &'a [Overview]) -> Self {
        Self {
            title: "New leftovers",
            findings: &diff.findings,
            blind_spots: &diff.blind_spots,
            overviews,
            sections: changes(diff),
        }
    }

    pub(crate) fn of_report(report: &'a Report) -> Self {
        let warnings: Vec<_> = report.warnings.iter().map(ToString::to_string).collect();
        Self {
            title: "Leftovers",
            findings: &report.findings,
            blind_spots: &report.blind_spots,
            overviews: &report.overviews,
            sections: (!warnings.is_empty()).then_some(("Warnings", warnings)).into_iter().collect(),
        }
    }

    pub(super) fn totals(&self) -> String {
        if self.findings.is_empty() { "No findings".to_owned() } else { totals(self.findings.iter()) }
    }

    pub(super) fn groups(&self) -> Vec<Group<'a>> {
        let mut by_owner = BTreeMap::<&str, Vec<_>>::new();
        self.findings.iter().for_each(|finding| by_owner.entry(&finding.owner).or_default().push(finding));
        let group = |(owner, mut findings): (_, Vec<&'a Finding>)| {
            findings.sort_by_key(|finding| (Reverse(finding.confidence), finding.rule));
            Group { owner, totals: totals(findings.iter().copied()), findings }
        };
        by_owner.into_iter().map(group).collect()
    }
}
