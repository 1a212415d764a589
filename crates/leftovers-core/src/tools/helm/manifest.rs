//! The manifest of a release: the YAML documents that Helm rendered, one after another.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_saphyr::{DuplicateKeyPolicy, Options};

use crate::model::kinds::split_api_version;
use crate::model::record::applied::Applied;

/// All that is read of a document. The rest can hold Secret values.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    api_version: String,
    kind: String,
    metadata: Option<Names>,
    items: Option<Vec<Self>>,
}

#[derive(Default, Deserialize)]
struct Names {
    namespace: Option<String>,
    name: Option<String>,
}

impl Head {
    fn into_entries(self) -> Vec<Applied> {
        if self.kind.ends_with("List")
            && let Some(items) = self.items
        {
            return items.into_iter().flat_map(Self::into_entries).collect();
        }
        let (group, version) = split_api_version(&self.api_version);
        let Names { namespace, name } = self.metadata.unwrap_or_default();
        let entry =
            Applied::new(group, &self.kind, &namespace.unwrap_or_default(), &name.unwrap_or_default());
        (!self.kind.is_empty()).then(|| Applied { version: version.into(), ..entry }).into_iter().collect()
    }
}

/// Helm begins a document at each line that starts with three dashes.
fn documents(manifest: &str) -> impl Iterator<Item = &str> {
    let starts = manifest.match_indices("\n---").map(|(at, _)| at + 1).chain([manifest.len()]);
    starts.scan(0, |start, end| manifest.get(std::mem::replace(start, end)..end))
}

fn options() -> Options {
    serde_saphyr::options! {
        with_snippet: false,
        // Charts repeat keys, and Helm lets them.
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        // The size of the payload bounds these. The limits on aliases stay, since aliases multiply.
        budget: serde_saphyr::budget! { max_depth: 128, enforce_alias_anchor_ratio: false, max_events: usize::MAX, max_nodes: usize::MAX },
    }
}

fn entries_of(document: &str) -> Option<Vec<Applied>> {
    let head: Option<Head> = serde_saphyr::from_str_with_options(document, options()).ok()?;
    Some(head.unwrap_or_default().into_entries())
}

/// `None` unless every document can be read, since a list with gaps would show objects as dropped.
pub(super) fn entries(manifest: &str) -> Option<Vec<Applied>> {
    documents(manifest).map(entries_of).collect::<Option<Vec<_>>>().map(|entries| entries.concat())
}

/// Gives each entry of a `retired` API the version that `served` has for it, or else takes it out. All other text stays
/// exactly as it is. `None` if an entry is not written in a way that allows that.
pub(crate) fn trimmed(
    manifest: &str,
    retired: &[String],
    served: &BTreeMap<String, String>,
) -> Option<String> {
    let trim = |document: &str| match &entries_of(document)?[..] {
        entries if entries.iter().all(|entry| !retired.contains(&entry.api())) => Some(document.to_owned()),
        [entry] => served.get(&entry.api()).map_or_else(
            || Some(String::new()),
            |version| {
                let rewrite = |line: &str| {
                    if line.starts_with("apiVersion:") {
                        format!("apiVersion: {version}\n")
                    } else {
                        line.to_owned()
                    }
                };
                let rewritten: String = document.split_inclusive('\n').map(rewrite).collect();
                entries_of(&rewritten)?
                    .iter()
                    .all(|entry| !retired.contains(&entry.api()))
                    .then_some(rewritten)
            },
        ),
        _ => None,
    };
    documents(manifest).map(trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MANIFEST: &str = "---\n# Source: a.yaml\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: a}\n\
        ---\n# Only a comment.\n\
        ---\nkind: PodDisruptionBudget\napiVersion: policy/v1beta1\nmetadata:\n  name: 7\n  labels: {a: b, a: c}\nspec: {mode: 0644}\n\
        ---\napiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: c}}]\n";

    #[test]
    fn reads_what_charts_really_render() {
        let names: Vec<_> = entries(MANIFEST).unwrap().iter().map(|entry| entry.key.to_string()).collect();
        assert_eq!(names, ["PodSecurityPolicy a", "PodDisruptionBudget 7", "Secret shop/c"]);
        assert_eq!(entries(&MANIFEST.replace('\n', "\r\n")), entries(MANIFEST));
        assert_eq!(entries(""), Some(Vec::new()));
    }

    #[test]
    fn one_broken_document_makes_the_whole_unreadable() {
        assert_eq!(entries(&format!("{MANIFEST}---\nkind: [")), None);
    }

    #[test]
    fn trimming_keeps_every_other_byte() {
        let retired =
            ["policy/v1beta1 PodSecurityPolicy", "policy/v1beta1 PodDisruptionBudget"].map(str::to_owned);
        let served = BTreeMap::from([(retired[1].clone(), "policy/v1".to_owned())]);
        let expected = MANIFEST[MANIFEST.find("---\n# Only").unwrap()..].replace("v1beta1", "v1");
        assert_eq!(trimmed(MANIFEST, &retired, &served), Some(expected));
    }

    #[test]
    fn an_entry_that_is_written_on_one_line_is_not_rewritten() {
        let retired = ["batch/v1beta1 CronJob".to_owned()];
        let served = BTreeMap::from([(retired[0].clone(), "batch/v1".to_owned())]);
        assert_eq!(
            trimmed("{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}", &retired, &served),
            None
        );
    }
}
