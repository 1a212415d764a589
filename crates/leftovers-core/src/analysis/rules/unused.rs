use foldhash::HashSet;

use super::list::Rule;
use crate::analysis::opt_in::namespace_as_origin;
use crate::analysis::verdict::Verdict;
use crate::graph::pod_index::PodIndex;
use crate::graph::{Graph, Mentions};
use crate::inventory::Lookup;
use crate::model::kinds::{
    BINDINGS, CLAIM, CLUSTER_ROLE, CONFIGS, DAEMON_SET, ENDPOINT_SLICE, ENDPOINTS, GroupKind, INGRESS, NODE,
    ROLE, ROLE_BINDING, ROLES, SERVICE, SERVICE_ACCOUNT, STATEFUL_SET, VOLUME, WORKLOADS,
};
use crate::model::record::ACCOUNT_OF_TOKEN;
use crate::model::record::facts::Facts;
use crate::model::record::usage::Usage;
use crate::model::{ObjectKey, Position, Record, Selector};

pub(crate) struct Hints<'g, 'a> {
    graph: &'g Graph<'a>,
    pods: PodIndex<'a>,
    /// What is used in ways that prove nothing, and so are not in the graph.
    wanted: HashSet<Position>,
    classes: [GroupKind; 2],
}

impl<'g, 'a> Hints<'g, 'a> {
    pub(crate) fn new(graph: &'g Graph<'a>) -> Self {
        let inventory = graph.inventory;
        let classes = [
            GroupKind::new("storage.k8s.io", "StorageClass"),
            GroupKind::new("scheduling.k8s.io", "PriorityClass"),
        ];
        let nameable =
            [&[&SERVICE, &SERVICE_ACCOUNT, &CLAIM, &VOLUME, &INGRESS], &ROLES[..], &WORKLOADS].concat();
        let (by_anything, by_custom) =
            (Mentions::new(inventory, &classes.each_ref()), Mentions::new(inventory, &nameable));

        let mut wanted = HashSet::default();
        for user in inventory.records() {
            let mut used = by_anything.made_by(user);
            if user.key.kind.is_custom() {
                used.extend(by_custom.made_by(user));
            }
            if let Some(Usage::Needs(keys)) = user.usage.as_deref() {
                used.extend(keys.iter().filter_map(|key| inventory.get(key)));
            }
            if let Facts::Endpoints(endpoints) = &user.facts
                && let Some(service) = endpoints.service.as_ref().filter(|_| !endpoints.addresses.is_empty())
            {
                used.extend(inventory.get(&ObjectKey::new(&SERVICE, &user.key.namespace, service)));
            }
            wanted
                .extend(used.iter().map(|used| used.position).filter(|position| *position != user.position));
        }
        Self { graph, pods: PodIndex::new(inventory), wanted, classes }
    }

    pub(crate) fn check(&self, record: &Record) -> Option<Verdict> {
        let is_in_use = self.graph.users(record).next().is_some()
            || self.wanted.contains(&record.position)
            || record.has_owner_reference()
            || record.labels.get("kor/used") == Some("true")
            // The control plane reads these through the API.
            || matches!(record.key.namespace.as_str(), "kube-system" | "kube-public");
        let why = if is_in_use { None } else { self.why_idle(record) }?;
        let verdict = Verdict::new(Rule::Unused, &why, namespace_as_origin(record)).with_evidence([why]);
        Some(verdict.with_doubts(["unused is no evidence: something outside the API may want it"]))
    }

    fn why_idle(&self, record: &Record) -> Option<String> {
        let inventory = self.graph.inventory;
        let given = |kinds: &[&GroupKind], why: &str| {
            inventory.why_unknown_in(&record.key.namespace, kinds).is_none().then(|| why.to_owned())
        };
        let selecting = |selector: &Selector| {
            given(&WORKLOADS, "it selects no Pod")
                .filter(|_| !self.pods.match_any(&record.key.namespace, selector))
        };
        let absence = |key: &ObjectKey| {
            if let Lookup::Absent(proof) = inventory.lookup(key) { Some(proof) } else { None }
        };
        match (record.usage.as_deref(), &record.facts) {
            (Some(Usage::Standing), _) => None,
            (Some(Usage::Idle(_)), _) if record.is(&DAEMON_SET) && inventory.of_kind(&NODE).is_empty() => {
                None
            }
            (Some(Usage::Idle(why)), _) => Some((*why).to_owned()),
            (Some(Usage::Needs(keys)), _) => keys.iter().find_map(absence),
            (Some(Usage::Selects(selector)), _) => selecting(selector),
            (_, Facts::Service { selector, .. }) if selector.is_empty() => {
                given(&[&ENDPOINTS, &ENDPOINT_SLICE], "it has no endpoints")
            }
            (_, Facts::Service { selector, .. }) => selecting(selector),
            (_, Facts::Crd(crd)) => given(&[&crd.defines], "it has no instances")
                .filter(|_| inventory.of_kind(&crd.defines).is_empty()),
            (_, Facts::Role(_)) if record.is(&ROLE) => given(&[&ROLE_BINDING], "nothing binds it"),
            (_, Facts::Role(_)) => {
                given(&[&BINDINGS[..], &[&CLUSTER_ROLE]].concat(), "nothing binds or aggregates it")
            }
            (_, Facts::Claim { .. }) => given(&WORKLOADS, "no Pod or workload mounts it")
                .filter(|_| !self.is_kept_for_a_replica(record)),
            _ if record.is(&INGRESS) => {
                let services = record.references.typed.iter().filter(|key| key.kind == SERVICE);
                services.map(absence).collect::<Option<Vec<_>>>()?.pop()
            }
            _ if record.is_any(&CONFIGS) && is_read_through_the_api(record) => None,
            _ if record.is_any(&CONFIGS) || record.is(&SERVICE_ACCOUNT) => {
                given(&WORKLOADS, "nothing refers to it")
            }
            _ if record.is_any(&self.classes.each_ref()) => {
                given(&[&WORKLOADS[..], &[&CLAIM, &VOLUME]].concat(), "nothing names it")
            }
            _ => None,
        }
    }

    /// A StatefulSet names its claims TEMPLATE-SET-ORDINAL, and finds them again when it is scaled up.
    fn is_kept_for_a_replica(&self, claim: &Record) -> bool {
        let stem = claim.key.name.rsplit_once('-').map_or("", |(stem, _)| stem);
        let set = |(at, _): (usize, _)| ObjectKey::new(&STATEFUL_SET, &claim.key.namespace, &stem[at + 1..]);
        stem.match_indices('-').map(set).any(|key| self.graph.inventory.get(&key).is_some())
    }
}

/// A lock, Helm's record of a release, or a ServiceAccount's token.
fn is_read_through_the_api(config: &Record) -> bool {
    config.lock.is_some()
        || config.labels.get("owner") == Some("helm")
        || config.annotations.has(ACCOUNT_OF_TOKEN)
}
