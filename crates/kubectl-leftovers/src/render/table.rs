//! Findings as a table, grouped by the operator that left them, with those that block first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::civil::Date;
use leftovers_core::analysis::{Confidence, ImpactKind};
use leftovers_core::report::{Finding, SetAside, UncontrolledApi};

use super::columns::{fit, room};
use super::names::short_name;
use super::style::{BOLD, DIM, RED, YELLOW};
use super::text::{Line, count};

/// A narrow table lists this much of a cascade.
const CASCADE_SHOWN: usize = 5;

/// A finding, with the lines to print under it.
pub(crate) struct Row<'a> {
    pub(crate) finding: &'a Finding,
    pub(crate) details: Vec<Line>,
}

/// A wide one adds the evidence and the doubts.
pub(crate) fn report(findings: &[Finding], wide: bool) -> Vec<Line> {
    let row = |finding| {
        let reasons = if wide { [evidence(finding), doubts(finding)].concat() } else { Vec::new() };
        Row { finding, details: [impact(finding, wide), reasons, cascade(finding, wide)].concat() }
    };
    table(findings.iter().map(row).collect())
}

pub(crate) fn table(mut rows: Vec<Row>) -> Vec<Line> {
    if rows.is_empty() {
        return Vec::new();
    }
    sort_by_harm(&mut rows, |row| row.finding);
    let header =
        ["CONFIDENCE", "RULE", "NAMESPACE", "OBJECT", "WHY"].map(|title| Line::styled(DIM, title)).to_vec();
    let mut aligned =
        fit([header].into_iter().chain(rows.iter().map(|row| cells(row.finding))), room(2)).into_iter();
    let for_details = room(6);

    let mut lines: Vec<_> = aligned.next().into_iter().flatten().map(Line::indented).collect();
    for group in rows.chunk_by(|a, b| are_grouped(a.finding, b.finding)) {
        let name = group.first().map(|row| row.finding.owner.as_str()).unwrap_or_default();
        lines.push(
            Line::styled(BOLD, name)
                .then(&format!(": {}", group_totals(group.iter().map(|row| row.finding)))),
        );
        for (row, own) in group.iter().zip(aligned.by_ref()) {
            lines.extend(own.into_iter().map(Line::indented));
            let lapse = lapse(row.finding).map(|lapse| Line::styled(YELLOW, &lapse));
            for detail in lapse.into_iter().chain(row.details.iter().cloned()) {
                let mut parts =
                    detail.wrapped(for_details).into_iter().map(|part| part.indented().indented());
                lines.extend(parts.next().into_iter().chain(parts.map(Line::indented)));
            }
        }
    }
    lines.push(Line::default());
    lines
}

pub(super) fn describe_uncontrolled(api: &UncontrolledApi) -> String {
    let instances = api.instances.map_or_else(|| "instances not read".to_owned(), |n| count(n, "instance"));
    format!("{} ({}, {instances}): nothing here controls it", api.group, count(api.crds.len(), "CRD"))
}

/// One line for each API group, after a heading.
pub(crate) fn uncontrolled(apis: &[UncontrolledApi]) -> Vec<Line> {
    if apis.is_empty() {
        return Vec::new();
    }
    let line = |api| Line::plain(&describe_uncontrolled(api)).indented();
    let heading = Line::styled(BOLD, "Worth a look, though no finding:");
    [heading].into_iter().chain(apis.iter().map(line)).chain([Line::default()]).collect()
}

/// The order of any list. Each operator's findings stay together, and the one that does the worst harm comes first.
pub(crate) fn sort_by_harm<'f, T>(items: &mut [T], finding: impl Fn(&T) -> &'f Finding) {
    let harm = |finding: &Finding| (finding.harm().is_none(), finding.harm());
    let mut worst = HashMap::new();
    for found in items.iter().map(&finding) {
        let known = worst.entry(&found.owner).or_insert_with(|| harm(found));
        *known = harm(found).min(*known);
    }
    items.sort_by_cached_key(|item| {
        let found = finding(item);
        (
            worst.get(&found.owner).copied(),
            &found.owner,
            !found.blocks(),
            Reverse(found.confidence),
            found.rule,
        )
    });
}

pub(crate) fn are_grouped(one: &Finding, other: &Finding) -> bool {
    one.owner == other.owner
}

/// `2 certain, 1 likely (blocks-requests)`
pub(super) fn group_totals<'a>(findings: impl Iterator<Item = &'a Finding> + Clone) -> String {
    let kinds = findings.clone().flat_map(|finding| &finding.impact).map(|impact| impact.kind);
    let blocked: BTreeSet<_> = kinds.filter(|kind| kind.blocks()).collect();
    let blocked: Vec<_> = blocked.iter().map(ToString::to_string).collect();
    if blocked.is_empty() {
        totals(findings)
    } else {
        format!("{} ({})", totals(findings), blocked.join(", "))
    }
}

pub(crate) fn cells(finding: &Finding) -> Vec<Line> {
    let namespace = Some(finding.object.namespace.as_str()).filter(|name| !name.is_empty());
    vec![
        confidence(finding.confidence),
        Line::plain(finding.rule.name()),
        Line::plain(namespace.unwrap_or("-")),
        Line::plain(&short_name(&finding.object.key())),
        Line::plain(&finding.summary),
    ]
}

fn confidence(confidence: Confidence) -> Line {
    let style = match confidence {
        Confidence::Certain => RED,
        Confidence::Likely => YELLOW,
        Confidence::Hint => DIM,
    };
    Line::styled(style, &confidence.to_string())
}

/// `2 certain, 1 likely`
pub(crate) fn totals<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    findings.for_each(|finding| *counts.entry(Reverse(finding.confidence)).or_default() += 1);
    let total = |(Reverse(confidence), number)| match confidence {
        Confidence::Hint => count(number, "hint"),
        _ => format!("{number} {confidence}"),
    };
    counts.into_iter().map(total).collect::<Vec<_>>().join(", ")
}

/// `3 accepted by the baseline, 1 excluded by the configuration`, unless there are none.
pub(crate) fn set_aside(SetAside { accepted, excluded, .. }: &SetAside) -> Option<String> {
    let counts = [(accepted.len(), "accepted by the baseline"), (*excluded, "excluded by the configuration")];
    let parts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!("{n} {how}")).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

pub(super) fn lapse(finding: &Finding) -> Option<String> {
    finding.acceptance_expired.map(expired)
}

pub(super) fn expired(day: Date) -> String {
    format!("expired: the baseline accepted it until {day}")
}

/// A narrow table leaves out the kinds that most members of a group share.
pub(crate) fn impact(finding: &Finding, whole: bool) -> Vec<Line> {
    let is_common = |kind| matches!(kind, ImpactKind::BlocksInstall | ImpactKind::GrantsAccess);
    let shown = finding.impact.iter().filter(|impact| whole || !is_common(impact.kind));
    shown.map(|impact| Line::styled(RED, &format!("{}: ", impact.kind)).then(&impact.message)).collect()
}

pub(super) fn evidence(finding: &Finding) -> Vec<Line> {
    finding.evidence.iter().map(|evidence| detail("evidence", &evidence.to_string())).collect()
}

pub(crate) fn doubts(finding: &Finding) -> Vec<Line> {
    finding.doubts.iter().map(|doubt| detail("but", &doubt.to_string())).collect()
}

pub(crate) fn cascade(finding: &Finding, whole: bool) -> Vec<Line> {
    let shown = if whole { usize::MAX } else { CASCADE_SHOWN };
    let more = Some(finding.cascade.len().saturating_sub(shown)).filter(|more| *more > 0);
    let named = finding.cascade.iter().take(shown).map(ToString::to_string);
    named.chain(more.map(|more| format!("{more} more"))).map(|text| detail("takes along", &text)).collect()
}

pub(crate) fn detail(label: &str, text: &str) -> Line {
    Line::styled(DIM, &format!("{label}: ")).then(text)
}
