//! What a document shows, whatever its format.

use leftovers_core::installations::State;
use leftovers_core::inventory::BlindSpot;
use leftovers_core::manifests::{AcceptedRisk, Leaf, Lint};
use leftovers_core::report::{Accepted, Diff, Finding, Overview, Rehearsal, Report, SetAside};

use super::advice::with_blind_spots;
use super::advisories::{self, Advisory, some_or_no};
use super::style::BOLD;
use super::summary::Summary;
use super::table::{are_grouped, group_totals, lapse, set_aside, sort_by_harm, totals};
use super::text::Line;

const LEAVES: &str = "The upgrade will leave these, which `prune -f` can remove afterwards";
const UNMATCHED: &str = "Baseline entries that match nothing";

#[derive(Default)]
pub(crate) struct Page<'a> {
    pub(super) title: &'static str,
    pub(super) totals: String,
    /// What the results rest on, unless that is a reading.
    pub(super) basis: Option<&'static str>,
    pub(super) findings: &'a [Finding],
    pub(super) advisories: Vec<Advisory<'a>>,
    pub(super) accepted: &'a [Accepted],
    pub(super) accepted_risks: &'a [AcceptedRisk],
    pub(super) blind_spots: &'a [BlindSpot],
    /// One for each cluster. Only HTML shows them.
    pub(super) overviews: &'a [Overview],
    /// One for each cluster. They open the page.
    pub(super) summaries: &'a [Summary],
    /// Titled lists that stand before the findings.
    pub(super) sections: Vec<(String, Vec<String>)>,
}

/// What one operator left.
pub(super) struct Group<'a> {
    pub(super) owner: &'a str,
    pub(super) totals: String,
    pub(super) findings: Vec<&'a Finding>,
}

pub(super) fn details(finding: &Finding) -> impl Iterator<Item = String> {
    let impact = finding.impact.iter().map(|impact| format!("{}: {}", impact.kind, impact.message));
    let evidence = finding.evidence.iter().map(|evidence| format!("evidence: {evidence}"));
    let doubts = finding.doubts.iter().map(|doubt| format!("but: {doubt}"));
    lapse(finding)
        .into_iter()
        .chain(impact)
        .chain(evidence)
        .chain(doubts)
        .chain(finding.cascade.iter().map(|child| format!("takes along: {child}")))
}

/// The lists of a diff that are not empty, with their titles.
pub(crate) fn changes(diff: &Diff) -> Vec<(String, Vec<String>)> {
    let twins = diff.duplicated.iter().map(|twin| format!("{} stands beside {}", twin.object, twin.of.name));
    let mut lists = Vec::new();
    for changed in &diff.installations {
        let whose = |word| {
            if changed.name.is_empty() {
                String::new()
            } else {
                format!(" {word} {} ({})", changed.name, changed.state)
            }
        };
        lists.push((
            format!("Added{}", whose("to")),
            changed.added.iter().map(|object| format!("+ {object}")).collect(),
        ));
        lists.push((
            format!("Removed{}", whose("from")),
            changed.removed.iter().map(|object| format!("- {object}")).collect(),
        ));
    }
    lists.push(("Duplicated".to_owned(), twins.collect::<Vec<_>>()));
    lists.retain(|(_, entries)| !entries.is_empty());
    lists
}

impl<'a> Page<'a> {
    /// `removal` says how to remove the earlier generations.
    pub(crate) fn of_diff(diff: &'a Diff, overviews: &'a [Overview], removal: Option<String>) -> Self {
        Self {
            title: "New leftovers",
            findings: &diff.findings,
            totals: all_totals(&diff.findings, &diff.set_aside),
            accepted: &diff.set_aside.accepted,
            blind_spots: &diff.blind_spots,
            overviews,
            sections: changes(diff)
                .into_iter()
                .chain(removal.map(|how| ("Earlier generations".to_owned(), vec![how])))
                .collect(),
            ..Self::default()
        }
    }

    pub(crate) fn of_report(report: &'a Report, summaries: &'a [Summary]) -> Self {
        let mut sections = vec![
            (UNMATCHED.to_owned(), report.set_aside.unmatched_entries.clone()),
            ("Warnings".to_owned(), report.warnings.iter().map(ToString::to_string).collect::<Vec<_>>()),
        ];
        sections.retain(|(_, entries)| !entries.is_empty());
        Self {
            title: "Leftovers",
            summaries,
            findings: &report.findings,
            totals: all_totals(&report.findings, &report.set_aside),
            accepted: &report.set_aside.accepted,
            blind_spots: &report.blind_spots,
            overviews: &report.overviews,
            sections,
            ..Self::default()
        }
    }

    pub(crate) fn of_lint(lint: &'a Lint) -> Self {
        let unmatched = Some(&lint.unmatched_entries).filter(|entries| !entries.is_empty());
        Self {
            title: "Risks of leftovers",
            totals: advisories::totals(lint),
            basis: Some(lint.basis),
            advisories: lint.risks.iter().map(Advisory::of_risk).collect(),
            accepted_risks: &lint.accepted,
            sections: unmatched.map(|entries| (UNMATCHED.to_owned(), entries.clone())).into_iter().collect(),
            ..Self::default()
        }
    }

    pub(crate) fn of_check(
        problems: Vec<Advisory<'a>>,
        leaves: &[Leaf],
        blind_spots: &'a [BlindSpot],
    ) -> Self {
        let left: Vec<_> = leaves.iter().map(|leaf| format!("{}: {}", leaf.object, leaf.message)).collect();
        Self {
            title: "Before the install",
            totals: some_or_no(problems.len(), "problem") + &with_blind_spots(blind_spots.len()),
            advisories: problems,
            sections: (!left.is_empty()).then_some((LEAVES.to_owned(), left)).into_iter().collect(),
            blind_spots,
            ..Self::default()
        }
    }

    pub(crate) fn of_rehearsal(rehearsal: &'a Rehearsal) -> Self {
        let accepted = Some(rehearsal.accepted.len())
            .filter(|number| *number > 0)
            .map(|number| format!("; {number} accepted by the baseline"));
        let blind_spots = rehearsal.start.inventory.blind_spots();
        Self {
            title: "Rehearsal",
            totals: some_or_no(rehearsal.leaks.len(), "leak")
                + &accepted.unwrap_or_default()
                + &with_blind_spots(blind_spots.len()),
            advisories: rehearsal.leaks.iter().map(Advisory::of_leak).collect(),
            blind_spots,
            ..Self::default()
        }
    }

    /// Its advisories and their totals, for a terminal.
    pub(crate) fn advisory_lines(&self) -> Vec<Line> {
        let listed = self.advisories.chunk_by(|one, other| one.group == other.group).flat_map(|group| {
            let heading = group.first().and_then(|first| first.group).map(|title| Line::styled(BOLD, title));
            heading
                .into_iter()
                .chain(group.iter().flat_map(|advisory| advisory.lines().chain([Line::default()])))
        });
        let basis = self.basis.map(|basis| format!(" {basis}")).unwrap_or_default();
        let leaves =
            self.sections.iter().filter(|(title, _)| title == LEAVES).flat_map(|(title, entries)| {
                let entries = entries.iter().map(|entry| Line::plain(entry).indented());
                [Line::plain(&format!("{title}:"))].into_iter().chain(entries).chain([Line::default()])
            });
        listed.chain(leaves).chain([Line::plain(&format!("{}.{basis}", self.totals))]).collect()
    }

    /// The objects of its advisories, as `-o name` prints them.
    pub(crate) fn advisory_names(&self) -> Vec<Line> {
        self.advisories.iter().map(|advisory| Line::plain(&advisory.object.key().kubectl_name())).collect()
    }

    pub(super) fn groups(&self) -> Vec<Group<'a>> {
        let mut all: Vec<_> = self.findings.iter().collect();
        sort_by_harm(&mut all, |finding| finding);
        let group = |findings: &[&'a Finding]| {
            let (owner, totals) = (&findings.first()?.owner, group_totals(findings.iter().copied()));
            Some(Group { owner, totals, findings: findings.to_vec() })
        };
        all.chunk_by(|a, b| are_grouped(a, b)).filter_map(group).collect()
    }
}

fn all_totals(findings: &[Finding], aside: &SetAside) -> String {
    let found = if findings.is_empty() { "No findings".to_owned() } else { totals(findings.iter()) };
    [found].into_iter().chain(set_aside(aside)).collect::<Vec<_>>().join("; ")
}

/// One line on whether a diff has changed any installation that runs, unless it has changed nothing.
pub(crate) fn what_was_touched(diff: &Diff) -> Option<String> {
    let living =
        diff.installations.iter().filter(|changed| matches!(changed.state, State::Running | State::Stopped));
    let names: Vec<_> = living.map(|changed| changed.name.as_str()).collect();
    let sentence = if names.is_empty() {
        "No installation that runs gained or lost an object.".to_owned()
    } else {
        format!("Installations that run and changed: {}.", names.join(", "))
    };
    (!diff.installations.is_empty()).then_some(sentence)
}
