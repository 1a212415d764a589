//! What `unstick` plans for a terminating object.

use leftovers_core::analysis::{Analysis, Settings};
use leftovers_core::plan::{Change, RefusalCode, Unstick, UnstickPlan, confirm_unstick, plan_unstick};
use serde_json::json;

use crate::fixture::{Fixture, key};

const CLOSING: &str = "
- {object: Namespace//closing, deleted: true}
- {object: Gadget.example.com/closing/unreached, finalizers: [example.com/cleanup]}
- {object: Gadget.example.com/open/bystander, deleted: true, finalizers: [example.com/cleanup]}
";

pub(crate) const CONTROLLER: &str = "
- {object: Deployment/ops/gadgets, spec: {template: {spec: {containers: [], serviceAccountName: gadgets}}}}
- {object: ClusterRole//gadgets, rules: [{apiGroups: [example.com], resources: [gadgets], verbs: [update]}]}
- {object: ClusterRoleBinding//gadgets, roleRef: {kind: ClusterRole, name: gadgets}, subjects: [{kind: ServiceAccount, namespace: ops, name: gadgets}]}
";

fn plan_with(
    fixture: &Fixture,
    target: &str,
    settings: &Settings,
    choose: impl Fn(&mut Unstick),
) -> UnstickPlan {
    let inventory = fixture.inventory();
    let object = inventory.get(&key(target)).unwrap().into();
    let mut unstick = Unstick { objects: vec![object], drop_finalizers: false, delete_data: false };
    choose(&mut unstick);
    plan_unstick(&Analysis::new(&inventory, settings), &unstick)
}

fn plan(fixture: &Fixture) -> UnstickPlan {
    plan_with(fixture, "Namespace//closing", &Settings::default(), |_| {})
}

fn steps(planned: &UnstickPlan) -> Vec<String> {
    let verb = |change: &Change| match change {
        Change::RemoveFinalizers(names) => format!("lift {}", names.join(" ")),
        Change::Patch(patch) => format!("{} {}", patch.name(), patch.removes().join(" ")),
        _ => "delete".to_owned(),
    };
    planned
        .plan
        .actions
        .iter()
        .map(|action| format!("{}: {}", action.object.name, verb(&action.change)))
        .collect()
}

#[test]
fn of_many_dead_backends_only_those_go_that_hold_the_namespace() {
    let planned = plan(&Fixture::load("impact"));
    assert_eq!(steps(&planned), ["deletes: delete", "v1.hats.example.com: delete"]);
    assert!(planned.plan.actions[0].unblocks[0].contains("refuses deleting ConfigMap closing/settings"));
}

#[test]
fn it_foresees_a_finalizer_and_the_webhook_that_would_refuse_to_lift_it() {
    let webhooks = "
- object: MutatingWebhookConfiguration//mixed
  webhooks:
    - {name: updates, clientConfig: &dead {service: {namespace: gone, name: hook}}, rules: [{operations: [UPDATE], apiGroups: [example.com], resources: ['*']}]}
    - {name: creates, clientConfig: *dead, rules: [{operations: [CREATE], apiGroups: [example.com], resources: ['*']}]}
    - {name: remote, clientConfig: {url: 'https://example.com'}, rules: [{operations: ['*'], apiGroups: ['*'], resources: ['*']}]}";
    let planned = plan(&Fixture::parse(&format!("{CLOSING}{webhooks}")));
    assert_eq!(steps(&planned), ["mixed: remove-webhook updates", "unreached: lift example.com/cleanup"]);
    assert!(planned.plan.actions[1].irreversible.as_ref().unwrap().contains("its namespace will be gone"));
}

#[test]
fn a_policy_whose_parameter_goes_with_the_namespace_holds_it() {
    let policy = "
- {object: Namespace//closing, deleted: true}
- {object: ConfigMap/closing/limits}
- object: ValidatingAdmissionPolicy.admissionregistration.k8s.io//sizes
  spec: {paramKind: {apiVersion: v1, kind: ConfigMap}, matchConstraints: {resourceRules: [{operations: [DELETE], apiGroups: [''], resources: ['*']}]}}
- {object: ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io//bound, spec: {policyName: sizes, paramRef: {namespace: closing, name: limits}}}";
    assert_eq!(steps(&plan(&Fixture::parse(policy))), ["bound: delete"]);
}

#[test]
fn a_finalizer_whose_controller_exists_stays_unless_it_is_dropped() {
    let fixture = Fixture::parse(&format!("{CLOSING}{CONTROLLER}"));
    let planned = plan(&fixture);
    assert!(planned.plan.actions.is_empty() && planned.stays_stuck);
    assert!(
        planned.staying[0].message.contains("Deployment ops/gadgets could lift it, and has no ready Pod"),
        "{planned:?}"
    );
    let dropping =
        plan_with(&fixture, "Namespace//closing", &Settings::default(), |asked| asked.drop_finalizers = true);
    assert_eq!(steps(&dropping), ["unreached: lift example.com/cleanup"]);
}

#[test]
fn no_finalizer_is_lifted_while_its_controller_could_be_hidden() {
    let fixture = Fixture::parse(&format!("{CLOSING}{CONTROLLER}"));
    for hidden in ["Deployment//", "ClusterRole//", "ClusterRoleBinding//"] {
        assert_eq!(steps(&plan(&fixture.hiding(&key(hidden).kind))), [""; 0], "{hidden}");
    }
}

#[test]
fn a_keep_mark_or_a_rule_that_is_turned_off_holds() {
    let mut fixture = Fixture::load("impact");
    let webhook = fixture.objects.iter_mut().find(|object| object["metadata"]["name"] == "deletes").unwrap();
    webhook["metadata"]["labels"] = json!({"leftovers/keep": "true"});
    let planned = plan(&fixture);
    assert!(steps(&planned) == ["v1.hats.example.com: delete"] && planned.stays_stuck, "{planned:?}");

    let settings = Settings { skip: vec!["dead-backend".parse().unwrap()], ..Settings::default() };
    assert_eq!(steps(&plan_with(&Fixture::load("impact"), "Namespace//closing", &settings, |_| {})), [""; 0]);
}

#[test]
fn data_that_a_stuck_object_owns_goes_only_when_that_is_allowed() {
    let owned = "- {object: PersistentVolumeClaim/open/data, owners: [Gadget.example.com/open/bystander]}";
    let (fixture, target) =
        (Fixture::parse(&format!("{CLOSING}{owned}")), "Gadget.example.com/open/bystander");
    let refused = plan_with(&fixture, target, &Settings::default(), |_| {});
    assert!(refused.plan.actions.is_empty() && refused.plan.left_out[0].reason.code == RefusalCode::Data);
    let allowed = plan_with(&fixture, target, &Settings::default(), |asked| asked.delete_data = true);
    assert_eq!(allowed.plan.actions[0].cascade[0].name, "data");
}

#[test]
fn a_later_reading_adds_nothing_and_spares_what_was_written_to() {
    let approved = plan(&Fixture::parse(CLOSING)).approval;
    let confirm = |later: &str| {
        let inventory = Fixture::parse(later).inventory();
        let object = inventory.get(&key("Namespace//closing")).unwrap().into();
        let unstick = Unstick { objects: vec![object], drop_finalizers: false, delete_data: false };
        confirm_unstick(&Analysis::new(&inventory, &Settings::default()), &unstick, &approved)
    };
    let new = "- {object: Gadget.example.com/closing/late, finalizers: [example.com/cleanup]}";
    let confirmed = confirm(&format!("{CLOSING}{new}"));
    assert_eq!(confirmed.actions.iter().map(|action| &action.object.name).collect::<Vec<_>>(), ["unreached"]);

    let written = CLOSING.replacen(
        "finalizers",
        "writes: [{manager: kopf, time: '2026-06-01T11:59:55Z'}], finalizers",
        1,
    );
    let confirmed = confirm(&written);
    assert!(
        confirmed.actions.is_empty() && confirmed.left_out[0].reason.to_string().contains("written"),
        "{confirmed:?}"
    );
}
