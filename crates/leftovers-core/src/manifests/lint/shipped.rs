//! The risks that lie in a manifest itself: backends, generated configuration, and Services with no selector.

use foldhash::{HashMap, HashSet};

use super::rights::Account;
use super::risk::{LintCheck, Risk};
use crate::graph::service_of;
use crate::manifests::set::{Manifest, Manifests, Origin};
use crate::model::ObjectKey;
use crate::model::kinds::{API_SERVICE, ENDPOINT_SLICE, ENDPOINTS};
use crate::model::record::backends::Backends;
use crate::model::record::facts::Facts;
use crate::model::record::suffix;
use crate::tools::{helm, olm};

pub(super) fn risks(manifests: &Manifests, accounts: &[Account]) -> Vec<Risk> {
    let is_a_bundle = manifests.iter().any(|manifest| olm::is_csv(&manifest.record.key));
    let (addressed, fillers) = (with_addresses(manifests), fillers(accounts));
    let risk = |manifest: &Manifest| match &manifest.record.facts {
        Facts::Backends(backends) => backend(manifest, backends),
        Facts::Config { .. } if !is_a_bundle => hashed_config(manifest),
        Facts::Service { selector, .. }
            if selector.is_empty() && !addressed.contains(&manifest.record.key) =>
        {
            endpoints(manifest, &fillers)
        }
        _ => None,
    };
    manifests.iter().filter(|manifest| !manifest.record.has_owner_reference()).filter_map(risk).collect()
}

fn backend(Manifest { record, .. }: &Manifest, backends: &Backends) -> Option<Risk> {
    let is_an_api = record.is(&API_SERVICE);
    let service = backends
        .entries
        .iter()
        .find_map(|entry| entry.service.as_ref().filter(|_| is_an_api || entry.fails_closed))?;
    let (harm, alternative) = if is_an_api {
        ("breaks discovery, so that no namespace can finish terminating", "")
    } else {
        ("refuses all that it matches", ", or set failurePolicy: Ignore")
    };
    let namespace = &service.namespace;
    Some(LintCheck::Backend.risk(
        record,
        format!(
            "if the namespace {namespace} is deleted, it outlives its Service {} and {harm}",
            service.name
        ),
        format!(
            "remove it before the namespace, or have the operator make that Namespace its owner{alternative}"
        ),
    ))
}

/// Helm prunes what a release no longer has.
fn hashed_config(manifest: &Manifest) -> Option<Risk> {
    let base = suffix::base(&manifest.record.key.name)?;
    (manifest.origin == Origin::Plain && !helm::has_label(&manifest.record)).then(|| {
        LintCheck::HashedConfig.risk(
            &manifest.record,
            format!("each change to {base} gets a new name, and a plain `kubectl apply` never removes the old ones"),
            "deploy with a tool that prunes, or set kustomize's disableNameSuffixHash, or run \
             `kubectl leftovers clean --rule superseded-config` after each upgrade",
        )
    })
}

/// The Services whose addresses are shipped.
fn with_addresses(manifests: &Manifests) -> HashSet<ObjectKey> {
    manifests
        .iter()
        .map(|manifest| &manifest.record)
        .filter(|record| record.carries_data())
        .filter_map(service_of)
        .collect()
}

/// By namespace, the first workload that may write addresses there. The empty namespace stands for all.
fn fillers<'a>(accounts: &[Account<'a>]) -> HashMap<&'a str, &'a ObjectKey> {
    let mut fillers = HashMap::default();
    for account in accounts {
        let grants = [&ENDPOINTS, &ENDPOINT_SLICE]
            .into_iter()
            .flat_map(|kind| account.grants_on(kind, &["create", "update", "patch"]));
        for namespace in grants.map(|grant| grant.namespace).chain(account.may_create_anything.then_some(""))
        {
            fillers.entry(namespace).or_insert(&account.main.record.key);
        }
    }
    fillers
}

fn endpoints(service: &Manifest, fillers: &HashMap<&str, &ObjectKey>) -> Option<Risk> {
    let key = &service.record.key;
    let workload = fillers
        .get(key.namespace.as_str())
        .or_else(|| fillers.get(""))
        .filter(|_| service.body["spec"]["type"] != "ExternalName")?;
    Some(LintCheck::Endpoints.risk(
        &service.record,
        format!("it has no selector, and {workload} may fill it; its addresses then outlive the Pod that wrote them"),
        format!(
            "give the Endpoints or EndpointSlices an ownerReference, and withdraw them as the Pod stops: \
             kubectl leftovers release endpoints/{} --holder POD",
            key.name
        ),
    ))
}
