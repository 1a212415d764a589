//! The one way for an analysis to ask for more than the lists hold.

use std::collections::BTreeSet;

use compact_str::CompactString;
use foldhash::HashSet;

use super::engine::Analysis;
use super::guards::user_protection;
use super::judgement::Judgement;
use super::rules::Rule;
use super::rules::definition::Phase;
use super::settings::Settings;
use super::verdict::Confidence;
use crate::graph::owners::helm::revisions;
use crate::inventory::Inventory;
use crate::model::kinds::{CONFIGS, GroupKind, POD, SECRET};
use crate::model::{ObjectKey, Record};
use crate::tools::helm;

/// Something to read. It names one version of one object, so that a watcher can tell whether it has tried before.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub part: WantedPart,
    pub object: ObjectKey,
    resource_version: CompactString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WantedPart {
    /// The content of this Secret, to verify the hash in its name or to list a release's objects.
    Content,
    /// The values of the Opaque Secrets in this one's namespace, to search them for generated names. It is the last written
    /// of those that are unsearched.
    NeighbouringValues,
    /// The instances of this one's kind, in the versions in which they are stored.
    StoredVersions,
    /// The whole objects of a kind that was listed as metadata. The key gives only the kind.
    Bodies,
}

impl Wanted {
    fn new(part: WantedPart, record: &Record) -> Self {
        Self { part, object: record.key.clone(), resource_version: record.resource_version.clone() }
    }

    /// The resourceVersion of the object, if that is a number.
    pub fn revision(&self) -> Option<u64> {
        self.resource_version.parse().ok()
    }

    fn search_of(inventory: &Inventory, namespace: &str) -> Option<Self> {
        let searches = inventory
            .unsearched_secrets(namespace)
            .map(|secret| Self::new(WantedPart::NeighbouringValues, secret));
        searches.max_by_key(Self::revision)
    }

    /// A search of each namespace in which `superseded-config` is all but sure to find something. The analysis would ask for
    /// these, and would have to be made again afterwards.
    pub fn searches_for_replaced_generations(inventory: &Inventory, settings: &Settings) -> Vec<Self> {
        if !settings.running(Phase::Direct).contains(&Rule::SUPERSEDED_CONFIG) {
            return Vec::new();
        }
        let namespaces: BTreeSet<_> = (replaced_generations(inventory).into_iter())
            .filter(|config| user_protection(inventory, &settings.config.exclusions, config).is_none())
            .map(|config| &config.key.namespace)
            .collect();
        namespaces.into_iter().filter_map(|namespace| Self::search_of(inventory, namespace)).collect()
    }

    /// For a kind that was left as metadata, once an analysis has found that it needs the bodies.
    pub fn bodies(kind: &GroupKind) -> Self {
        let object = ObjectKey::new(kind, "", "");
        Self { part: WantedPart::Bodies, object, resource_version: CompactString::default() }
    }

    /// The records of the deployed Helm releases whose manifests have not been read. These come before any analysis.
    pub fn releases(inventory: &Inventory) -> Vec<Self> {
        let deployed = revisions(inventory).filter(|release| release.status() == helm::DEPLOYED);
        let unread =
            deployed.map(|release| release.record).filter(|record| record.is(&SECRET) && !record.is_searched);
        unread.map(|record| Self::new(WantedPart::Content, record)).collect()
    }

    /// Every custom kind whose stored versions have not been searched. A plan needs these whatever the verdicts are.
    pub fn stored_versions(inventory: &Inventory) -> Vec<Self> {
        let first = inventory.unsearched_instances().filter_map(|mut instances| instances.next());
        first.map(|instance| Self::new(WantedPart::StoredVersions, instance)).collect()
    }
}

/// The generations from which Pods have moved on to another. Finding these needs no graph.
fn replaced_generations(inventory: &Inventory) -> Vec<&Record> {
    let generated: Vec<_> =
        inventory.of_kinds(&CONFIGS).filter(|config| config.has_generated_name()).collect();
    if !generated.windows(2).any(|pair| pair[0].family() == pair[1].family()) {
        return Vec::new();
    }
    let mounted: HashSet<_> =
        inventory.of_kind(&POD).iter().flat_map(|pod| pod.references.typed.iter()).collect();
    let (current, mut others): (Vec<_>, Vec<_>) =
        generated.into_iter().partition(|config| mounted.contains(&config.key));
    let families: HashSet<_> = current.into_iter().map(Record::family).collect();
    others.retain(|config| families.contains(&config.family()));
    others
}

impl Analysis<'_> {
    /// What could still change a verdict.
    pub fn wanted(&self) -> Vec<Wanted> {
        let inventory = self.inventory();
        let removals: Vec<_> =
            self.judgements.iter().filter(|judgement| judgement.verdict.removes_object()).collect();
        let could_be_certain =
            |judgement: &&&Judgement| judgement.rule.highest_confidence() == Confidence::Certain;
        let unchecked = removals.iter().filter(could_be_certain).map(|judgement| judgement.record);
        let unchecked = unchecked.filter(|record| record.is(&SECRET) && record.is_unchecked());
        let mut wanted: Vec<_> = unchecked.map(|secret| Wanted::new(WantedPart::Content, secret)).collect();

        let at_stake = self.at_stake(removals.iter().map(|judgement| judgement.record));
        let generated = at_stake.iter().filter(|record| record.has_generated_name());
        let namespaces: BTreeSet<_> = generated.map(|record| &record.key.namespace).collect();
        wanted.extend(namespaces.into_iter().filter_map(|namespace| Wanted::search_of(inventory, namespace)));

        if at_stake.iter().any(|record| record.is_usable_by_instances()) {
            wanted.extend(Wanted::stored_versions(inventory));
        }
        wanted.extend(Wanted::releases(inventory));
        wanted
    }
}
