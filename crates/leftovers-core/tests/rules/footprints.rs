use std::collections::HashSet;

use leftovers_core::analysis::{Analysis, Scope, Settings};
use leftovers_core::model::kinds::{CRON_JOB, GroupKind};
use leftovers_core::plan::{Footprint, Plan, Stage, Subject, Uninstall, plan_uninstall};

use crate::fixture::{Fixture, key};

fn footprint(yaml: &str, target: &str) -> Footprint {
    let uninstall = Uninstall {
        subject: Subject::Objects(vec![key(target)]),
        unfinished: HashSet::new(),
        include_likely: false,
        delete_data: true,
        drop_finalizers: false,
    };
    plan_uninstall(&Analysis::new(&Fixture::parse(yaml).inventory(), &Settings::default()), &uninstall)
        .unwrap()
}

fn due(footprint: &Footprint, later: &Fixture, stage: Stage) -> Plan {
    footprint.schedule.due(&Analysis::new(&later.inventory(), &Settings::default()), stage)
}

fn members(footprint: &Footprint) -> Vec<&str> {
    footprint.tree.iter().map(|branch| branch.object.uid.as_str()).collect()
}

#[test]
fn what_another_workload_shares_stays() {
    let footprint = footprint(
        "
- {object: Deployment/apps/operator, spec: {template: {metadata: {labels: {tier: x}}, spec: {containers: [], serviceAccountName: both}}}}
- {object: CronJob/apps/other, spec: {jobTemplate: {spec: {template: {metadata: {labels: {tier: x}}, spec: {containers: [], serviceAccountName: both}}}}}}
- {object: ServiceAccount/apps/both}
- {object: Service/apps/both, spec: {selector: {tier: x}}}
- {object: Deployment/twin/operator}
- {object: Lease/apps/twins, spec: {holderIdentity: operator-6d4cf56db6-x2x8q, leaseDurationSeconds: 15, renewTime: '2026-01-01T00:00:00Z'}}",
        "Deployment/apps/operator",
    );
    assert_eq!(members(&footprint), ["Deployment/apps/operator"]);
    let kept: Vec<_> = footprint.kept.iter().map(|kept| kept.object.uid.as_str()).collect();
    assert!(kept.contains(&"Service/apps/both") && kept.contains(&"ServiceAccount/apps/both"), "{kept:?}");
}

#[test]
fn a_service_that_the_leader_pointed_at_itself_goes_with_what_it_serves() {
    let footprint = footprint(
        "
- {object: Pod/apps/leader}
- {object: Service/apps/metrics}
- {object: Endpoints/apps/metrics, subsets: [{addresses: [{ip: 192.0.2.1, targetRef: {kind: Pod, name: leader}}]}]}
- {object: APIService//v1.example.com, spec: {service: {namespace: apps, name: metrics}}}",
        "Pod/apps/leader",
    );
    assert!(members(&footprint).contains(&"Service/apps/metrics"));
    assert_eq!(footprint.schedule.plan().actions[0].object.uid, "APIService//v1.example.com");
}

#[test]
fn a_new_blind_spot_stops_a_run_unless_its_kind_has_just_been_removed() {
    let definition = "- {object: CustomResourceDefinition//widgets.example.com, owners: [Namespace//apps], spec: {group: example.com, names: {kind: Widget}}}";
    let rest = "- {object: Namespace//apps}\n- {serves: Widget.example.com}";
    let footprint = footprint(&format!("{rest}\n{definition}"), "Namespace//apps");
    let actions = |hidden: &GroupKind| {
        due(&footprint, &Fixture::parse(rest).hiding(hidden), Stage::Namespaces).actions.len()
    };
    assert_eq!(actions(&CRON_JOB), 0);
    assert_eq!(actions(&GroupKind::parse("Widget.example.com")), 1);
}

const LOCK_OF_A_GUEST: &str = "- {object: Lease/apps/lock, spec: {holderIdentity: guest, leaseDurationSeconds: 15, renewTime: '2026-06-01T11:59:59Z'}}";

#[test]
fn a_lock_whose_holder_lives_elsewhere_stays_with_its_namespace() {
    let footprint =
        footprint(&format!("{LOCK_OF_A_GUEST}\n- {{object: Pod/other/guest}}"), "Namespace//apps");
    assert_eq!(members(&footprint), [""; 0]);
    assert!(!footprint.removes_subject);
}

#[test]
fn a_lock_that_gains_a_holder_stops_a_run() {
    let footprint = footprint(LOCK_OF_A_GUEST, "Namespace//apps");
    let actions = |later: &str| due(&footprint, &Fixture::parse(later), Stage::Remains).actions.len();
    assert_eq!(actions(LOCK_OF_A_GUEST), 1);
    assert_eq!(actions(&format!("{LOCK_OF_A_GUEST}\n- {{object: Pod/other/guest}}")), 0);
}

#[test]
fn only_a_mention_by_what_could_read_its_configuration_keeps_a_namespace() {
    let goes_despite = |other: &str| {
        footprint(&format!("- {{object: ConfigMap/keda/keda}}\n- {other}"), "Namespace//keda").removes_subject
    };
    assert!(goes_despite("{object: Node//worker, status: {images: [{names: [example.com/keda]}]}}"));
    assert!(goes_despite("{object: ClusterRole//keda-view, labels: {app: keda}}"));
    assert!(!goes_despite("{object: Pod/other/reader, spec: {args: [--config=keda/keda]}}"));
    assert!(!goes_despite("{object: StorageClass.storage.k8s.io//fast, parameters: {from: keda}}"));
}

#[test]
fn a_namespace_that_only_matches_the_selector_stays_with_its_other_contents() {
    let fixture = Fixture::parse(
        "
- {object: Namespace//apps, labels: &edge {app: edge}}
- {object: Deployment/apps/edge, labels: *edge}
- {object: Deployment/apps/neighbour}",
    );
    let subject = Subject::Matching(Scope { selector: "app=edge".parse().unwrap(), ..Scope::default() });
    let uninstall = Uninstall {
        subject,
        unfinished: HashSet::new(),
        include_likely: false,
        delete_data: false,
        drop_finalizers: false,
    };
    let footprint =
        plan_uninstall(&Analysis::new(&fixture.inventory(), &Settings::default()), &uninstall).unwrap();
    assert_eq!(members(&footprint), ["Deployment/apps/edge"]);
    assert!(footprint.removes_subject);
}

#[test]
fn a_role_stays_for_someone_elses_binding() {
    let footprint = footprint(
        "
- {object: Deployment/apps/operator, spec: {template: {spec: {containers: [], serviceAccountName: manager}}}}
- {object: ServiceAccount/apps/manager}
- {object: ClusterRole//manager}
- {object: ClusterRoleBinding//own, roleRef: {name: manager}, subjects: [{kind: ServiceAccount, namespace: apps, name: manager}]}
- {object: ClusterRoleBinding//on-call, roleRef: {name: manager}, subjects: [{kind: Group, name: on-call}]}",
        "Deployment/apps/operator",
    );
    assert_eq!(
        members(&footprint),
        [
            "Namespace//apps",
            "Deployment/apps/operator",
            "ServiceAccount/apps/manager",
            "ClusterRoleBinding//own"
        ]
    );
}

#[test]
fn only_the_targets_own_release_is_waived_as_an_owner() {
    let footprint = footprint(
        "
- {object: Secret/apps/sh.helm.release.v1.app.v1, labels: {owner: helm, name: app}}
- {object: Secret/apps/sh.helm.release.v1.db.v1, labels: {owner: helm, name: db}}
- object: Deployment/apps/app
  labels: &helm {app.kubernetes.io/managed-by: Helm}
  annotations: &app {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: apps}
  spec: {envFrom: [{secretRef: {name: own}}, {secretRef: {name: password}}, {secretRef: {name: from-a-hub}}]}
- {object: Secret/apps/own, labels: *helm, annotations: *app}
- {object: Secret/apps/password, labels: *helm, annotations: {meta.helm.sh/release-name: db, meta.helm.sh/release-namespace: apps}}
- {object: Secret/apps/from-a-hub, owners: [Profile.hub.example.com//base]}",
        "Deployment/apps/app",
    );
    assert_eq!(
        members(&footprint),
        ["Secret/apps/own", "Secret/apps/sh.helm.release.v1.app.v1", "Deployment/apps/app"]
    );
}

#[test]
fn a_webhook_goes_although_an_ingress_keeps_its_service() {
    let footprint = footprint(
        "
- {object: Deployment/apps/operator, spec: {template: {metadata: {labels: {app: operator}}}}}
- {object: Service/apps/operator, spec: {selector: {app: operator}}}
- {object: Ingress/apps/public, spec: {defaultBackend: {service: {name: operator}}}}
- {object: ValidatingWebhookConfiguration//operator, webhooks: [{clientConfig: {service: {namespace: apps, name: operator}}}]}",
        "Deployment/apps/operator",
    );
    assert_eq!(members(&footprint), ["ValidatingWebhookConfiguration//operator", "Deployment/apps/operator"]);
}

#[test]
fn what_a_deploy_tool_applied_is_no_part_of_that_tool() {
    let footprint = footprint(
        "
- {object: Application.argoproj.io/argocd/shop}
- {object: Deployment/shop/web, annotations: {argocd.argoproj.io/tracking-id: 'shop:apps/Deployment:shop/web'}}",
        "Namespace//argocd",
    );
    assert_eq!(members(&footprint), ["Namespace//argocd", "Application.argoproj.io/argocd/shop"]);
    assert_eq!(footprint.kept[0].object.uid, "Deployment/shop/web");
}

#[test]
fn a_later_run_leaves_an_account_that_has_found_a_user_with_its_rights() {
    let fixture = Fixture::parse(
        "
- {object: Pod/apps/newcomer, spec: {containers: [], serviceAccountName: manager}}
- {object: ServiceAccount/apps/manager}
- {object: ClusterRole//manager}
- {object: ClusterRoleBinding//manager, roleRef: {name: manager}, subjects: [{kind: ServiceAccount, namespace: apps, name: manager}]}
- {object: ConfigMap/apps/settings}",
    );
    let unfinished = [
        "ServiceAccount/apps/manager",
        "ClusterRole//manager",
        "ClusterRoleBinding//manager",
        "ConfigMap/apps/settings",
    ];
    let uninstall = Uninstall {
        subject: Subject::Objects(vec![key("Deployment/apps/gone")]),
        unfinished: unfinished.map(str::to_owned).into(),
        include_likely: false,
        delete_data: false,
        drop_finalizers: false,
    };
    let footprint =
        plan_uninstall(&Analysis::new(&fixture.inventory(), &Settings::default()), &uninstall).unwrap();
    assert_eq!(members(&footprint), ["ConfigMap/apps/settings"]);
}
