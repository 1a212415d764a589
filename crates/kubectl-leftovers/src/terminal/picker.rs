//! `clean -i`: choosing among a plan's actions, one installation at a time.

use std::collections::HashSet;

use anyhow::Result;
use leftovers_core::analysis::Confidence;
use leftovers_core::plan::{Action, Plan};
use leftovers_core::report::Overview;

use super::prompt::confirm;
use super::streams::print_to_stderr;
use crate::render::{count, plans, table, visible};

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    All,
    None,
    Certain,
    Each,
    Why,
    Done,
}

const ANSWERS: [(&str, Answer); 6] = [
    ("yes", Answer::All),
    ("no", Answer::None),
    ("certain only", Answer::Certain),
    ("each in turn", Answer::Each),
    ("why", Answer::Why),
    ("quit picking", Answer::Done),
];

/// The UIDs of the objects that the person picks.
pub(crate) fn pick(plan: &Plan, overview: &Overview) -> Result<HashSet<String>> {
    let mut offered: Vec<_> =
        plan.actions.iter().filter_map(|action| Some((action, action.finding.as_ref()?))).collect();
    table::sort_by_harm(&mut offered, |(_, finding)| finding);
    let groups: Vec<_> = offered.chunk_by(|(_, one), (_, other)| table::are_grouped(one, other)).collect();
    let mut picked = HashSet::new();
    for (number, group) in (1..).zip(&groups) {
        let (actions, findings): (Vec<_>, Vec<_>) = group.iter().copied().unzip();
        let name = findings.first().map(|finding| finding.owner.as_str()).unwrap_or_default();
        let state =
            overview.installations.iter().find(|one| one.name == name).map(|one| format!(" ({})", one.state));
        let question = format!(
            "({number}/{}) Pick {} of {name}{}?",
            groups.len(),
            count(actions.len(), "finding"),
            state.unwrap_or_default()
        );
        let mut has_asked_why = false;
        let answer = loop {
            plans::to_pick_from(&actions, has_asked_why).iter().for_each(print_to_stderr);
            match ask(&question)? {
                Answer::Why => has_asked_why = true,
                answer => break answer,
            }
        };
        for action in actions {
            if is_picked(action, answer)? {
                picked.insert(action.object.uid.clone());
            }
        }
        if answer == Answer::Done {
            break;
        }
    }
    Ok(picked)
}

fn is_picked(action: &Action, answer: Answer) -> Result<bool> {
    Ok(match answer {
        Answer::All => true,
        Answer::None | Answer::Why | Answer::Done => false,
        Answer::Certain => action.finding.iter().all(|finding| finding.confidence == Confidence::Certain),
        Answer::Each => confirm(&format!("  Pick {}?", action.object))?,
    })
}

/// Any beginning of an answer will do, and none at all is a no.
fn ask(question: &str) -> Result<Answer> {
    let meant = |typed: &str| match typed.trim().to_lowercase().as_str() {
        "" => Some(Answer::None),
        typed => ANSWERS.iter().find(|(words, _)| words.starts_with(typed)).map(|(_, answer)| *answer),
    };
    let typed = dialoguer::Input::<String>::new()
        .with_prompt(format!("{} [{}]", visible(question), ANSWERS.map(|(words, _)| words).join(", ")))
        .allow_empty(true)
        .validate_with(|typed: &String| meant(typed).map(drop).ok_or("type y, n, c, e, w or q"))
        .interact_text()?;
    Ok(meant(&typed).unwrap_or(Answer::None))
}
