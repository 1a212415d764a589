//! The configuration file, and the settings under which the rules run.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::graph::User;
use crate::kinds::NAMESPACE;
use crate::labels::Selector;
use crate::ownership::{self, Convention, Mark, NoProof, Search, placeholders};
use crate::record::Record;
use crate::rules::Rule;

/// By default every rule runs, and age counts for nothing.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub config: Config,
    /// If any are given, only these rules report.
    pub only: Vec<Rule>,
    /// These rules do not run, so what they would find stays.
    pub skip: Vec<Rule>,
    pub min_age: SignedDuration,
    /// How many old revisions of a workload count as users; `None` counts all.
    pub keep_revisions: Option<usize>,
}

impl Settings {
    pub(crate) fn runs(&self, rule: Rule) -> bool {
        !self.skip.contains(&rule)
            && (self.only.contains(&rule) || self.config.rules.get(&rule) != Some(&false))
    }

    pub(crate) fn reports(&self, rule: Rule) -> bool {
        self.only.is_empty() || self.only.contains(&rule)
    }

    pub(crate) fn counts(&self, user: User) -> bool {
        user.revisions_back.zip(self.keep_revisions).is_none_or(|(back, kept)| back <= kept)
    }

    pub(crate) fn conventions(&self) -> Vec<Convention> {
        let own = self.config.conventions.iter().map(|checked| checked.0.clone());
        ownership::conventions().into_iter().chain(own).collect()
    }
}

/// The configuration of leftovers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The format of this file.
    api_version: Option<Format>,
    /// Turns rules on (`true`) and off (`false`). All are on by default.
    rules: BTreeMap<Rule, bool>,
    pub(crate) exclude: Exclusions,
    /// Ownership conventions of your own, for the rule `missing-owner`.
    #[schemars(with = "Vec<OwnConvention>")]
    conventions: Vec<CheckedConvention>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
enum Format {
    #[serde(rename = "leftovers/v1")]
    V1,
}

/// Objects that are never reported or removed. They still count as users and owners.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Exclusions {
    /// Namespaces, with all that they hold. `*` matches any text.
    #[schemars(with = "Vec<String>")]
    namespaces: Vec<NamePattern>,
    /// Label selectors, as for `kubectl -l`. One match is enough.
    #[schemars(with = "Vec<String>")]
    labels: Vec<Selector>,
    /// Object names, of any kind. `*` matches any text.
    #[schemars(with = "Vec<String>")]
    names: Vec<NamePattern>,
}

impl Exclusions {
    pub(crate) fn cover(&self, record: &Record) -> bool {
        let key = &record.key;
        let namespace = if record.is(&NAMESPACE) { &key.name } else { &key.namespace };
        (!namespace.is_empty() && self.namespaces.iter().any(|pattern| pattern.0.matches(namespace)))
            || self.names.iter().any(|pattern| pattern.0.matches(&key.name))
            || self.labels.iter().any(|selector| selector.matches(&record.labels))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct NamePattern(WildMatch);

impl TryFrom<String> for NamePattern {
    type Error = String;

    // An exclusion that can never match would protect nothing, and nobody would notice.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() || text.contains(['/', '^', '$', '[', '(', '|', '\\', ',']) {
            return Err(format!("`{text}` can match no name; write one name, with `*` for any text"));
        }
        Ok(Self(WildMatch::new(&text)))
    }
}

/// How one of your tools says who owns an object.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct OwnConvention {
    /// What to call it in evidence.
    name: String,
    /// The owner's `Kind.group`, unless a mark gives `{kind}`.
    owner_kind: Option<String>,
    /// Labels that an owned object carries, each with the form of its value. A form is literal text with any
    /// of `{name}`, `{namespace}`, `{kind}` and `{group}` of the owner, and `{_}` for text to ignore.
    #[serde(default)]
    labels: BTreeMap<String, String>,
    /// Annotations that an owned object carries, written like `labels`.
    #[serde(default)]
    annotations: BTreeMap<String, String>,
    /// What a missing owner proves.
    #[serde(default)]
    confidence: OwnConfidence,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum OwnConfidence {
    /// The object is dead, so long as the owner's kind is served.
    Certain,
    /// The object may be dead.
    #[default]
    Likely,
    /// The owner may be in another cluster.
    Remote,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "OwnConvention")]
struct CheckedConvention(Convention);

impl TryFrom<OwnConvention> for CheckedConvention {
    type Error = String;

    fn try_from(own: OwnConvention) -> Result<Self, Self::Error> {
        let name = &own.name;
        let forms = || own.labels.values().chain(own.annotations.values());
        let used: Vec<_> = forms().flat_map(|form| placeholders(form)).collect();
        if let Some(unknown) =
            used.iter().find(|used| !["name", "namespace", "kind", "group", "_"].contains(used))
        {
            return Err(format!("convention {name}: `{{{unknown}}}` is no placeholder"));
        }
        if forms().any(|form| form.contains("}{")) {
            return Err(format!("convention {name}: two placeholders need text between them"));
        }
        if !used.contains(&"name") {
            return Err(format!("convention {name}: no label or annotation gives the owner's {{name}}"));
        }
        if own.owner_kind.is_none() && !used.contains(&"kind") {
            return Err(format!("convention {name}: give ownerKind, or a mark with {{kind}}"));
        }

        let labels = own.labels.iter().map(|(key, form)| Mark::label(key, &[form]));
        let annotations = own.annotations.iter().map(|(key, form)| Mark::annotation(key, &[form]));
        let marks: Vec<_> = labels.chain(annotations).collect();
        let convention =
            Convention::new(name, own.owner_kind.as_deref().unwrap_or_default(), Search::Named, marks);
        Ok(Self(match own.confidence {
            OwnConfidence::Certain => convention
                .no_proof(NoProof::IfKindIsNotServed, "the owner's kind is not served, and may be misspelt"),
            OwnConfidence::Likely => {
                convention.no_proof(NoProof::Always, "the convention is configured as likely")
            }
            OwnConfidence::Remote => convention.remote("the owner may be in another cluster"),
        }))
    }
}
