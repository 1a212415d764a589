//! What the objects of Operator Lifecycle Manager say about the operators that they install.

use compact_str::CompactString;
use serde_json::Value;

use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::GroupKind;

pub(crate) const GROUP: &str = "operators.coreos.com";
pub(crate) const CSV: &str = "ClusterServiceVersion";
pub(crate) const SUBSCRIPTION: &str = "Subscription";

/// A ClusterServiceVersion (CSV), a Subscription or an unfinished InstallPlan.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Installer {
    /// The CSVs that it is, replaces, or will install.
    pub(crate) stands_for: Vec<CompactString>,
    /// The packages that it installs, for as long as it has not settled.
    pub(crate) packages: Vec<CompactString>,
    /// The CSV whose existence shows that it has settled.
    pub(crate) settled_on: Option<CompactString>,
    /// The CSV that a Subscription takes to be installed.
    pub(crate) installed: Option<CompactString>,
    /// A Subscription for which OLM found no solution, though it could read its catalogs.
    pub(crate) is_unresolved: bool,
    pub(crate) api_services: Vec<String>,
    /// The names of the CustomResourceDefinitions that a CSV owns.
    pub(crate) owned_crds: Vec<CompactString>,
    /// A CSV that OLM copied into a namespace which the original watches.
    pub(crate) is_copy: bool,
}

/// The kinds that can be an [`Installer`].
pub(crate) fn installers() -> [GroupKind; 3] {
    [CSV, SUBSCRIPTION, "InstallPlan"].map(|kind| GroupKind::new(GROUP, kind))
}

/// `hats` of `hats.v1.2.0`.
pub(crate) fn package(csv: &str) -> &str {
    csv.split_once('.').map_or(csv, |(package, _)| package)
}

pub(crate) fn is_csv(key: &ObjectKey) -> bool {
    key.kind.group == GROUP && key.kind.kind == CSV
}

impl Installer {
    pub(crate) fn read(kind: &str, object: &Value) -> Option<Self> {
        let (meta, spec, status) = (&object["metadata"], &object["spec"], &object["status"]);
        let texts =
            |values: &[&Value]| values.iter().filter_map(|v| v.as_str()).map(Into::into).collect::<Vec<_>>();
        let (stands_for, installs, settled_on) = match kind {
            CSV => (
                [texts(&[&meta["name"], &spec["replaces"]]), spec["skips"].texts()].concat(),
                texts(&[&meta["name"]]),
                meta["name"].as_str().filter(|_| status["phase"] == "Succeeded"),
            ),
            SUBSCRIPTION => {
                let (current, installed) = (&status["currentCSV"], &status["installedCSV"]);
                let installs = texts(&[&spec["name"], &spec["startingCSV"], current]);
                (texts(&[current, installed]), installs, installed.as_str().filter(|_| current == installed))
            }
            "InstallPlan" if !matches!(status["phase"].text(), "Complete" | "Failed") => {
                (Vec::new(), spec["clusterServiceVersionNames"].texts(), None)
            }
            _ => return None,
        };
        let owned = spec["apiservicedefinitions"]["owned"].items().iter();
        let original_namespace = meta["annotations"]["olm.operatorNamespace"].as_str();
        Some(Self {
            stands_for,
            packages: installs.iter().map(|name: &CompactString| package(name).into()).collect(),
            settled_on: settled_on.map(Into::into),
            installed: status["installedCSV"].as_str().filter(|name| !name.is_empty()).map(Into::into),
            is_unresolved: status["conditions"].items().iter().any(|condition| {
                condition["type"] == "ResolutionFailed"
                    && condition["status"] == "True"
                    && condition["reason"] != "ErrorPreventedResolution"
            }),
            api_services: owned
                .map(|api| format!("{}.{}", api["version"].text(), api["group"].text()))
                .collect(),
            owned_crds: (spec["customresourcedefinitions"]["owned"].items().iter())
                .map(|crd| crd["name"].text().into())
                .collect(),
            is_copy: meta["labels"]["olm.copiedFrom"].is_string()
                || status["reason"] == "Copied"
                || original_namespace
                    .is_some_and(|original_namespace| original_namespace != meta["namespace"].text()),
        })
    }
}
