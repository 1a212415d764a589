//! Reading objects whose shape nobody guarantees: a missing or mistyped field reads as empty.

use compact_str::CompactString;
use jiff::Timestamp;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("not a Kubernetes object: it has no {0}")]
pub struct NotAnObject(pub(crate) &'static str);

pub trait Json {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn texts(&self) -> Vec<CompactString>;
    fn time(&self) -> Option<Timestamp>;
    fn fields(&self) -> impl Iterator<Item = (&str, &Value)>;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map(Vec::as_slice).unwrap_or_default()
    }

    fn texts(&self) -> Vec<CompactString> {
        let mut texts = Vec::with_capacity(self.items().len());
        texts.extend(self.items().iter().filter_map(Value::as_str).map(CompactString::from));
        texts
    }

    fn time(&self) -> Option<Timestamp> {
        self.as_str()?.parse().ok()
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }
}
