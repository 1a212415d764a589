//! An install that is about to be tried, and the cluster that it would meet.

use crate::analysis::Analysis;
use crate::inventory::Inventory;
use crate::manifests::set::{Manifest, Manifests, Origin};
use crate::model::kinds::{GroupKind, Resource};
use crate::tools::helm::{Release, UNINSTALLED};

pub(super) struct Install<'i, 'a> {
    pub(super) analysis: &'i Analysis<'a>,
    pub(super) manifests: &'i Manifests,
    /// The name of the Helm release, unless another tool installs them.
    pub(super) release: Option<&'i str>,
}

impl<'i, 'a> Install<'i, 'a> {
    pub(super) fn inventory(&self) -> &'a Inventory {
        self.analysis.inventory()
    }

    /// The release's.
    pub(super) fn namespace(&self) -> &'i str {
        &self.manifests.namespace
    }

    pub(super) fn newest_revision(&self) -> Option<Release<'a>> {
        self.analysis.graph().owners.helm_release(self.namespace(), self.release?)
    }

    /// What it would create or update.
    pub(super) fn written(&self) -> impl Iterator<Item = &'i Manifest> {
        let is_an_upgrade = self.newest_revision().is_some_and(|newest| newest.status() != UNINSTALLED);
        self.manifests.iter().filter(move |manifest| match manifest.origin {
            Origin::Bundle => false,
            Origin::HelmCrdFolder => !is_an_upgrade,
            Origin::Plain | Origin::HelmTemplate => manifest.is_installed(),
        })
    }

    pub(super) fn resource(&self, kind: &GroupKind) -> Option<&'i Resource>
    where
        'a: 'i,
    {
        let shipped = self.manifests.defined.iter().find(|resource| resource.kind == *kind);
        shipped.or_else(|| self.inventory().catalog().resource(kind))
    }
}
