//! Records of API versions that are going or gone: in a CRD, in its instances, and in a Helm release.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;

use crate::graph::owners::helm::revisions;
use crate::inventory::Inventory;
use crate::model::kinds::{GroupKind, api_version};
use crate::model::record::applied::Applied;
use crate::model::record::facts::{Crd, Facts};
use crate::model::{Patch, Record};
use crate::reasons::{Evidence, EvidenceCode};
use crate::tools::helm::Release;

/// The versions that an instance's `managedFields` name, and that its CRD does not serve.
pub(crate) fn unserved_managed_versions<'r>(
    instance: &'r Record,
    crd: &Crd,
) -> impl Iterator<Item = &'r str> {
    let named = match &instance.facts {
        Facts::Instance { other_versions: Some(versions), .. } => &versions.0[..],
        _ => &[],
    };
    named.iter().filter(|version| !crd.served.contains(version)).map(CompactString::as_str)
}

/// The migration that a CRD needs, if it needs one and serves the version to migrate to.
pub(crate) fn migration(inventory: &Inventory, crd: &Crd) -> Option<(Patch, Vec<Evidence>)> {
    let storage = crd.stored_version.as_ref()?;
    let mut retired = BTreeMap::new();
    for version in crd.ever_stored.iter().filter(|version| *version != storage) {
        retired.insert(version.to_string(), EvidenceCode::StoredVersion.about(version).with(storage));
    }
    for instance in inventory.of_kind(&crd.defines) {
        for version in unserved_managed_versions(instance, crd) {
            retired
                .entry(version.to_owned())
                .or_insert_with(|| EvidenceCode::ManagedVersion.about(&instance.key).with(version));
        }
    }
    let (versions, evidence): (Vec<_>, _) = retired.into_iter().unzip();
    (!versions.is_empty()).then_some((Patch::Migrate(versions), evidence))
}

/// The trimming that the record of a deployed release needs, if it needs any.
pub(crate) fn trimming(inventory: &Inventory, record: &Record) -> Option<(Patch, Vec<Evidence>)> {
    let (mut retired, mut served, mut evidence) = (BTreeSet::new(), BTreeMap::new(), Vec::new());
    for entry in record.applied_list()?.entries.iter().filter(|entry| is_unserved(inventory, entry)) {
        if retired.insert(entry.api()) {
            served.extend(served_version(inventory, &entry.key.kind).map(|version| (entry.api(), version)));
            evidence.push(EvidenceCode::ReleaseApi.about(&entry.key.name).with(entry.api()));
        }
    }
    (!retired.is_empty())
        .then(|| (Patch::TrimRelease { retired: retired.into_iter().collect(), served }, evidence))
}

/// Only discovery can show that. It lags behind a new CRD, and says nothing of an API that does not answer.
fn is_unserved(inventory: &Inventory, Applied { key, version, .. }: &Applied) -> bool {
    let catalog = inventory.catalog();
    let is_defined = |crd: &Record| matches!(&crd.facts, Facts::Crd(crd) if crd.served.contains(version));
    catalog.is_complete()
        && catalog.unavailable.iter().all(|(group, _)| *group != key.kind.group)
        && !catalog
            .resource(&key.kind)
            .is_some_and(|resource| resource.versions.iter().any(|served| served == version))
        && !inventory.definition(&key.kind).is_some_and(is_defined)
}

/// The `apiVersion` in which the cluster serves a kind now. The kinds of `extensions` have moved to other groups.
fn served_version(inventory: &Inventory, kind: &GroupKind) -> Option<String> {
    let moved_to = ["apps", "networking.k8s.io", "policy"].into_iter().filter(|_| kind.group == "extensions");
    let mut groups = [kind.group.as_str()].into_iter().chain(moved_to);
    let resource =
        groups.find_map(|group| inventory.catalog().resource(&GroupKind::new(group, &kind.kind)))?;
    Some(api_version(&resource.kind.group, resource.versions.first()?))
}

/// The deployed releases that list an instance of a CRD.
pub(crate) fn releases_broken_by<'a>(
    inventory: &'a Inventory,
    crd: &'a Record,
) -> impl Iterator<Item = Release<'a>> {
    let lists_one = move |release: &Release| {
        let mut entries = release.record.applied_list().into_iter().flat_map(|list| &list.entries);
        matches!(&crd.facts, Facts::Crd(crd) if entries.any(|entry| entry.key.kind == crd.defines))
    };
    revisions(inventory).filter(lists_one)
}
