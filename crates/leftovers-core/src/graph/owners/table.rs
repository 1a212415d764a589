//! Every ownership convention that is built in. A new one is one entry here.

use super::convention::NoProof::{
    Always, IfConfigMapOrSecret, IfNamed, IfNoNamespaceIsNamed, IfReleaseHasNamesake, UnlessNamespaceIsGone,
};
use super::convention::{Convention, Mark, OwnerLookup, Weight};
use super::helm::{RELEASE_NAME, RELEASE_NAMESPACE};

pub(crate) const FLUX_HELM_RELEASE: &str = "Flux HelmRelease";
pub(crate) const OLM_PACKAGE: &str = "OLM package";

// The methods of installing that other code asks for.
pub(crate) const ARGO_INSTANCE: &str = "Argo CD instance";
pub(crate) const ARGO_CD: &str = "argocd";
pub(crate) const FLUX: &str = "flux";
pub(crate) const HELM: &str = "helm";
pub(crate) const OLM: &str = "olm";

const NAME: &[&str] = &["{name}"];
const NAMESPACE: &[&str] = &["{namespace}"];
const KIND: &[&str] = &["{kind}"];
const ANYTHING: &[&str] = &["{_}"];

pub(crate) const FLUX_KUSTOMIZATION: &str = "Kustomization.kustomize.toolkit.fluxcd.io";
pub(crate) const ARGO_APPLICATION: &str = "Application.argoproj.io";
const ARGO_NAME: &[&str] = &["{namespace}_{name}", "{name}"];
const ARGO_NO_PROOF: &str = "the Application may be in a hub cluster, or have been deleted without cascading";
const FLUX_NO_PROOF: &str = "the owner may be in another cluster, or have been deleted without pruning";

#[expect(clippy::too_many_lines, reason = "one table is easier to survey than several")]
pub(crate) fn conventions() -> Vec<Convention> {
    let (label, annotation) = (Mark::label, Mark::annotation);
    vec![
        Convention::new("leftovers", "", OwnerLookup::Named, [annotation("leftovers/owner", &["{kind}/{namespace}/{name}"])])
            .like_an_owner_reference(),
        Convention::new(
            "OLM",
            "ClusterServiceVersion.operators.coreos.com",
            OwnerLookup::Olm,
            [
                label("olm.owner", NAME),
                label("olm.owner.namespace", NAMESPACE).optional(),
                label("olm.owner.kind", KIND).optional(),
            ],
        )
        .installs_as(OLM)
        .no_proof(IfNoNamespaceIsNamed, "the label does not say in which namespace the owner would be")
        .no_proof(IfNamed("packageserver"), "OLM re-creates packageserver by itself"),
        Convention::new(OLM_PACKAGE, "", OwnerLookup::OlmPackage, [Mark::label_key("operators.coreos.com/")])
            .installs_as(OLM)
            .no_proof(Always, "OLM leaves labelled objects in place for the next install")
            .weight(Weight::YieldsTo("OLM")),
        Convention::new(
            "OLM v1",
            "ClusterExtension.olm.operatorframework.io",
            OwnerLookup::Named,
            [label("olm.operatorframework.io/owner-name", NAME), label("olm.operatorframework.io/owner-kind", KIND)],
        )
        .installs_as("olm-v1"),
        Convention::new(
            "Helm",
            "",
            OwnerLookup::HelmRelease,
            [
                annotation(RELEASE_NAME, NAME),
                annotation(RELEASE_NAMESPACE, NAMESPACE),
                label("app.kubernetes.io/managed-by", &["Helm"]),
            ],
        )
        .installs_as(HELM)
        .no_proof(
            UnlessNamespaceIsGone,
            "the release's namespace remains: its record may be in a database, or the marks set for an adoption",
        )
        .no_proof(IfConfigMapOrSecret, "it is a ConfigMap or Secret, which a program may read through the API")
        .no_proof(IfReleaseHasNamesake, "another namespace has the record of a release of that name")
        .weight(Weight::YieldsTo("OLM v1")),
        Convention::new(
            "Argo CD",
            ARGO_APPLICATION,
            OwnerLookup::Named,
            [annotation(
                "argocd.argoproj.io/tracking-id",
                &[
                    "{namespace}_{name}:{object.group}/{object.kind}:{object.namespace}/{object.name}",
                    "{name}:{object.group}/{object.kind}:{object.namespace}/{object.name}",
                ],
            )],
        )
        .installs_as(ARGO_CD)
        .remote(ARGO_NO_PROOF),
        Convention::new(
            "Argo CD label",
            ARGO_APPLICATION,
            OwnerLookup::Named,
            [
                label("argocd.argoproj.io/instance", ARGO_NAME),
                annotation("argocd.argoproj.io/tracking-id", ANYTHING).forbidden(),
            ],
        )
        .installs_as(ARGO_CD)
        .remote(ARGO_NO_PROOF),
        Convention::new(
            ARGO_INSTANCE,
            ARGO_APPLICATION,
            OwnerLookup::Named,
            [
                label("app.kubernetes.io/instance", ARGO_NAME),
                annotation("argocd.argoproj.io/tracking-id", ANYTHING).forbidden(),
            ],
        )
        .installs_as(ARGO_CD)
        .weight(Weight::OnlyIfAlive),
        Convention::new(
            "Flux Kustomization",
            FLUX_KUSTOMIZATION,
            OwnerLookup::Named,
            [label("kustomize.toolkit.fluxcd.io/name", NAME), label("kustomize.toolkit.fluxcd.io/namespace", NAMESPACE).optional()],
        )
        .installs_as(FLUX)
        .remote(FLUX_NO_PROOF),
        Convention::new(
            FLUX_HELM_RELEASE,
            "HelmRelease.helm.toolkit.fluxcd.io",
            OwnerLookup::Named,
            [label("helm.toolkit.fluxcd.io/name", NAME), label("helm.toolkit.fluxcd.io/namespace", NAMESPACE).optional()],
        )
        .installs_as(FLUX)
        .remote(FLUX_NO_PROOF),
        Convention::new(
            "Juju",
            "",
            OwnerLookup::Application,
            [
                label("app.juju.is/created-by", NAME),
                label("model.juju.is/name", NAMESPACE).optional(),
                label("juju-model", NAMESPACE).optional(),
                label("operator.juju.is/target", &["model"]).forbidden(),
            ],
        )
        .installs_as("juju")
        .no_proof(Always, "Juju also sets this label on objects that a charm only edited"),
        Convention::new(
            "operator-sdk",
            "",
            OwnerLookup::Named,
            [
                annotation("operator-sdk/primary-resource", &["{namespace}/{name}", "{name}"]),
                annotation("operator-sdk/primary-resource-type", KIND),
            ],
        )
        .no_proof(Always, "the annotation names only the last writer of an object that may be shared")
        .like_an_owner_reference(),
        Convention::new(
            "Open Data Hub",
            ".opendatahub.io",
            OwnerLookup::Instance,
            [
                label("platform.opendatahub.io/part-of", KIND),
                annotation("platform.opendatahub.io/instance.name", NAME),
                annotation("platform.opendatahub.io/instance.uid", &["{uid}"]).optional(),
            ],
        )
        .installs_as("opendatahub"),
        Convention::new(
            "kapp",
            "",
            OwnerLookup::KappApp,
            [
                label("kapp.k14s.io/app", NAME),
                annotation(
                    "kapp.k14s.io/identity",
                    &["v1;{object.namespace}/{object.group}/{object.kind}/{object.name};{_}"],
                ),
            ],
        )
        .installs_as("kapp")
        .no_proof(Always, "an app that kapp knows by its label alone has no ConfigMap"),
        Convention::new("ApplySet", "", OwnerLookup::ApplySetParent, [label("applyset.kubernetes.io/part-of", NAME)])
            .installs_as("applyset")
            .no_proof(Always, "deleting the parent of an ApplySet is not meant to delete its members"),
        Convention::new(
            "Gardener",
            "ManagedResource.resources.gardener.cloud",
            OwnerLookup::Named,
            [annotation("resources.gardener.cloud/origin", &["{namespace}/{name}", "{_}:{namespace}/{name}"])],
        )
        .installs_as("gardener")
        .remote("the ManagedResource may be in another cluster, or have been deleted with keepObjects"),
        Convention::new(
            "Rancher",
            "",
            OwnerLookup::Named,
            [
                annotation("objectset.rio.cattle.io/owner-name", NAME),
                annotation("objectset.rio.cattle.io/owner-namespace", NAMESPACE).optional(),
                annotation("objectset.rio.cattle.io/owner-gvk", &["{group}/{_}, Kind={kind}"]),
            ],
        )
        .installs_as("rancher")
        .remote("the owner may be in the management cluster"),
        Convention::new(
            "Rancher object set",
            "",
            OwnerLookup::Nowhere,
            [
                annotation("objectset.rio.cattle.io/id", ANYTHING),
            ],
        )
        .remote("the mark names no owner"),
        Convention::new("addon-manager", "", OwnerLookup::Nowhere, [label("addonmanager.kubernetes.io/mode", ANYTHING)])
            .remote("the mark names no owner"),
        Convention::new("Hive", "", OwnerLookup::Nowhere, [label("hive.openshift.io/managed", ANYTHING)])
            .remote("the mark names no owner"),
        Convention::new("Sveltos", "", OwnerLookup::Nowhere, [Mark::domain("projectsveltos.io/")])
            .remote("the owner is in the management cluster"),
    ]
}
