//! The values of `--output`.

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::html::html;
use super::junit::junit;
use super::markdown::markdown;
use super::page::Page;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    Name,
    Junit,
    Markdown,
    Html,
}

impl Format {
    /// For a result that is more than a list of objects.
    pub(crate) fn parser_without_name() -> impl TypedValueParser<Value = Self> {
        Self::parser_without(&[Self::Name])
    }

    /// For a result that holds no findings.
    pub(crate) fn parser_without_reports() -> impl TypedValueParser<Value = Self> {
        Self::parser_without(&[Self::Junit, Self::Markdown, Self::Html])
    }

    pub(crate) fn parser_for_plans() -> impl TypedValueParser<Value = Self> {
        Self::parser_without(&[Self::Table, Self::Wide, Self::Name, Self::Junit, Self::Html])
    }

    fn parser_without(unfit: &'static [Self]) -> impl TypedValueParser<Value = Self> {
        let formats = Self::value_variants().iter().filter(|format| !unfit.contains(format));
        PossibleValuesParser::new(formats.filter_map(Self::to_possible_value))
            .try_map(|name| Self::from_str(&name, false))
    }

    /// `None` unless it is JSON or YAML.
    pub(crate) fn serialized(self, data: &impl Serialize) -> Result<Option<String>> {
        Ok(match self {
            Self::Json => Some(json(data)?),
            Self::Yaml => Some(yaml(data)?),
            _ => None,
        })
    }

    /// The whole text, or `None` for the formats that a command prints line by line. JSON and YAML show `data`.
    pub(crate) fn document(self, data: &impl Serialize, page: &Page) -> Result<Option<String>> {
        Ok(Some(match self {
            Self::Table | Self::Wide | Self::Name | Self::Json | Self::Yaml => return self.serialized(data),
            Self::Junit => junit(page)?,
            Self::Markdown => markdown(page),
            Self::Html => html(page)?,
        }))
    }
}

pub(crate) fn json(data: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(data)? + "\n")
}

/// A sentence stays on one line, so that a change to it is one line of a diff.
pub(crate) fn yaml(data: &impl Serialize) -> Result<String> {
    Ok(serde_saphyr::to_string_with_options(
        data,
        serde_saphyr::ser_options! { prefer_block_scalars: true, folded_wrap_chars: usize::MAX },
    )?)
}
