//! Plans, as they are shown before anything is changed.

use std::collections::{BTreeSet, HashMap};
use std::io;

use leftovers_core::{Action, Change, Footprint, LeftOut, ObjectRef, Plan, Stage};

use super::style::{DIM, RED};
use super::table::{self, Row};
use super::text::{Line, count};

fn title(what: &str, plan: &Plan) -> Line {
    Line::plain(&format!("Plan for {}: {what}", plan.cluster.server))
}

pub(crate) fn left_out<'a>(label: &'a str, objects: &'a [LeftOut]) -> impl Iterator<Item = Line> {
    objects.iter().map(move |left| Line::plain(&format!("{label}: {}: {}", left.object, left.reason)))
}

fn warning(action: &Action) -> Option<Line> {
    action.irreversible.as_ref().map(|why| Line::styled(RED, "cannot be fully undone: ").then(why))
}

pub(crate) fn cleaning(plan: &Plan) -> io::Result<Vec<Line>> {
    let rows = plan.actions.iter().filter_map(|action| {
        let finding = action.finding.as_ref()?;
        let mut details = [table::doubts(finding), table::cascade(finding, true)].concat();
        if let Change::RemoveFinalizers(finalizers) = &action.change {
            details.push(table::detail("removes finalizers", &finalizers.join(", ")));
        }
        details.extend(warning(action));
        Some(Row { finding, details })
    });
    let heading = (!plan.actions.is_empty())
        .then(|| title(&format!("remove {}", count(plan.deletions(), "object")), plan));
    Ok(heading
        .into_iter()
        .chain(table::table(rows.collect())?)
        .chain(left_out("Left out", &plan.left_out))
        .collect())
}

pub(crate) fn adoption(plan: &Plan, new_owner: &ObjectRef) -> Vec<Line> {
    let mut lines = vec![title(
        &format!("give {} to {new_owner}", count(plan.actions.len() - plan.removals().count(), "object")),
        plan,
    )];
    for action in &plan.actions {
        let verb = if matches!(action.change, Change::SetOwners(_)) { "move" } else { "retire" };
        lines.push(Line::plain(&format!("{verb} {}", action.object)).indented());
        let along =
            action.cascade.iter().map(|dependent| table::detail("takes along", &dependent.to_string()));
        lines.extend(along.chain(warning(action)).map(|line| line.indented().indented()));
    }
    lines.extend(left_out("Left out", &plan.left_out).chain([Line::default()]));
    lines
}

/// `objects` also counts those that need no change.
pub(crate) fn restoration(plan: &Plan, backup: &str, objects: usize) -> Vec<Line> {
    let what = format!("restore {} of {} from backup {backup}", plan.actions.len(), count(objects, "object"));
    let describe = |action: &Action| {
        let verb = match action.change {
            Change::Create { .. } => "create",
            Change::SetOwners(_) => "move back",
            _ => "finish",
        };
        Line::plain(&format!("{verb} {}", action.object)).indented()
    };
    let listed = plan.actions.iter().map(describe).chain(left_out("Left out", &plan.left_out));
    [title(&what, plan)].into_iter().chain(listed).chain([Line::default()]).collect()
}

pub(crate) fn footprint(footprint: &Footprint, plan: &Plan) -> Vec<Line> {
    let actions: HashMap<_, _> = plan.actions.iter().map(|action| (&action.object.uid, action)).collect();
    // Drawn from the bottom, where it is known whether a later sibling needs the line to go on.
    let (mut lines, mut continues) = (Vec::new(), Vec::new());
    for branch in footprint.tree.iter().rev() {
        continues.resize(branch.depth + 1, false);
        let rail = |(level, goes_on): (usize, &bool)| match (level == branch.depth, goes_on) {
            (true, true) => "├─ ",
            (true, false) => "└─ ",
            (false, true) => "│  ",
            (false, false) => "   ",
        };
        let rails: String = continues.iter().enumerate().skip(1).map(rail).collect();
        continues[branch.depth] = true;
        let is_final = actions.get(&branch.object.uid).is_some_and(|action| action.irreversible.is_some());
        let line = Line::plain(&format!("{rails}{}  ", branch.object)).then_styled(DIM, &branch.why);
        lines.push(if is_final { line.then_styled(RED, "; cannot be fully undone") } else { line });
    }
    lines.push(title(&format!("remove {}", count(plan.deletions(), "object")), plan));
    lines.reverse();

    let order: Vec<_> = footprint.schedule.stages().into_iter().map(describe).collect();
    lines.extend([Line::default(), Line::plain(&format!("Order: {}.", order.join(", then ")))]);
    let at_risk: BTreeSet<_> =
        plan.actions.iter().flat_map(|action| &action.may_cascade).map(ObjectRef::key).collect();
    lines.extend(
        at_risk
            .iter()
            .map(|key| Line::plain(&format!("May go too: {key}: no other owner is sure to keep it"))),
    );
    lines.extend(left_out("Kept", &footprint.kept));
    lines
}

fn describe(stage: Stage) -> &'static str {
    match stage {
        Stage::Instances => "custom resources",
        Stage::Subscriptions => "Subscriptions",
        Stage::Webhooks => "webhooks and APIServices",
        Stage::Workloads => "workloads and their Pods",
        Stage::Remains => "locks, Services, roles and the like",
        Stage::Storage => "CRDs and volumes",
        Stage::Namespaces => "Namespaces",
    }
}
