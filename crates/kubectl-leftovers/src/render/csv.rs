//! Findings for a spreadsheet.

use anyhow::Result;
use leftovers_core::report::Report;

use super::text::visible;

const COLUMNS: [&str; 14] = [
    "context",
    "installation",
    "confidence",
    "rule",
    "apiVersion",
    "kind",
    "namespace",
    "name",
    "fix",
    "impact",
    "created",
    "ageDays",
    "size",
    "summary",
];

/// Each report comes with the name of its context.
pub(crate) fn csv<'r>(
    reports: impl Iterator<Item = (&'r str, &'r Report)>,
    has_header: bool,
) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    if has_header {
        writer.write_record(COLUMNS)?;
    }
    for (context, report) in reports {
        for found in &report.findings {
            let impact: Vec<_> = found.impact.iter().map(|impact| impact.kind.to_string()).collect();
            let age = found.created.map(|created| report.time.duration_since(created).as_hours().max(0) / 24);
            let (object, created) = (&found.object, found.created.map(|time| time.to_string()));
            let cells: [&str; COLUMNS.len()] = [
                context,
                &found.owner,
                &found.confidence.to_string(),
                found.rule.name(),
                &object.api_version,
                &object.kind,
                &object.namespace,
                &object.name,
                found.fix,
                &impact.join(" "),
                &created.unwrap_or_default(),
                &age.map(|days| days.to_string()).unwrap_or_default(),
                found.size.as_deref().unwrap_or_default(),
                &found.summary,
            ];
            writer.write_record(cells.map(as_text))?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet runs a cell that begins like a formula. In some languages it also splits cells at a semicolon.
fn as_text(cell: &str) -> String {
    let guard = |part: &str| {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    visible(cell).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::as_text;

    #[test]
    fn no_cell_can_become_a_formula() {
        let cells = ["=1+1", " @SUM(A1)", "a;-2", "\t=1", "a-b"].map(as_text);
        assert_eq!(cells, ["'=1+1", "' @SUM(A1)", "a;'-2", "\\t=1", "a-b"]);
    }
}
