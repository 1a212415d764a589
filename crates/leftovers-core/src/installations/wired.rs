//! Wired evidence: what an installation's workloads run as and use, and what leads to them.

use foldhash::HashMap;

use super::anchor::Sign;
use super::evidence::Evidence;
use super::installation::Installation;
use super::labels::{self, PART_OF};
use super::members::Claimants;
use super::search::{Search, claim_by};
use crate::graph::owners::Owner;
use crate::graph::{PodIndex, Via};
use crate::model::kinds::{
    BINDINGS, CLAIM, CONFIGS, CRD, ENDPOINT_SLICE, ENDPOINTS, EXTENSION_POINTS, GroupKind, LEASE, ROLES,
    SECRET, SERVICE, SERVICE_ACCOUNT, VOLUME,
};
use crate::model::marks::ACCOUNT_OF_TOKEN;
use crate::model::record::facts::Facts;
use crate::model::record::holder::deployments_of;
use crate::model::record::suffix;
use crate::model::{ObjectKey, Record};

type Claim = Option<(Claimants, Evidence)>;

impl<'a> Search<'_, 'a> {
    pub(super) fn add_accounts(&mut self) {
        self.place_each(&[&SERVICE_ACCOUNT], |search, account| {
            let claimants = search.accounts.get(&account.key)?.clone();
            let user = search.graph.users(account).find(|user| !user.record.is_any(&BINDINGS));
            Some((
                claimants,
                user.map_or(Evidence::Remembered, |user| Evidence::AccountOf(user.record.position)),
            ))
        });
        for account in self.graph.inventory.of_kind(&SERVICE_ACCOUNT) {
            if let &[id] = self.members.of(account) {
                self.get_mut(id).names.insert(&account.key.name);
            }
        }
    }

    /// Each step builds on those before it.
    pub(super) fn add_wired(&mut self) {
        self.place_each(&BINDINGS, Self::by_accounts);
        self.add_services();
        self.place_each(&[&ENDPOINTS, &ENDPOINT_SLICE], Self::by_service);
        self.place_each(&[&EXTENSION_POINTS[..], &[&CRD]].concat(), Self::by_backends);
        self.add_locks();
        self.add_roles();
        let priority_class = GroupKind::new("scheduling.k8s.io", "PriorityClass");
        self.place_each(&[&CONFIGS[..], &[&CLAIM, &VOLUME, &priority_class]].concat(), Self::by_users);
        self.place_each(&[&SECRET], Self::by_account_of_token);
        self.add_old_generations();
    }

    /// The installations of all of `records`, if each has one.
    fn all_placed<'r>(&self, records: impl IntoIterator<Item = &'r Record>) -> Option<Claimants> {
        let mut claimants = Claimants::default();
        for record in records {
            claimants
                .extend(Some(self.members.of(record)).filter(|placed| !placed.is_empty())?.iter().copied());
        }
        Some(claimants)
    }

    /// A binding that also names another installation's account, or a person, is neither's.
    fn by_accounts(&self, record: &Record) -> Claim {
        let Facts::Binding(binding) = &record.facts else { return None };
        let first = binding.accounts.first().filter(|_| binding.users_and_groups.is_empty())?;
        let holders = self.holders_of(first);
        let is_common = first.name == "default" && holders.len() > 1;
        let account = self.graph.inventory.lookup(first).present();
        (!is_common && binding.accounts.iter().all(|account| self.holders_of(account) == holders)).then(
            || {
                (
                    holders.iter().copied().collect(),
                    account.map_or(Evidence::BindsAbsentAccount, |account| Evidence::Binds(account.position)),
                )
            },
        )
    }

    fn add_services(&mut self) {
        let inventory = self.graph.inventory;
        if !inventory.of_kind(&SERVICE).iter().any(|service| self.is_open(service)) {
            return;
        }
        let workloads = PodIndex::of(self.installations.iter().flat_map(Installation::workloads));
        self.place_each(&[&SERVICE], |search, service| {
            let Facts::Service { selector, .. } = &service.facts else { return None };
            let endpoints =
                || inventory.get(&ObjectKey::new(&ENDPOINTS, &service.key.namespace, &service.key.name));
            let backends: Vec<_> =
                match selector.is_empty().then(endpoints).flatten().map(|endpoints| &endpoints.facts) {
                    Some(Facts::Endpoints(endpoints)) => (endpoints.addresses.iter())
                        .map(|address| inventory.get(address.pod.as_ref()?))
                        .collect::<Option<_>>()?,
                    _ if selector.is_empty() => return None,
                    _ => workloads.matching(&service.key.namespace, selector).collect(),
                };
            Some((
                search.all_placed(backends.iter().copied())?,
                Evidence::Selects(backends.first()?.position),
            ))
        });
        for id in self.ids() {
            for anchor in
                self.get(id).anchors.clone().into_iter().filter(|anchor| anchor.sign == Sign::IdleBackend)
            {
                let services = anchor.record.facts.uses().into_iter().filter_map(|key| inventory.get(key));
                let evidence = if anchor.seen_in.is_some() {
                    Evidence::Remembered
                } else {
                    Evidence::UsedBy(anchor.record.position)
                };
                self.place_among(services, |_, _| Some(claim_by(id, evidence)));
            }
        }
    }

    fn by_service(&self, record: &Record) -> Claim {
        let Facts::Endpoints(endpoints) = &record.facts else { return None };
        let service = self.graph.inventory.get(&ObjectKey::new(
            &SERVICE,
            &record.key.namespace,
            endpoints.service.as_ref()?,
        ))?;
        Some((self.all_placed([service])?, Evidence::Backs(service.position)))
    }

    fn by_backends(&self, record: &Record) -> Claim {
        if matches!(&record.facts, Facts::Backends(backends) if backends.elsewhere) {
            return None;
        }
        let services: Vec<_> = record
            .facts
            .uses()
            .into_iter()
            .map(|key| self.graph.inventory.get(key))
            .collect::<Option<_>>()?;
        let holders = self.members.of(services.first()?);
        (services.iter().all(|service| self.members.of(service) == holders))
            .then_some((holders.iter().copied().collect(), Evidence::Calls(services.first()?.position)))
    }

    fn add_locks(&mut self) {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for workload in self.installations.iter().flat_map(Installation::workloads) {
            by_name.entry(workload.key.name.as_str()).or_default().push(workload);
        }
        self.place_each(&[&CONFIGS[..], &[&LEASE, &ENDPOINTS]].concat(), |search, record| {
            let lock = record.lock.as_ref().filter(|lock| !lock.holds_state)?;
            // Between two holders, only the name of the Deployment is left. A namesake elsewhere could take it too.
            let only_namesake = || match by_name.get(deployments_of(&lock.holder).first()?)?[..] {
                [only] => Some(only),
                _ => None,
            };
            let holder = search.graph.holder_of(record).or_else(only_namesake)?;
            Some((search.all_placed([holder])?, Evidence::HeldBy(holder.position)))
        });
    }

    fn add_roles(&mut self) {
        let mut formerly_bound = HashMap::<_, Claimants>::default();
        for (record, _) in self.remembered.values() {
            if let (Facts::Binding(binding), Some((claimants, _))) = (&record.facts, self.by_accounts(record))
            {
                formerly_bound.entry(&binding.role).or_default().extend(claimants.all().iter().copied());
            }
        }
        self.place_each(&ROLES, |search, role| {
            // One that Kubernetes aggregates into `view` is offered to all, whoever binds it.
            let mut aggregators = search.graph.users(role).filter(|user| user.via == Via::Aggregation);
            if aggregators.any(|user| !search.is_candidate(user.record)) {
                return None;
            }
            let is_bound = search.graph.users(role).any(|user| user.via == Via::Reference);
            if is_bound {
                search.by_users(role)
            } else {
                Some((formerly_bound.get(&role.key)?.clone(), Evidence::Remembered))
            }
        });
    }

    /// A mention may be a coincidence, and an instance may name a password that is not its operator's.
    fn by_users(&self, record: &Record) -> Claim {
        let users =
            || self.graph.users(record).filter(|user| user.via == Via::Reference).map(|user| user.record);
        let (first, claimants) = (users().find(|user| !user.is_instance())?, self.all_placed(users())?);
        let is_labelled_alike = labels::identifying(record, PART_OF)
            .is_some_and(|whole| labels::identifying(first, PART_OF) == Some(whole));
        let is_anothers =
            !is_labelled_alike && claimants.all().iter().any(|id| self.is_labelled_as_another(*id, record));
        (!is_anothers).then_some((claimants, Evidence::UsedBy(first.position)))
    }

    fn by_account_of_token(&self, secret: &Record) -> Claim {
        let key = ObjectKey::new(
            &SERVICE_ACCOUNT,
            &secret.key.namespace,
            secret.annotations.get(ACCOUNT_OF_TOKEN)?,
        );
        let account = self.graph.inventory.get(&key)?;
        Some((self.all_placed([account])?, Evidence::OwnedBy(account.position)))
    }

    fn add_old_generations(&mut self) {
        let family = |record: &'a Record| {
            Some((&record.key.kind, &record.key.namespace, suffix::base(&record.key.name)?))
        };
        let mut in_use = HashMap::<_, Vec<_>>::default();
        for record in self.graph.inventory.of_kinds(&CONFIGS) {
            if let Some(family) = family(record).filter(|_| self.graph.users(record).next().is_some()) {
                in_use.entry(family).or_default().push(record);
            }
        }
        let claims: HashMap<_, _> = (in_use.into_iter())
            .filter_map(|(family, used)| {
                Some((
                    family,
                    (
                        self.all_placed(used.iter().copied())?,
                        Evidence::OldGenerationOf(used.first()?.position),
                    ),
                ))
            })
            .collect();
        self.place_each(&CONFIGS, |_, record| claims.get(&family(record)?).cloned());
    }

    /// By a mark that stands in for an `ownerReference`, or a reference that the collector cannot follow.
    pub(super) fn add_marked_children(&mut self) {
        let marked = std::mem::take(&mut self.with_other_owners);
        self.place_among(marked, |search, record| {
            let owners = search.graph.owners(record);
            let living = || owners.iter().filter(|owner| owner.method.is_none()).filter_map(Owner::record);
            let first =
                living().next().filter(|_| !record.is_instance() && !living().any(Record::is_instance))?;
            Some((search.all_placed(living())?, Evidence::OwnedBy(first.position)))
        });
    }
}
