//! Kinds that cannot be used: their CRD is terminating, would lose a stored version, or is not there.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::install::Install;
use super::problem::{Cure, Problem};
use crate::manifests::set::Manifest;
use crate::model::kinds::{API_SERVICE, CRD};
use crate::model::record::facts::Facts;
use crate::model::{Json, Record};
use crate::upgrades::retired::unserved_managed_versions;

pub(super) fn problems(install: &Install) -> Vec<Problem> {
    let inventory = install.inventory();
    let (mut problems, mut unserved) = (Vec::new(), BTreeMap::new());
    for manifest in install.written() {
        let record = &manifest.record;
        let definition =
            if record.is(&CRD) { inventory.get(&record.key) } else { inventory.definition(&record.key.kind) };
        match definition {
            Some(crd) if crd.is_terminating() => {
                let message = format!(
                    "{} is terminating: it takes no instance, and goes even if it is applied anew",
                    crd.key
                );
                problems.push(Problem::new(crd, message, Cure::Unstick));
            }
            Some(crd) if record.is(&CRD) => problems.extend(dropped_version(install, crd, manifest)),
            _ if is_unserved(install, record) => {
                unserved.entry((&record.key.kind, &record.version)).or_insert(record);
            }
            Some(crd) => problems.extend(retired_managers(install, crd, record)),
            None => {}
        }
    }
    problems.extend(unserved.into_values().map(|record| {
        let (kind, version) = (&record.key.kind.kind, record.api_version());
        let message = format!("nothing serves {kind} in {version}; install its CRD first, or leave it out");
        Problem::new(record, message, Cure::ListKinds)
    }));
    problems
}

fn is_unserved(install: &Install, record: &Record) -> bool {
    let (kind, version) = (&record.key.kind, record.version.as_str());
    let is_aggregated = |api: &Manifest| api.body["spec"]["group"] == kind.group.as_str();
    match install.resource(kind) {
        Some(resource) => resource.versions.iter().all(|served| served != version),
        None => {
            install.inventory().why_unknown(&[kind]).is_none()
                && !install.manifests.of_kinds(&[&API_SERVICE]).any(is_aggregated)
        }
    }
}

fn dropped_version(install: &Install, live: &Record, new: &Manifest) -> Option<Problem> {
    let Facts::Crd(crd) = &live.facts else { return None };
    let is_kept = |stored: &&CompactString| {
        new.body["spec"]["versions"].items().iter().any(|version| version["name"].text() == *stored)
    };
    let dropped: Vec<_> =
        crd.ever_stored.iter().filter(|stored| !is_kept(stored)).map(CompactString::as_str).collect();
    let refusal =
        format!("the new {} drops {}, which the cluster lists as stored", live.key, dropped.join(" and "));
    let inventory = install.inventory();
    let has_instances =
        !inventory.of_kind(&crd.defines).is_empty() || inventory.why_unknown(&[&crd.defines]).is_some();
    let (message, cure) = match crd.stored_version.as_ref().filter(is_kept) {
        _ if dropped.is_empty() => return None,
        Some(_) => (refusal, install.analysis.retire_or_explain(live)),
        None => (
            format!("{refusal}; first install a release that has the old versions and stores in a new one"),
            if has_instances {
                Cure::Explain(live.key.clone())
            } else {
                install.analysis.clean_or_explain(live)
            },
        ),
    };
    Some(Problem::new(live, message, cure))
}

/// Helm 4, Flux and `kubectl apply --server-side` all apply on the server.
fn retired_managers(install: &Install, definition: &Record, new: &Record) -> Option<Problem> {
    let Facts::Crd(crd) = &definition.facts else { return None };
    let is_served_again = |version: &&str| {
        install.resource(&crd.defines).is_some_and(|new| new.versions.iter().any(|own| own == version))
    };
    let version = unserved_managed_versions(install.inventory().get(&new.key)?, crd)
        .find(|version| !is_served_again(version))?;
    let message = format!(
        "the managedFields of {} name {version}, which is not served, so a server-side apply of it fails",
        new.key
    );
    Some(Problem::new(definition, message, install.analysis.retire_or_explain(definition)))
}
