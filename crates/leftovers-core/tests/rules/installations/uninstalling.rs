use leftovers_core::model::kinds::{DEPLOYMENT, ROLE_BINDING};
use leftovers_core::plan::{Footprint, Subject};

use super::support::{cluster, crd, footprint, goes, helm, helm_record, may, operator, rights};
use crate::fixture::{Fixture, key};

const HATS: &str = "CustomResourceDefinition//hats.wear.example";
const FINALIZED: &str = "- {object: Hat.wear.example/shop/grey, finalizers: [wear.example/brush]}";
const READY: &str = "status: {readyReplicas: 1}";

fn hatter(namespace: &str, more: &str) -> String {
    operator(namespace, "hatter", &may(&["wear.example:hats/status:update"]), more)
}

fn by_name(fixture: &Fixture, name: &str, delete_data: bool) -> Footprint {
    footprint(fixture, Subject::Installations(vec![name.to_owned()]), delete_data).unwrap()
}

fn why_kept(footprint: &Footprint, object: &str) -> String {
    footprint
        .kept
        .iter()
        .find(|kept| kept.object.uid == object)
        .unwrap_or_else(|| panic!("{:#?}", footprint.kept))
        .reason
        .to_string()
}

#[test]
fn a_shared_crd_goes_with_the_last_that_has_it() {
    let (blue, definition) = (hatter("blue", ""), crd("Hat.wear.example", ""));
    let both = by_name(&cluster(&[&blue, &hatter("green", ""), &definition]), "blue/hatter", true);
    assert_eq!(why_kept(&both, HATS), "it belongs to green/hatter too");
    assert!(goes(&by_name(&cluster(&[&blue, &definition]), "hatter", true), HATS));
}

#[test]
fn a_chart_of_crds_leaves_them_to_their_controller() {
    let fixture = cluster(&[
        &hatter("ops", ""),
        &crd("Hat.wear.example", &helm("ops", "crds")),
        &helm_record("ops", "crds"),
    ]);
    assert_eq!(
        why_kept(&by_name(&fixture, "crds", true), HATS),
        "Deployment ops/hatter, which stays, could control it"
    );
}

#[test]
fn a_crd_stays_if_another_controller_could_be_unseen() {
    let fixture = cluster(&[&hatter("ops", ""), &crd("Hat.wear.example", "")]).hiding(&ROLE_BINDING);
    assert!(why_kept(&by_name(&fixture, "hatter", true), HATS).contains("rolebindings"));
}

#[test]
fn a_crd_goes_despite_its_charts_keep_mark_and_a_client() {
    let marked = crd("Hat.wear.example", "annotations: {helm.sh/resource-policy: keep}");
    let fixture = cluster(&[
        &hatter("ops", ""),
        &marked,
        &operator("shop", "till", &may(&["wear.example:hats:get"]), ""),
    ]);
    let footprint = by_name(&fixture, "hatter", true);
    assert!(goes(&footprint, HATS));
    assert_eq!(
        footprint.warnings,
        [
            "CustomResourceDefinition hats.wear.example goes although it is marked helm.sh/resource-policy=keep",
            "CustomResourceDefinition hats.wear.example goes although ClusterRole shop-till still names it"
        ]
    );
    assert!(!goes(&by_name(&fixture, "hatter", false), HATS));
}

#[test]
fn any_other_keep_mark_holds_a_crd() {
    for mark in ["leftovers/keep: 'true'", "argocd.argoproj.io/sync-options: Delete=false"] {
        let marked =
            crd("Hat.wear.example", &format!("annotations: {{helm.sh/resource-policy: keep, {mark}}}"));
        assert!(
            why_kept(&by_name(&cluster(&[&hatter("ops", ""), &marked]), "hatter", true), HATS)
                .contains("marked")
        );
    }
}

#[test]
fn finalized_instances_need_a_ready_controller() {
    let traps = |controller: &str| {
        by_name(&cluster(&[controller, &crd("Hat.wear.example", ""), FINALIZED]), "hatter", true)
            .traps
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
    };
    let hangs = "1 instance of hats.wear.example would hang on the finalizer wear.example/brush";
    assert_eq!(traps(&hatter("ops", READY)), [""; 0]);
    assert_eq!(
        traps(&hatter("ops", "")),
        [format!("{hangs}: its controller, Deployment ops/hatter, has no ready Pod")]
    );
    assert_eq!(
        traps(&rights("ops", "hatter", &may(&["wear.example:hats/status:update"]))),
        [format!("{hangs}: no controller of it runs here")]
    );
}

#[test]
fn a_ready_client_is_no_controller() {
    let client = operator("shop", "till", &may(&["wear.example:hats:update"]), READY);
    assert_eq!(
        by_name(
            &cluster(&[&hatter("ops", ""), &crd("Hat.wear.example", ""), FINALIZED, &client]),
            "hatter",
            true
        )
        .traps
        .len(),
        1
    );
}

#[test]
fn instances_that_stay_are_counted_with_their_finalizers() {
    let footprint =
        by_name(&cluster(&[&hatter("ops", ""), &crd("Hat.wear.example", ""), FINALIZED]), "hatter", false);
    assert_eq!(footprint.traps, []);
    assert!(footprint.warnings[0].starts_with("1 instance of hats.wear.example will stay with no controller; nothing will lift the finalizer wear.example/brush"));
}

#[test]
fn a_target_widens_only_if_it_holds_every_workload() {
    let (labels, target) =
        ("labels: {app.kubernetes.io/name: hats}", Subject::Objects(vec![key("Deployment/ops/hatter")]));
    let alone = hatter("ops", labels) + &crd("Hat.wear.example", "");
    assert!(goes(&footprint(&cluster(&[&alone]), target.clone(), true).unwrap(), HATS));
    assert!(!goes(
        &footprint(&cluster(&[&alone, &operator("ops", "brush", "", labels)]), target, true).unwrap(),
        HATS
    ));
}

#[test]
fn what_was_made_with_it_in_its_own_namespace_goes_and_what_came_later_stays() {
    let with_account = |more: &str| {
        let account = format!("- {{object: ServiceAccount/hatter/pipeline, {more}}}");
        by_name(
            &cluster(&[&hatter("hatter", ""), &account, &rights("hatter", "pipeline", "")]),
            "hatter",
            false,
        )
    };
    let (together, later) = (with_account(""), with_account("age: 4000"));
    for object in [
        "ServiceAccount/hatter/pipeline",
        "ClusterRoleBinding//hatter-pipeline",
        "ClusterRole//hatter-pipeline",
    ] {
        assert!(goes(&together, object) && !goes(&later, object), "{object}");
    }
}

#[test]
fn a_webhook_goes_although_the_namespace_that_owns_it_stays() {
    let fixture = cluster(&[
        &hatter("ops", ""),
        "- {object: Service/ops/hook, spec: {selector: {run: hatter}}}
- {object: ValidatingWebhookConfiguration//hook, owners: [Namespace//ops], webhooks: [{clientConfig: {service: {namespace: ops, name: hook}}}]}",
    ]);
    assert!(goes(&by_name(&fixture, "hatter", false), "ValidatingWebhookConfiguration//hook"));
}

#[test]
fn nothing_goes_if_a_workload_has_to_stay() {
    let fixture = cluster(&[&hatter("ops", "annotations: {leftovers/keep: 'true'}")]);
    assert!(footprint(&fixture, Subject::Installations(vec!["hatter".to_owned()]), true).is_err());
}

#[test]
fn nothing_goes_if_a_workload_may_be_unseen() {
    let fixture = cluster(&[&hatter("ops", ""), &crd("Hat.wear.example", "")]).hiding(&DEPLOYMENT);
    let refusal = footprint(&fixture, Subject::Installations(vec!["hatter".to_owned()]), true).unwrap_err();
    assert!(refusal.to_string().contains("may still run"), "{refusal}");
}

#[test]
fn a_namespace_widens_to_the_installation_that_was_removed_from_it() {
    let remains =
        rights("ops", "hatter", &may(&["wear.example:hats/status:update"])) + &crd("Hat.wear.example", "");
    let fixture = cluster(&[&remains, "- {object: Namespace//ops}\n- {object: Namespace//other}"]);
    let of = |namespace| footprint(&fixture, Subject::Objects(vec![key(namespace)]), true).unwrap();
    assert!(goes(&of("Namespace//ops"), HATS) && !goes(&of("Namespace//other"), HATS));
}

#[test]
fn a_crd_stays_if_its_instances_own_another_installation() {
    let fixture = cluster(&[
        &operator("olm", "olm", &may(&["operators.coreos.com:clusterserviceversions/status:update"]), ""),
        &crd("ClusterServiceVersion.operators.coreos.com", ""),
        "- {object: ClusterServiceVersion.operators.coreos.com/ops/hats.v1}
- {object: Deployment/ops/hatter, owners: [ClusterServiceVersion.operators.coreos.com/ops/hats.v1]}",
    ]);
    let footprint = by_name(&fixture, "olm", true);
    assert_eq!(
        why_kept(&footprint, "CustomResourceDefinition//clusterserviceversions.operators.coreos.com"),
        "it would take Deployment ops/hatter of hats along"
    );
}

#[test]
fn nothing_goes_if_a_finalizer_would_prune_what_was_deployed() {
    let fixture = cluster(&[
        &operator("argocd", "argocd", &may(&["argoproj.io:applications/status:update"]), READY),
        &crd("Application.argoproj.io", ""),
        "- {object: Application.argoproj.io/argocd/shop, finalizers: [resources-finalizer.argocd.argoproj.io]}
- {object: Deployment/shop/web, annotations: {argocd.argoproj.io/tracking-id: 'shop:apps/Deployment:shop/web'}}",
    ]);
    let uninstall =
        |delete_data| footprint(&fixture, Subject::Installations(vec!["argocd".to_owned()]), delete_data);
    assert!(uninstall(true).unwrap_err().to_string().contains("such as Deployment shop/web"));
    assert!(uninstall(false).is_ok());
}
