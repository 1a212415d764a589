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
        let formats = Self::value_variants().iter().filter(|format| **format != Self::Name);
        PossibleValuesParser::new(formats.filter_map(Self::to_possible_value))
            .try_map(|name| Self::from_str(&name, false))
    }

    /// The whole text, or `None` for the formats that a command prints line by line. JSON and YAML show `data`.
    pub(crate) fn document(self, data: &impl Serialize, page: &Page) -> Result<Option<String>> {
        Ok(Some(match self {
            Self::Table | Self::Wide | Self::Name => return Ok(None),
            Self::Json => serde_json::to_string_pretty(data)? + "\n",
            Self::Yaml => serde_saphyr::to_string(data)?,
            Self::Junit => junit(page)?,
            Self::Markdown => markdown(page),
            Self::Html => html(page)?,
        }))
    }
}
