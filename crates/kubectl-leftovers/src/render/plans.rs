//! Plans, as they are shown before anything is changed.

use std::collections::{BTreeSet, HashMap, HashSet};

use leftovers_core::inventory::Inventory;
use leftovers_core::model::kinds::NAMESPACE;
use leftovers_core::model::{ObjectRef, Patch};
use leftovers_core::plan::{
    Action, Change, Footprint, Plan, Refused, Stage, Stakes, Unstick, UnstickPlan, WriteCommand,
};
use leftovers_core::report::Branch;

use super::advice::explain;
use super::style::{DIM, RED, YELLOW};
use super::table::{self, Row};
use super::text::{Line, count};
use super::tree::tree;

fn title(what: &str, plan: &Plan) -> Line {
    Line::plain(&format!("Plan for {}: {what}", plan.cluster))
}

/// `Remove 2 objects`, `Patch 1 object`, or both, and then what matters most among those that go.
pub(crate) fn extent(plan: &Plan, inventory: &Inventory) -> String {
    let stakes = among_them(&plan.stakes(inventory));
    match (plan.deletions(), plan.actions.iter().filter(|action| action.change.is_patch()).count()) {
        (removed, 0) => format!("Remove {}{stakes}", count(removed, "object")),
        (0, patched) => format!("Patch {}", count(patched, "object")),
        (removed, patched) if stakes.is_empty() => {
            format!("Remove {} and patch {patched}", count(removed, "object"))
        }
        (removed, patched) => format!("Patch {} and remove {removed}{stakes}", count(patched, "object")),
    }
}

fn among_them(stakes: &Stakes) -> String {
    let places = match stakes.namespaces_of_custom_resources {
        0 => String::new(),
        number => format!(" in {}", count(number, "namespace")),
    };
    let counts = [
        (stakes.running_workloads, "running workload", ""),
        (stakes.namespaces, "Namespace", ""),
        (stakes.volumes, "volume", ""),
        (stakes.crds, "CRD", ""),
        (stakes.custom_resources, "custom resource", &places),
    ];
    let present = counts.into_iter().filter(|(number, ..)| *number > 0);
    match &present.map(|(number, noun, place)| count(number, noun) + place).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [only] => format!(", among them {only}"),
        [others @ .., last] => format!(", among them {} and {last}", others.join(", ")),
    }
}

/// The first line of a plan that removes or patches.
fn heading(plan: &Plan, inventory: &Inventory) -> Line {
    let mut extent = extent(plan, inventory);
    extent.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
    title(&extent, plan)
}

pub(crate) fn left_out(label: &str, refused: &[Refused], command: &WriteCommand) -> Vec<Line> {
    refused.iter().map(|left| labelled(label, &left.object, &explain(&left.reason, command))).collect()
}

fn labelled(label: &str, object: &ObjectRef, sentence: &str) -> Line {
    Line::plain(&format!("{label}: {object}: {sentence}"))
}

fn warning(action: &Action) -> Option<Line> {
    action.irreversible.as_ref().map(|why| Line::styled(RED, "cannot be fully undone: ").then(why))
}

fn row(action: &Action) -> Option<Row<'_>> {
    let finding = action.finding.as_ref()?;
    let mut details =
        [table::impact(finding, false), table::doubts(finding), table::cascade(finding, true)].concat();
    match &action.change {
        Change::RemoveFinalizers(finalizers) => {
            details.push(table::detail("removes finalizers", &finalizers.join(", ")));
        }
        Change::Patch(patch) => details.push(table::detail(patch.name(), &format!("it stays, less {patch}"))),
        _ => {}
    }
    details.extend(warning(action));
    Some(Row { finding, details })
}

/// Actions of `clean`, for a person to choose among. The evidence and the doubts come only if they ask `why`.
pub(crate) fn to_pick_from(actions: &[&Action], why: bool) -> Vec<Line> {
    let details = |action: &Action| {
        let Row { finding, details } = row(action)?;
        let short = || {
            table::impact(finding, false)
                .into_iter()
                .chain(table::cascade(finding, false))
                .chain(warning(action))
                .collect()
        };
        Some(if why { [table::evidence(finding), details].concat() } else { short() })
    };
    table::table(
        actions
            .iter()
            .filter_map(|action| Some(Row { finding: action.finding.as_ref()?, details: details(action)? }))
            .collect(),
    )
}

pub(crate) fn cleaning(plan: &Plan, inventory: &Inventory, command: &WriteCommand) -> Vec<Line> {
    let rows = plan.actions.iter().filter_map(row);
    let heading = (!plan.actions.is_empty()).then(|| heading(plan, inventory));
    heading
        .into_iter()
        .chain(table::table(rows.collect()))
        .chain(left_out("Left out", &plan.left_out, command))
        .collect()
}

pub(crate) fn unsticking(
    UnstickPlan { plan, staying, .. }: &UnstickPlan,
    target: &Unstick,
    command: &WriteCommand,
) -> Vec<Line> {
    let mut lines: Vec<_> =
        (!plan.actions.is_empty()).then(|| title(&format!("free {target}"), plan)).into_iter().collect();
    for action in &plan.actions {
        let step = match &action.change {
            Change::RemoveFinalizers(names) => {
                format!("take {} out of", Patch::RemoveFinalizer(names.clone()))
            }
            Change::Patch(patch) => format!("take {patch} out of"),
            _ => "delete".to_owned(),
        };
        lines.push(Line::plain(&format!("{step} {}", action.object)).indented());
        let unblocks = action.unblocks.iter().map(|cause| table::detail("unblocks", cause));
        // All that a namespace holds is going anyway.
        let is_closing = |name: &str| {
            target
                .objects
                .iter()
                .any(|one| one.key().kind == NAMESPACE && one.name == name && !one.uid.is_empty())
        };
        let outside = action.cascade.iter().filter(|other| !is_closing(&other.namespace));
        let along = outside.map(|dependent| table::detail("takes along", &dependent.to_string()));
        lines.extend(unblocks.chain(along).chain(warning(action)).map(|line| line.indented().indented()));
    }
    lines.extend(left_out("Left out", &plan.left_out, command));
    lines.extend(staying.iter().map(|cause| Line::styled(YELLOW, "Stays: ").then(&explain(cause, command))));
    lines
}

pub(crate) fn adoption(plan: &Plan, new_owner: &ObjectRef, command: &WriteCommand) -> Vec<Line> {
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
    lines.extend(left_out("Left out", &plan.left_out, command));
    lines.push(Line::default());
    lines
}

/// `objects` also counts those that need no change.
pub(crate) fn restoration(plan: &Plan, backup: &str, objects: usize) -> Vec<Line> {
    let what = format!("restore {} of {} from backup {backup}", plan.actions.len(), count(objects, "object"));
    let describe = |action: &Action| {
        let verb = match action.change {
            Change::Create { .. } => "create",
            Change::SetOwners(_) => "move back",
            Change::Revert(ref patch) => &format!("put {patch} back into"),
            _ => "finish",
        };
        Line::plain(&format!("{verb} {}", action.object)).indented()
    };
    let left_out =
        plan.left_out.iter().map(|left| labelled("Left out", &left.object, &left.reason.to_string()));
    let listed = plan.actions.iter().map(describe).chain(left_out);
    [title(&what, plan)].into_iter().chain(listed).chain([Line::default()]).collect()
}

pub(crate) fn footprint(
    footprint: &Footprint,
    plan: &Plan,
    inventory: &Inventory,
    command: &WriteCommand,
) -> Vec<Line> {
    let actions: HashMap<_, _> = plan.actions.iter().map(|action| (&action.object.uid, action)).collect();
    let is_final =
        |branch: &Branch| actions.get(&branch.object.uid).is_some_and(|action| action.irreversible.is_some());
    let mut lines = vec![heading(plan, inventory)];
    for (branch, line) in footprint.tree.iter().zip(tree(&footprint.tree)) {
        lines.push(if is_final(branch) { line.then_styled(RED, "; cannot be fully undone") } else { line });
    }
    let shown: HashSet<_> = footprint.tree.iter().map(|branch| &branch.object.uid).collect();
    let unshown: HashSet<_> = plan
        .actions
        .iter()
        .flat_map(Action::objects)
        .map(|object| &object.uid)
        .filter(|uid| !shown.contains(uid))
        .collect();
    if !unshown.is_empty() {
        lines.push(Line::styled(
            DIM,
            &format!("and {} that Kubernetes made for these", count(unshown.len(), "object")),
        ));
    }

    let order: Vec<_> = footprint.schedule.stages().into_iter().map(describe).collect();
    lines.extend([Line::default(), Line::plain(&format!("Order: {}.", order.join(", then ")))]);
    let at_risk: BTreeSet<_> =
        plan.actions.iter().flat_map(|action| &action.may_cascade).map(ObjectRef::key).collect();
    lines.extend(
        at_risk
            .iter()
            .map(|key| Line::plain(&format!("May go too: {key}: no other owner is sure to keep it"))),
    );
    lines.extend(plan.actions.iter().filter_map(dropped_finalizers).chain(cautions(footprint, command)));
    lines
}

fn dropped_finalizers(action: &Action) -> Option<Line> {
    let drop = action.drop_finalizers.as_ref()?;
    let when = if drop.after_waiting { ", unless its controller acts within a minute" } else { "" };
    let finalizers = Patch::RemoveFinalizer(drop.names.clone());
    Some(Line::styled(RED, "Drops: ").then(&format!("{finalizers} of {}{when}", action.object)))
}

/// What stays, and what to know, whether or not anything goes.
pub(crate) fn cautions(footprint: &Footprint, command: &WriteCommand) -> Vec<Line> {
    let warnings = footprint.warnings.iter().map(|warning| Line::styled(YELLOW, "Warning: ").then(warning));
    let traps = footprint.traps.iter().map(|trap| Line::styled(RED, "Refused: ").then(&trap.to_string()));
    let advice = (!footprint.likely.is_empty()).then(|| {
        let number = count(footprint.likely.len(), "object");
        Line::plain(&format!("To remove the {number} marked Likely too, pass --include likely."))
    });
    let likely = footprint.likely.iter().map(|left| labelled("Likely", &left.object, &left.reason));
    left_out("Kept", &footprint.kept, command)
        .into_iter()
        .chain(likely)
        .chain(advice)
        .chain(warnings)
        .chain(traps)
        .collect()
}

fn describe(stage: Stage) -> &'static str {
    match stage {
        Stage::Instances => "custom resources",
        Stage::Subscriptions => "Subscriptions",
        Stage::Installers => "what would install it again",
        Stage::Bookkeeping => "OLM's records of it",
        Stage::Webhooks => "webhooks and APIServices",
        Stage::Workloads => "workloads and their Pods",
        Stage::Remains => "locks, Services, roles and the like",
        Stage::Storage => "CRDs and volumes",
        Stage::Namespaces => "Namespaces",
    }
}
