//! What `lint` predicts from manifests.

use leftovers_core::analysis::Baseline;
use leftovers_core::inventory::Catalog;
use leftovers_core::manifests::{Documents, Hook, HookTool, Lint, Manifests, Origin};
use leftovers_core::model::lock_named;
use serde_json::{Value, json};

use crate::fixture::now;

const LEASES: &str = "{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}";

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn object(api_version: &str, kind: &str, name: &str, body: &str) -> Value {
    let mut object = yaml(body);
    (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
    object["metadata"]["name"] = name.into();
    object
}

/// It runs as the account `manager`.
fn workload(name: &str, container: &str) -> Value {
    let body =
        format!("spec: {{template: {{spec: {{serviceAccountName: manager, containers: [{container}]}}}}}}");
    object("apps/v1", "Deployment", name, &body)
}

/// Grants `rules` to that account, in `namespace` or, if that is empty, everywhere.
fn granting(namespace: &str, rules: &str) -> Vec<Value> {
    let (kind, version) =
        (if namespace.is_empty() { "ClusterRole" } else { "Role" }, "rbac.authorization.k8s.io/v1");
    let metadata = format!("metadata: {{namespace: '{namespace}'}}");
    let subject = "{kind: ServiceAccount, name: manager, namespace: ops}";
    let binding = format!("{{{metadata}, roleRef: {{kind: {kind}, name: manager}}, subjects: [{subject}]}}");
    vec![
        object(version, kind, "manager", &format!("{{{metadata}, rules: [{rules}]}}")),
        object(version, &format!("{kind}Binding"), "manager", &binding),
    ]
}

fn operator(container: &str, namespace: &str, rules: &str) -> Vec<Value> {
    [vec![workload("operator", container)], granting(namespace, rules)].concat()
}

fn with(mut objects: Vec<Value>, more: Value) -> Vec<Value> {
    objects.push(more);
    objects
}

fn crd(plural: &str, group: &str) -> Value {
    let body =
        format!("spec: {{group: {group}, scope: Namespaced, names: {{plural: {plural}, kind: Widget}}}}");
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"), &body)
}

fn webhook(policy: &str) -> Value {
    let hook = format!(
        "{{name: a.example.com, failurePolicy: {policy}, clientConfig: {{service: {{namespace: ops, name: w}}}}}}"
    );
    object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "guard",
        &format!("webhooks: [{hook}]"),
    )
}

fn manifests(objects: Vec<Value>) -> Manifests {
    let mut documents = Documents::default();
    for object in objects {
        documents.add(object, Origin::Plain).unwrap();
    }
    documents.into_manifests("ops", &Catalog::default())
}

fn risks(objects: Vec<Value>) -> Vec<String> {
    let lint = Lint::of(&manifests(objects), None, &Baseline::default(), now());
    lint.risks.iter().map(|risk| format!("{} {}", risk.check.name(), risk.object)).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn a_lock_is_named_by_flags_however_they_are_written() {
    for container in [
        "{args: [--leader-election-id=a.example.com]}",
        "{args: [--leader-elect, -election-id, a.example.com]}",
        "{command: [sh, -c, 'exec manager --leader-elect-resource-name=\"a.example.com\"']}",
        "{args: ['--lock-name=$(A).$(B)'], env: [{name: A, value: a}, {name: B, value: example.com}]}",
        "{env: [{name: LEADER_ELECTION_ID, value: a.example.com}]}",
    ] {
        assert_eq!(
            risks(operator(container, "ops", LEASES)),
            ["lock Lease ops/a.example.com"],
            "{container}"
        );
    }
}

#[test]
fn a_lock_is_named_by_a_mounted_configuration_file() {
    let file =
        "leaderElection:\n  leaderElect: true\n  resourceName: a.example.com\nwebhook:\n  name: other\n";
    let config = object("v1", "ConfigMap", "manager", &json!({"data": {"config.yaml": file}}).to_string());
    let mut objects = with(operator("{}", "ops", LEASES), config);
    objects[0]["spec"]["template"]["spec"]["volumes"] = json!([{"configMap": {"name": "manager"}}]);
    assert_eq!(risks(objects), ["lock Lease ops/a.example.com"]);
}

#[test]
fn a_lock_is_named_and_placed_by_its_rights() {
    let rules = "{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]},\
                 {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [update], resourceNames: [leader]}";
    let lint = Lint::of(&manifests(operator("{}", "kube-system", rules)), None, &Baseline::default(), now());
    assert_eq!(lint.risks[0].object.to_string(), "Lease kube-system/leader");
    assert!(lint.risks[0].message.contains("outside its own namespace"));
    assert!(lint.risks[0].remedy.contains("hook lease/kube-system/leader -n ops"));
}

#[test]
fn a_lock_with_no_name_is_laid_at_the_workload_that_elects() {
    let objects =
        [vec![workload("a-webhook", "{}")], operator("{args: [--leader-elect]}", "", LEASES)].concat();
    assert_eq!(risks(objects), ["lock Deployment ops/operator"]);
}

#[test]
fn there_is_no_lock_if_it_is_off_shipped_or_not_allowed() {
    let named = "{args: [--leader-election-id=leader]}";
    let reading = "{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update]}";
    for objects in [
        operator("{args: [--leader-elect=false, --leader-election-id=leader]}", "ops", LEASES),
        operator("{args: [--disable-leader-election]}", "ops", LEASES),
        with(operator(named, "ops", LEASES), object("coordination.k8s.io/v1", "Lease", "leader", "{}")),
        operator(named, "ops", reading),
    ] {
        assert_eq!(risks(objects), NONE);
    }
}

#[test]
fn a_config_map_is_a_lock_only_with_a_sign_of_an_election() {
    let maps = "{apiGroups: [''], resources: [configmaps], verbs: ['*']}";
    assert_eq!(risks(operator("{}", "ops", maps)), NONE);
    assert_eq!(risks(operator("{args: [--election-id=leader]}", "ops", maps)), ["lock ConfigMap ops/leader"]);
    let both = "{args: [--leader-election-id=leader, --leader-elect-resource-lock=configmapsleases]}";
    assert_eq!(
        risks(operator(both, "ops", &format!("{maps}, {LEASES}"))),
        ["lock ConfigMap ops/leader", "lock Lease ops/leader"]
    );
}

#[test]
fn the_hook_for_a_lock_ends_its_risk_and_brings_none() {
    for tool in [HookTool::Helm, HookTool::ArgoCd] {
        let with_hook = |lock: &str| {
            let hook = Hook {
                locks: [lock_named(lock, "ops").unwrap()].into(),
                selector: None,
                namespace: "ops",
                image: "i",
                tool,
            };
            risks(
                [operator("{args: [--election-id=leader]}", "ops", LEASES), hook.manifests().unwrap()]
                    .concat(),
            )
        };
        assert_eq!(with_hook("lease/leader"), NONE);
        assert_eq!(with_hook("lease/kube-system/leader"), ["lock Lease ops/leader"]);
    }
}

#[test]
fn a_webhook_that_it_may_create_is_a_risk_unless_it_ships_it() {
    let rule = |names: &str| {
        let resource =
            "apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations]";
        operator("{}", "", &format!("{{{resource}, verbs: [create], resourceNames: [{names}]}}"))
    };
    assert_eq!(risks(rule("")), ["runtime-webhook Deployment ops/operator"]);
    assert_eq!(risks(with(rule(""), webhook("Ignore"))), NONE);
    assert_eq!(risks(with(rule("guard"), webhook("Ignore"))), NONE);
    assert_eq!(risks(with(rule("another"), webhook("Ignore"))), ["runtime-webhook Deployment ops/operator"]);
}

#[test]
fn rbac_is_a_risk_where_no_instance_can_own_it() {
    let rule = |plural: &str| {
        format!("{{apiGroups: [rbac.authorization.k8s.io], resources: [{plural}], verbs: [create]}}")
    };
    let risk = ["runtime-rbac Deployment ops/operator"];
    assert_eq!(risks(operator("{}", "", &rule("clusterrolebindings"))), risk);
    assert_eq!(risks(operator("{}", "kube-system", &rule("rolebindings"))), risk);
    assert_eq!(risks(operator("{}", "", &rule("rolebindings"))), NONE);
    assert_eq!(risks(operator("{}", "ops", &rule("clusterroles"))), NONE);
}

#[test]
fn rights_to_everything_are_one_risk() {
    let objects = operator("{}", "", "{apiGroups: ['*'], resources: ['*'], verbs: ['*']}");
    assert_eq!(risks(objects), ["runtime-rbac Deployment ops/operator"]);
}

#[test]
fn a_crd_is_a_risk_if_a_group_of_its_own_has_none() {
    let create =
        "{apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create]}";
    let writing = |group: &str| {
        operator("{}", "", &format!("{create}, {{apiGroups: [{group}], resources: ['*'], verbs: [update]}}"))
    };
    let risk = ["runtime-crd Deployment ops/operator"];
    assert_eq!(risks(operator("{}", "", create)), risk);
    assert_eq!(risks(with(writing("more.example.com"), crd("widgets", "example.com"))), risk);
    assert_eq!(risks(with(writing("example.com, example.org"), crd("widgets", "example.com"))), NONE);
}

#[test]
fn aggregated_roles_count() {
    let mut objects = operator("{}", "", "");
    objects[1]["aggregationRule"] = yaml("clusterRoleSelectors: [{matchLabels: {part: core}}]");
    let part = format!("{{metadata: {{labels: {{part: core}}}}, rules: [{LEASES}]}}");
    objects.push(object("rbac.authorization.k8s.io/v1", "ClusterRole", "core", &part));
    assert_eq!(risks(objects), ["lock Deployment ops/operator"]);
}

#[test]
fn a_backend_is_a_risk_if_it_blocks_once_it_is_dead() {
    let api = |spec: &str| object("apiregistration.k8s.io/v1", "APIService", "v1.example.com", spec);
    assert_eq!(risks(vec![webhook("Fail")]), ["backend ValidatingWebhookConfiguration guard"]);
    assert_eq!(
        risks(vec![api("spec: {service: {namespace: ops, name: api}}")]),
        ["backend APIService v1.example.com"]
    );
    assert_eq!(risks(vec![webhook("Ignore"), api("spec: {}")]), NONE);
}

#[test]
fn finalizers_of_its_own_kinds_are_a_risk_unless_a_hook_comes_first() {
    let finalizing = |group: &str| {
        let rule = format!("{{apiGroups: [{group}], resources: [widgets/finalizers], verbs: [update]}}");
        with(operator("{}", "", &rule), crd("widgets", "example.com"))
    };
    let hook =
        object("batch/v1", "Job", "drain", "metadata: {annotations: {helm.sh/hook: 'test, pre-delete'}}");
    assert_eq!(risks(finalizing("example.com")), ["finalizers Deployment ops/operator"]);
    assert_eq!(risks(finalizing("example.org")), NONE);
    assert_eq!(risks(with(finalizing("example.com"), hook)), NONE);
}

#[test]
fn a_generated_name_is_a_risk_unless_helm_prunes_it() {
    let config = |name: &str, body: &str| object("v1", "ConfigMap", name, body);
    assert_eq!(
        risks(vec![config("settings-k4b9tgf9m9", "{}")]),
        ["hashed-config ConfigMap ops/settings-k4b9tgf9m9"]
    );
    let of_helm = config("settings-k4b9tgf9m9", "metadata: {labels: {app.kubernetes.io/managed-by: Helm}}");
    assert_eq!(risks(vec![of_helm, config("settings-parameters", "{}")]), NONE);
}

#[test]
fn a_service_with_no_selector_is_a_risk_if_it_may_fill_it() {
    let filling =
        || operator("{}", "ops", "{apiGroups: [''], resources: [endpoints], verbs: [create, update]}");
    let service = |spec: &str| object("v1", "Service", "leader", spec);
    let outside = object("v1", "Endpoints", "leader", "subsets: [{addresses: [{ip: 192.0.2.1}]}]");
    assert_eq!(risks(with(filling(), service("spec: {}"))), ["endpoints Service ops/leader"]);
    for objects in [
        with(filling(), service("spec: {selector: {app: operator}}")),
        with(filling(), service("spec: {type: ExternalName}")),
        with(with(filling(), service("spec: {}")), outside),
        with(operator("{}", "ops", ""), service("spec: {}")),
    ] {
        assert_eq!(risks(objects), NONE);
    }
}

#[test]
fn a_cluster_service_version_is_read_as_what_olm_makes_of_it() {
    let roles = "{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: ['*']}";
    let install = json!({
        "deployments": [{"name": "operator", "spec": workload("", "{args: [--leader-election-id=leader]}")["spec"]}],
        "permissions": [{"serviceAccountName": "manager", "rules": [yaml(LEASES)]}],
        "clusterPermissions": [{"serviceAccountName": "manager", "rules": [yaml(roles)]}],
    });
    let body = json!({"metadata": {"namespace": "placeholder"}, "spec": {"install": {"spec": install}}});
    let csv =
        object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "hats.v1.0.0", &body.to_string());
    assert_eq!(risks(vec![csv]), ["lock Lease ops/leader", "runtime-rbac Deployment ops/operator"]);
}

#[test]
fn a_baseline_accepts_a_risk_until_its_day() {
    let lint = |entry: &str| {
        let baseline = format!("{{apiVersion: leftovers/v1, kind: Baseline, accepted: [{entry}]}}");
        Lint::of(&manifests(vec![webhook("Fail")]), None, &serde_saphyr::from_str(&baseline).unwrap(), now())
    };
    let counts = |lint: Lint| (lint.risks.len(), lint.accepted.len(), lint.unmatched_entries.len());
    assert_eq!(counts(lint("{object: '*//guard', rule: backend, until: 2026-06-01}")), (0, 1, 0));
    assert_eq!(counts(lint("{object: '*//guard', rule: lock}")), (1, 0, 1));
    assert_eq!(counts(lint("{object: '*//guard', rule: dead-backend}")), (1, 0, 0));
    assert!(lint("{object: '*//guard', until: 2026-05-31}").risks[0].acceptance_expired.is_some());
}
