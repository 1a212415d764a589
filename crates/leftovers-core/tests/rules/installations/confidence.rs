//! What is only a guess, and what an `uninstall` therefore leaves.

use leftovers_core::analysis::Confidence::{Certain, Likely};
use leftovers_core::plan::Subject;

use super::support::{
    Listed, cluster, crd, footprint, goes, helm, helm_record, made_by, may, operator, rights,
    widest_footprint,
};
use crate::fixture::key;

const HATS: &str = "CustomResourceDefinition//hats.wear.example";
const LABEL: &str = "labels: {app.kubernetes.io/name: hatter}";

fn controller(namespace: &str, name: &str, more: &str) -> String {
    operator(namespace, name, &may(&["wear.example:hats/status:update"]), more)
}

#[test]
fn a_label_is_certain_only_on_what_the_same_manager_made_at_the_same_time() {
    let confidence = |more: &str| {
        let labelled = format!("- {{object: ConfigMap/ops/extra, {LABEL}, {more}}}");
        Listed::of(&[&operator("ops", "hatter", "", &format!("{LABEL}, {}", made_by("kubectl"))), &labelled])
            .confidence("ConfigMap/ops/extra")
    };
    assert_eq!(confidence(&made_by("kubectl")), Some(Certain));
    assert_eq!(confidence(&format!("age: 4000, {}", made_by("kubectl"))), Some(Likely));
    assert_eq!(confidence(&format!("age: 4000, {}", made_by("terraform"))), Some(Likely));
    assert_eq!(confidence(&format!("age: 900000, {}", made_by("terraform"))), None);
}

#[test]
fn a_likely_member_is_listed_and_goes_only_if_that_is_asked_for() {
    let fixture = cluster(&[
        &operator("ops", "hatter", "", LABEL),
        &format!("- {{object: ConfigMap/ops/extra, age: 4000, {LABEL}}}"),
    ]);
    let plain = footprint(&fixture, Subject::Installations(vec!["hatter".to_owned()]), true).unwrap();
    assert!(!goes(&plain, "ConfigMap/ops/extra"));
    assert!(plain.likely.iter().any(|left| left.object.uid == "ConfigMap/ops/extra"));
    assert!(goes(&widest_footprint(&fixture, "hatter"), "ConfigMap/ops/extra"));
}

#[test]
fn rights_alone_never_make_a_crd_certain() {
    let confidence = |age: &str| {
        Listed::of(&[&controller("ops", "hatter", ""), &crd("Hat.wear.example", age)]).confidence(HATS)
    };
    assert_eq!([confidence(""), confidence("age: 900000")], [Some(Certain), Some(Likely)]);
}

#[test]
fn neither_a_client_nor_a_second_copy_takes_the_crd_of_what_stays() {
    let (definition, original) = (crd("Hat.wear.example", ""), controller("ops", "hatter", ""));
    let client = cluster(&[&definition, &original, &controller("shop", "till", "age: 4000")]);
    assert!(!goes(&widest_footprint(&client, "till"), HATS));

    let almighty = operator("ops", "hatter", &may(&["*:*:*"]), "");
    let copy = cluster(&[&definition, &almighty, &controller("test", "hatter", "age: 4000")]);
    let footprint = widest_footprint(&copy, "test/hatter");
    assert!(goes(&footprint, "Deployment/test/hatter") && !goes(&footprint, HATS));
}

#[test]
fn a_likely_crd_stays_while_its_instances_run_workloads() {
    let parts = [
        &*crd("Hat.wear.example", "age: 900000"),
        &controller("shop", "till", ""),
        "- {object: Hat.wear.example/users/grey}",
    ];
    assert!(goes(&widest_footprint(&cluster(&parts), "till"), HATS));
    let operand = "- {object: StatefulSet/users/grey, owners: [Hat.wear.example/users/grey]}";
    assert!(!goes(&widest_footprint(&cluster(&[&parts.join("\n"), operand]), "till"), HATS));
}

#[test]
fn a_workload_that_a_release_does_not_declare_is_none_of_its_members() {
    let wiki = format!(
        "- {{object: Deployment/ops/wiki, spec: {{template: {{metadata: {{{LABEL}}}}}}}, {}}}",
        helm("ops", "wiki")
    );
    let fixture = cluster(&[
        &wiki,
        &helm_record("ops", "wiki"),
        &format!("- {{object: StatefulSet/ops/database, {LABEL}}}"),
    ]);
    let footprint = widest_footprint(&fixture, "wiki");
    assert!(goes(&footprint, "Deployment/ops/wiki") && !goes(&footprint, "StatefulSet/ops/database"));
}

#[test]
fn a_workload_does_not_widen_to_its_folder() {
    let marks =
        "labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: flux}";
    let fixture = cluster(&[&format!(
        "- {{object: Kustomization.kustomize.toolkit.fluxcd.io/flux/infra}}
- {{object: CronJob/ops/sweeper, {marks}}}
- {{object: ConfigMap/kube-system/aws-auth, {marks}}}"
    )]);
    let takes_all =
        |subject| goes(&footprint(&fixture, subject, false).unwrap(), "ConfigMap/kube-system/aws-auth");
    assert!(!takes_all(Subject::Objects(vec![key("CronJob/ops/sweeper")])));
    assert!(takes_all(Subject::Installations(vec!["infra".to_owned()])));
}

#[test]
fn an_instance_label_ties_to_an_application_only_what_argo_applied() {
    let holders = |manager: &str| {
        let labelled = format!(
            "- {{object: ConfigMap/ops/a, labels: {{app.kubernetes.io/instance: shop}}, {}}}",
            made_by(manager)
        );
        Listed::of(&["- {object: Application.argoproj.io/argocd/shop}", &labelled])
            .holders("ConfigMap/ops/a")
            .len()
    };
    assert_eq!([holders("argocd-controller"), holders("kubectl-create")], [1, 0]);
}

#[test]
fn a_class_in_use_and_a_policy_that_covers_a_neighbour_stay() {
    let marks = helm("ops", "sandbox");
    let release = format!(
        "- {{object: DaemonSet/ops/sandbox, {marks}}}
- {{object: RuntimeClass.node.k8s.io//sandbox, {marks}}}
- {{object: NetworkPolicy.networking.k8s.io/ops/deny, spec: {{podSelector: {{}}}}, {marks}}}{}",
        helm_record("ops", "sandbox")
    );
    let neighbour = "- {object: Deployment/ops/till, spec: {template: {spec: {containers: [], runtimeClassName: sandbox}}}}";
    let (alone, beside) = (
        widest_footprint(&cluster(&[&release]), "sandbox"),
        widest_footprint(&cluster(&[&release, neighbour]), "sandbox"),
    );
    for object in ["RuntimeClass.node.k8s.io//sandbox", "NetworkPolicy.networking.k8s.io/ops/deny"] {
        assert!(goes(&alone, object) && !goes(&beside, object), "{object}");
    }
}

#[test]
fn an_operator_that_integrates_does_not_inherit_a_crd_because_one_apply_made_all_crds_first() {
    let both = may(&["scaler.example:targets/status:update", "models.example:models/status:update"]);
    let listed = Listed::of(&[
        &crd("Target.scaler.example", "age: 86420"),
        &crd("Model.models.example", "age: 86420"),
        &operator("models", "models", &both, "age: 86420"),
        &rights("scaler", "scaler", &may(&["scaler.example:targets/status:update"])),
    ]);
    assert_eq!(listed.holders("CustomResourceDefinition//targets.scaler.example"), ["scaler"]);
}
