//! Operator Lifecycle Manager: its marks, and what its objects say about the operators that they install.

use compact_str::CompactString;
use serde_json::Value;

use super::convention::NoProof::{Always, IfNamed, IfNoNamespaceIsNamed};
use super::convention::{Convention, KIND, Mark, NAME, NAMESPACE, OwnerLookup, Weight};
use super::profile::{Profile, Reader, keys};
use super::tool::Tool;
use crate::model::kinds::{CONFIG_MAP, GroupKind};
use crate::model::record::applied::{Applied, AppliedList, ListState};
use crate::model::record::facts::Facts;
pub(crate) use crate::model::record::installer::Installer;
use crate::model::{Json, ObjectKey, Record};

pub(crate) const GROUP: &str = "operators.coreos.com";
pub(crate) const CSV: &str = "ClusterServiceVersion";
pub(crate) const SUBSCRIPTION: &str = "Subscription";
pub(crate) const INSTALL_PLAN: &str = "InstallPlan";
pub(crate) const OPERATOR: &str = "Operator";

/// The package of the one CSV that is a part of OLM itself.
pub(crate) const OWN_PACKAGE: &str = "packageserver";
/// OLM's own Deployments and their account, upstream and on OpenShift.
const OWN_PARTS: [&str; 4] = ["olm-operator", "catalog-operator", OWN_PACKAGE, "olm-operator-serviceaccount"];

/// In OLM v1, an object of one of these kinds owns all that an operator's bundle ships.
const V1_GROUP: &str = "olm.operatorframework.io";
const V1_INSTALLERS: [&str; 3] = ["ClusterExtension", "ClusterExtensionRevision", "ClusterObjectSet"];

/// With the name of an `Operator` after it, this is the key of the label on each part of that operator.
const PACKAGE_LABEL: &str = "operators.coreos.com/";

/// The convention that goes by the label `operators.coreos.com/PACKAGE.NAMESPACE`.
pub(crate) const PACKAGE_CONVENTION: &str = "OLM package";
pub(super) const V1_CONVENTION: &str = "OLM v1";

const OWNER: &str = "olm.owner";
const OWNER_NAMESPACE: &str = "olm.owner.namespace";
const OWNER_KIND: &str = "olm.owner.kind";
/// On everything that OLM has made, whichever operator it is for.
const MANAGED: &str = "olm.managed";
/// On a copy of a CSV, the namespace of the original.
const COPIED_FROM: &str = "olm.copiedFrom";

keys! { ANNOTATIONS:
    /// On a CSV and on its copies, the namespace of the original.
    OPERATOR_NAMESPACE = "olm.operatorNamespace";
    /// On the ConfigMap into which OLM has unpacked a bundle.
    SOURCE_IMAGE = "olm.sourceImage";
}

pub(super) const PROFILE: Profile = Profile {
    conventions,
    annotations: ANNOTATIONS,
    inventories: &[(GROUP, INSTALL_PLAN, "status"), (GROUP, OPERATOR, "status")],
    readers: &[
        Reader { tool: Tool::Olm, group: GROUP, kind: CSV, read: read_csv },
        Reader { tool: Tool::Olm, group: GROUP, kind: SUBSCRIPTION, read: read_subscription },
        Reader { tool: Tool::Olm, group: GROUP, kind: INSTALL_PLAN, read: read_install_plan },
    ],
    ..Profile::EMPTY
};

fn conventions() -> Vec<Convention> {
    let label = Mark::label;
    let v0 = [
        label("olm.owner", NAME),
        label("olm.owner.namespace", NAMESPACE).optional(),
        label(OWNER_KIND, KIND).optional(),
    ];
    let v1 = [
        label("olm.operatorframework.io/owner-name", NAME),
        label("olm.operatorframework.io/owner-kind", KIND),
    ];
    let package = [Mark::label_key(PACKAGE_LABEL)];
    vec![
        Convention::new("OLM", &format!("{CSV}.{GROUP}"), OwnerLookup::Olm, v0)
            .installs_as(Tool::Olm)
            .no_proof(IfNoNamespaceIsNamed, "the label does not say in which namespace the owner would be")
            .no_proof(IfNamed(OWN_PACKAGE), "OLM re-creates packageserver by itself"),
        Convention::new(PACKAGE_CONVENTION, "", OwnerLookup::OlmPackage, package)
            .installs_as(Tool::Olm)
            .no_proof(Always, "OLM leaves labelled objects in place for the next install")
            .weight(Weight::YieldsTo("OLM")),
        Convention::new(V1_CONVENTION, "ClusterExtension.olm.operatorframework.io", OwnerLookup::Named, v1)
            .installs_as(Tool::OlmV1),
    ]
}

/// The kinds that can be an [`Installer`].
pub(crate) fn installers() -> [GroupKind; 3] {
    [CSV, SUBSCRIPTION, INSTALL_PLAN].map(|kind| GroupKind::new(GROUP, kind))
}

/// `hats` of `hats.v1.2.0`.
pub(crate) fn package(csv: &str) -> &str {
    csv.split_once('.').map_or(csv, |(package, _)| package)
}

pub(crate) fn is_csv(key: &ObjectKey) -> bool {
    key.kind.group == GROUP && key.kind.kind == CSV
}

/// Whether the object's marks name an owner that is no CSV, such as an `OperatorGroup`.
pub(crate) fn names_another_kind_of_owner(record: &Record) -> bool {
    record.labels.get(OWNER_KIND).is_some_and(|kind| kind != CSV)
}

/// The namespace and package of the operator for which an [`Installer`] stands.
pub(crate) fn operator_of(record: &Record) -> Option<(&str, &str)> {
    let Facts::Installer(installer) = &record.facts else { return None };
    let original = record.labels.get(COPIED_FROM).or_else(|| record.annotations.get(OPERATOR_NAMESPACE));
    let csv = installer.stands_for.first().or(installer.packages.first())?;
    Some((original.unwrap_or(&record.key.namespace), package(csv)))
}

/// Whether `record` is a copy of `csv`, or a Subscription or InstallPlan that would install it again.
pub(crate) fn accompanies(record: &Record, csv: &Record) -> bool {
    let Facts::Installer(installer) = &record.facts else { return false };
    let ObjectKey { namespace, name, .. } = &csv.key;
    if is_csv(&record.key) {
        installer.is_copy
            && record.key.name == name
            && record.labels.get(COPIED_FROM).is_none_or(|original| original == namespace)
    } else {
        record.key.namespace == namespace
            && (installer.stands_for.contains(name)
                || installer.packages.iter().any(|own| own == package(name)))
    }
}

/// The CSV of which `record` is a copy. OLM copies a CSV into each namespace that its operator watches.
pub(crate) fn original_of(record: &Record) -> Option<ObjectKey> {
    let (namespace, _) = operator_of(record).filter(|_| is_copy(record))?;
    (namespace != record.key.namespace).then(|| ObjectKey::new(&record.key.kind, namespace, &record.key.name))
}

pub(crate) fn is_copy(record: &Record) -> bool {
    matches!(&record.facts, Facts::Installer(installer) if installer.is_copy)
}

/// Whether it is OLM's list of the objects that have one package's label. OLM makes it again while any of them exists.
pub(crate) fn is_operator_object(key: &ObjectKey) -> bool {
    key.kind.group == GROUP && key.kind.kind == OPERATOR
}

/// The names of the `Operator` objects that list `record`.
pub(crate) fn operators_listing(record: &Record) -> impl Iterator<Item = &str> {
    record.labels.iter().filter_map(|(key, _)| key.strip_prefix(PACKAGE_LABEL))
}

/// Whether OLM has made the object, and so may make it again.
pub(crate) fn is_made_by_olm(record: &Record) -> bool {
    record.labels.has(MANAGED) || is_copy(record) || is_operator_object(&record.key)
}

/// Whether OLM has made the object for this very CSV, by the object's marks.
pub(crate) fn is_made_for(record: &Record, csv: &ObjectKey) -> bool {
    let names_it = record.labels.get(OWNER) == Some(&csv.name)
        && record.labels.get(OWNER_NAMESPACE).is_none_or(|namespace| namespace == csv.namespace);
    let is_owned = record.key.namespace == csv.namespace
        && record.owner_references.iter().any(|owner| owner.kind == csv.kind && owner.name == csv.name);
    let operator = format!("{}.{}", package(&csv.name), csv.namespace);
    let is_of_its_package = operators_listing(record).any(|name| name == operator)
        || (is_operator_object(&record.key) && record.key.name == operator);
    is_made_by_olm(record)
        && record.key != *csv
        && (names_it || is_owned || is_of_its_package || original_of(record).as_ref() == Some(csv))
}

/// Whether a label is one of OLM's, which say nothing of the project that an object is from.
pub(crate) fn is_own_label(key: &str) -> bool {
    key.starts_with("olm.")
}

pub(crate) fn is_own_part(name: &str) -> bool {
    OWN_PARTS.contains(&name)
}

/// Whether it is the Deployment or the account by which OLM itself is known.
pub(crate) fn is_main_part(name: &str) -> bool {
    is_own_part(name) && name.starts_with("olm-")
}

pub(crate) fn is_own_crd(record: &Record) -> bool {
    matches!(&record.facts, Facts::Crd(crd) if crd.defines.group == GROUP)
}

pub(crate) fn is_v1_installer(kind: &GroupKind) -> bool {
    kind.group == V1_GROUP && V1_INSTALLERS.contains(&kind.kind.as_str())
}

/// Whether objects of this kind only describe an installation, and so are a part of it rather than anyone's data.
pub(crate) fn describes_installations(kind: &GroupKind) -> bool {
    kind.group == GROUP || is_v1_installer(kind)
}

/// Whether the kind is custom, and none of those by which OLM describes an installation.
pub(crate) fn is_instance_kind(kind: &GroupKind) -> bool {
    kind.is_custom() && !describes_installations(kind)
}

/// An unpacked bundle and a copy of a CSV spell out an operator's objects, and use none of them.
pub(super) fn only_restates(kind: &GroupKind, object: &Value) -> bool {
    let metadata = &object["metadata"];
    (*kind == CONFIG_MAP && metadata["annotations"][SOURCE_IMAGE].is_string())
        || (kind.group == GROUP && metadata["labels"][COPIED_FROM].is_string())
}

impl Record {
    pub(crate) fn is_instance(&self) -> bool {
        is_instance_kind(&self.key.kind)
    }
}

fn read_csv(csv: &Value) -> Facts {
    let (meta, spec, status) = (&csv["metadata"], &csv["spec"], &csv["status"]);
    let original = meta["annotations"][OPERATOR_NAMESPACE].as_str();
    Facts::Installer(Box::new(Installer {
        stands_for: names([&meta["name"], &spec["replaces"]].into_iter().chain(spec["skips"].items())),
        packages: packages([&meta["name"]]),
        settled_on: meta["name"].as_str().filter(|_| status["phase"] == "Succeeded").map(Into::into),
        api_services: (spec["apiservicedefinitions"]["owned"].items().iter())
            .map(|api| format!("{}.{}", api["version"].text(), api["group"].text()))
            .collect(),
        owned_crds: names(spec["customresourcedefinitions"]["owned"].items().iter().map(|crd| &crd["name"])),
        is_copy: meta["labels"][COPIED_FROM].is_string()
            || status["reason"] == "Copied"
            || original.is_some_and(|original| original != meta["namespace"].text()),
        ..Installer::default()
    }))
}

fn read_subscription(subscription: &Value) -> Facts {
    let (spec, status) = (&subscription["spec"], &subscription["status"]);
    let (current, installed) = (&status["currentCSV"], &status["installedCSV"]);
    Facts::Installer(Box::new(Installer {
        stands_for: names([current, installed]),
        packages: packages([&spec["name"], &spec["startingCSV"], current]),
        settled_on: installed.as_str().filter(|_| current == installed).map(Into::into),
        installed: installed.as_str().filter(|name| !name.is_empty()).map(Into::into),
        is_unresolved: status["conditions"].items().iter().any(|condition| {
            condition["type"] == "ResolutionFailed"
                && condition["status"] == "True"
                && condition["reason"] != "ErrorPreventedResolution"
        }),
        ..Installer::default()
    }))
}

/// An InstallPlan is an installer until it has finished, and an inventory from then on.
fn read_install_plan(plan: &Value) -> Facts {
    if matches!(plan["status"]["phase"].text(), "Complete" | "Failed") {
        let read = |step: &Value| Applied {
            csv: Some(step["resolving"].text().into()),
            ..Applied::read(&step["resource"])
        };
        let state = if plan["status"]["phase"] == "Complete" { ListState::AtRest } else { ListState::Idle };
        let entries = plan["status"]["plan"].items().iter().map(read).collect();
        return Facts::Applied(Box::new(AppliedList { state, entries }));
    }
    let packages = packages(plan["spec"]["clusterServiceVersionNames"].items());
    Facts::Installer(Box::new(Installer { packages, ..Installer::default() }))
}

fn names<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<CompactString> {
    values.into_iter().filter_map(Value::as_str).map(Into::into).collect()
}

fn packages<'v>(csvs: impl IntoIterator<Item = &'v Value>) -> Vec<CompactString> {
    csvs.into_iter().filter_map(Value::as_str).map(|csv| package(csv).into()).collect()
}
