//! The webhooks, RBAC and CRDs that workloads may make as they run.

use foldhash::HashSet;

use super::rights::Account;
use super::risk::{LintCheck, Risk};
use crate::manifests::set::Manifests;
use crate::model::ObjectKey;
use crate::model::kinds::{
    CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, GroupKind, MUTATING_WEBHOOKS, ROLE, ROLE_BINDING,
    VALIDATING_WEBHOOKS,
};

const SHIP_IT: &str = "ship these, and allow only updating them by name; or give each an ownerReference to a cluster-scoped \
                       object that you ship. Do not make the Namespace the owner of a webhook, which can then block its deletion";

pub(super) fn risks(manifests: &Manifests, accounts: &[Account]) -> Vec<Risk> {
    let mut risks = Vec::new();
    let domains: HashSet<_> = manifests.plurals.keys().map(|group| domain(group)).collect();
    for account in accounts {
        let workload = &account.main.record;
        if account.may_create_anything {
            let message =
                "it may create anything, RBAC, webhooks and CRDs included, so its rights predict no more";
            risks.push(LintCheck::RuntimeRbac.risk(
                workload,
                message.to_owned(),
                "name the resources in its role",
            ));
            continue;
        }
        let cluster_scoped = |kinds: &[&GroupKind], is_needed: &dyn Fn(&GroupKind) -> bool| -> Vec<String> {
            kinds.iter().flat_map(|kind| unshipped(account, manifests, kind, is_needed(kind))).collect()
        };
        let ships_none = |kind: &GroupKind| !manifests.ships_any(kind);
        let checks = [
            (
                LintCheck::RuntimeWebhook,
                cluster_scoped(&[&MUTATING_WEBHOOKS, &VALIDATING_WEBHOOKS], &ships_none),
                "one that is left can refuse all that it matches",
            ),
            (
                LintCheck::RuntimeRbac,
                [cluster_scoped(&[&CLUSTER_ROLE, &CLUSTER_ROLE_BINDING], &|_| true), rbac_elsewhere(account)]
                    .concat(),
                "what is left grants its rights to whoever takes the account's name",
            ),
            (
                LintCheck::RuntimeCrd,
                cluster_scoped(&[&CRD], &|kind| {
                    ships_none(kind) || writes_an_undefined_group(account, manifests, &domains)
                }),
                "they stay, with their instances",
            ),
        ];
        for (check, made, harm) in checks.into_iter().filter(|(_, made, _)| !made.is_empty()) {
            let message = format!("it may create what it does not ship: {}; {harm}", made.join(", "));
            risks.push(check.risk(workload, message, SHIP_IT));
        }
    }
    risks
}

/// By name where its rights show them. Otherwise the kind as a whole, if there is a sign that it `is_needed`.
fn unshipped(account: &Account, manifests: &Manifests, kind: &GroupKind, is_needed: bool) -> Vec<String> {
    let named = account.names_of(kind);
    if account.grants_on(kind, &["create"]).is_empty() {
        Vec::new()
    } else if named.is_empty() {
        is_needed.then(|| format!("{}s", kind.kind)).into_iter().collect()
    } else {
        let keys = named.into_iter().map(|(_, name)| ObjectKey::new(kind, "", name));
        keys.filter(|key| !manifests.ships(key)).map(|key| key.to_string()).collect()
    }
}

/// Rights in every namespace are for the namespaces of its instances, which can own what it makes there.
fn rbac_elsewhere(account: &Account) -> Vec<String> {
    let home = account.main.record.key.namespace.as_str();
    let in_others = |kind: &GroupKind| {
        let grant = account.grants_on(kind, &["create"]).into_iter().find(|grant| !grant.reaches(home))?;
        Some(format!("{}s in {}", kind.kind, grant.namespace))
    };
    [&ROLE, &ROLE_BINDING].into_iter().filter_map(in_others).collect()
}

/// Whether it may write an API group that stands beside its own, and for which it ships no CRD.
fn writes_an_undefined_group(account: &Account, manifests: &Manifests, domains: &HashSet<Vec<&str>>) -> bool {
    let writing = account.grants.iter().filter(|grant| grant.allows(&["create", "update", "patch"]));
    writing
        .flat_map(|grant| grant.all("apiGroups"))
        .filter(|group| !group.ends_with("k8s.io"))
        .any(|group| !manifests.plurals.contains_key(group) && domains.contains(&domain(group)))
}

fn domain(group: &str) -> Vec<&str> {
    group.rsplit('.').take(2).collect()
}
