//! What Sonobuoy says it asked for. It writes no file for a query that found nothing.

use std::collections::BTreeSet;

use serde_json::Value;

use super::coverage::Extent;
use crate::model::Json;

/// A namespace, which is empty for the cluster, and the plural of a kind in lower case.
type Query = (String, String);

#[derive(Debug, Default)]
pub(super) struct Queries {
    has_no_selector: bool,
    answered: BTreeSet<Query>,
    /// Those that failed, or have a file to speak for them.
    not_empty: BTreeSet<Query>,
}

impl Queries {
    pub(super) fn note_config(&mut self, config: &Value) {
        self.has_no_selector = config.is_object() && config["Filters"]["LabelSelector"].text().is_empty();
    }

    pub(super) fn note_log(&mut self, queries: &Value) {
        for query in queries.items() {
            let set = if query["error"].is_null() { &mut self.answered } else { &mut self.not_empty };
            set.insert((query["namespace"].text().to_owned(), query["queryobj"].text().to_lowercase()));
        }
    }

    /// `name` is like `Pods.json` or `core_v1_pods.json`.
    pub(super) fn note_file(&mut self, namespace: &str, name: &str) {
        let plural = name.rsplit(['_', '.']).nth(1).unwrap_or_default();
        self.not_empty.insert((namespace.to_owned(), plural.to_lowercase()));
    }

    pub(super) fn extent(&self, namespace: &str) -> Extent {
        match namespace {
            _ if !self.has_no_selector => Extent::Sample,
            "" => Extent::ClusterScoped,
            _ => Extent::Namespace(namespace.to_owned()),
        }
    }

    /// The plurals of which it found none, and where. People take Secrets and ConfigMaps out before they share it.
    pub(super) fn found_empty(&self) -> impl Iterator<Item = (&str, Extent)> {
        let empty = self.answered.difference(&self.not_empty);
        let kept = empty.filter(|(_, plural)| !matches!(plural.as_str(), "secrets" | "configmaps"));
        kept.map(|(namespace, plural)| (plural.as_str(), self.extent(namespace)))
    }
}
