//! The flags that say how a result is printed.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::render::{Format, FormatParser, Page};
use crate::terminal;

/// A command that takes fewer formats narrows `format` with [`OutputFlags::taking`].
#[derive(Args)]
pub(crate) struct OutputFlags {
    /// The format of the result
    #[arg(short = 'o', long = "output", value_parser = FormatParser::ALL, default_value = "table", value_name = "FORMAT")]
    pub(crate) format: Format,
    /// Print only the rows of a table, one line each
    #[arg(long)]
    pub(crate) no_headers: bool,
}

impl OutputFlags {
    pub(crate) fn taking(formats: FormatParser) -> impl FnOnce(clap::Arg) -> clap::Arg {
        |format| format.value_parser(formats)
    }

    pub(crate) fn is_wide(&self) -> bool {
        self.format == Format::Wide
    }

    /// Whether a table is asked for with nothing but its rows.
    pub(crate) fn wants_bare_rows(&self) -> bool {
        self.no_headers && matches!(self.format, Format::Auto | Format::Table | Format::Wide)
    }

    /// `None` unless the format shows the data itself.
    pub(crate) fn serialized(&self, data: &impl Serialize) -> Result<Option<String>> {
        self.format.serialized(data, !self.no_headers)
    }

    /// The whole text, or `None` for the formats that a command prints line by line.
    pub(crate) fn document(&self, data: &impl Serialize, page: &Page) -> Result<Option<String>> {
        self.serialized(data)?.map_or_else(|| self.format.report(page), |text| Ok(Some(text)))
    }

    /// The result of `lint` or `check`.
    pub(crate) fn print_advisories(&self, data: &impl Serialize, page: &Page) -> Result<()> {
        Ok(match self.document(data, page)? {
            Some(document) => terminal::print_document(&document),
            None if self.format == Format::Name => terminal::print(page.advisory_names()),
            None => terminal::print(page.advisory_lines()),
        }?)
    }
}
