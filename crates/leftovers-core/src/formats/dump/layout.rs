//! What the paths in a support bundle say about its files: which hold objects, and how complete each is.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::coverage::Extent;
use super::sonobuoy::Queries;
use super::velero::{self, Backup};
use crate::model::Json;
use crate::model::kinds::{GroupKind, known_resources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Gatherer {
    MustGather,
    Troubleshoot,
    Sonobuoy,
    Insights,
    Velero,
}

/// It is told every path first, and then asked about each. Paths have forward slashes, and any prefix.
#[derive(Debug, Default)]
pub struct Layout {
    tools: BTreeSet<Gatherer>,
    has_namespace_folders: bool,
    pub(super) began: Option<Timestamp>,
    queries: Queries,
    pub(super) backup: Backup,
}

/// What a file's path says about the objects in it.
#[derive(Debug)]
pub struct Place {
    pub(super) extent: Extent,
    /// For objects that do not name their own.
    pub(super) kind: Option<GroupKind>,
}

impl Place {
    /// That of what kubectl wrote.
    pub const PLAIN: Self = Self { extent: Extent::Unstated, kind: None };
}

impl Layout {
    /// Returns whether the file describes the bundle, so that [`Layout::note_text`] should be given it.
    pub fn note_path(&mut self, path: &str) -> bool {
        let parts = parts(path);
        if let Some(file) = velero::File::at(&parts) {
            self.tools.insert(Gatherer::Velero);
            self.backup.note(&file);
            return false;
        }
        self.has_namespace_folders |= matches!(after(&parts, "namespaces"), Some([_, _, ..]));
        self.tools.extend(match parts[..] {
            [.., "namespaces", _, "core" | "apps", _] => Some(Gatherer::MustGather),
            [.., "namespaces", _, group, _, _] if group.contains('.') => Some(Gatherer::MustGather),
            _ if parts.contains(&"cluster-scoped-resources") => Some(Gatherer::MustGather),
            [.., "cluster-resources", "namespaces.json" | "groups.json" | "resources.json"]
            | [.., "cluster-resources", "auth-cani-list" | "pods", _] => Some(Gatherer::Troubleshoot),
            [.., "meta", "config.json" | "query-time.json" | "run.log"] | [.., "resources", "non-ns", _] => {
                Some(Gatherer::Sonobuoy)
            }
            [.., "insights-operator", "gathers.json"] | [.., "config", "clusteroperator", _] => {
                Some(Gatherer::Insights)
            }
            _ => None,
        });
        if let Some((namespace, name)) = sonobuoy_file(&parts) {
            self.queries.note_file(namespace, name);
        }
        matches!(parts[..], [.., "timestamp"] | [.., "meta", "config.json" | "query-time.json" | "run.log"])
    }

    pub fn note_text(&mut self, path: &str, text: &str) {
        let json = |text| serde_json::from_str::<Value>(text).unwrap_or_default();
        let first_line = text.lines().next().unwrap_or_default();
        let mut began = None;
        match parts(path).last() {
            Some(&"timestamp") => began = go_time(first_line),
            Some(&"run.log") => began = json(first_line)["time"].text().parse().ok(),
            Some(&"config.json") => self.queries.note_config(&json(text)),
            _ => self.queries.note_log(&json(text)),
        }
        self.began = self.began.into_iter().chain(began).min();
    }

    /// The kinds that have no file because they have no object, and where.
    pub(super) fn found_empty(&self) -> impl Iterator<Item = (GroupKind, Extent)> {
        self.queries.found_empty().filter_map(|(plural, extent)| Some((kind_called(plural)?, extent)))
    }

    fn tools(&self) -> impl Iterator<Item = Gatherer> {
        let is_gathered = self.began.is_some() && self.has_namespace_folders;
        self.tools.iter().copied().chain(is_gathered.then_some(Gatherer::MustGather))
    }

    /// Whether one of the tools that we know wrote it.
    pub fn is_a_bundle(&self) -> bool {
        self.tools().next().is_some()
    }

    /// troubleshoot.sh writes this mark over addresses without quoting it, which breaks YAML and repeats keys.
    pub fn repaired(&self, path: &str, text: String) -> String {
        const MARK: &str = "***HIDDEN***";
        if !self.tools.contains(&Gatherer::Troubleshoot) || !path.contains("/custom-resources/") {
            return text;
        }
        let mut pieces = text.split(MARK);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.enumerate().fold(first, |all, (number, piece)| all + "HIDDEN" + &number.to_string() + piece)
    }

    /// `None` for a file that holds something else than objects.
    pub fn place(&self, path: &str) -> Option<Place> {
        let (stem, extension) = path.rsplit_once('.')?;
        ["json", "yaml", "yml"].iter().find(|known| extension.eq_ignore_ascii_case(known))?;
        if !self.is_a_bundle() {
            return Some(Place::PLAIN);
        }
        let parts = parts(stem);
        self.tools().find_map(|tool| match tool {
            Gatherer::MustGather => must_gather(&parts),
            Gatherer::Troubleshoot => troubleshoot(after(&parts, "cluster-resources")?),
            // The newer name of a file, `group_version_plural`, goes with objects that name their kind.
            Gatherer::Sonobuoy => sonobuoy_file(&parts).map(|(namespace, name)| Place {
                extent: self.queries.extent(namespace),
                kind: kind_called(name),
            }),
            Gatherer::Insights => insights(&parts),
            Gatherer::Velero => velero::File::at(&parts)
                .filter(|file| !file.is_a_copy())
                .map(|_| Place { extent: Extent::BackedUp, kind: None }),
        })
    }
}

/// A file of one object is a sample, wherever it lies: only a list can be complete.
fn must_gather(parts: &[&str]) -> Option<Place> {
    let extent = match *parts {
        _ if parts.contains(&"cluster-scoped-resources") => Extent::ClusterScoped,
        [.., "web_hooks", _] => Extent::ClusterScoped,
        [.., "namespaces", namespace, _, _] => Extent::Namespace(namespace.to_owned()),
        [.., "namespaces", _, _] | [.., "namespaces", _, _, _, _] => Extent::Sample,
        _ => return None,
    };
    Some(Place { extent, kind: None })
}

fn troubleshoot(parts: &[&str]) -> Option<Place> {
    let (extent, kind) = match *parts {
        [.., name] if name.ends_with("-errors") => return None,
        ["groups" | "resources"] | ["auth-cani-list" | "image-pull-secrets", ..] => return None,
        ["custom-resources", _] => (Extent::ClusterScoped, None),
        ["custom-resources", _, namespace] => (Extent::Namespace(namespace.to_owned()), None),
        [kind] => (Extent::ClusterScoped, kind_called(kind)),
        [kind, namespace] => (Extent::Namespace(namespace.to_owned()), kind_called(kind)),
        _ => return None,
    };
    Some(Place { extent, kind })
}

/// Its namespace, if any, and its name.
fn sonobuoy_file<'a>(parts: &[&'a str]) -> Option<(&'a str, &'a str)> {
    match *parts {
        [.., "resources", "ns", namespace, name] => Some((namespace, name)),
        [.., "resources", "cluster" | "non-ns", name] => Some(("", name)),
        _ => None,
    }
}

/// It takes only what is unhealthy, or the first few of a kind.
fn insights(parts: &[&str]) -> Option<Place> {
    let root = parts.iter().rposition(|part| *part == "config").filter(|root| root + 1 < parts.len())?;
    let (_, folders) = parts[root + 1..].split_last()?;
    // These hold the values of a ConfigMap, or the logs of a Pod.
    if folders.first() == Some(&"configmaps") || folders.contains(&"logs") {
        return None;
    }
    let is_grouping = |folder: &&&str| matches!(**folder, "storage" | "running_containers");
    Some(Place {
        extent: Extent::Sample,
        kind: folders.iter().find(|f| !is_grouping(f)).and_then(|f| kind_called(f)),
    })
}

/// By the name of a file or folder: `pvcs`, `storage-classes`, `ingress`, `Pods`.
fn kind_called(name: &str) -> Option<GroupKind> {
    let name = name.replace('-', "");
    let singular = name.strip_suffix('s').unwrap_or(&name);
    let found =
        known_resources().into_iter().find(|known| known.answers_to(&name) || known.answers_to(singular));
    found.map(|resource| resource.kind)
}

fn parts(path: &str) -> Vec<&str> {
    path.split('/').collect()
}

fn after<'a>(parts: &'a [&'a str], folder: &str) -> Option<&'a [&'a str]> {
    parts.iter().rposition(|part| *part == folder).map(|at| &parts[at + 1..])
}

/// `2021-08-03 12:11:56.915 +0200 CEST m=+1.65`
fn go_time(line: &str) -> Option<Timestamp> {
    let mut words = line.split_whitespace();
    format!("{}T{}{}", words.next()?, words.next()?, words.next()?).parse().ok()
}
