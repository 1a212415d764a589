//! What a running OLM makes for itself and for the operators that it installs.

use leftovers_core::analysis::Confidence::{Certain, Likely};
use leftovers_core::analysis::{Analysis, Scope, Settings};
use leftovers_core::model::ClusterIdentity;
use leftovers_core::plan::{Footprint, Found, Restoration, SavedObject, Stage, Subject};

use super::support::{Listed, cluster, crd, footprint, goes, made_by, operator, widest_footprint};
use crate::fixture::{Fixture, key};

const CSV: &str = "ClusterServiceVersion.operators.coreos.com";
const OPERATOR: &str = "Operator.operators.coreos.com//hats.ops";
const SUBSCRIPTION: &str = "Subscription.operators.coreos.com/ops/hats";
const SUBSCRIPTIONS: &str = "CustomResourceDefinition//subscriptions.operators.coreos.com";
const FEDORAS: &str = "CustomResourceDefinition//fedoras.hats.example";
const PACKAGE: &str = "olm.managed: 'true', operators.coreos.com/hats.ops: ''";
const MARKS: &str = "olm.owner: hats.v1, olm.owner.kind: ClusterServiceVersion, olm.owner.namespace: ops";

/// OLM's CRDs come first, by another field manager, and its role names none of them.
fn olm() -> String {
    let runs = "spec: {template: {spec: {containers: [], serviceAccountName: olm-operator-serviceaccount}}}";
    let (applied, first) =
        (made_by("kubectl-client-side-apply"), format!("age: 90000, {}", made_by("kubectl")));
    format!(
        "{}
- {{object: ServiceAccount/olm/olm-operator-serviceaccount, {applied}}}
- {{object: Deployment/olm/olm-operator, {runs}, {applied}}}
- {{object: Deployment/olm/catalog-operator, {runs}, {applied}}}
- {{object: {CSV}/olm/packageserver, {applied}}}
- {{object: Deployment/olm/packageserver, owners: [{CSV}/olm/packageserver], {runs}}}
- {{object: ClusterRole//olm, rules: [{{apiGroups: ['*'], resources: ['*'], verbs: ['*']}}], {applied}}}
- {{object: ClusterRoleBinding//olm, roleRef: {{name: olm}}, subjects: [{{kind: ServiceAccount, namespace: olm, name: olm-operator-serviceaccount}}], {applied}}}",
        crd("Subscription.operators.coreos.com", &first)
    )
}

/// An operator for all namespaces, with OLM's copies, lists and roles for it.
fn hats() -> String {
    format!(
        "{}
- {{object: {SUBSCRIPTION}, labels: {{{PACKAGE}}}, spec: {{name: hats}}, status: {{currentCSV: hats.v1, installedCSV: hats.v1}}}}
- {{object: {CSV}/ops/hats.v1, labels: {{{PACKAGE}}}, status: {{phase: Succeeded}}}}
- {{object: {CSV}/shop/hats.v1, labels: {{olm.copiedFrom: ops}}, spec: {{text: ops hats-config}}}}
- {{object: {OPERATOR}}}
- {{object: Deployment/ops/hats-controller, owners: [{CSV}/ops/hats.v1], labels: {{{MARKS}}}, spec: {{template: {{spec: {{containers: []}}}}}}}}
- {{object: ConfigMap/ops/hats-config, owners: [{CSV}/ops/hats.v1]}}
- {{object: ConfigMap/olm/0a1b2c, annotations: {{olm.sourceImage: example.com/bundle}}, data: {{config.yaml: ops hats-config}}}}
- {{object: ValidatingWebhookConfiguration//vfedora-z7x2t, labels: {{{MARKS}}}}}
- {{object: OperatorGroup.operators.coreos.com/ops/all}}
- object: ClusterRole//olm.og.all.view
  labels: {{olm.managed: 'true', olm.owner: all, olm.owner.kind: OperatorGroup, olm.owner.namespace: ops}}
  aggregationRule: {{clusterRoleSelectors: [{{matchLabels: {{to-view: 'true'}}}}]}}
  rules: [{{apiGroups: [hats.example], resources: [fedoras], verbs: [get]}}]
- object: ClusterRole//fedoras-crdview
  owners: [{FEDORAS}]
  labels: {{olm.managed: 'true', to-view: 'true'}}
  rules: [{{apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}}]",
        crd("Fedora.hats.example", &format!("labels: {{{PACKAGE}}}"))
    )
}

fn uninstall(parts: &[&str], name: &str, delete_data: bool) -> Footprint {
    footprint(&cluster(parts), Subject::Installations(vec![name.to_owned()]), delete_data).unwrap()
}

#[test]
fn olm_is_one_installation_with_its_own_name_and_crds() {
    let listed = Listed::of(&[&olm(), &hats()]);
    assert_eq!(listed.states(), ["hats running", "olm running"]);
    for part in [SUBSCRIPTIONS, "Deployment/olm/catalog-operator"] {
        assert_eq!((listed.holders(part), listed.confidence(part)), (vec!["olm"], Some(Certain)), "{part}");
    }
    assert!(listed.holders("ClusterRole//olm.og.all.view").is_empty());
}

#[test]
fn olms_crds_stay_while_an_operator_that_it_installed_runs() {
    assert!(goes(&uninstall(&[&olm()], "olm", true), SUBSCRIPTIONS));
    let beside_hats = widest_footprint(&cluster(&[&olm(), &hats()]), "olm");
    assert!(goes(&beside_hats, "Deployment/olm/olm-operator"));
    assert!(!goes(&beside_hats, SUBSCRIPTIONS) && !goes(&beside_hats, SUBSCRIPTION));
}

#[test]
fn a_removed_olms_crd_is_a_finding_unless_it_describes_an_operator_that_runs() {
    let remains =
        "- {object: ClusterRole//packages, labels: {olm.owner: packageserver, olm.owner.namespace: olm}}
- {serves: ClusterServiceVersion.operators.coreos.com}";
    let is_reported = |operator: &str| {
        let fixture = cluster(&[remains, &crd("Subscription.operators.coreos.com", ""), operator]);
        let report = Analysis::new(&fixture.inventory(), &Settings::default()).report(&Scope::default());
        report.findings.iter().any(|finding| finding.object.uid == SUBSCRIPTIONS)
    };
    assert_eq!([is_reported(""), is_reported(&hats())], [true, false]);
}

#[test]
fn an_operator_goes_in_the_order_that_keeps_olm_from_putting_it_back() {
    let footprint = uninstall(&[&olm(), &hats()], "hats", true);
    assert!(footprint.kept.is_empty(), "{:?}", footprint.kept);
    for part in [OPERATOR, FEDORAS, "ConfigMap/ops/hats-config", "ClusterRole//fedoras-crdview"] {
        assert!(goes(&footprint, part), "{part}");
    }
    assert!(!goes(&footprint, "ClusterRole//olm.og.all.view"));
    assert_eq!(
        footprint.schedule.plan().stakes(&cluster(&[&olm(), &hats()]).inventory()).custom_resources,
        0
    );
    let stages =
        [Stage::Subscriptions, Stage::Installers, Stage::Webhooks, Stage::Storage, Stage::Bookkeeping];
    let planned: Vec<_> =
        footprint.schedule.stages().into_iter().filter(|stage| *stage != Stage::Remains).collect();
    assert_eq!(planned, stages);
}

#[test]
fn an_operators_own_api_that_fails_does_not_keep_it() {
    let api = format!(
        "- {{serves: Report.reports.hats.example}}
- {{object: APIService//v1.reports.hats.example, labels: {{{MARKS}}}, spec: {{service: {{namespace: ops, name: reports}}}}}}"
    );
    let mut fixture = cluster(&[&olm(), &hats(), &api]);
    fixture.hidden.push(key("Report.reports.hats.example//").kind);
    let footprint = footprint(&fixture, Subject::Installations(vec!["hats".to_owned()]), true).unwrap();
    assert!(goes(&footprint, "ConfigMap/ops/hats-config"));
}

#[test]
fn the_operator_object_stays_while_a_crd_has_its_label() {
    let with_an_instance =
        uninstall(&[&olm(), &hats(), "- {object: Fedora.hats.example/shop/mine}"], "hats", false);
    assert!(!goes(&with_an_instance, FEDORAS) && !goes(&with_an_instance, OPERATOR));
}

#[test]
fn a_copy_of_a_csv_has_no_step_of_its_own_in_a_namespace_that_goes() {
    let footprint =
        footprint(&cluster(&[&olm(), &hats()]), Subject::Objects(vec![key("Namespace//shop")]), true)
            .unwrap();
    let steps: Vec<_> =
        footprint.schedule.approval().objects().iter().map(|object| object.uid.as_str()).collect();
    assert_eq!(steps, ["Namespace//shop"]);
}

#[test]
fn a_deployment_that_an_upgrade_has_renamed_was_no_installation() {
    let lock = "- {object: Lease/ops/1a2b.hats.example, age: 900000, spec: {holderIdentity: hats-operator-5c9d8879fd-7xk2p, leaseDurationSeconds: 15, renewTime: '2026-01-01T00:00:00Z'}}";
    let listed = Listed::of(&[&hats(), lock]);
    assert_eq!(listed.states(), ["hats running"]);
    assert_eq!(listed.confidence("Lease/ops/1a2b.hats.example"), Some(Likely));
}

#[test]
fn what_a_cluster_extension_owns_is_an_installation() {
    let extension = "ClusterExtension.olm.operatorframework.io//gloves";
    let marks = format!(
        "owners: [{extension}], labels: {{olm.operatorframework.io/owner-kind: ClusterExtension, olm.operatorframework.io/owner-name: gloves}}"
    );
    let parts: [&str; 2] = [&format!("- {{object: {extension}}}"), &operator("ops", "knitter", "", &marks)];
    assert_eq!(Listed::of(&parts).states(), ["gloves running"]);
    let footprint = uninstall(&parts, "gloves", false);
    assert!(goes(&footprint, extension) && goes(&footprint, "Deployment/ops/knitter"));
    assert_eq!(footprint.schedule.stages()[0], Stage::Installers);
}

#[test]
fn a_lock_belongs_to_the_workload_beside_it_however_common_that_name_is() {
    let lock = |name: &str, holder: &str| {
        let spec = format!(
            "spec: {{holderIdentity: '{holder}', leaseDurationSeconds: 1, renewTime: '2026-01-01T00:00:00Z'}}"
        );
        format!("- {{object: Lease/serving/{name}, {spec}, {}}}", made_by("controller"))
    };
    let controller = |name: &str| {
        let runs = format!("spec: {{template: {{spec: {{containers: [{{image: example.com/{name}}}]}}}}}}");
        format!("- {{object: Deployment/{name}/controller, labels: {{app: {name}}}, {runs}}}")
    };
    let listed = Listed::of(&[
        &controller("serving"),
        &controller("balancer"),
        &lock("released", ""),
        &lock("expired", "controller-5c9d8879fd-7xk2p"),
    ]);
    assert_eq!(listed.holders("Lease/serving/released"), ["serving"]);
    assert_eq!(listed.holders("Lease/serving/expired"), ["serving"]);
}

#[test]
fn the_version_is_that_of_most_workloads() {
    let workload = |name: &str, image: &str| {
        format!(
            "- {{object: Deployment/cd/{name}, labels: {{app.kubernetes.io/part-of: cd}}, spec: {{template: {{spec: {{containers: [{{image: '{image}'}}]}}}}}}}}"
        )
    };
    let parts =
        [workload("cd-db", "redis:7"), workload("cd-server", "cd:v3"), workload("cd-syncer", "cd:v3")];
    assert_eq!(Listed::of(&[&parts.join("\n")]).0[0].summary.version, "v3");
}

#[test]
fn what_ranchers_controllers_mark_is_no_installation_without_a_workload() {
    let marked = "- object: ConfigMap/ops/chart-values
  annotations: {objectset.rio.cattle.io/owner-gvk: '/v1, Kind=Secret', objectset.rio.cattle.io/owner-name: record, objectset.rio.cattle.io/owner-namespace: ops}";
    assert!(Listed::of(&["- {object: Secret/ops/record}", marked]).0.is_empty());
}

#[test]
fn an_api_that_nothing_controls_is_listed_with_its_instances_and_is_no_finding() {
    let fixture = cluster(&[
        &olm(),
        &hats(),
        &crd("Boot.feet.example", "age: 5000000"),
        "- {object: Boot.feet.example/shop/left}",
    ]);
    let report = Analysis::new(&fixture.inventory(), &Settings::default()).report(&Scope::default());
    let listed: Vec<_> =
        report.uncontrolled_apis.iter().map(|api| (api.group.as_str(), api.instances)).collect();
    assert_eq!((listed, report.findings.len()), (vec![("feet.example", Some(1))], 0));
}

#[test]
fn a_restore_leaves_to_olm_only_the_webhooks_of_the_csvs_that_it_brings_back() {
    let webhook = |operator: &str| {
        format!(
            "- object: ValidatingWebhookConfiguration//{operator}-x7k2p
  labels: {{olm.managed: 'true', olm.owner: {operator}.v1, olm.owner.namespace: ops}}\n"
        )
    };
    let csv = "- {object: ClusterServiceVersion.operators.coreos.com/ops/hats.v1}\n";
    let mut fixture = Fixture::parse(&[csv.to_owned(), webhook("hats"), webhook("boots")].concat());
    fixture.objects.iter_mut().for_each(|object| object["metadata"]["generateName"] = "x".into());
    let saved: Vec<_> =
        fixture.objects.iter().map(|body| SavedObject::new("any".to_owned(), body.clone())).collect();

    let plan =
        Restoration::new(&saved, &[], fixture.resources).plan(ClusterIdentity::default(), &Found::new());
    let created: Vec<_> = plan.actions.iter().map(|action| &action.object.name).collect();
    assert_eq!(created, ["ops", "hats.v1", "boots-x7k2p"]);
}
