//! From text to YAML and JSON documents.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::error::DocumentError;

/// How much text the aliases of a YAML file may add to it.
const MOST_ALIASED_BYTES: usize = 64 << 20;

/// Every document of a YAML stream, or every value of a JSON one, with the line on which it begins.
pub fn parse_all(text: &str) -> Result<Vec<(u64, Value)>, DocumentError> {
    let text = &*without_logs(text);
    // YAML has no syntax for JSON values that follow each other, and its parser is much slower.
    let as_json = match parse_json(text) {
        Err(error) if !error.is_eof() => error,
        whole_or_cut_short => return Ok(whole_or_cut_short?),
    };
    match serde_saphyr::from_str_multiple_with_options::<Spanned<Value>, Vec<_>>(text, options(text)) {
        Ok(documents) => {
            Ok(documents.into_iter().map(|found| (found.referenced.line(), found.value)).collect())
        }
        // The parser that got further has found the real mistake.
        Err(as_yaml) if as_yaml.location().is_some_and(|at| at.line() < as_json.line() as u64) => {
            Err(as_json.into())
        }
        Err(as_yaml) => Err(yaml_error(&as_yaml)),
    }
}

fn parse_json(text: &str) -> serde_json::Result<Vec<(u64, Value)>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let (mut documents, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        let Some(value) = values.next() else { return Ok(documents) };
        documents.push((line, value?));
    }
}

/// `kubectl cluster-info dump` prints Pods' logs between its lists. Their lines are left blank.
fn without_logs(text: &str) -> Cow<'_, str> {
    const START: &str = "==== START logs for ";
    if !text.lines().any(|line| line.starts_with(START)) {
        return text.into();
    }
    let mut in_log = false;
    let blank_logs = |line| {
        let is_log = in_log || str::starts_with(line, START);
        // A log that does not end in a line break has the mark on its last line.
        in_log = is_log && !line.contains("==== END logs for ");
        if is_log { "\n" } else { line }
    };
    text.split_inclusive('\n').map(blank_logs).collect()
}

/// The single document of a YAML file.
pub fn parse_one<T: DeserializeOwned>(text: &str) -> Result<T, DocumentError> {
    serde_saphyr::from_str_with_options(text, options(text)).map_err(|error| yaml_error(&error))
}

fn yaml_error(error: &serde_saphyr::Error) -> DocumentError {
    DocumentError::Yaml(error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
}

fn options(text: &str) -> serde_saphyr::Options {
    // The size of the file bounds these. The limits on aliases stay, since aliases multiply.
    let unbounded = usize::MAX;
    serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        budget: serde_saphyr::budget! {
            max_depth: 128,
            enforce_alias_anchor_ratio: false,
            max_documents: unbounded,
            max_events: unbounded,
            max_nodes: unbounded,
            max_total_scalar_bytes: 2 * text.len() + MOST_ALIASED_BYTES,
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn yaml_may_begin_like_json() {
        let expected = json!({"apiVersion": "v1", "kind": "List"});
        assert_eq!(parse_all(r#"{"apiVersion": v1, kind: List}"#).unwrap(), [(1, expected)]);
    }

    #[test]
    fn json_values_may_follow_each_other_with_or_without_separators() {
        for text in ["{\"a\": 1}\n\n{\"a\": 2}", "{\"a\": 1}\n---\n{\"a\": 2}"] {
            assert_eq!(parse_all(text).unwrap(), [(1, json!({"a": 1})), (3, json!({"a": 2}))]);
        }
    }

    #[test]
    fn a_mistake_is_reported_at_its_line_in_either_format() {
        let cut_short = "{\"a\": 1}\n{\"a\": 2}\n{\"a\":";
        for text in [cut_short, "{\"a\": 1}\n{\"a\": 2}\n{\"a\" 3}", "a: 1\nb: 2\nc: ]"] {
            let error = parse_all(text).unwrap_err().to_string();
            assert!(error.contains("line 3"), "{error}");
        }
    }
}
