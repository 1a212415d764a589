//! The leader locks that workloads will make, and that no uninstall knows of.

use foldhash::{HashMap, HashSet};

use super::options::Election;
use super::rights::{self, Account};
use super::risk::{LintCheck, Risk};
use crate::manifests::set::{Manifest, ManifestRef, Manifests};
use crate::model::kinds::{CONFIG_MAP, ENDPOINTS, GroupKind, JOB, LEASE, POD};
use crate::model::{Json, ObjectKey, is_object_name, lock_named};

/// A lock that a workload may make, and that is not among the manifests.
#[derive(Clone, Debug)]
pub struct PredictedLock {
    pub workload: ManifestRef,
    /// Its name is empty if neither flags nor rights show it.
    pub key: ObjectKey,
}

impl Manifests {
    pub fn locks(&self) -> Vec<PredictedLock> {
        predict(self, &rights::accounts(self))
    }
}

pub(super) fn risks(manifests: &Manifests, accounts: &[Account]) -> Vec<Risk> {
    let (released, is_a_bundle) = (released(manifests), manifests.is_a_bundle());
    let is_released = |lock: &ObjectKey| {
        let mut beside = released.get(&unnamed(lock)).into_iter().flatten();
        beside.any(|key| lock.name.is_empty() || key.stands_for(lock))
    };
    predict(manifests, accounts)
        .iter()
        .filter(|lock| !is_released(&lock.key))
        .map(|lock| risk(lock, is_a_bundle))
        .collect()
}

fn risk(PredictedLock { workload, key }: &PredictedLock, is_a_bundle: bool) -> Risk {
    let (home, kind) = (workload.key().namespace, &key.kind.kind);
    let fate = if key.namespace == home {
        "which an uninstall leaves until the namespace goes"
    } else {
        "outside its own namespace, where it stays for good"
    };
    let hook = |name: &str| {
        if is_a_bundle {
            return "give it the Deployment as its owner, in the same namespace, or delete it on shutdown, as leftovers-leader does".to_owned();
        }
        let lock = ObjectKey::new(&key.kind, &key.namespace, name).lock_path();
        format!("release it from a post-delete hook: kubectl leftovers hook {lock} -n {home} --image IMAGE")
    };
    if key.name.is_empty() {
        let message = format!("it may create a {kind} in {} as its lock, {fate}", key.namespace);
        LintCheck::Lock.risk(
            workload.clone(),
            message,
            format!("find its name in the code, and {}", hook("NAME")),
        )
    } else {
        let message = format!("{workload} may create the lock {}, {fate}", key.name);
        LintCheck::Lock.risk(ManifestRef::of_key(key), message, hook(&key.name))
    }
}

fn locks_of(account: &Account, manifests: &Manifests) -> Vec<PredictedLock> {
    let lasting = account.workloads.iter().filter(|workload| !workload.record.is_any(&[&JOB, &POD]));
    let mut electing: Vec<_> =
        lasting.map(|workload| (*workload, Election::of(workload, manifests))).collect();
    // Workloads often share an account, and then its rights are for the one whose flags speak of them.
    let says_so = |election: &Election| election.is_on().unwrap_or(election.lock_name().is_some());
    if electing.iter().any(|(_, election)| election.is_on().is_some() || says_so(election)) {
        electing.retain(|(_, election)| says_so(election));
    } else {
        electing.sort_by_key(|(workload, _)| workload.record.key != account.main.record.key);
        electing.truncate(1);
    }
    let mut locks = Vec::new();
    for (workload, election) in &electing {
        for kind in kinds_of_lock(account, election, says_so(election)) {
            let keys = keys_of_lock(account, workload, election, kind).into_iter();
            locks.extend(keys.map(|key| PredictedLock { workload: (&workload.record).into(), key }));
        }
    }
    locks
}

fn kinds_of_lock(account: &Account, election: &Election, elects: bool) -> Vec<&'static GroupKind> {
    let may_create = |kind: &GroupKind| !account.grants_on(kind, &["create"]).is_empty();
    let named = [(&CONFIG_MAP, "configmaps"), (&ENDPOINTS, "endpoints"), (&LEASE, "leases")];
    let mut kinds: Vec<_> = named
        .into_iter()
        .filter(|(_, plural)| election.lock_type().is_some_and(|chosen| chosen.contains(plural)))
        .map(|(kind, _)| kind)
        .collect();
    kinds.retain(|kind| may_create(kind) || account.may_create_anything);
    if !kinds.is_empty() {
        return kinds;
    }
    if may_create(&LEASE) || (elects && account.may_create_anything) {
        return vec![&LEASE];
    }
    // Any operator may create ConfigMaps, so it takes a sign that one is a lock.
    let is_for_a_lock = |kind: &&GroupKind| {
        let roles = account.grants_on(kind, &["create"]).into_iter().map(|grant| grant.role);
        let mut names = roles.chain(account.names_of(kind).into_iter().map(|(_, name)| name));
        may_create(kind) && (elects || names.any(speaks_of_a_lock))
    };
    [&CONFIG_MAP, &ENDPOINTS].into_iter().find(is_for_a_lock).into_iter().collect()
}

fn speaks_of_a_lock(name: &str) -> bool {
    name.split(['-', '.', ':']).any(|word| ["leader", "election", "leaderelection", "lock"].contains(&word))
}

fn keys_of_lock(
    account: &Account,
    workload: &Manifest,
    election: &Election,
    kind: &GroupKind,
) -> Vec<ObjectKey> {
    let (home, creating) = (workload.record.key.namespace.as_str(), account.grants_on(kind, &["create"]));
    let elsewhere = creating.first().filter(|_| !creating.iter().any(|grant| grant.reaches(home)));
    let usual = elsewhere.map_or(home, |grant| grant.namespace);
    let key = |granted: &str, name: &str| {
        let granted = if granted.is_empty() { usual } else { granted };
        ObjectKey::new(kind, election.lock_namespace().unwrap_or(granted), name)
    };
    let mut named = account.names_of(kind);
    if let Some(name) = election.lock_name() {
        let granted = named.iter().find(|(_, listed)| *listed == name).map_or("", |(namespace, _)| namespace);
        return vec![key(granted, name)];
    }
    named.retain(|(_, name)| is_object_name(name) && (*kind == LEASE || speaks_of_a_lock(name)));
    let mut keys: Vec<_> = named.into_iter().map(|(namespace, name)| key(namespace, name)).collect();
    keys.sort();
    keys.dedup();
    if keys.is_empty() { vec![key("", "")] } else { keys }
}

/// Less those that are shipped. With no name to go by, any Lease of its namespace is taken for a lock.
fn predict(manifests: &Manifests, accounts: &[Account]) -> Vec<PredictedLock> {
    let with_a_lease: HashSet<_> =
        manifests.of_kinds(&[&LEASE]).map(|lease| unnamed(&lease.record.key)).collect();
    let locks = accounts.iter().flat_map(|account| locks_of(account, manifests));
    locks.filter(|lock| !manifests.ships(&lock.key) && !with_a_lease.contains(&lock.key)).collect()
}

fn unnamed(key: &ObjectKey) -> ObjectKey {
    ObjectKey::new(&key.kind, &key.namespace, "")
}

/// What the post-delete hooks among the manifests run our `release` on, by kind and namespace.
fn released(manifests: &Manifests) -> HashMap<ObjectKey, Vec<ObjectKey>> {
    let is_post_delete =
        |job: &&Manifest| job.hook_events().any(|event| ["post-delete", "PostDelete"].contains(&event));
    let mut released = HashMap::<_, Vec<_>>::default();
    for job in manifests.of_kinds(&[&JOB]).filter(is_post_delete) {
        for container in job.pod_spec()["containers"].items() {
            let words =
                ["command", "args"].into_iter().flat_map(|field| container[field].items()).map(Json::text);
            let arguments = words.skip_while(|word| *word != "release");
            for key in arguments.filter_map(|word| lock_named(word, &job.record.key.namespace).ok()) {
                released.entry(unnamed(&key)).or_default().push(key);
            }
        }
    }
    released
}
