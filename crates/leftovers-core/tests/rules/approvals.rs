//! Whether an approved plan still holds at a later reading.

use std::collections::{HashMap, HashSet};

use leftovers_core::analysis::{Analysis, Confidence};
use leftovers_core::formats::SavedPlan;
use leftovers_core::inventory::Inventory;
use leftovers_core::plan::{
    Adoption, RefusalCode, Refused, Selection, Stage, Subject, Uninstall, Unstick, WriteCommand,
    approve_clean, confirm_clean, confirm_uninstall, confirm_unstick, plan_clean, plan_uninstall,
    plan_unstick,
};
use serde_json::json;

use crate::fixture::{Fixture, key, settings};
use crate::plans::selection;

const LEFTOVER: &str =
    "- {object: ConfigMap/apps/old, annotations: {leftovers/owner: Deployment.apps/apps/gone}}\n";

fn likely() -> Selection {
    Selection { at_least: Confidence::Likely, ..selection() }
}

/// A child of `owner` that may go with it, but need not, since nothing is known of its second owner.
fn uncertain_child_of(owner: &str) -> String {
    format!("- {{object: ConfigMap/apps/child, owners: [{owner}, Profile.hub.example.com//base]}}\n")
}

fn inventory(yaml: &str) -> Inventory {
    Fixture::parse(yaml).inventory()
}

fn codes(refused: &[Refused]) -> Vec<RefusalCode> {
    refused.iter().map(|refused| refused.reason.code).collect()
}

fn save(yaml: &str, command: &WriteCommand) -> SavedPlan {
    SavedPlan::new(
        &Analysis::new(&inventory(yaml), &settings()),
        command,
        Vec::new(),
        &[],
        ToString::to_string,
    )
}

/// How many actions of `saved` hold, and why the others are skipped.
fn apply(saved: &SavedPlan, yaml: &str) -> (usize, Vec<RefusalCode>) {
    let recheck = saved.command().narrow_to(&saved.actions, &inventory(yaml), &mut settings());
    (recheck.holding, codes(&recheck.skipped))
}

#[test]
fn a_clean_stops_for_a_new_child_that_only_may_go_along() {
    let with_child = format!("{LEFTOVER}{}", uncertain_child_of("ConfigMap/apps/old"));
    let (before, after, settings) = (inventory(LEFTOVER), inventory(&with_child), settings());
    let (before, after) = (Analysis::new(&before, &settings), Analysis::new(&after, &settings));
    let mut shown = plan_clean(&after, &likely());
    assert_eq!((shown.actions[0].cascade.len(), shown.actions[0].may_cascade.len()), (0, 1));
    assert_eq!(confirm_clean(&after, &likely(), &approve_clean(&shown)).actions.len(), 1);

    shown = plan_clean(&before, &likely());
    let confirmed = confirm_clean(&after, &likely(), &approve_clean(&shown));
    assert_eq!((confirmed.actions.len(), codes(&confirmed.left_out)), (0, vec![RefusalCode::NewDependent]));

    let command = WriteCommand::Clean(likely());
    assert_eq!(apply(&save(LEFTOVER, &command), &with_child), (0, vec![RefusalCode::NewDependent]));
    assert_eq!(apply(&save(&with_child, &command), &with_child), (1, vec![]));
}

#[test]
fn an_unstick_stops_for_a_new_child_that_only_may_go_along() {
    let stuck =
        "- {object: Gadget.example.com/apps/stuck, deleted: true, finalizers: [example.com/cleanup]}\n";
    let with_child = format!("{stuck}{}", uncertain_child_of("Gadget.example.com/apps/stuck"));
    let (before, after, settings) = (inventory(stuck), inventory(&with_child), settings());
    let object = before.get(&key("Gadget.example.com/apps/stuck")).unwrap().into();
    let unstick = Unstick { objects: vec![object], drop_finalizers: false, delete_data: false };
    let approved = plan_unstick(&Analysis::new(&before, &settings), &unstick).approval;
    let confirmed = confirm_unstick(&Analysis::new(&after, &settings), &unstick, &approved);
    assert_eq!((confirmed.actions.len(), codes(&confirmed.left_out)), (0, vec![RefusalCode::NewDependent]));
}

#[test]
fn an_uninstall_stops_for_a_new_child_that_only_may_go_along() {
    let operator = "- {object: Deployment/apps/operator}\n";
    let with_child = format!("{operator}{}", uncertain_child_of("Deployment/apps/operator"));
    let uninstall = Uninstall {
        subject: Subject::Objects(vec![key("Deployment/apps/operator")]),
        unfinished: HashSet::new(),
        include_likely: false,
        delete_data: false,
        drop_finalizers: false,
    };
    let (before, after, settings) = (inventory(operator), inventory(&with_child), settings());
    let (before, after) = (Analysis::new(&before, &settings), Analysis::new(&after, &settings));

    let schedule = plan_uninstall(&before, &uninstall).unwrap().schedule;
    let refusal = confirm_uninstall(&after, &uninstall, schedule.approval()).unwrap_err();
    assert_eq!(refusal.code, RefusalCode::NewDependent, "{refusal}");
    let due = schedule.due(&after, Stage::Workloads);
    assert_eq!((due.actions.len(), codes(&due.left_out)), (0, vec![RefusalCode::NewDependent]));

    let schedule = plan_uninstall(&after, &uninstall).unwrap().schedule;
    assert_eq!(schedule.plan().actions[0].may_cascade.len(), 1);
    assert!(confirm_uninstall(&after, &uninstall, schedule.approval()).is_ok());
    assert_eq!(schedule.due(&after, Stage::Workloads).actions.len(), 1);
}

#[test]
fn a_retirement_stops_for_a_new_dependent() {
    let owners = "- {object: Service/apps/old}\n- {object: ConfigMap/apps/new}\n";
    let (before, settings) = (inventory(owners), settings());
    let after = inventory(&format!("{owners}- {{object: Endpoints/apps/old}}"));
    let [from, to] =
        ["Service/apps/old", "ConfigMap/apps/new"].map(|name| before.get(&key(name)).unwrap().into());
    let adoption = Adoption {
        from: vec![from],
        to,
        controller: false,
        child_kinds: Vec::new(),
        dry_run_errors: HashMap::new(),
    };
    let approved = Adoption::approve(&adoption.plan(&Analysis::new(&before, &settings), true));
    let confirm = |reading| adoption.confirm_retirements(&Analysis::new(reading, &settings), &approved);
    assert_eq!(confirm(&before).actions.len(), 1);
    assert_eq!(
        (confirm(&after).actions.len(), codes(&confirm(&after).left_out)),
        (0, vec![RefusalCode::NewDependent])
    );
}

/// Its finding has two doubts: its kind and, for an `age` under ten minutes, its age.
fn claim(age: u32, labels: &str) -> String {
    format!(
        "- {{object: PersistentVolumeClaim/apps/data, age: {age}, labels: {{{labels}}}, annotations: {{leftovers/owner: Deployment.apps/apps/gone}}}}"
    )
}

/// Brings a doubt that the gate does not mind. A fixture's `resourceVersion` stays the same whatever its labels are.
const BEING_RESTORED: &str = "velero.io/restore-name: nightly";

fn assert_that_only_a_new_doubt_stops(saved: &SavedPlan) {
    assert_eq!(apply(saved, &claim(60, "")), (1, vec![]));
    assert_eq!(apply(saved, &claim(3600, "")), (1, vec![]));
    assert_eq!(apply(saved, &claim(60, BEING_RESTORED)), (0, vec![RefusalCode::NewDoubt]));
    // One doubt has lapsed and another has come, so there are as many as the plan shows.
    assert_eq!(apply(saved, &claim(3600, BEING_RESTORED)), (0, vec![RefusalCode::NewDoubt]));
}

#[test]
fn a_saved_plan_survives_a_rewording_and_not_a_new_doubt() {
    let mut file =
        json!(save(&claim(60, ""), &WriteCommand::Clean(Selection { delete_data: true, ..likely() })));
    let action = &mut file["actions"][0];
    assert_eq!(
        action["doubtCodes"],
        json!([{"code": "unsafe-kind", "subject": "PersistentVolumeClaim"}, {"code": "recently-written"}])
    );
    (action["doubts"], action["warnings"]) = (json!(["in other", "words"]), json!(["and so is this"]));
    assert_that_only_a_new_doubt_stops(&serde_json::from_value(file.clone()).unwrap());

    file["actions"][0]["doubtCodes"][0]["subject"] = json!("Secret");
    assert_eq!(
        apply(&serde_json::from_value(file).unwrap(), &claim(60, "")),
        (0, vec![RefusalCode::NewDoubt])
    );
}

#[test]
fn a_plan_without_codes_survives_a_rewording_and_not_a_new_doubt() {
    let stored: SavedPlan = serde_saphyr::from_str(include_str!("stored/without-codes.plan.yaml")).unwrap();
    let today = save(&claim(60, ""), &stored.command());
    assert_ne!(stored.actions[0].doubts, today.actions[0].doubts);
    assert_that_only_a_new_doubt_stops(&stored);
}
