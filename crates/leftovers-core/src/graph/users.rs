//! The users of each object.

use super::built_in::is_maintained_by_kubernetes;
use super::edges::Edges;
use super::generated::GeneratedNames;
use super::mentions::NameIndex;
use super::workloads::Workloads;
use crate::inventory::{Inventory, Lookup};
use crate::model::kinds::classes::INGRESS_CLASS;
use crate::model::kinds::{CLUSTER_ROLE, CONFIGS, ENDPOINT_SLICE, ENDPOINTS, GroupKind, INGRESS, SERVICE};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Position, Record};
use crate::tools::olm;

/// How one object uses another, the strongest evidence first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Via {
    #[default]
    Reference,
    Aggregation,
    /// The name of a ConfigMap, a Secret or Endpoints stands somewhere in the user's text.
    Mention,
    /// The user has only the hash of a generated name, or has the name but not its namespace.
    Trace,
}

impl Via {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Reference => "refers to",
            Self::Aggregation => "aggregates",
            Self::Mention => "mentions",
            Self::Trace => "may name",
        }
    }

    /// A word in a text may be a coincidence. It can spare an object, and is no evidence against any.
    pub(crate) fn is_textual(self) -> bool {
        self >= Self::Mention
    }
}

/// The objects that are in use as soon as another has their name in its text.
pub(crate) struct UsableNames {
    whole: NameIndex,
    generated: GeneratedNames,
}

impl UsableNames {
    pub(crate) fn new(inventory: &Inventory) -> Self {
        let endpoints = inventory.of_kind(&ENDPOINTS).iter();
        let hand_made = endpoints.filter(|record| !is_maintained_by_kubernetes(inventory, record));
        let targets: Vec<_> = inventory.of_kinds(&CONFIGS).chain(hand_made).collect();
        Self { whole: NameIndex::new(&targets), generated: GeneratedNames::new(&targets) }
    }

    pub(crate) fn named_by(&self, inventory: &Inventory, user: &Record) -> Vec<(Position, Via)> {
        // Kubernetes copies a Service's name and labels to the slices that it makes.
        if user.is(&ENDPOINT_SLICE) && is_maintained_by_kubernetes(inventory, user) {
            return Vec::new();
        }
        let mentioned = self.whole.mentioned_by(inventory, user).into_iter();
        // Whether a Service uses its own Endpoints depends on their addresses.
        let mentioned = mentioned.filter(|other| service_of(other).as_ref() != Some(&user.key));
        let traced = self.generated.traced_in(inventory, user).into_iter();
        (mentioned.map(|other| (other.position, Via::Mention)))
            .chain(traced.map(|other| (other.position, Via::Trace)))
            .collect()
    }
}

pub(super) fn find(inventory: &Inventory, workloads: &Workloads) -> Edges<(Position, Via)> {
    let (names, records) = (UsableNames::new(inventory), inventory.records());
    // Messages name the first user, and a Deployment says more than its Pod.
    let owned = |wanted| records.iter().filter(move |record| record.has_owner_reference() == wanted);
    let (mut edges, mut used) = (endpoints_in_use(inventory, workloads), Vec::new());
    // OLM makes an `Operator` again while any object has its label, so each such object uses it.
    let operator = GroupKind::new(olm::GROUP, olm::OPERATOR);
    let (mut previous, mut named) = (None::<&Record>, Vec::new());
    for user in owned(false).chain(owned(true)).filter(|user| !inventory.is_terminating(&user.key.namespace))
    {
        let keys = user.references.typed.iter().chain(user.facts.uses());
        let referenced = keys.filter_map(|key| referent(inventory, key));
        let listing = olm::operators_listing(user)
            .filter_map(|name| inventory.get(&ObjectKey::new(&operator, "", name)));
        let implied = parameters_of(inventory, user)
            .into_iter()
            .chain(default_classes_of(inventory, user))
            .chain(listing);
        used.extend(referenced.chain(implied).map(|other| (other.position, Via::Reference)));
        used.extend(aggregated_by(inventory, user).map(|other| (other.position, Via::Aggregation)));
        // A workload's Pods come one after another, and have the same words.
        let repeats = |other: &Record| {
            other.key.kind == user.key.kind
                && other.key.namespace == user.key.namespace
                && other.references.tokens == user.references.tokens
                && !user.is_any(&[&SERVICE, &ENDPOINT_SLICE])
        };
        if !previous.replace(user).is_some_and(repeats) {
            named = names.named_by(inventory, user);
        }
        used.extend(&named);
        used.sort_unstable();
        used.dedup_by_key(|(position, _)| *position);
        edges.extend(
            used.drain(..)
                .filter(|(position, _)| *position != user.position)
                .map(|(position, via)| (position, (user.position, via))),
        );
    }
    Edges::new(records.len(), &edges)
}

/// A reference to a custom kind does not say whether that kind has namespaces.
fn referent<'a>(inventory: &'a Inventory, key: &ObjectKey) -> Option<&'a Record> {
    let cluster_scoped = || inventory.get(&ObjectKey::new(&key.kind, "", &key.name));
    inventory.get(key).or_else(|| key.kind.is_custom().then(cluster_scoped)?)
}

/// The Service whose addresses Endpoints or an EndpointSlice hold.
pub(crate) fn service_of(record: &Record) -> Option<ObjectKey> {
    let Facts::Endpoints(endpoints) = &record.facts else { return None };
    Some(ObjectKey::new(&SERVICE, &record.key.namespace, endpoints.service.as_ref()?))
}

/// Whether each is one Service, or a list of its addresses.
pub(crate) fn are_of_one_service(one: &Record, other: &Record) -> bool {
    let service = |record: &Record| service_of(record).unwrap_or_else(|| record.key.clone());
    service(one) == service(other)
}

/// A Service uses its hand-made Endpoints and slices, unless all their addresses are dead.
fn endpoints_in_use(inventory: &Inventory, workloads: &Workloads) -> Vec<(Position, (Position, Via))> {
    let edge = |record: &Record| {
        let Facts::Endpoints(endpoints) = &record.facts else { return None };
        let service = inventory.lookup(&service_of(record)?).present()?;
        let is_dead = |address| matches!(workloads.pod_behind(address), Some(Lookup::Absent(_)));
        let is_in_use = endpoints.addresses.is_empty() || !endpoints.addresses.iter().all(is_dead);
        is_in_use.then_some((record.position, (service.position, Via::Reference)))
    };
    let all = inventory.of_kinds(&[&ENDPOINTS, &ENDPOINT_SLICE]);
    all.filter(|record| !is_maintained_by_kubernetes(inventory, record)).filter_map(edge).collect()
}

/// An Ingress that names no class is served by the default one.
fn default_classes_of<'a>(inventory: &'a Inventory, user: &Record) -> impl Iterator<Item = &'a Record> {
    let names_none = user.is(&INGRESS) && user.references.typed.iter().all(|key| key.kind != *INGRESS_CLASS);
    let classes = if names_none { inventory.of_kind(&INGRESS_CLASS) } else { &[] };
    classes.iter().filter(|class| class.is_default_class())
}

fn aggregated_by<'a>(inventory: &'a Inventory, user: &'a Record) -> impl Iterator<Item = &'a Record> {
    let selectors = if let Facts::Role(role) = &user.facts { role.aggregates.as_slice() } else { &[] };
    selectors.iter().flat_map(|selector| {
        inventory.of_kind(&CLUSTER_ROLE).iter().filter(|role| selector.matches(&role.labels))
    })
}

fn parameters_of<'a>(inventory: &'a Inventory, user: &Record) -> Vec<&'a Record> {
    let Facts::PolicyBinding(binding) = &user.facts else { return Vec::new() };
    let Some(reference) = &binding.parameters else { return Vec::new() };
    let kinds = match inventory.get(&binding.policy).map(|policy| &policy.facts) {
        Some(Facts::Policy(policy)) => policy.parameter_kind.iter().collect(),
        // The policy was not read, or is yet to be installed. These are the usual kinds.
        _ => CONFIGS.to_vec(),
    };
    inventory.of_kinds(&kinds).filter(|record| reference.picks(&record.key, &record.labels)).collect()
}
