//! No plan of any command deletes an object with an owner, a user or a keep mark that stays.

mod model;

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use leftovers_core::analysis::{Analysis, Confidence, Scope, Settings};
use leftovers_core::formats::SavedPlan;
use leftovers_core::model::ObjectKey;
use leftovers_core::plan::{
    Action, Adoption, HeldLock, LockRelease, Plan, ReleaseStep, Selection, Subject, Uninstall, Unstick,
    WriteCommand, plan_clean, plan_uninstall, plan_unstick,
};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;
use serde_json::json;

use self::model::{Keep, Model, WIDGET, models};
use crate::fixture::{Fixture, key, now, settings};
use crate::plans::selection;
use crate::unsticking::CONTROLLER;

/// What the person who runs the command says, besides the command itself.
#[derive(Clone, Debug)]
struct Choices {
    first: Index,
    second: Index,
    delete_data: bool,
    /// They may not list this kind.
    hidden: Option<&'static str>,
}

struct Planned {
    plan: Plan,
    /// Naming an object waives its own owners, its users and another tool's keep mark, at most.
    named: Option<usize>,
}

/// Checks each plan against the model, and that the plans deleted enough for that to mean something.
fn holds_for(command: impl Fn(&Model, &Fixture, &Choices) -> Option<Planned>) {
    let hidden =
        prop::option::weighted(0.2, prop::sample::select(vec!["Deployment", "RoleBinding", "Namespace"]));
    let choices = (any::<[Index; 2]>(), any::<bool>(), hidden)
        .prop_map(|([first, second], delete_data, hidden)| Choices { first, second, delete_data, hidden });
    let seed = crate::fixture::seed();
    let config =
        ProptestConfig { cases: 600, rng_seed: seed, failure_persistence: None, ..ProptestConfig::default() };
    let deletions = Cell::new(0);
    let result = TestRunner::new(config).run(&(models(), choices), |(model, choices)| {
        let whole = model.fixture();
        let seen = choices.hidden.map_or(whole.clone(), |kind| whole.hiding(&key(&format!("{kind}//")).kind));
        if let Some(planned) = command(&model, &seen, &choices) {
            deletions.set(deletions.get() + check(&model, &planned, &choices)?);
        }
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("with the seed {seed:?}: {failure}"));
    assert!(deletions.get() >= 50, "only {} objects were deleted", deletions.get());
}

fn check(
    model: &Model,
    Planned { plan, named }: &Planned,
    choices: &Choices,
) -> Result<usize, TestCaseError> {
    let gone = model.removed_by(plan);
    let shown: HashSet<_> =
        plan.removals().flat_map(Action::objects).map(|object| object.uid.as_str()).collect();
    // A plan that cannot see every child has to say so.
    let admits_more =
        choices.hidden.is_some() && plan.actions.iter().any(|action| action.irreversible.is_some());
    let shown_places: BTreeSet<_> =
        model.places().filter(|place| shown.contains(model.uid(*place).as_str())).collect();
    prop_assert!(
        gone == shown_places || (admits_more && gone.is_superset(&shown_places)),
        "{gone:?} went, by {plan:#?}"
    );

    for place in shown_places {
        let (object, uid) = (&model.0[place], model.uid(place));
        prop_assert!(object.keep != Keep::Ours && object.kind != "Node", "{uid} must never go");
        if *named == Some(place) {
            continue;
        }
        prop_assert!(choices.delete_data || !object.holds_data(), "{uid} is data");
        let is_copy = named.is_some_and(|named| model.0[named].keep == Keep::Helms);
        prop_assert!(object.keep == Keep::No || is_copy, "{uid} has a keep mark");
        let users = model.places().filter(|user| model.0[*user].uses.contains(&place));
        for user in users.filter(|user| !gone.contains(user)) {
            // Naming an object also takes on the risk that its children have users which cannot be read.
            let is_unseen = choices.hidden == Some(model.0[user].kind);
            prop_assert!(
                is_unseen && (named.is_some() || is_in_a_named_namespace(plan, object.namespace)),
                "{} uses {uid}",
                model.uid(user)
            );
        }
        // Kubernetes goes by references alone, and a mark on a child is often a copy.
        let is_collected =
            !object.owners.is_empty() && object.owners.iter().all(|owner| gone.contains(owner));
        if !is_collected && !is_in_a_named_namespace(plan, object.namespace) {
            let owners = object.owners.iter().chain(&object.marked_owner);
            prop_assert!(owners.into_iter().all(|owner| gone.contains(owner)), "an owner of {uid} stays");
        }
    }
    Ok(gone.len())
}

fn is_in_a_named_namespace(plan: &Plan, namespace: &str) -> bool {
    plan.actions.iter().any(|action| action.object.kind == "Namespace" && action.object.name == namespace)
}

fn of_kind(model: &Model, kind: &str, choice: Index) -> Option<usize> {
    let places: Vec<_> = model.places().filter(|place| model.0[*place].kind == kind).collect();
    (!places.is_empty()).then(|| *choice.get(&places))
}

fn clean(
    fixture: &Fixture,
    settings: &Settings,
    selection: Selection,
    choices: &Choices,
    named: Option<usize>,
) -> Planned {
    let selection = Selection { delete_data: choices.delete_data, ..selection };
    Planned { plan: plan_clean(&Analysis::new(&fixture.inventory(), settings), &selection), named }
}

fn uninstall(
    fixture: &Fixture,
    subject: Subject,
    unfinished: HashSet<String>,
    choices: &Choices,
    named: Option<usize>,
) -> Option<Planned> {
    let uninstall = Uninstall {
        subject,
        unfinished,
        include_likely: false,
        delete_data: choices.delete_data,
        drop_finalizers: false,
    };
    let footprint =
        plan_uninstall(&Analysis::new(&fixture.inventory(), &Settings::default()), &uninstall).ok()?;
    Some(Planned { plan: footprint.schedule.plan(), named })
}

#[test]
fn in_a_default_clean() {
    holds_for(|_, fixture, choices| Some(clean(fixture, &settings(), selection(), choices, None)));
}

#[test]
fn in_a_clean_of_likely_findings() {
    let likely = || Selection { at_least: Confidence::Likely, ..selection() };
    holds_for(|_, fixture, choices| Some(clean(fixture, &settings(), likely(), choices, None)));
}

#[test]
fn in_a_clean_by_name() {
    holds_for(|model, fixture, choices| {
        let place = choices.first.index(model.0.len());
        let selection = Selection { named: vec![key(&model.uid(place))], ..selection() };
        Some(clean(fixture, &settings(), selection, choices, Some(place)))
    });
}

#[test]
fn in_the_controller() {
    let config = format!(
        "{{rules: {{expired: true}}, removeUnattended: [{{rule: expired, kinds: [Deployment, Secret, Node, {WIDGET}]}}]}}"
    );
    let settings = Settings { config: serde_saphyr::from_str(&config).unwrap(), ..settings() };
    holds_for(|_, fixture, choices| {
        Some(clean(fixture, &settings, Selection { unattended: true, ..selection() }, choices, None))
    });
}

#[test]
fn in_the_uninstall_of_a_workload() {
    holds_for(|model, fixture, choices| {
        let target = of_kind(model, "Deployment", choices.first)?;
        uninstall(
            fixture,
            Subject::Objects(vec![key(&model.uid(target))]),
            HashSet::new(),
            choices,
            Some(target),
        )
    });
}

#[test]
fn in_the_uninstall_of_a_namespace() {
    holds_for(|_, fixture, choices| {
        uninstall(fixture, Subject::Objects(vec![key("Namespace//apps")]), HashSet::new(), choices, None)
    });
}

#[test]
fn in_the_uninstall_of_a_selector() {
    let scope = Scope { selector: "app=edge".parse().unwrap(), ..Scope::default() };
    holds_for(|_, fixture, choices| {
        uninstall(fixture, Subject::Matching(scope.clone()), HashSet::new(), choices, None)
    });
}

#[test]
fn in_the_uninstall_of_an_installation() {
    holds_for(|_, fixture, choices| {
        let listed = Analysis::new(&fixture.inventory(), &Settings::default()).overview().installations;
        let name = (!listed.is_empty()).then(|| choices.first.get(&listed).name.clone())?;
        uninstall(fixture, Subject::Installations(vec![name]), HashSet::new(), choices, None)
    });
}

#[test]
fn in_an_uninstall_that_goes_on_from_any_earlier_run() {
    holds_for(|model, fixture, choices| {
        let unfinished =
            model.places().skip(choices.first.index(model.0.len())).map(|place| model.uid(place));
        uninstall(
            fixture,
            Subject::Objects(vec![key("Deployment/apps/removed")]),
            unfinished.collect(),
            choices,
            None,
        )
    });
}

#[test]
fn in_an_adoption() {
    holds_for(|model, fixture, choices| {
        let [old, new] = [choices.first, choices.second].map(|choice| choice.index(model.0.len()));
        let (inventory, settings) = (fixture.inventory(), Settings::default());
        let object = |place| inventory.get(&key(&model.uid(place))).map(Into::into);
        let adoption = Adoption {
            child_kinds: Vec::new(),
            from: vec![object(old)?],
            to: object(new)?,
            controller: false,
            dry_run_errors: HashMap::new(),
        };
        let analysis = Analysis::new(&inventory, &settings);
        let moves = adoption.moves(&analysis).actions;
        let is_moved = |place: &usize| moves.iter().any(|action| action.object.uid == model.uid(*place));
        assert!(model.places().filter(is_moved).all(|place| model.0[place].keep == Keep::No));

        let plan = adoption.retirements(&analysis, &moves);
        let is_used = model.0.iter().any(|user| user.uses.contains(&old));
        assert!(plan.actions.is_empty() || (!is_used && model.0[old].keep == Keep::No));
        Some(Planned { plan, named: Some(old) })
    });
}

#[test]
fn in_a_release() {
    holds_for(|model, fixture, choices| {
        let lease = of_kind(model, "Lease", choices.first)?;
        let object = fixture.objects.iter().find(|object| object["metadata"]["uid"] == model.uid(lease))?;
        let step = LockRelease::new(None, Duration::ZERO).next(
            &HeldLock::of(object)?,
            &fixture.inventory(),
            Duration::ZERO,
        );
        let ReleaseStep::Act(plan) = step else { return None };
        assert_eq!(model.0[lease].keep, Keep::No);
        Some(Planned { plan, named: Some(lease) })
    });
}

/// The same cluster, with a finalizer on each object for which `is_held` holds. Those are deleted if `is_stuck`.
fn with_finalizers(fixture: &Fixture, is_stuck: bool, is_held: impl Fn(&str) -> bool) -> Fixture {
    let mut fixture = fixture.clone();
    let all = fixture.objects.iter_mut().map(|object| &mut object["metadata"]);
    for metadata in all.filter(|metadata| metadata["uid"].as_str().is_some_and(&is_held)) {
        metadata["finalizers"] = json!(["example.com/cleanup"]);
        metadata["deletionTimestamp"] = json!(is_stuck.then(|| now() - jiff::SignedDuration::from_hours(1)));
    }
    fixture
}

/// Plans to free the object at `place`, which is made to hang on a finalizer.
fn unstick(
    model: &Model,
    fixture: &Fixture,
    place: usize,
    choices: &Choices,
    drop_finalizers: bool,
) -> Option<Planned> {
    let inventory = with_finalizers(fixture, true, |uid| uid == model.uid(place)).inventory();
    let object = inventory.get(&key(&model.uid(place)))?.into();
    let unstick = Unstick { objects: vec![object], drop_finalizers, delete_data: choices.delete_data };
    Some(Planned {
        plan: plan_unstick(&Analysis::new(&inventory, &settings()), &unstick).plan,
        named: Some(place),
    })
}

#[test]
fn in_an_unstick() {
    holds_for(|model, fixture, choices| {
        // A Node that someone has deleted may lose its finalizer.
        let place =
            Some(choices.first.index(model.0.len())).filter(|place| model.0[*place].kind != "Node")?;
        unstick(model, fixture, place, choices, false)
    });
}

#[test]
fn in_an_unstick_that_drops_the_finalizer_of_a_controller() {
    let controller = Fixture::parse(&CONTROLLER.replace("gadgets", "widgets"));
    holds_for(|model, fixture, choices| {
        let (place, mut fixture) = (of_kind(model, WIDGET, choices.first)?, fixture.clone());
        let readable =
            controller.objects.iter().filter(|object| !fixture.hidden.contains(&ObjectKey::of(object).kind));
        fixture.objects.extend(readable.cloned());
        assert!(unstick(model, &fixture, place, choices, false)?.plan.actions.is_empty());
        unstick(model, &fixture, place, choices, true)
    });
}

fn uninstall_of_the_edge(choices: &Choices, drop_finalizers: bool) -> Uninstall {
    Uninstall {
        subject: Subject::Matching(Scope { selector: "app=edge".parse().unwrap(), ..Scope::default() }),
        unfinished: HashSet::new(),
        include_likely: true,
        delete_data: choices.delete_data,
        drop_finalizers,
    }
}

#[test]
fn in_an_uninstall_that_drops_finalizers() {
    let drops = Cell::new(0);
    holds_for(|_, fixture, choices| {
        let (inventory, settings) = (
            with_finalizers(fixture, false, |uid| !uid.starts_with("Namespace/")).inventory(),
            Settings::default(),
        );
        let analysis = Analysis::new(&inventory, &settings);
        let plan = |drop| {
            Some(plan_uninstall(&analysis, &uninstall_of_the_edge(choices, drop)).ok()?.schedule.plan())
        };
        let dropping =
            |plan: &Plan| plan.actions.iter().filter(|action| action.drop_finalizers.is_some()).count();
        assert_eq!(dropping(&plan(false)?), 0);
        let plan = plan(true)?;
        drops.set(drops.get() + dropping(&plan));
        Some(Planned { plan, named: None })
    });
    assert!(drops.get() >= 50, "only {} finalizers were dropped", drops.get());
}

/// The plan is saved before the objects gain their users and keep marks, and a reviewer deletes one of its actions.
/// No version changes meanwhile, so only the gate stands between the file and a wrong deletion.
fn apply(model: &Model, fixture: &Fixture, choices: &Choices, command: &WriteCommand) -> Option<Planned> {
    let (earlier, mut settings) =
        (model.without_users_and_marks().fixture().inventory(), Settings::default());
    let mut saved =
        SavedPlan::new(&Analysis::new(&earlier, &settings), command, Vec::new(), &[], ToString::to_string);
    let dropped = (!saved.actions.is_empty())
        .then(|| saved.actions.remove(choices.first.index(saved.actions.len())))?;

    let (inventory, command) = (fixture.inventory(), saved.command());
    if command.narrow_to(&saved.actions, &inventory, &mut settings).holding == 0 {
        return None;
    }
    let analysis = Analysis::new(&inventory, &settings);
    let plan = match &command {
        WriteCommand::Clean(selection) => plan_clean(&analysis, selection),
        WriteCommand::Uninstall { uninstall, .. } => {
            plan_uninstall(&analysis, uninstall).unwrap().schedule.plan()
        }
        other => unreachable!("{other:?}"),
    };
    let shown: HashSet<_> = saved
        .actions
        .iter()
        .flat_map(|listed| {
            listed.takes_along.values().chain(listed.may_take_along.values()).chain([&listed.object.uid])
        })
        .collect();
    for action in &plan.actions {
        assert!(
            action.object != dropped.object
                && action.objects_at_stake().all(|object| shown.contains(&object.uid)),
            "{action:?}"
        );
    }
    Some(Planned { plan, named: None })
}

#[test]
fn in_the_apply_of_a_clean() {
    holds_for(|model, fixture, choices| {
        let selection =
            Selection { at_least: Confidence::Likely, delete_data: choices.delete_data, ..selection() };
        apply(model, fixture, choices, &WriteCommand::Clean(selection))
    });
}

#[test]
fn in_the_apply_of_an_uninstall() {
    holds_for(|model, fixture, choices| {
        let uninstall = uninstall_of_the_edge(choices, false);
        apply(model, fixture, choices, &WriteCommand::Uninstall { uninstall, name: String::new() })
    });
}
