//! Manifests as one version of an installation: what they ship, and what an upgrade to them leaves.

use std::collections::BTreeSet;

use serde::Serialize;

use super::lint::risk::{LintCheck, Risk};
use super::set::{Manifest, ManifestRef, Manifests, Origin};
use crate::analysis::Analysis;
use crate::inventory::Inventory;
use crate::model::kinds::{CONFIGS, NAMESPACE};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};
use crate::tools::keep;
use crate::upgrades::{Comparison, Shipped, Suspects, version_labels};

/// An object that stays on the cluster though the new version does not ship it.
#[derive(Clone, Debug, Serialize)]
pub struct Leaf {
    pub object: ManifestRef,
    pub message: String,
}

impl Manifests {
    /// Hooks come and go, so they are not among it.
    pub(crate) fn shipped(&self) -> Shipped {
        let records = || self.lasting().map(|manifest| &manifest.record);
        let image = |record: &Record| Some((record.key.clone(), record.workload()?.image.to_string()));
        Shipped {
            objects: records().map(|record| record.key.clone()).collect(),
            images: records().filter_map(image).collect(),
            applied: None,
        }
    }

    fn lasting(&self) -> impl Iterator<Item = &Manifest> {
        self.iter().filter(|manifest| {
            manifest.hook_events().next().is_none() && manifest.body["metadata"]["generateName"].is_null()
        })
    }

    /// An object whose version label on the cluster is not the one that the manifests give it.
    pub(crate) fn other_version(&self, inventory: &Inventory) -> Option<String> {
        // Helm never upgrades a chart's `crds/`.
        self.lasting().filter(|manifest| manifest.origin != Origin::HelmCrdFolder).find_map(
            |Manifest { record, .. }| {
                let live = inventory.get(&record.key)?;
                let (label, version) = version_labels(&record.labels)
                    .find(|(label, version)| live.labels.get(label) != Some(version))?;
                Some(format!("{} lacks the label {label}={version}", record.key))
            },
        )
    }

    /// What it means that they do not ship an object.
    fn describe_lacking(&self, key: &ObjectKey) -> String {
        let refers = |user: &&Record| {
            user.references.typed.iter().chain(user.facts.uses()).any(|used| used == key)
                || (CONFIGS.contains(&&key.kind)
                    && user.key.namespace == key.namespace
                    && user.references.tokens.mention(&key.name))
        };
        match self.iter().map(|manifest| &manifest.record).find(refers) {
            Some(user) => {
                format!("the new version does not ship it, but its {} still refers to it", user.key)
            }
            None => "the new version does not ship it".to_owned(),
        }
    }

    /// A risk for each object that `earlier` ships and these do not.
    pub(super) fn dropped_since(&self, earlier: &Self) -> Vec<Risk> {
        let lacking =
            earlier.lasting().filter(|old| !self.ships(&old.record.key) && !old.record.is(&NAMESPACE));
        let risk = |Manifest { record, origin, .. }: &Manifest| {
            let remedy = match origin {
                _ if matches!(record.facts, Facts::Installer(_)) => return None,
                Origin::HelmTemplate if keep::foreign_mark(record).is_none() => {
                    "Helm removes it. Tell those who apply the rendered manifests to run `kubectl leftovers prune -f` on the new ones"
                }
                _ => {
                    "ship it again if it is needed, or tell users to run `kubectl leftovers prune -f` on the new manifests"
                }
            };
            Some(LintCheck::Dropped.risk(record, self.describe_lacking(&record.key), remedy))
        };
        lacking.filter_map(risk).collect()
    }
}

impl Analysis<'_> {
    /// What an upgrade to `manifests` will leave. A Helm `release` prunes by itself, all but what is marked to be kept.
    pub(super) fn leaves(&self, manifests: &Manifests, release: Option<&Record>) -> Vec<Leaf> {
        let (suspects, shipped) = (Suspects::new(self.graph(), &self.installations), manifests.shipped());
        let unmanaged = Comparison::new(&suspects, &shipped).signs().into_iter().map(|(record, _)| record);
        let entries = release.and_then(Record::applied_list).into_iter().flat_map(|list| &list.entries);
        let listed =
            entries.filter_map(|entry| self.inventory().get_listed(&entry.key, &manifests.namespace));
        let kept =
            listed.filter(|record| keep::foreign_mark(record).is_some() && !manifests.ships(&record.key));
        let mut seen = BTreeSet::new();
        let leaves = unmanaged.chain(kept).filter(|record| seen.insert(record.position));
        leaves
            .map(|record| Leaf { object: record.into(), message: manifests.describe_lacking(&record.key) })
            .collect()
    }
}
