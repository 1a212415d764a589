//! Argo CD: its marks, and the inventory of an Application.

use serde_json::Value;

use super::convention::{ANYTHING, Convention, Mark, OwnerLookup, Weight};
use super::kubernetes::INSTANCE;
use super::profile::{Profile, Reader, keys};
use super::tool::Tool;
use crate::model::record::applied::{Applied, AppliedList, ListState};
use crate::model::record::facts::Facts;
use crate::model::record::managers::Manager;
use crate::model::{Json, Record};

/// The convention that goes by the instance label alone, which charts and people set too.
pub(crate) const INSTANCE_CONVENTION: &str = "Argo CD instance";

keys! { ANNOTATIONS:
    TRACKING_ID = "argocd.argoproj.io/tracking-id";
    pub(crate) HOOK = "argocd.argoproj.io/hook";
}

pub(super) const PROFILE: Profile = Profile {
    conventions,
    annotations: ANNOTATIONS,
    keep_marks: &[(
        "argocd.argoproj.io/sync-options",
        &["Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm"],
    )],
    identities: &[TRACKING_ID],
    inventories: &[("argoproj.io", "Application", "status")],
    readers: &[Reader { tool: Tool::ArgoCd, group: "argoproj.io", kind: "Application", read: applied }],
    ..Profile::EMPTY
};

fn conventions() -> Vec<Convention> {
    let convention = |name, marks: Vec<_>| {
        Convention::new(name, "Application.argoproj.io", OwnerLookup::Named, marks).installs_as(Tool::ArgoCd)
    };
    let by_label = |key| {
        let untracked = Mark::annotation(TRACKING_ID, ANYTHING).forbidden();
        vec![Mark::label(key, &["{namespace}_{name}", "{name}"]), untracked]
    };
    let tracking_forms = [
        "{namespace}_{name}:{object.group}/{object.kind}:{object.namespace}/{object.name}",
        "{name}:{object.group}/{object.kind}:{object.namespace}/{object.name}",
    ];
    let no_proof = "the Application may be in a hub cluster, or have been deleted without cascading";
    vec![
        convention("Argo CD", vec![Mark::annotation(TRACKING_ID, &tracking_forms)]).remote(no_proof),
        convention("Argo CD label", by_label("argocd.argoproj.io/instance")).remote(no_proof),
        convention(INSTANCE_CONVENTION, by_label(INSTANCE)).weight(Weight::OnlyIfAlive),
    ]
}

/// What an Application has applied to this cluster.
fn applied(application: &Value) -> Facts {
    let destination = &application["spec"]["destination"];
    let is_here = matches!(destination["name"].text(), "" | "in-cluster")
        && matches!(
            destination["server"].text().trim_end_matches('/'),
            "" | "https://kubernetes.default.svc"
        );
    if !is_here {
        return Facts::Applied(Box::new(AppliedList::empty(ListState::Idle)));
    }
    let status = &application["status"];
    let is_at_rest = status["sync"]["status"] == "Synced"
        && application["operation"].is_null()
        && matches!(status["operationState"]["phase"].text(), "" | "Succeeded");
    Facts::Applied(Box::new(AppliedList::new(
        is_at_rest,
        status["resources"].items().iter().map(Applied::read),
    )))
}

/// Whether the object's field managers include Argo CD, or are unknown.
pub(crate) fn may_have_applied(record: &Record) -> bool {
    let managers = ["argocd-controller", "argocd-application-controller"].map(Manager::named);
    [record.creator, record.latest_manager]
        .iter()
        .any(|manager| manager.is_none_or(|own| managers.contains(&own)))
}
