//! `check`: what on a cluster would make an install fail.

mod admission;
mod definitions;
mod helm;
mod install;
mod namespaces;
pub(crate) mod problem;
mod release;

use std::collections::{BTreeSet, HashSet};

use super::set::Manifests;
use super::upgrade::Leaf;
use crate::analysis::Analysis;
use crate::inventory::BlindSpot;
use crate::model::kinds::{CRD, GroupKind, NAMESPACE, SECRET, SERVICE};
use install::Install;
use problem::Problem;

#[derive(Debug)]
pub struct InstallCheck {
    /// In the order in which to cure them, since a dead webhook can refuse the other cures too.
    pub problems: Vec<Problem>,
    /// What an upgrade to the manifests will leave behind.
    pub leaves: Vec<Leaf>,
    /// What to know that is no problem.
    pub warnings: Vec<String>,
    /// Those that could hide a problem.
    pub blind_spots: Vec<BlindSpot>,
}

impl Analysis<'_> {
    /// With a `release`, it answers for `helm upgrade --install`, and otherwise for `kubectl apply`.
    pub fn check_install(&self, manifests: &Manifests, release: Option<&str>) -> InstallCheck {
        let install = Install { analysis: self, manifests, release };
        let mut problems = [
            admission::problems(&install),
            namespaces::problems(&install),
            definitions::problems(&install),
            helm::problems(&install),
        ]
        .concat();
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert((problem.object.key(), std::mem::discriminant(&problem.cure))));
        let spots = self.inventory().blind_spots().iter();
        let blind_spots = spots.filter(|spot| could_hide_a_problem(spot, &install)).cloned().collect();
        InstallCheck {
            problems,
            leaves: self
                .leaves(manifests, release.and_then(|name| self.deployed_record(&manifests.namespace, name))),
            warnings: helm::warnings(&install),
            blind_spots,
        }
    }

    /// Whether the answer could differ with the bodies of the `deferred` kinds. Only the cure of a problem rests on a verdict.
    pub fn install_check_needs_bodies(
        &self,
        manifests: &Manifests,
        release: Option<&str>,
        deferred: &BTreeSet<GroupKind>,
    ) -> bool {
        let problems = self.check_install(manifests, release).problems;
        let existing: Vec<_> =
            problems.iter().filter_map(|problem| self.inventory().get(&problem.object.key())).collect();
        self.verdicts_need_bodies(&existing, deferred)
    }
}

fn could_hide_a_problem(spot: &BlindSpot, install: &Install) -> bool {
    let is_unread =
        |kind: &GroupKind, namespace| install.inventory().why_unknown_in(namespace, &[kind]).is_some();
    let records = install.release.map(|_| (&SECRET, install.namespace()));
    let written =
        install.written().map(|manifest| (&manifest.record.key.kind, &*manifest.record.key.namespace));
    let is_needed_whole = |kind: &GroupKind| {
        [&NAMESPACE, &CRD, &SERVICE].contains(&kind) || kind.group == "admissionregistration.k8s.io"
    };
    spot.kind.as_ref().is_some_and(is_needed_whole)
        || written.chain(records).any(|(kind, namespace)| spot.covers(kind) && is_unread(kind, namespace))
}
