//! Instances that would be left with a finalizer, and nobody to lift it.

use std::collections::BTreeSet;

use super::rights::Account;
use super::risk::{LintCheck, Risk};
use crate::manifests::set::{Manifest, Manifests};
use crate::model::kinds::{GroupKind, qualified};

const REMEDY_FOR_A_BUNDLE: &str = "tell users to delete the instances before the ClusterServiceVersion, as `kubectl leftovers uninstall --delete-data` does";
const REMEDY: &str = "delete the instances first and wait for them, from a pre-delete hook or with \
                      `kubectl leftovers uninstall NAME --delete-data`";

pub(super) fn risks(manifests: &Manifests, accounts: &[Account]) -> Vec<Risk> {
    let mut events = manifests.iter().flat_map(Manifest::hook_events);
    if events.any(|event| ["pre-delete", "PreDelete"].contains(&event)) {
        return Vec::new();
    }
    let remedy = if manifests.is_a_bundle() { REMEDY_FOR_A_BUNDLE } else { REMEDY };
    let risk = |account: &Account| {
        let finalized: Vec<_> = finalized_by(account, manifests).into_iter().collect();
        let message = format!(
            "it may finalize {}, and nothing removes those before it; they would stay in Terminating",
            finalized.join(", ")
        );
        (!finalized.is_empty()).then(|| LintCheck::Finalizers.risk(&account.main.record, message, remedy))
    };
    accounts.iter().filter_map(risk).collect()
}

/// Its own custom resources, by name. Setting `blockOwnerDeletion` takes the same right, so others' kinds say little.
fn finalized_by(account: &Account, manifests: &Manifests) -> BTreeSet<String> {
    // CRDs are often installed apart from their operator.
    let is_own = |group: &str, plural: &str| {
        manifests.plurals.get(group).is_some_and(|plurals| plural == "*" || plurals.contains(plural))
            || (manifests.defined.is_empty() && GroupKind::new(group, "").is_custom())
    };
    let mut finalized = BTreeSet::new();
    for grant in account.grants.iter().filter(|grant| grant.allows(&["update", "patch"])) {
        for plural in grant.all("resources").filter_map(|resource| resource.strip_suffix("/finalizers")) {
            let own = grant.all("apiGroups").filter(|group| is_own(group, plural));
            finalized.extend(own.map(|group| qualified(plural, group)));
        }
    }
    finalized
}
