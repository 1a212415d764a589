//! All that a rule can read.
//!
//! Rules never see the inventory or the graph. An object is asked for by [`Context::lookup`], which tells absent from unknown.

use jiff::{SignedDuration, Timestamp};

use super::guards::Guards;
use super::verdict::Verdict;
use crate::graph::backends::DeadBackend;
use crate::graph::owners::Owner;
use crate::graph::policies::Denial;
use crate::graph::{Graph, Mentions, PodIndex, User};
use crate::installations::{self, Finalizing, Installation, Installations};
use crate::inventory::{BlindSpot, Inventory, Lookup};
use crate::model::kinds::{GroupKind, Resource};
use crate::model::record::admission::Policy;
use crate::model::record::backends::Backend;
use crate::model::record::facts::{Address, Binding, Crd};
use crate::model::{Id, ObjectKey, Patch, Record};
use crate::reasons::Evidence;
use crate::tools::helm;
use crate::upgrades::{Dropped, Suspects, retired};

#[derive(Clone, Copy)]
pub(crate) struct Context<'c, 'a> {
    guards: Guards<'c, 'a>,
    earlier: &'c dyn EarlierVerdicts,
}

/// What the rules that ran before have found.
pub(crate) trait EarlierVerdicts {
    fn verdict(&self, id: Id) -> Option<&Verdict>;
}

/// The cluster's objects, and how much of them was read.
impl<'c, 'a> Context<'c, 'a> {
    pub(super) fn new(guards: Guards<'c, 'a>, earlier: &'c dyn EarlierVerdicts) -> Self {
        Self { guards, earlier }
    }

    fn graph(&self) -> &'c Graph<'a> {
        self.guards.graph
    }

    fn installations(&self) -> &'c Installations<'a> {
        self.guards.installations
    }

    fn inventory(&self) -> &'a Inventory {
        self.graph().inventory
    }

    /// When the reading began, by the server's clock.
    pub(crate) fn now(&self) -> Timestamp {
        self.inventory().now()
    }

    pub(crate) fn min_age(&self) -> SignedDuration {
        self.guards.min_age
    }

    /// `--min-age`, if `time` lies within it.
    pub(crate) fn within_min_age(&self, time: Timestamp) -> Option<SignedDuration> {
        Some(self.guards.min_age).filter(|min_age| self.inventory().is_within(*min_age, time))
    }

    pub(crate) fn lookup(&self, key: &ObjectKey) -> Lookup<'a> {
        self.inventory().lookup(key)
    }

    pub(crate) fn lookup_namespace(&self, name: &str) -> Lookup<'a> {
        self.inventory().lookup_namespace(name)
    }

    pub(crate) fn lost_namespace(&self, name: &str) -> Option<Evidence> {
        self.inventory().lost_namespace(name)
    }

    /// The answer when a search of `kinds` in a namespace found nothing: absent only if all of them were read.
    pub(crate) fn missing_in(&self, namespace: &str, kinds: &[&GroupKind], proof: Evidence) -> Lookup<'a> {
        self.inventory().missing_in(namespace, kinds, proof)
    }

    /// Why objects of these kinds may exist unseen, if they may.
    pub(crate) fn why_unknown(&self, kinds: &[&GroupKind]) -> Option<String> {
        self.inventory().why_unknown(kinds)
    }

    /// Likewise, in one namespace.
    pub(crate) fn why_unknown_in(&self, namespace: &str, kinds: &[&GroupKind]) -> Option<String> {
        self.inventory().why_unknown_in(namespace, kinds)
    }

    pub(crate) fn blind_spots(&self) -> &'a [BlindSpot] {
        self.inventory().blind_spots()
    }

    /// Every object that was read, in key order.
    pub(crate) fn records(&self) -> &'a [Record] {
        self.inventory().records()
    }

    pub(crate) fn of_kind(&self, kind: &GroupKind) -> &'a [Record] {
        self.inventory().of_kind(kind)
    }

    pub(crate) fn in_namespace(&self, kind: &GroupKind, namespace: &str) -> &'a [Record] {
        self.inventory().in_namespace(kind, namespace)
    }

    /// Every kind that the server offers.
    pub(crate) fn resources(&self) -> impl Iterator<Item = &'a Resource> {
        self.inventory().catalog().resources()
    }

    /// The CustomResourceDefinition of a kind, if one was read.
    pub(crate) fn definition(&self, kind: &GroupKind) -> Option<&'a Record> {
        self.inventory().definition(kind)
    }
}

/// Owners, users and rights.
impl<'a> Context<'_, 'a> {
    /// Every owner that a reference or a mark names, whether or not it exists.
    pub(crate) fn owners(&self, record: &Record) -> Vec<Owner<'a>> {
        self.graph().owners(record)
    }

    /// The owners that its `ownerReferences` name, as far as they were read.
    pub(crate) fn parents(&self, record: &Record) -> impl Iterator<Item = &'a Record> {
        self.inventory().parents(record)
    }

    pub(crate) fn is_ownership_annotation(&self, key: &str) -> bool {
        self.graph().owners.conventions.iter().any(|convention| convention.reads_annotation(key))
    }

    pub(crate) fn users(&self, record: &Record) -> impl Iterator<Item = User<'a>> {
        self.graph().users(record)
    }

    /// The objects that it uses, in key order.
    pub(crate) fn used_by(&self, user: &Record) -> impl Iterator<Item = &'a Record> {
        self.graph().used_by(user)
    }

    /// An index of the names of these kinds. [`Self::users`] counts mentions of ConfigMaps and Secrets only.
    pub(crate) fn mentions_of(&self, kinds: &[&GroupKind]) -> Mentions<'a> {
        Mentions::new(self.inventory(), kinds)
    }

    /// The proofs, if every subject is an absent ServiceAccount. Otherwise, why one of them may exist.
    pub(crate) fn absent_subjects(&self, binding: &Binding) -> Result<Vec<Evidence>, String> {
        self.graph().absent_subjects(binding)
    }

    /// The proofs, if the namespace of every one of `objects` is gone.
    pub(crate) fn absent_namespaces(&self, objects: &[ObjectKey]) -> Option<Vec<Evidence>> {
        self.graph().absent_namespaces(objects)
    }

    /// The roles that spell out the resource which a CustomResourceDefinition defines.
    pub(crate) fn roles_naming(&self, crd: &Record) -> Vec<&'a Record> {
        self.graph().rbac.roles_naming_definition(crd)
    }

    pub(crate) fn finalizing(&self, record: &Record, finalizer: &str) -> Finalizing<'a> {
        self.installations().finalizing(self.graph(), record, finalizer)
    }

    /// The newest revision of a Helm release, whatever its status.
    pub(crate) fn helm_release(&self, namespace: &str, name: &str) -> Option<helm::Release<'a>> {
        self.graph().owners.helm_release(namespace, name)
    }

    /// In any namespace. Ask [`Self::why_unknown`] before you rely on a no.
    pub(crate) fn has_helm_release(&self, name: &str) -> bool {
        self.graph().owners.has_helm_release(name)
    }
}

/// Admission. An error says why the object works, or may.
impl<'a> Context<'_, 'a> {
    pub(crate) fn dead_backend<'b>(&self, backend: &'b Backend) -> Result<DeadBackend<'b>, String> {
        self.graph().dead_backend(backend)
    }

    pub(crate) fn denial<'r>(&self, binding: &'r Record) -> Result<Denial<'r>, String>
    where
        'a: 'r,
    {
        self.graph().denial(binding)
    }

    pub(crate) fn unserved_parameter_kind(&self, policy: &Policy) -> Result<Evidence, String> {
        self.graph().unserved_parameter_kind(policy)
    }
}

/// Pods, workloads and Nodes.
impl<'a> Context<'_, 'a> {
    /// The living Pod that holds the object, if it is a lock.
    pub(crate) fn holder_of(&self, record: &Record) -> Option<&'a Record> {
        self.graph().holder_of(record)
    }

    /// The Node whose host name a lock's holder has.
    pub(crate) fn node_named(&self, holder: &str) -> Lookup<'a> {
        self.graph().workloads.node_named(holder)
    }

    /// In any namespace.
    pub(crate) fn workload_named(&self, name: &str) -> Lookup<'a> {
        self.graph().workloads.named(name)
    }

    /// Whether it is a workload of any kind that runs, or could be scaled up again.
    pub(crate) fn is_living_workload(&self, record: &Record) -> bool {
        self.graph().is_living_workload(record)
    }

    pub(crate) fn any_workload_in(&self, namespace: &str) -> Lookup<'a> {
        self.graph().workloads.any_in(namespace)
    }

    /// `None` for an address outside the Pod network.
    pub(crate) fn pod_behind(&self, address: &Address) -> Option<Lookup<'a>> {
        self.graph().workloads.pod_behind(address)
    }

    /// The Endpoints and EndpointSlices of a Service that Kubernetes does not maintain.
    pub(crate) fn address_lists_of(&self, service: &ObjectKey) -> Vec<&'a Record> {
        self.graph().hand_made_lists(service).to_vec()
    }

    /// An index of Pod labels, for a rule that tries many selectors.
    pub(crate) fn pod_index(&self) -> PodIndex<'a> {
        PodIndex::new(self.inventory())
    }
}

/// Installations.
impl<'c, 'a> Context<'c, 'a> {
    /// Those that it is a member of, each with the evidence.
    pub(crate) fn memberships(
        &self,
        record: &Record,
    ) -> impl Iterator<Item = (&'c Installation<'a>, String)> {
        let all = self.installations();
        all.of(record).map(move |id| (all.get(id), all.why(id, record)))
    }

    /// Those that it is a member of, and those that control it.
    pub(crate) fn installations_relying_on(
        &self,
        record: &Record,
    ) -> impl Iterator<Item = &'c Installation<'a>> {
        let all = self.installations();
        all.of(record).chain(all.controllers_of(record)).map(|id| all.get(id))
    }

    /// An installation that has the object as a member, and that runs or may.
    pub(crate) fn running_with(&self, record: &Record) -> Option<&'c Installation<'a>> {
        self.installations().running_with(record)
    }

    /// Whether a running installation has the object although the marks of a deploy tool name a release that is gone.
    pub(crate) fn has_outlived_its_release(&self, record: &Record) -> Option<&'c Installation<'a>> {
        let all = self.installations();
        let is_by_marks = all.evidence(record) == Some(installations::Evidence::Marked)
            && all.of(record).any(|id| all.get(id).may_run());
        self.running_with(record).filter(|installation| !is_by_marks || installation.has_lost_its_release())
    }

    /// A workload that could control a CRD.
    pub(crate) fn possible_controller(&self, crd: &Record) -> Option<&'a Record> {
        self.installations().possible_controllers(crd).first().copied()
    }

    /// What still runs for a webhook or an APIService whose `service` is dead, as a sentence.
    pub(crate) fn running_behind(&self, caller: &Record, service: &ObjectKey) -> Option<String> {
        self.installations().running_behind(self.graph(), caller, service)
    }

    /// What shows that a workload once ran as the absent accounts of a binding, as a sentence.
    pub(crate) fn sign_of_a_workload(&self, binding: &Record) -> Option<String> {
        self.installations().sign_of_a_workload(self.graph(), binding)
    }

    /// Those that a class is named after, or its controller.
    pub(crate) fn named_in_class(&self, class: &str, controller: &str) -> Vec<&'c Installation<'a>> {
        self.installations().named_in_class(class, controller)
    }

    /// The removed one in whose domain a finalizer is.
    pub(crate) fn removed_owner_of(&self, finalizer: &str) -> Option<&'c Installation<'a>> {
        self.installations().removed_owner_of(finalizer)
    }
}

/// Upgrades.
impl<'a> Context<'_, 'a> {
    pub(crate) fn dropped(&self) -> Dropped<'a> {
        Dropped::find(&Suspects::new(self.graph(), self.installations()), Vec::new(), &|record| {
            self.is_exempt(record)
        })
    }

    pub(crate) fn migration(&self, crd: &Crd) -> Option<(Patch, Vec<Evidence>)> {
        retired::migration(self.inventory(), crd)
    }

    pub(crate) fn trimming(&self, release: &Record) -> Option<(Patch, Vec<Evidence>)> {
        retired::trimming(self.inventory(), release)
    }
}

/// What the guards and the earlier rules say.
impl<'a> Context<'_, 'a> {
    /// The users that still need the object.
    pub(crate) fn needing(&self, record: &Record) -> impl Iterator<Item = User<'a>> {
        self.users(record).filter(move |user| self.guards.counts(*user, record))
    }

    pub(crate) fn is_exempt(&self, record: &Record) -> bool {
        self.guards.exemption(record).is_some()
    }

    /// Always `None` in the first phase, and for an object that would only be patched.
    pub(crate) fn verdict(&self, record: &Record) -> Option<&Verdict> {
        self.earlier.verdict(record.id)
    }
}
