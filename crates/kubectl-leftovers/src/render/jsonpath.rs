//! kubectl's JSONPath templates. Their paths are rewritten as those of RFC 9535, which a library evaluates.

use std::str::FromStr;

use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use serde_json::Value;

use super::text::visible;

/// The library's parser takes time that doubles with each level of brackets.
const MOST_NESTING: usize = 8;

#[derive(Clone, PartialEq)]
pub(crate) struct Template(Vec<Part>);

#[derive(Clone, PartialEq)]
enum Part {
    Text(String),
    Values(Path),
    Range(Path, Template),
}

#[derive(Clone, PartialEq)]
pub(super) struct Path {
    query: JpQuery,
    /// It begins with `$`, and so means the same inside a range.
    is_absolute: bool,
}

impl FromStr for Template {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Err("write a template, such as {.items[*].object.name}".to_owned());
        }
        let (mut parts, mut open_ranges) = (Vec::new(), Vec::new());
        while let Some((before, rest)) = text.split_once('{') {
            let end = unquoted(rest).find(|(_, c)| *c == '}').ok_or("a { is not closed")?.0;
            parts.push(Part::Text(before.to_owned()));
            match rest[..end].trim() {
                "end" => {
                    let (path, outer) = open_ranges.pop().ok_or("{end} has no {range}")?;
                    let body = Self(std::mem::replace(&mut parts, outer));
                    parts.push(Part::Range(path, body));
                }
                quoted if quoted.starts_with(['"', '\'']) => parts.push(Part::Text(literal(quoted)?)),
                action => match action.strip_prefix("range") {
                    Some(path) => open_ranges.push((path.parse()?, std::mem::take(&mut parts))),
                    None => parts.push(Part::Values(action.parse()?)),
                },
            }
            text = &rest[end + 1..];
        }
        parts.push(Part::Text(text.to_owned()));
        if open_ranges.is_empty() { Ok(Self(parts)) } else { Err("{range} has no {end}".to_owned()) }
    }
}

impl Template {
    pub(super) fn fill(&self, document: &Value) -> String {
        self.fill_at(document, document)
    }

    fn fill_at(&self, root: &Value, current: &Value) -> String {
        let find = |path: &Path| path.find(if path.is_absolute { root } else { current });
        let fill = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Values(path) => find(path).into_iter().map(as_text).collect::<Vec<_>>().join(" "),
            Part::Range(path, body) => find(path).into_iter().map(|item| body.fill_at(root, item)).collect(),
        };
        self.0.iter().map(fill).collect()
    }
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| visible(&value.to_string()), visible)
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let relative = match text.trim_start_matches(['$', '@']) {
            "." => String::new(),
            steps if steps.is_empty() || steps.starts_with(['.', '[']) => with_brackets(steps),
            steps => with_brackets(&format!(".{steps}")),
        };
        let query = Some(relative).filter(|path| path.matches('(').count() <= MOST_NESTING);
        let query = query.and_then(|path| parse_json_path(&format!("${path}")).ok());
        Ok(Self {
            query: query.ok_or_else(|| format!("{text} is no JSONPath"))?,
            is_absolute: text.starts_with('$'),
        })
    }
}

impl Path {
    pub(super) fn find<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        js_path_process(&self.query, value).unwrap_or_default().into_iter().map(|found| found.val).collect()
    }
}

/// kubectl lets a name after a dot hold dashes, slashes and escaped dots. The RFC wants those in brackets.
fn with_brackets(path: &str) -> String {
    let (mut rewritten, mut done) = (String::new(), 0);
    for (dot, _) in unquoted(path).filter(|(_, c)| *c == '.') {
        let (before, after) = (&path[..dot], &path[dot + 1..]);
        let is_a_fraction =
            before.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(['=', '<', '>', ' ']);
        let mut ends = after.match_indices(|c| ".[]()*,=!<>&| ".contains(c)).map(|(at, _)| at);
        let length = ends.find(|at| !after[..*at].ends_with('\\')).unwrap_or(after.len());
        if dot >= done && length > 0 && !is_a_fraction {
            let descent = if before.ends_with('.') { "." } else { "" };
            rewritten +=
                &[&path[done..dot], descent, "['", &after[..length].replace('\\', ""), "']"].concat();
            done = dot + 1 + length;
        }
    }
    rewritten + &path[done..]
}

/// The characters that stand outside quotes, with their places.
pub(super) fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.char_indices().filter(move |(_, c)| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        match (quote, *c) {
            _ if was_escaped => return false,
            (_, '\\') => is_escaped = true,
            (None, '"' | '\'') => quote = Some(*c),
            (Some(open), _) if open == *c => quote = None,
            _ => return quote.is_none(),
        }
        false
    })
}

fn literal(quoted: &str) -> Result<String, String> {
    let single = quoted.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let double =
        single.map_or_else(|| quoted.to_owned(), |inner| format!("\"{}\"", inner.replace('"', "\\\"")));
    serde_json::from_str(&double).map_err(|_| format!("{quoted} is no string"))
}
