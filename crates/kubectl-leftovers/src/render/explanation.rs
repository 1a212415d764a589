//! What `explain` prints.

use leftovers_core::analysis::Confidence;
use leftovers_core::manifests::Problem;
use leftovers_core::report::{Explanation, Finding};

use super::columns::room;
use super::style::BOLD;
use super::summary::OUTAGES;
use super::text::{Line, suggest};

/// `arguments` name the object to another command. Only a `live` cluster has anything to remove.
pub(crate) fn explanation(explanation: &Explanation, arguments: &[Vec<String>], live: bool) -> Vec<Line> {
    let Explanation {
        object,
        finding,
        outage,
        cleared_by,
        installations,
        owners,
        users,
        termination,
        blockers,
    } = explanation;
    let mut lines = vec![Line::styled(BOLD, &object.to_string()).then(&verdict(explanation))];
    let mut section = |title: &str, entries: Vec<String>, if_empty: Option<&str>| {
        let entries =
            if entries.is_empty() { if_empty.map(str::to_owned).into_iter().collect() } else { entries };
        if !entries.is_empty() {
            lines.extend([Line::default(), Line::styled(BOLD, title)]);
            lines.extend(entries.iter().map(|entry| Line::plain(entry).indented()));
        }
    };

    if let Some(outage) = outage.as_ref().filter(|_| finding.is_none() && termination.is_none()) {
        section(
            OUTAGES,
            vec![outage.message.clone(), outage.remedy.clone()]
                .into_iter()
                .filter(|line| *line != suggest("explain", arguments))
                .collect(),
            None,
        );
    }
    if termination.is_some() {
        section(
            "Blocked by",
            blockers.iter().map(|blocker| blocker.why.clone()).collect(),
            Some("nothing that was read"),
        );
    }
    if let Some(finding) = finding {
        let impact = finding.impact.iter().map(|impact| format!("{}: {}", impact.kind, impact.message));
        section("Impact", impact.collect(), None);
        section("Evidence", finding.evidence.iter().map(ToString::to_string).collect(), None);
        let doubts = finding.doubts.iter().map(ToString::to_string);
        section("Guards", doubts.collect(), Some("none holds it back"));
        section("Takes along", finding.cascade.iter().map(ToString::to_string).collect(), None);
    } else if termination.is_none() {
        section(
            "Because",
            cleared_by.clone(),
            Some("nothing that it depends on is gone, and unused is no evidence"),
        );
    }
    section("Installation", installations.clone(), Some("none"));
    section("Owners", owners.clone(), Some("none"));
    section("Users", users.clone(), Some("none"));

    match (termination, finding) {
        (Some(termination), _) => {
            let can_act = blockers.iter().any(|blocker| blocker.removable.is_some());
            section("To free it", can_act.then(|| suggest("unstick", arguments)).into_iter().collect(), None);
            let forced =
                termination.awaits_a_controller.then(|| suggest("unstick --drop-finalizers", arguments));
            section("To free it without its controller", forced.into_iter().collect(), None);
        }
        (None, Some(finding)) if live => {
            let title =
                if finding.keeps_object { "To take that out, and leave the rest" } else { "To remove it" };
            section(title, vec![suggest("clean", arguments)], None);
        }
        _ => {}
    }
    lines
}

fn verdict(explanation: &Explanation) -> String {
    let leftover = |Finding { confidence, owner, rule, summary, .. }: &Finding| {
        format!("a {confidence} leftover of {owner} ({rule}): {summary}")
    };
    match (&explanation.termination, &explanation.finding) {
        (Some(termination), finding) => {
            let state = if termination.is_stuck { "is stuck in" } else { "has been in" };
            let also = finding.as_ref().map(|finding| format!(", and is {}", leftover(finding)));
            format!(" {state} Terminating since {}{}", termination.since, also.unwrap_or_default())
        }
        (None, Some(finding)) if finding.confidence == Confidence::Hint => {
            format!(" is no leftover, but looks unused: {}", finding.summary)
        }
        (None, Some(finding)) => {
            format!(" {} {}", if finding.keeps_object { "has" } else { "is" }, leftover(finding))
        }
        (None, None) => " is not a leftover".to_owned(),
    }
}

/// What is wrong, and the one command to run. `remedies` has the command for each problem.
pub(crate) fn diagnosis(heading: &str, problems: &[Problem], remedies: &[String]) -> Vec<Line> {
    let mut lines = vec![Line::plain(heading)];
    for problem in problems {
        lines.extend([Line::default(), Line::styled(BOLD, &problem.object.to_string())]);
        lines.extend(Line::plain(&problem.message).wrapped(room(2)).into_iter().map(Line::indented));
    }
    if let Some(remedy) = remedies.first() {
        let title = if remedies.len() > 1 { "To begin with the first" } else { "To go on" };
        lines.extend([Line::default(), Line::styled(BOLD, title), Line::plain(remedy).indented()]);
    }
    lines
}
