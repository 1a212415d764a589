//! Format 1 of a snapshot: a whole reading of a cluster, with no Secret value.
//!
//! It holds objects rather than records, so that later versions can draw more from it.

mod redact;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::analysis::Settings;
use crate::graph::UsableNames;
use crate::inventory::{Access, Catalog, Inventory};
use crate::model::kinds::{CONFIGS, GroupKind, Resource, SECRET};
use crate::model::record::applied::AppliedList;
use crate::model::record::facts::Facts;
use crate::model::record::references::References;
use crate::model::record::suffix::Suffix;
use crate::model::record::tokens::{Token, Tokens, words};
use crate::model::{ClusterIdentity, Record};

const API_VERSION: &str = "leftovers/v1";
const KIND: &str = "Snapshot";
const FORMAT: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot<Objects = Vec<Box<RawValue>>> {
    api_version: String,
    kind: String,
    /// It comes before every field that a later format may change.
    #[serde(deserialize_with = "known_format")]
    format: u64,
    /// By the server's clock.
    taken: Timestamp,
    #[serde(default)]
    cluster: ClusterIdentity,
    kinds: Vec<ServedKind>,
    /// `[group, version]` of each aggregated API that did not answer.
    unavailable: Vec<(String, String)>,
    /// By UID, for the Secrets that were checked and the ConfigMaps that were redacted: whether the name's suffix is the hash of the content.
    generated_secrets: BTreeMap<String, bool>,
    /// By UID, for the objects whose values or stored versions were searched: the words by which each names other objects.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    searched: BTreeMap<String, Vec<String>>,
    /// By UID, for the objects in which an embedded Secret was blanked: the words by which each named other objects.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    redacted: BTreeMap<String, Vec<String>>,
    /// By the UID of its record, the objects that each deployed Helm release lists.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    releases: BTreeMap<String, AppliedList>,
    objects: Objects,
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    match u64::deserialize(deserializer)? {
        FORMAT => Ok(FORMAT),
        format => {
            Err(D::Error::custom(format!("it has format {format}, which needs a newer version of leftovers")))
        }
    }
}

/// A snapshot's objects, each reduced as it is read, so that the file is never in memory.
#[derive(Debug, Default)]
pub struct Reduced(Vec<Record>);

impl<'de> Deserialize<'de> for Reduced {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Reduced {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut objects: A) -> Result<Self, A::Error> {
        while let Some(object) = objects.next_element()? {
            self.0.push(Record::of(&object).sharing(self.0.last()));
        }
        Ok(self)
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct ServedKind {
    #[serde(flatten)]
    resource: Resource,
    access: Access,
}

impl Snapshot {
    /// Whether a text that starts like this is one. Every format names itself first.
    pub fn begins(start: &str) -> bool {
        start.contains(r#""leftovers/"#) && start.contains(r#""Snapshot""#)
    }

    pub fn is_one(document: &Value) -> bool {
        document["apiVersion"] == API_VERSION && document["kind"] == KIND
    }

    /// A function that drops from a listed object whatever could hold a Secret's value. It returns whether it has blanked
    /// an embedded Secret, whose text may have named other objects.
    pub fn redactor(settings: &Settings) -> impl Fn(&GroupKind, &str, &mut Value) -> bool + use<> {
        let conventions = settings.conventions();
        move |kind, version, object| redact::object(kind, version, object, &conventions)
    }

    pub fn objects(&self) -> serde_json::Result<Vec<Value>> {
        self.objects.iter().map(|object| serde_json::from_str(object.get())).collect()
    }

    pub fn inventory(&self, settings: &Settings) -> serde_json::Result<Inventory> {
        let mut records = Vec::new();
        for object in &self.objects {
            let object = serde_json::from_str(object.get())?;
            records.push(Record::of(&object).with_body(&object, settings).sharing(records.last()));
        }
        Ok(self.inventory_of(Reduced(records)))
    }
}

impl Snapshot<Reduced> {
    pub fn into_inventory(mut self) -> Inventory {
        let reduced = std::mem::take(&mut self.objects);
        self.inventory_of(reduced)
    }
}

impl<Objects> Snapshot<Objects> {
    /// `objects` must serialize as a list of the inventory's objects, after [`Snapshot::redactor`]. `redacted` has the
    /// UIDs of those in which it has blanked a Secret. The records themselves are made from the whole objects.
    pub fn new(inventory: &Inventory, objects: Objects, redacted: &BTreeSet<String>) -> Self {
        let is_incomplete = |config: &&Record| config.is(&SECRET) || redacted.contains(&config.uid);
        let checked =
            inventory.of_kinds(&CONFIGS).filter(is_incomplete).filter_map(|config| match config.facts {
                Facts::Config { suffix: Suffix::Verified, .. } => Some((config.uid.clone(), true)),
                Facts::Config { suffix: Suffix::Mismatch, .. } => Some((config.uid.clone(), false)),
                _ => None,
            });
        let names = OnceCell::new();
        let with_words = |user: &Record| {
            let named = names.get_or_init(|| UsableNames::new(inventory)).named_by(inventory, user);
            let keys = named.into_iter().map(|(position, _)| &inventory.record(position).key);
            let parts = keys.flat_map(|key| [&key.namespace, &key.name].map(CompactString::as_str));
            let candidates = parts.flat_map(|part| words(part).chain(part.rsplit('-').next()));
            let found: BTreeSet<_> =
                candidates.filter(|word| user.references.tokens.has(Token::of(word))).collect();
            (user.uid.clone(), found.into_iter().map(str::to_owned).collect())
        };
        let (records, catalog) = (inventory.records(), inventory.catalog().clone());
        Self {
            api_version: API_VERSION.to_owned(),
            kind: KIND.to_owned(),
            format: FORMAT,
            taken: inventory.now(),
            cluster: inventory.cluster(),
            kinds: catalog
                .kinds
                .into_values()
                .map(|(resource, access)| ServedKind { resource, access })
                .collect(),
            unavailable: catalog.unavailable,
            generated_secrets: checked.collect(),
            releases: inventory
                .of_kinds(&CONFIGS)
                .filter_map(|record| Some((record.uid.clone(), record.applied_list()?.clone())))
                .collect(),
            searched: records.iter().filter(|record| record.is_searched).map(with_words).collect(),
            redacted: records
                .iter()
                .filter(|record| redacted.contains(&record.uid))
                .map(with_words)
                .collect(),
            objects,
        }
    }

    fn inventory_of(&self, Reduced(mut records): Reduced) -> Inventory {
        let mut catalog = Catalog::discovered(self.unavailable.clone());
        for ServedKind { resource, access } in &self.kinds {
            catalog.insert(resource.clone(), access.clone());
        }
        let mentioning = |words: &[String]| References {
            tokens: Tokens::new(words.iter().map(|word| Token::of(word)).collect()),
            ..References::default()
        };
        for record in &mut records {
            if let Some(words) = self.searched.get(&record.uid) {
                record.note_searched(&mentioning(words));
            }
            if let Some(words) = self.redacted.get(&record.uid) {
                record.edit().references = record.references.joined(&mentioning(words));
            }
            if let Some(list) = self.releases.get(&record.uid)
                && let Facts::Config { manifest, .. } = &mut record.edit().facts
            {
                *manifest = Some(Box::new(list.clone()));
            }
            if let Some(&verified) = self.generated_secrets.get(&record.uid)
                && let Facts::Config { suffix, .. } = &mut record.edit().facts
            {
                *suffix = if verified { Suffix::Verified } else { Suffix::Mismatch };
            }
        }
        Inventory::new(self.taken, catalog, records).of_cluster(self.cluster.clone())
    }
}
