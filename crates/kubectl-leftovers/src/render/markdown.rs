//! Markdown, for a pull request or the summary of a CI job.

use super::page::{Page, details};
use super::text::visible;

pub(crate) fn markdown(page: &Page) -> String {
    let list = |title: &str, entries: &[String]| {
        let items: Vec<_> = entries.iter().map(|entry| format!("- {}", code(entry))).collect();
        format!("## {title}\n\n{}", items.join("\n"))
    };
    let mut blocks = vec![format!("# {}", page.title), format!("{}.", page.totals())];
    let blind_spots: Vec<_> =
        page.blind_spots.iter().map(|spot| format!("{}: {}", spot.resource, spot.reason)).collect();
    blocks.extend((!blind_spots.is_empty()).then(|| list("Blind spots", &blind_spots)));
    blocks.extend(page.sections.iter().map(|(title, entries)| list(title, entries)));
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

/// Only in a code span is text safe from everything: backslashes do not stop forges from acting on `@name` or a URL.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", visible(text))
}
