//! Markdown, for a pull request or the summary of a CI job.

use leftovers_core::formats::SavedPlan;
use leftovers_core::plan::SavedAction;
use leftovers_core::report::Outage;

use super::advisories::Advisory;
use super::page::{Page, details};
use super::summary::{OUTAGES, REMARKS, Summary, SummaryRow, WITH_FINDINGS};
use super::text::{count, visible};

pub(crate) fn markdown(page: &Page) -> String {
    let mut blocks = vec![format!("# {}", page.title), format!("{}.", page.totals)];
    blocks.extend(page.basis.map(str::to_owned));
    blocks.extend(page.summaries.iter().flat_map(summary));
    let blind_spots: Vec<_> =
        page.blind_spots.iter().map(|spot| format!("{}: {}", spot.resource, spot.reason)).collect();
    blocks.extend((!blind_spots.is_empty()).then(|| list("Blind spots", &blind_spots)));
    // A title can hold an installation's name.
    let heading = |title: &str| if title.contains('(') { code(title) } else { title.to_owned() };
    blocks.extend(page.sections.iter().map(|(title, entries)| list(&heading(title), entries)));
    for Advisory { check, object, message, remedy, lapse, .. } in &page.advisories {
        let details = lapse.iter().cloned().chain([(*message).to_owned(), format!("remedy: {remedy}")]);
        blocks.push(list(&format!("{check}: {}", code(&object.to_string())), &details.collect::<Vec<_>>()));
    }
    for group in page.groups() {
        blocks.push(format!("## {}: {}", code(group.owner), group.totals));
        let mut lines = Vec::new();
        for finding in group.findings {
            let (object, summary) = (code(&finding.object.to_string()), code(&finding.summary));
            lines.push(format!("- **{}** {}: {object}, {summary}", finding.confidence, finding.rule));
            lines.extend(details(finding).map(|detail| format!("  - {}", code(&detail))));
        }
        blocks.push(lines.join("\n"));
    }
    blocks.join("\n\n") + "\n"
}

fn summary(summary: &Summary) -> Vec<String> {
    let entries = |title, items: Vec<String>| {
        (!items.is_empty()).then(|| format!("## {title}\n\n{}", items.join("\n")))
    };
    let outage = |outage: &Outage| {
        format!(
            "- {}: {}\n  - {}",
            code(&outage.object.to_string()),
            code(&outage.message),
            code(&outage.remedy)
        )
    };
    let row = |row: &SummaryRow| {
        format!("- {} ({}): {}\n  - {}", code(&row.name), row.state, row.totals, code(&row.command))
    };
    let blocks = [
        Some(format!("Of {}, as read at {}.", code(&summary.cluster), summary.time)),
        entries(OUTAGES, summary.outages.iter().map(outage).collect()),
        entries(WITH_FINDINGS, summary.rows.iter().map(row).collect()),
        (!summary.remarks.is_empty()).then(|| list(REMARKS, &summary.remarks)),
    ];
    blocks.into_iter().flatten().collect()
}

pub(crate) fn plan_as_markdown(plan: &SavedPlan) -> String {
    let extent = format!("{}.", count(plan.actions.len(), "action"));
    let mut blocks = vec![format!("# Plan for {}", code(&plan.cluster.to_string())), extent];
    let left_out: Vec<_> =
        plan.left_out.iter().map(|(object, reason)| format!("{object}: {reason}")).collect();
    let actions: Vec<_> = plan.actions.iter().flat_map(action).collect();
    blocks.extend((!plan.warnings.is_empty()).then(|| list("Warnings", &plan.warnings)));
    blocks.extend((!actions.is_empty()).then(|| format!("## Actions\n\n{}", actions.join("\n"))));
    blocks.extend((!left_out.is_empty()).then(|| list("Left out", &left_out)));
    blocks.join("\n\n") + "\n"
}

fn action(saved: &SavedAction) -> Vec<String> {
    let verdict = saved.confidence.as_ref().zip(saved.rule.as_ref()).zip(saved.summary.as_ref());
    let verdict = verdict.map(|((confidence, rule), summary)| format!("{confidence} {rule}: {summary}"));
    let labelled: [(_, Vec<_>); 9] = [
        ("", verdict.iter().collect()),
        ("", saved.warnings.iter().collect()),
        ("", saved.impact.iter().collect()),
        ("removes: ", saved.removes.iter().collect()),
        ("owner: ", saved.owners.keys().collect()),
        ("evidence: ", saved.evidence.iter().collect()),
        ("but: ", saved.doubts.iter().collect()),
        ("takes along: ", saved.takes_along.keys().collect()),
        ("may take along: ", saved.may_take_along.keys().collect()),
    ];
    let details = labelled.iter().flat_map(|(label, all)| all.iter().map(move |one| format!("{label}{one}")));
    let heading = format!("- **{}** {}", saved.action, code(&saved.object.to_string()));
    [heading].into_iter().chain(details.map(|detail| format!("  - {}", code(&detail)))).collect()
}

fn list(title: &str, entries: &[String]) -> String {
    let items: Vec<_> = entries.iter().map(|entry| format!("- {}", code(entry))).collect();
    format!("## {title}\n\n{}", items.join("\n"))
}

/// Only in a code span is text safe from everything: backslashes do not stop forges from acting on `@name` or a URL.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", visible(text))
}
