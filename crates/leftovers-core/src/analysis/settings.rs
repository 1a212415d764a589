//! The configuration file, and the settings under which the rules run.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::rules::Rule;
use super::rules::custom::{CustomRule, CustomRuleFile};
use super::unattended_rule::UnattendedRule;
use crate::formats::convention::{CheckedConvention, CustomConvention};
use crate::graph::User;
use crate::graph::owners::{self, Convention};
use crate::model::kinds::{GroupKind, NAMESPACE};
use crate::model::{Record, Selector};

/// By default every proving rule runs, and age counts for nothing.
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
        let is_on = self.config.rules.get(&rule).copied().unwrap_or(!rule.is_opt_in());
        !self.skip.contains(&rule) && (self.only.contains(&rule) || is_on)
    }

    /// Whether a user's own rule looks at objects of this kind, which must then be kept whole.
    pub fn reads_whole(&self, kind: &GroupKind) -> bool {
        self.config.custom_rules.iter().any(|rule| rule.covers(kind))
    }

    pub fn has_custom_rules(&self) -> bool {
        !self.config.custom_rules.is_empty()
    }

    /// Whether every rule that is named is defined, and only once.
    pub fn check(&self) -> Result<(), String> {
        let definitions =
            |name: &str| self.config.custom_rules.iter().filter(|own| own.rule().name() == name).count();
        let defined = self.config.custom_rules.iter().map(CustomRule::rule);
        for rule in defined.chain(self.only.iter().chain(&self.skip).copied()) {
            match (rule, definitions(rule.name())) {
                (Rule::Custom(name), 0) => {
                    return Err(format!("no rule is named `{name}`; `kubectl leftovers rules` lists them"));
                }
                (Rule::Custom(name), 2..) => return Err(format!("two rules are named `{name}`")),
                _ => {}
            }
        }
        match self.config.remove_unattended.iter().find(|unattended_rule| {
            unattended_rule.rule != Rule::Expired.name() && definitions(&unattended_rule.rule) == 0
        }) {
            Some(unattended_rule) => Err(format!(
                "removeUnattended: `{}` is neither `expired` nor one of customRules",
                unattended_rule.rule
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn reports(&self, rule: Rule) -> bool {
        self.only.is_empty() || self.only.contains(&rule)
    }

    pub(crate) fn counts(&self, user: User) -> bool {
        user.revisions_back.zip(self.keep_revisions).is_none_or(|(back, kept)| back <= kept)
    }

    pub(crate) fn conventions(&self) -> Vec<Convention> {
        let own = self.config.conventions.iter().map(|checked| checked.0.clone());
        owners::conventions().into_iter().chain(own).collect()
    }
}

/// The configuration of leftovers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The format of this file.
    api_version: Option<Format>,
    /// Turns rules on (`true`) and off (`false`). All but `expired` and `unused` are on by default.
    rules: BTreeMap<Rule, bool>,
    pub(crate) exclude: Exclusions,
    /// Ownership conventions of your own, for the rule `missing-owner`.
    #[schemars(with = "Vec<CustomConvention>")]
    conventions: Vec<CheckedConvention>,
    /// Rules of your own, in CEL.
    #[schemars(with = "Vec<CustomRuleFile>")]
    pub(crate) custom_rules: Vec<CustomRule>,
    /// What the controller may remove though it is only likely.
    remove_unattended: Vec<UnattendedRule>,
}

impl Config {
    pub(crate) fn unattended_rule(&self, rule: Rule, kind: &GroupKind) -> Option<&UnattendedRule> {
        let covers = |unattended_rule: &&UnattendedRule| {
            unattended_rule.rule == rule.name() && unattended_rule.kinds.iter().any(|name| name.covers(kind))
        };
        self.remove_unattended.iter().find(covers)
    }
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
