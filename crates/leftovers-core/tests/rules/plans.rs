use leftovers_core::analysis::{Analysis, Confidence, Scope};
use leftovers_core::graph::Propagation;
use leftovers_core::model::kinds::CLAIM;
use leftovers_core::plan::{Change, Plan, RefusalCode, Selection, approve_clean, confirm_clean, plan_clean};

use crate::fixture::{Fixture, key, settings};

pub(crate) fn selection() -> Selection {
    Selection {
        scope: Scope::default(),
        named: Vec::new(),
        at_least: Confidence::Certain,
        delete_data: false,
        unattended: false,
    }
}

fn including_likely() -> Selection {
    Selection { at_least: Confidence::Likely, ..selection() }
}

fn plan(fixture: &Fixture, selection: &Selection) -> Plan {
    plan_clean(&Analysis::new(&fixture.inventory(), &settings()), selection)
}

fn planned(plan: &Plan) -> Vec<&str> {
    plan.actions.iter().map(|action| action.object.uid.as_str()).collect()
}

const ANCHOR: &str = "
- {object: ClusterRole//anchor, annotations: {leftovers/owner: Deployment.apps/apps/gone}}
- {object: PersistentVolumeClaim/apps/data, owners: [ClusterRole//anchor]}
";

const OPERATOR: &str = "
- {object: ClusterRole//manager, labels: {part: role}, annotations: {leftovers/owner: Deployment.apps/gone/manager}}
- object: RoleBinding/apps/manager
  roleRef: {kind: ClusterRole, name: manager}
  subjects: [{kind: ServiceAccount, namespace: gone, name: manager}]
- object: ValidatingWebhookConfiguration//policy
  labels: {part: webhook}
  webhooks: [{clientConfig: {service: {namespace: gone, name: webhook}}}]
";

#[test]
fn what_blocks_or_uses_an_object_goes_before_it() {
    let plan = plan(&Fixture::parse(OPERATOR), &selection());
    let expected =
        ["ValidatingWebhookConfiguration//policy", "RoleBinding/apps/manager", "ClusterRole//manager"];
    assert_eq!(planned(&plan), expected);
    assert_eq!(plan.actions[2].after, ["RoleBinding/apps/manager"]);
}

#[test]
fn an_object_stays_if_the_scope_leaves_its_user() {
    let scope = Scope { selector: "part=role".parse().unwrap(), ..Scope::default() };
    let plan = plan(&Fixture::parse(OPERATOR), &Selection { scope, ..selection() });
    assert_eq!(planned(&plan), [""; 0]);
    assert_eq!(plan.left_out[0].object.uid, "ClusterRole//manager");
}

#[test]
fn scope_narrows_the_plan() {
    let narrowed = |scope| plan(&Fixture::parse(OPERATOR), &Selection { scope, ..selection() });
    let in_apps = narrowed(Scope::in_namespace(Some("apps")));
    assert_eq!(planned(&in_apps), ["RoleBinding/apps/manager"]);
    let labelled = narrowed(Scope { selector: "part=webhook".parse().unwrap(), ..Scope::default() });
    assert_eq!(planned(&labelled), ["ValidatingWebhookConfiguration//policy"]);
}

#[test]
fn data_goes_only_on_request_even_by_cascade() {
    let fixture = Fixture::parse(ANCHOR);
    for selection in
        [including_likely(), Selection { named: vec![key("ClusterRole//anchor")], ..selection() }]
    {
        let plan = plan(&fixture, &selection);
        assert!(plan.actions.is_empty() && plan.left_out[0].reason.code == RefusalCode::Data);
    }
    let plan = plan(&fixture, &Selection { delete_data: true, ..including_likely() });
    assert!(plan.actions[0].irreversible.is_some());
    assert_eq!(plan.deletions(), 2);
}

#[test]
fn naming_a_definition_covers_its_instances() {
    let named = vec![key("CustomResourceDefinition//gadgets.example.com")];
    let plan = plan(&Fixture::load("abandoned_crd"), &Selection { named, ..selection() });
    assert_eq!(plan.actions[0].cascade[0].uid, "Gadget.example.com/apps/one");
}

#[test]
fn naming_a_definition_does_not_cover_the_claims_of_its_instances() {
    let fixture = Fixture::parse(
        "
- {object: CustomResourceDefinition//gadgets.example.com, annotations: {leftovers/owner: Deployment.apps/apps/gone}, spec: {group: example.com, names: {kind: Gadget}}}
- {object: Gadget.example.com/apps/one}
- {object: PersistentVolumeClaim/apps/data, owners: [Gadget.example.com/apps/one]}",
    );
    let plan = plan(
        &fixture,
        &Selection { named: vec![key("CustomResourceDefinition//gadgets.example.com")], ..selection() },
    );
    assert!(
        plan.actions.is_empty()
            && plan.left_out[0].reason.to_string().contains("PersistentVolumeClaim apps/data")
    );
}

#[test]
fn a_child_whose_second_owner_is_unknown_may_go_but_is_not_counted() {
    let fixture = Fixture::parse(
        &ANCHOR.replace("[ClusterRole//anchor]", "[ClusterRole//anchor, Profile.hub.example.com//base]"),
    );
    let plan = plan(&fixture, &Selection { delete_data: true, ..including_likely() });
    assert_eq!((plan.deletions(), plan.actions[0].may_cascade.len()), (1, 1));
}

#[test]
fn a_serialised_plan_names_its_cluster_but_holds_no_content() {
    let fixture = Fixture::parse(
        "
- {object: Namespace//kube-system}
- {object: ConfigMap/apps/old, annotations: {leftovers/owner: Deployment.apps/apps/gone}, data: {level: confidential}}",
    );
    let plan = serde_json::to_value(plan(&fixture, &selection())).unwrap();
    assert_eq!(plan["cluster"]["uid"], "Namespace//kube-system");
    assert_eq!(plan["actions"][0]["change"], serde_json::json!({"delete": "Background"}));
    assert!(!plan.to_string().contains("confidential"));
}

#[test]
fn a_kept_object_is_not_taken_along_even_on_request() {
    let fixture = Fixture::parse(&ANCHOR.replace("owners:", "labels: {leftovers/keep: x}, owners:"));
    let plan = plan(&fixture, &Selection { delete_data: true, ..including_likely() });
    assert!(plan.actions.is_empty() && plan.left_out[0].reason.to_string().contains("leftovers/keep"));
}

#[test]
fn a_deletion_spares_children_that_a_blind_spot_could_hide() {
    let plan = plan(&Fixture::parse(ANCHOR).hiding(&CLAIM), &selection());
    assert_eq!(plan.actions[0].change, Change::Delete(Propagation::Orphan));
}

#[test]
fn only_foreign_finalizers_are_removed() {
    let named = vec![key("Gadget.example.com/apps/stuck")];
    let plan = plan(&Fixture::load("stuck_finalizer"), &Selection { named, ..selection() });
    assert_eq!(plan.actions[0].change, Change::RemoveFinalizers(vec!["example.com/cleanup".to_owned()]));
}

#[test]
fn a_second_reading_can_only_drop_actions() {
    let fixture =
        "- {object: ConfigMap/apps/old, annotations: {leftovers/owner: Deployment.apps/apps/gone}}\n";
    let confirmed = |later: &str| {
        let approved = approve_clean(&plan(&Fixture::parse(fixture), &including_likely()));
        let inventory = Fixture::parse(&format!("{fixture}{later}")).inventory();
        confirm_clean(&Analysis::new(&inventory, &settings()), &including_likely(), &approved)
    };
    assert_eq!(planned(&confirmed(&fixture.replace("old", "other"))), ["ConfigMap/apps/old"]);
    for change in [
        "- {object: Deployment/apps/gone}",
        "- {object: Pod/apps/reader, spec: {volumes: [{configMap: {name: old}}]}}",
        "- {object: ConfigMap/apps/child, owners: [ConfigMap/apps/old]}",
    ] {
        let plan = confirmed(change);
        assert!(plan.actions.is_empty() && plan.left_out.len() == 1, "{change}");
    }
}

#[test]
fn a_long_chain_of_findings_goes_whole_or_not_at_all_by_a_few_actions() {
    const STALE: &str = "{holderIdentity: gone-5ff5b59788-r9c5b_1, leaseDurationSeconds: 15, renewTime: '2024-01-01T00:00:00Z'}";
    let plan = |last: &str| {
        let link = |n: usize| {
            let owner = if n == 0 {
                String::new()
            } else {
                format!("owners: [Lease.coordination.k8s.io/apps/link-{}],", n - 1)
            };
            let labels = if n == 29 { last } else { "" };
            format!(
                "- {{object: Lease.coordination.k8s.io/apps/link-{n}, {owner} labels: {{{labels}}}, spec: {STALE}}}\n"
            )
        };
        let inventory = Fixture::parse(&(0..30).map(link).collect::<String>()).inventory();

        plan_clean(
            &Analysis::new(&inventory, &settings()),
            &Selection { at_least: Confidence::Likely, ..selection() },
        )
    };
    let whole = plan("");
    let removed: std::collections::BTreeSet<_> = whole
        .actions
        .iter()
        .flat_map(leftovers_core::plan::Action::objects)
        .map(|object| &object.name)
        .collect();
    assert_eq!((whole.actions.len(), removed.len(), whole.left_out.len()), (8, 30, 0));
    let kept = plan("leftovers/keep: ''");
    assert_eq!((kept.actions.len(), kept.left_out.len()), (0, 29));
}
