//! Carvel's kapp.

use super::convention::{Convention, Mark, NAME, NoProof, OwnerLookup};
use super::profile::Profile;
use super::tool::Tool;

/// On the ConfigMap in which kapp records an app.
pub(crate) const IS_APP: &str = "kapp.k14s.io/is-app";

const IDENTITY: &str = "kapp.k14s.io/identity";

pub(super) const PROFILE: Profile = Profile {
    conventions,
    keep_marks: &[("kapp.k14s.io/delete-strategy", &["orphan"]), ("kapp.k14s.io/orphaned", &[])],
    object_copies: &["kapp.k14s.io/original"],
    identities: &[IDENTITY],
    ..Profile::EMPTY
};

fn conventions() -> Vec<Convention> {
    let identity = "v1;{object.namespace}/{object.group}/{object.kind}/{object.name};{_}";
    let marks = [Mark::label("kapp.k14s.io/app", NAME), Mark::annotation(IDENTITY, &[identity])];
    let convention = Convention::new("kapp", "", OwnerLookup::KappApp, marks)
        .installs_as(Tool::Kapp)
        .no_proof(NoProof::Always, "an app that kapp knows by its label alone has no ConfigMap");
    vec![convention]
}
