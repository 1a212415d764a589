//! Format `leftovers/v1` of the configuration file. The comments on its fields become the JSON schema.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::convention::{CheckedConvention, CustomConvention};
use super::version::Format;
use crate::analysis::Config;
use crate::analysis::guards::exclusions::{Exclusions, NamePattern};
use crate::analysis::rules::Rule;
use crate::analysis::rules::custom::CustomRule;
use crate::analysis::settings::UnattendedRule;
use crate::model::kinds::{GroupKind, KindPattern};
use crate::model::{Selector, is_object_name};

/// The configuration of leftovers.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a configuration")]
struct ConfigFile {
    /// The format of this file.
    api_version: Option<Format>,
    /// Turns rules on (`true`) and off (`false`). All but `expired` and `unused` are on by default.
    #[schemars(with = "BTreeMap<String, bool>")]
    rules: BTreeMap<Rule, bool>,
    exclude: ExclusionsFile,
    /// Ownership conventions of your own, for the rule `missing-owner`.
    #[schemars(with = "Vec<CustomConvention>")]
    conventions: Vec<CheckedConvention>,
    /// Rules of your own, in CEL.
    #[schemars(with = "Vec<CustomRuleFile>")]
    custom_rules: Vec<CheckedRule>,
    /// What the controller may remove though it is only likely.
    remove_unattended: Vec<UnattendedRuleFile>,
    /// Kinds of aggregated APIs that only compute their answers, each as `Kind.group`. They are not listed.
    #[schemars(with = "Vec<String>")]
    stores_nothing: Vec<ComputedKind>,
}

/// Objects that are never reported or removed. They still count as users and owners.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Exclusions")]
struct ExclusionsFile {
    /// Namespaces, with all that they hold. `*` matches any text.
    #[schemars(with = "Vec<String>")]
    namespaces: Vec<CheckedNamespace>,
    /// Label selectors, as for `kubectl -l`. One match is enough.
    #[schemars(with = "Vec<String>")]
    labels: Vec<Selector>,
    /// Object names, of any kind. `*` matches any text.
    #[schemars(with = "Vec<String>")]
    names: Vec<CheckedName>,
}

/// A rule of your own. Its findings are likely.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CustomRule")]
struct CustomRuleFile {
    /// Lower-case letters, digits and dashes.
    name: String,
    /// The kinds that it looks at, each as `Kind` or `Kind.group`.
    #[schemars(with = "Vec<String>")]
    kinds: Vec<KindPattern>,
    /// CEL that is true for an object to report. It sees `object`, `age`, `now`, `owners` and `users`.
    expression: String,
    /// The summary of a finding.
    message: Option<String>,
}

/// Lets the controller remove what one rule finds among some kinds.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "UnattendedRule")]
struct UnattendedRuleFile {
    /// `expired`, or the name of a rule of your own.
    rule: String,
    /// Each as `Kind` or `Kind.group`.
    #[schemars(with = "Vec<String>")]
    kinds: Vec<KindPattern>,
    /// Allows what may destroy data that no backup holds, as `--delete-data` does.
    #[serde(default)]
    delete_data: bool,
}

/// It is compiled as it is read, so that an error gives its line.
#[derive(Deserialize)]
#[serde(try_from = "CustomRuleFile")]
struct CheckedRule(CustomRule);

impl TryFrom<CustomRuleFile> for CheckedRule {
    type Error = String;

    fn try_from(CustomRuleFile { name, kinds, expression, message }: CustomRuleFile) -> Result<Self, String> {
        let compiled = match name.parse::<Rule>() {
            Ok(rule) if rule.is_custom() => CustomRule::compile(rule.name(), kinds, &expression, message),
            _ => Err("its name must be lower-case letters, digits and dashes, and not a built-in rule's"
                .to_owned()),
        };
        compiled.map(Self).map_err(|why| format!("rule {name}: {why}"))
    }
}

/// An exclusion that can never match would protect nothing, and nobody would notice.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct CheckedName(NamePattern);

impl TryFrom<String> for CheckedName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        refuse_white_space(&text)?;
        if text.is_empty() || text.contains(['/', '^', '$', '[', '(', '{', '|', '\\', ',', '%']) {
            return Err(format!("`{text}` can match no name; write one name, with `*` for any text"));
        }
        Ok(Self(NamePattern::new(&text)))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct CheckedNamespace(WildMatch);

impl TryFrom<String> for CheckedNamespace {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const LONGEST_NAME: usize = 63;
        refuse_white_space(&text)?;
        let shortest_match = text.replace('*', "").len();
        let example = text.replace(['*', '?'], "a");
        if !is_object_name(&example) || example.contains('.') || shortest_match > LONGEST_NAME {
            return Err(format!(
                "`{text}` can match no namespace; write lower-case letters, digits and dashes, with `*` for any text"
            ));
        }
        Ok(Self(WildMatch::new(&text)))
    }
}

/// YAML joins an item that is indented too far to the one above it.
fn refuse_white_space(text: &str) -> Result<(), String> {
    if text.contains(char::is_whitespace) {
        return Err(format!(
            "`{text}` can match no name, since it has white space; is an item indented too far?"
        ));
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct ComputedKind(KindPattern);

impl TryFrom<String> for ComputedKind {
    type Error = String;

    // Unread Pods that were no blind spot would make every ConfigMap look unused.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if !GroupKind::parse(&text).is_custom() {
            return Err(format!("`{text}` is no kind of an aggregated API; write Kind.group"));
        }
        Ok(Self(text.into()))
    }
}

impl From<ConfigFile> for Config {
    fn from(file: ConfigFile) -> Self {
        let ConfigFile {
            api_version: None | Some(Format::V1),
            rules,
            exclude,
            conventions,
            custom_rules,
            remove_unattended,
            stores_nothing,
        } = file;
        let unattended =
            |UnattendedRuleFile { rule, kinds, delete_data }| UnattendedRule { rule, kinds, delete_data };
        Self {
            source: None,
            rules,
            exclusions: Exclusions {
                namespaces: exclude.namespaces.into_iter().map(|checked| checked.0).collect(),
                labels: exclude.labels,
                names: exclude.names.into_iter().map(|checked| checked.0).collect(),
            },
            conventions: conventions.into_iter().map(|checked| checked.0).collect(),
            custom_rules: custom_rules.into_iter().map(|checked| checked.0).collect(),
            unattended_rules: remove_unattended.into_iter().map(unattended).collect(),
            stores_nothing: stores_nothing.into_iter().map(|kind| kind.0).collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ConfigFile::deserialize(deserializer).map(Self::from)
    }
}

impl JsonSchema for Config {
    fn schema_name() -> Cow<'static, str> {
        "Config".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        ConfigFile::json_schema(generator)
    }
}

/// Only a built-in rule can be named so. A misspelt one must not pass for a custom rule.
impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| Rule::ALL.iter().map(|rule| rule.name()).collect());
        let name = String::deserialize(deserializer)?;
        let built_in = Self::ALL.iter().copied().find(|rule| rule.name() == name);
        built_in.ok_or_else(|| D::Error::unknown_variant(&name, &NAMES))
    }
}
