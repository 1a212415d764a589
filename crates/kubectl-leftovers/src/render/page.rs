//! What a document shows, whatever its format.

use leftovers_core::{BlindSpot, Diff, Finding, Overview, Report, SetAside};

use super::advice::how_to_free;
use super::table::{are_grouped, group_totals, lapse, place, set_aside, totals};

pub(crate) struct Page<'a> {
    pub(super) title: &'static str,
    pub(super) findings: &'a [Finding],
    pub(super) set_aside: &'a SetAside,
    pub(super) blind_spots: &'a [BlindSpot],
    /// One for each cluster. Only HTML shows them.
    pub(super) overviews: &'a [Overview],
    /// Titled lists that stand before the findings.
    pub(super) sections: Vec<(&'static str, Vec<String>)>,
}

/// What one operator left that blocks something, or the rest of what it left.
pub(super) struct Group<'a> {
    pub(super) owner: &'a str,
    pub(super) totals: String,
    pub(super) findings: Vec<&'a Finding>,
}

pub(super) fn details(finding: &Finding) -> impl Iterator<Item = String> {
    let impact = finding.impact.iter().map(|impact| format!("{}: {}", impact.kind, impact.message));
    let evidence = finding.evidence.iter().map(|evidence| format!("evidence: {}", evidence.message));
    let doubts = finding.doubts.iter().map(|doubt| format!("but: {}", doubt.message));
    lapse(finding)
        .into_iter()
        .chain(impact)
        .chain(evidence)
        .chain(doubts)
        .chain(finding.cascade.iter().map(|child| format!("takes along: {child}")))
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
            set_aside: &diff.set_aside,
            blind_spots: &diff.blind_spots,
            overviews,
            sections: changes(diff),
        }
    }

    pub(crate) fn of_report(report: &'a Report) -> Self {
        let mut sections = vec![
            ("Stuck namespaces", report.stuck_namespaces.iter().map(how_to_free).collect()),
            ("Baseline entries that match nothing", report.set_aside.unmatched_entries.clone()),
            ("Warnings", report.warnings.iter().map(ToString::to_string).collect::<Vec<_>>()),
        ];
        sections.retain(|(_, entries)| !entries.is_empty());
        Self {
            title: "Leftovers",
            findings: &report.findings,
            set_aside: &report.set_aside,
            blind_spots: &report.blind_spots,
            overviews: &report.overviews,
            sections,
        }
    }

    pub(super) fn totals(&self) -> String {
        let found =
            if self.findings.is_empty() { "No findings".to_owned() } else { totals(self.findings.iter()) };
        [found].into_iter().chain(set_aside(self.set_aside)).collect::<Vec<_>>().join("; ")
    }

    pub(super) fn groups(&self) -> Vec<Group<'a>> {
        let mut all: Vec<_> = self.findings.iter().collect();
        all.sort_by_key(|finding| place(finding));
        let group = |findings: &[&'a Finding]| {
            let (owner, totals) = (&findings.first()?.owner, group_totals(findings.iter().copied()));
            Some(Group { owner, totals, findings: findings.to_vec() })
        };
        all.chunk_by(|a, b| are_grouped(a, b)).filter_map(group).collect()
    }
}
