//! The values of `--output`.

use std::ffi::OsStr;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser};
use serde::Serialize;
use serde_json::Value;

use super::custom_columns::CustomColumns;
use super::html::html;
use super::jsonpath::Template;
use super::junit::junit;
use super::markdown::markdown;
use super::page::Page;
use super::text::visible_json;

#[derive(Clone, PartialEq)]
pub(crate) enum Format {
    /// A table, or a summary if that would not fit a terminal.
    Auto,
    Summary,
    Csv,
    Table,
    Wide,
    Json,
    Yaml,
    Name,
    Junit,
    Markdown,
    Html,
    JsonPath(Template),
    CustomColumns(CustomColumns),
}

const NAMED: [(&str, Format); 11] = [
    ("auto", Format::Auto),
    ("summary", Format::Summary),
    ("csv", Format::Csv),
    ("table", Format::Table),
    ("wide", Format::Wide),
    ("json", Format::Json),
    ("yaml", Format::Yaml),
    ("name", Format::Name),
    ("junit", Format::Junit),
    ("markdown", Format::Markdown),
    ("html", Format::Html),
];

const ONLY_FOR_SCAN: [&str; 3] = ["auto", "summary", "csv"];

/// It takes every format but those that it holds. With `None`, it takes those of `scan` too.
#[derive(Clone)]
pub(crate) struct FormatParser(Option<&'static [&'static str]>);

impl FormatParser {
    pub(crate) const FOR_SCAN: Self = Self(None);
    pub(crate) const ALL: Self = Self(Some(&[]));
    /// For a result that is more than a list of objects.
    pub(crate) const WITHOUT_NAME: Self = Self(Some(&["name"]));
    /// For a result that holds no findings.
    pub(crate) const WITHOUT_REPORTS: Self = Self(Some(&["junit", "markdown", "html"]));
    pub(crate) const FOR_ONE_OBJECT: Self = Self(Some(&["wide", "name", "junit", "markdown", "html"]));
    pub(crate) const FOR_PLANS: Self = Self(Some(&["table", "wide", "name", "junit", "html"]));

    fn values(&self) -> impl Iterator<Item = &'static str> {
        let names = NAMED.iter().map(|(name, _)| *name).filter(|name| {
            self.0.is_none_or(|left_out| !left_out.contains(name) && !ONLY_FOR_SCAN.contains(name))
        });
        names.chain(["jsonpath=TEMPLATE", "custom-columns=SPEC"])
    }
}

impl TypedValueParser for FormatParser {
    type Value = Format;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Format, clap::Error> {
        let parse = |text: String| match text.split_once('=') {
            Some(("jsonpath", template)) => template.parse().map(Format::JsonPath),
            Some(("custom-columns", spec)) => spec.parse().map(Format::CustomColumns),
            _ => {
                let named = NAMED.into_iter().find(|(name, _)| *name == text);
                named.map(|(_, format)| format).ok_or_else(|| "it is no format".to_owned())
            }
        };
        if !["jsonpath=", "custom-columns="].iter().any(|start| value.to_string_lossy().starts_with(start)) {
            PossibleValuesParser::new(self.values()).parse_ref(command, arg, value)?;
        }
        StringValueParser::new().try_map(parse).parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.values().map(PossibleValue::new)))
    }
}

impl Format {
    /// `None` unless it shows the data: JSON, YAML, or a query of them.
    pub(crate) fn serialized(&self, data: &impl Serialize, has_headers: bool) -> Result<Option<String>> {
        Ok(Some(match self {
            Self::Json => json(data)?,
            Self::Yaml => yaml(data)?,
            Self::JsonPath(template) => template.fill(&with_items(data)?),
            Self::CustomColumns(columns) => columns.table(&with_items(data)?, has_headers),
            _ => return Ok(None),
        }))
    }

    /// `None` unless it is made from a page.
    pub(crate) fn report(&self, page: &Page) -> Result<Option<String>> {
        Ok(Some(match self {
            Self::Junit => junit(page)?,
            Self::Markdown => markdown(page),
            Self::Html => html(page)?,
            _ => return Ok(None),
        }))
    }
}

/// The document, whose main list also goes by kubectl's name for one. That of a fleet spans its clusters.
fn with_items(data: &impl Serialize) -> Result<Value> {
    const LISTS: [&str; 8] =
        ["leaks", "findings", "installations", "risks", "problems", "actions", "backups", "rules"];
    let list = |document: &Value| LISTS.iter().find_map(|name| document[name].as_array().cloned());
    let of_member = |member: &Value| {
        let mut items = list(&member["report"]).unwrap_or_default();
        for fields in items.iter_mut().filter_map(Value::as_object_mut) {
            fields.insert("context".to_owned(), member["context"].clone());
        }
        items
    };
    let mut document = serde_json::to_value(data)?;
    let of_fleet =
        document["clusters"].as_array().map(|members| members.iter().flat_map(of_member).collect());
    let is_a_list = document["kind"] != "Explanation";
    if let Some(items) = of_fleet.or_else(|| list(&document)).filter(|_| is_a_list) {
        document["items"] = items.into();
    }
    Ok(document)
}

pub(crate) fn json(data: &impl Serialize) -> Result<String> {
    Ok(visible_json(&serde_json::to_string_pretty(data)?) + "\n")
}

/// A sentence stays on one line, so that a change to it is one line of a diff.
pub(crate) fn yaml(data: &impl Serialize) -> Result<String> {
    Ok(serde_saphyr::to_string_with_options(
        data,
        serde_saphyr::ser_options! { prefer_block_scalars: true, folded_wrap_chars: usize::MAX },
    )?)
}
