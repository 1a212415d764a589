//! What `explain` prints.

use leftovers_core::{Confidence, Explanation, ObjectKey};

use super::style::BOLD;
use super::text::Line;

/// `clean` gives the command that removes an object. Only a `live` cluster has any to remove.
pub(crate) fn explanation(
    explanation: &Explanation,
    clean: impl Fn(&ObjectKey) -> String,
    live: bool,
) -> Vec<Line> {
    let Explanation { object, finding, cleared_by, installations, owners, users, blockers } = explanation;
    let mut lines = Vec::new();
    let verdict = match finding {
        Some(f) if f.confidence == Confidence::Hint => {
            format!(" is no leftover, but looks unused: {}", f.summary)
        }
        Some(f) => format!(" is a {} leftover of {} ({}): {}", f.confidence, f.owner, f.rule, f.summary),
        None => " is not a leftover".to_owned(),
    };
    lines.push(Line::styled(BOLD, &object.to_string()).then(&verdict));
    let mut section = |title: &str, entries: Vec<String>, if_empty: Option<&str>| {
        let entries =
            if entries.is_empty() { if_empty.map(str::to_owned).into_iter().collect() } else { entries };
        if !entries.is_empty() {
            lines.extend([Line::default(), Line::styled(BOLD, title)]);
            lines.extend(entries.iter().map(|entry| Line::plain(entry).indented()));
        }
    };

    if let Some(finding) = finding {
        section("Evidence", finding.evidence.iter().map(|evidence| evidence.message.clone()).collect(), None);
        let doubts = finding.doubts.iter().map(|doubt| doubt.message.clone());
        section("Guards", doubts.collect(), Some("none holds it back"));
        section("Takes along", finding.cascade.iter().map(ToString::to_string).collect(), None);
    } else {
        section(
            "Because",
            cleared_by.clone(),
            Some("nothing that it depends on is gone, and unused is no evidence"),
        );
    }
    section("Installation", installations.clone(), Some("none"));
    section("Owners", owners.clone(), Some("none"));
    section("Users", users.clone(), Some("none"));
    section("Blocked by", blockers.iter().map(|blocker| blocker.why.clone()).collect(), None);
    section(
        "To free it",
        blockers.iter().filter_map(|blocker| blocker.removable.as_ref()).map(&clean).collect(),
        None,
    );
    section("To remove it", finding.iter().filter(|_| live).map(|_| clean(object)).collect(), None);
    lines
}
