//! The text that a list leaves out: the values of Secrets, and custom resources in the versions in which they are stored.

use super::Inventory;
use crate::model::Record;
use crate::model::kinds::{CONFIGS, CRD, GroupKind, SECRET};
use crate::model::record::facts::Facts;
use crate::model::record::references::References;
use crate::tools::kubernetes::ACCOUNT_OF_TOKEN;
use crate::tools::own::BACKUP_LABEL;

impl Inventory {
    /// The served versions in which instances of a custom kind may be stored, other than the one that was listed. A field
    /// that the listed version lacks shows only in these.
    pub fn unlisted_versions(&self, kind: &GroupKind) -> Vec<String> {
        let definition = self.definition(kind).map(|definition| &definition.facts);
        let (Some(Facts::Crd(crd)), Some(resource), Some(listed)) =
            (definition, self.catalog.resource(kind), self.of_kind(kind).first())
        else {
            return Vec::new();
        };
        let is_stored =
            |version: &str| crd.ever_stored.iter().chain(&crd.stored_version).any(|own| own == version);
        let versions = resource.versions.iter();
        versions.filter(|version| is_stored(version) && *listed.version != **version).cloned().collect()
    }

    /// For each custom kind, the instances that have not been searched as they are stored.
    pub(crate) fn unsearched_instances(&self) -> impl Iterator<Item = impl Iterator<Item = &Record>> {
        let kinds = self.of_kind(&CRD).iter().filter_map(|record| match &record.facts {
            Facts::Crd(crd) => Some(&crd.defines),
            _ => None,
        });
        kinds
            .filter(|kind| !self.unlisted_versions(kind).is_empty())
            .map(|kind| self.of_kind(kind).iter().filter(|instance| !instance.is_searched))
    }

    /// The Secrets of the namespace that may be Opaque, and whose values have not been searched.
    pub(crate) fn unsearched_secrets(&self, namespace: &str) -> impl Iterator<Item = &Record> + use<'_> {
        let may_be_opaque = |secret: &Record| {
            !secret.is_helm_record()
                && !secret.annotations.has(ACCOUNT_OF_TOKEN)
                && !secret.labels.has(BACKUP_LABEL)
        };
        self.in_namespace(&SECRET, namespace)
            .iter()
            .filter(move |secret| !secret.is_searched && may_be_opaque(secret))
    }

    /// Whether an analysis could want anything more read. It is much cheaper than the analysis.
    pub fn has_unread_parts(&self) -> bool {
        let mut namespaces: Vec<_> = (self.of_kinds(&CONFIGS))
            .filter(|config| config.has_generated_name())
            .map(|config| &config.key.namespace)
            .collect();
        namespaces.dedup();
        self.of_kind(&SECRET).iter().any(Record::is_unchecked)
            || namespaces.into_iter().any(|namespace| self.unsearched_secrets(namespace).next().is_some())
            || self.unsearched_instances().flatten().next().is_some()
    }

    /// Takes in the fuller copies that a search has `found`. It covered one kind, in `namespace` or else everywhere.
    pub fn note_search(&mut self, kind: &GroupKind, namespace: Option<&str>, found: &[Record]) {
        let covered = namespace.map_or_else(|| self.of_kind(kind), |name| self.in_namespace(kind, name));
        for position in covered.iter().map(|record| record.position).collect::<Vec<_>>() {
            self.records[position.index()].note_searched(&References::default());
        }
        for fuller in found {
            if let Some(position) = self.get(&fuller.key).map(|listed| listed.position) {
                self.records[position.index()].note_searched(&fuller.references);
            }
        }
    }
}
