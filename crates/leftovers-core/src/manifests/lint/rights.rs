//! What the manifests allow their own workloads to do.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde_json::Value;

use crate::manifests::set::{Manifest, Manifests};
use crate::model::kinds::{BINDINGS, CLUSTER_ROLE, GroupKind, SERVICE_ACCOUNT, WORKLOADS, known_resources};
use crate::model::record::facts::{Binding, Facts};
use crate::model::{Json, ObjectKey};

/// A ServiceAccount, and the workloads that run as it.
pub(super) struct Account<'a> {
    /// The one that stands for them all in a message.
    pub(super) main: &'a Manifest,
    pub(super) workloads: Vec<&'a Manifest>,
    /// Less any rule for every resource of every group, which says nothing of what is done with it.
    pub(super) grants: Vec<ShippedGrant<'a>>,
    pub(super) may_create_anything: bool,
}

/// One rule of a role, as one binding grants it.
pub(super) struct ShippedGrant<'a> {
    /// Empty for the whole cluster.
    pub(super) namespace: &'a str,
    pub(super) role: &'a str,
    rule: &'a Value,
}

pub(super) fn accounts(manifests: &Manifests) -> Vec<Account<'_>> {
    let mut by_account = BTreeMap::<_, Vec<_>>::new();
    for workload in manifests.of_kinds(&WORKLOADS).filter(|workload| workload.is_installed()) {
        let references = workload.record.references.typed.iter();
        for account in references.filter(|key| key.kind == SERVICE_ACCOUNT) {
            by_account.entry(account).or_default().push(workload);
        }
    }
    let bindings = Bindings::of(manifests);
    by_account
        .into_iter()
        .filter_map(|(key, workloads)| Account::new(manifests, &bindings, key, workloads))
        .collect()
}

impl<'a> Account<'a> {
    fn new(
        manifests: &'a Manifests,
        bindings: &Bindings<'a>,
        key: &ObjectKey,
        workloads: Vec<&'a Manifest>,
    ) -> Option<Self> {
        let (mut grants, mut is_admin) = (Vec::new(), false);
        for (namespace, binding) in bindings.to(key) {
            let role = binding.role.name.as_str();
            is_admin |= namespace.is_empty() && role == "cluster-admin";
            grants.extend(rules_of(manifests, &binding.role).map(|rule| ShippedGrant {
                namespace,
                role,
                rule,
            }));
        }
        let (unbounded, grants): (Vec<_>, Vec<_>) = grants
            .into_iter()
            .partition(|grant| grant.lists("apiGroups", "*") && grant.lists("resources", "*"));
        let may_create_anything =
            is_admin || unbounded.iter().any(|grant| grant.namespace.is_empty() && grant.allows(&["create"]));
        let namesake = workloads.iter().find(|workload| workload.record.key.name == key.name);
        Some(Self { main: namesake.or(workloads.first())?, workloads, grants, may_create_anything })
    }

    /// Those that allow any of `verbs` on a built-in kind.
    pub(super) fn grants_on(&self, kind: &GroupKind, verbs: &[&str]) -> Vec<&ShippedGrant<'a>> {
        let Some(resource) = known_resources().into_iter().find(|resource| resource.kind == *kind) else {
            return Vec::new();
        };
        let applies = |grant: &&ShippedGrant| {
            grant.allows(verbs)
                && grant.covers("apiGroups", &kind.group)
                && grant.covers("resources", &resource.plural)
                && (resource.namespaced || grant.namespace.is_empty())
        };
        self.grants.iter().filter(applies).collect()
    }

    /// The names to which its rights to change a kind are limited, each with the grant's namespace. RBAC cannot limit
    /// a plain `create` by name, so these show what that is for.
    pub(super) fn names_of(&self, kind: &GroupKind) -> BTreeSet<(&'a str, &'a str)> {
        let grants = self.grants_on(kind, &["create", "update", "patch"]).into_iter();
        grants.flat_map(|grant| grant.all("resourceNames").map(|name| (grant.namespace, name))).collect()
    }
}

impl<'a> ShippedGrant<'a> {
    pub(super) fn all(&self, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.rule[field].items().iter().map(Json::text)
    }

    pub(super) fn allows(&self, verbs: &[&str]) -> bool {
        verbs.iter().any(|verb| self.covers("verbs", verb))
    }

    pub(super) fn reaches(&self, namespace: &str) -> bool {
        self.namespace.is_empty() || self.namespace == namespace
    }

    pub(super) fn covers(&self, field: &str, wanted: &str) -> bool {
        self.lists(field, wanted) || self.lists(field, "*")
    }

    fn lists(&self, field: &str, wanted: &str) -> bool {
        self.all(field).any(|listed| listed == wanted)
    }
}

/// By the name that a subject has to the server: each binding with its namespace, by its place among the manifests.
struct Bindings<'a>(HashMap<String, BTreeMap<usize, (&'a str, &'a Binding)>>);

impl<'a> Bindings<'a> {
    fn of(manifests: &'a Manifests) -> Self {
        let mut by_subject = HashMap::<_, BTreeMap<_, _>>::default();
        for (place, Manifest { record, .. }) in manifests.of_kinds(&BINDINGS).enumerate() {
            let Facts::Binding(binding) = &record.facts else { continue };
            let others = binding.users_and_groups.iter().map(ToString::to_string);
            for subject in binding.accounts.iter().map(user_name).chain(others) {
                by_subject
                    .entry(subject)
                    .or_default()
                    .insert(place, (record.key.namespace.as_str(), &**binding));
            }
        }
        Self(by_subject)
    }

    fn to(&self, account: &ObjectKey) -> impl Iterator<Item = (&'a str, &'a Binding)> {
        let names = [user_name(account), format!("system:serviceaccounts:{}", account.namespace)];
        let found = names.iter().filter_map(|name| self.0.get(name)).flatten();
        found.map(|(place, binding)| (*place, *binding)).collect::<BTreeMap<_, _>>().into_values()
    }
}

fn user_name(account: &ObjectKey) -> String {
    format!("system:serviceaccount:{}:{}", account.namespace, account.name)
}

/// With those of the ClusterRoles that it aggregates.
fn rules_of<'a>(manifests: &'a Manifests, role: &ObjectKey) -> impl Iterator<Item = &'a Value> + use<'a> {
    let role = manifests.get(role);
    let selectors = match role.map(|role| &role.record.facts) {
        Some(Facts::Role(role)) => &role.aggregates[..],
        _ => &[],
    };
    let candidates =
        (!selectors.is_empty()).then(|| manifests.of_kinds(&[&CLUSTER_ROLE])).into_iter().flatten();
    let roles = role.into_iter().chain(
        candidates.filter(move |other| selectors.iter().any(|selector| other.record.matches(selector))),
    );
    roles.flat_map(|role| role.body["rules"].items())
}
