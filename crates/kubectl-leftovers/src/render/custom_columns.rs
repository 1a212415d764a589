//! kubectl's `custom-columns`.

use std::str::FromStr;

use serde_json::Value;

use super::columns::align_whole;
use super::jsonpath::{Path, as_text};
use super::text::Line;

#[derive(Clone, PartialEq)]
pub(crate) struct CustomColumns(Vec<(String, Path)>);

impl FromStr for CustomColumns {
    type Err = String;

    fn from_str(spec: &str) -> Result<Self, String> {
        let column = |column: &str| {
            let (title, path) =
                column.split_once(':').ok_or("write TITLE:PATH, such as NAME:.object.name")?;
            Ok((title.to_owned(), path.trim_start_matches('{').trim_end_matches('}').parse()?))
        };
        spec.split(',').map(column).collect::<Result<_, String>>().map(Self)
    }
}

impl CustomColumns {
    /// A row for each of the document's `items`, or else for the document itself.
    pub(super) fn table(&self, document: &Value, has_headers: bool) -> String {
        let cell = |path: &Path, item| match &path.find(item)[..] {
            [] | [Value::Null] => Line::plain("<none>"),
            found => Line::plain(&found.iter().copied().map(as_text).collect::<Vec<_>>().join(",")),
        };
        let items = document["items"].as_array().map_or(std::slice::from_ref(document), Vec::as_slice);
        let rows = items.iter().map(|item| self.0.iter().map(|(_, path)| cell(path, item)).collect());
        let header = has_headers.then(|| self.0.iter().map(|(title, _)| Line::plain(title)).collect());
        align_whole(header.into_iter().chain(rows)).iter().map(|line| line.to_string() + "\n").collect()
    }
}
