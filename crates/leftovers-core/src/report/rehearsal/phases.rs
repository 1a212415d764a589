//! The leaks of each phase, with their remedies.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::json;

use super::leak::{Change, Leak, Origin, Phase};
use super::observation::Observation;
use crate::analysis::guards::baseline::ObjectPattern;
use crate::analysis::{Baseline, BaselineEntry};
use crate::graph::service_of;
use crate::manifests::hook::is_releasable;
use crate::model::kinds::{CLUSTER_ROLE, CRD, ENDPOINTS, NAMESPACE, WORKLOADS};
use crate::model::{Json, Record};
use crate::report::diff::family;
use crate::tools::{helm, keep};

/// Fields may be added here, but never changed or removed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rehearsal {
    api_version: &'static str,
    kind: &'static str,
    /// By origin, and then by phase and object.
    pub leaks: Vec<Leak>,
    pub accepted: Vec<Leak>,
    /// The cluster before anything was installed.
    #[serde(skip)]
    pub start: Observation,
    /// After the first install, and after its custom resources have been made and deleted.
    #[serde(skip)]
    installed: Observation,
    #[serde(skip)]
    used: Option<Observation>,
}

impl Rehearsal {
    pub fn new(start: Observation, installed: Observation, used: Option<Observation>) -> Self {
        Self {
            api_version: "leftovers/v1",
            kind: "Rehearsal",
            leaks: Vec::new(),
            accepted: Vec::new(),
            start,
            installed,
            used,
        }
    }

    fn workloads(&self) -> impl Iterator<Item = &Record> {
        self.installed.added_since(&self.start).filter(|record| record.is_any(&WORKLOADS))
    }

    /// Where the operator runs.
    pub fn namespace(&self) -> Option<&str> {
        self.workloads().next().map(|workload| workload.key.namespace.as_str())
    }

    /// Whether the install has made anything at all on the cluster that was read.
    pub fn has_installed_anything(&self) -> bool {
        self.installed.added_since(&self.start).next().is_some()
    }

    pub fn note_uninstalled(&mut self, after: &Observation) {
        let mut leaks: Vec<_> =
            roots(after, &self.start).map(|record| self.added(Phase::Uninstall, after, record)).collect();
        for record in after.inventory.records() {
            if let Some((writer, fields)) = after.changed_since(&self.start, record) {
                let remedy =
                    "take the change back before the operator stops, from a pre-delete hook or a finalizer"
                        .to_owned();
                let message = format!("{} changed {}", name_of(writer), fields.join(", "));
                let origin = self.origin(writer, false);
                leaks.push(Leak {
                    change: Change::Changed,
                    made_by: writer.to_owned(),
                    origin,
                    message,
                    remedy,
                    is_releasable: false,
                    ..self.added(Phase::Uninstall, after, record)
                });
            }
        }
        leaks.extend(roots(&self.start, after).map(|record| Leak {
            change: Change::Removed,
            message: "it was there before the install, and is gone".to_owned(),
            remedy: "neither ship nor own an object that others may have made".to_owned(),
            origin: Origin::Shipped,
            is_releasable: false,
            ..self.added(Phase::Uninstall, &self.start, record)
        }));
        self.leaks.extend(leaks);
    }

    /// `output` is that of an install which failed. Returns whether the uninstall had left anything to fail on.
    pub fn note_failed_reinstall(&mut self, output: &str) -> bool {
        // kubectl also names each object that it has applied without trouble.
        let errors: Vec<_> = output.lines().filter(|line| line.to_lowercase().contains("error")).collect();
        let output = errors.join("\n");
        let is_named = |leak: &&Leak| output.contains(leak.object.key().name.trim_end_matches('*'));
        let named: Vec<_> = self.leaks.iter().filter(is_named).collect();
        let culprits = if named.is_empty() { self.leaks.iter().take(1).collect() } else { named };
        let again = |leak: &Leak| Leak {
            phase: Phase::Reinstall,
            message: format!("a second install failed while this was left: {}", leak.message),
            ..leak.clone()
        };
        let leaks: Vec<_> = culprits.into_iter().map(again).collect();
        let has_any = !leaks.is_empty();
        self.leaks.extend(leaks);
        has_any
    }

    pub fn note_upgraded(&mut self, upgraded: &Observation) {
        let fresh = self.used.as_ref().unwrap_or(&self.installed);
        let family_of = |observation: &Observation, record: &Record| {
            let (kind, namespace, stem) = family(record);
            (
                kind.clone(),
                namespace.to_owned(),
                generated_from(observation, record).unwrap_or(stem).to_owned(),
            )
        };
        // For each name that only the fresh install has, the upgraded one may have another of its family.
        let mut spare = HashMap::<_, usize>::new();
        fresh
            .added_since(upgraded)
            .for_each(|record| *spare.entry(family_of(fresh, record)).or_default() += 1);
        let mut extra: Vec<_> = roots(upgraded, fresh)
            .filter(|record| !record.is_helm_record() && !record.has_owner_reference())
            .collect();
        extra.sort_by_key(|record| std::cmp::Reverse(record.created));
        extra.retain(|record| {
            spare
                .get_mut(&family_of(upgraded, record))
                .filter(|left| **left > 0)
                .map(|left| *left -= 1)
                .is_none()
        });
        let leaks: Vec<_> =
            extra.into_iter().map(|record| self.added(Phase::Upgrade, upgraded, record)).collect();
        self.leaks.extend(leaks);
    }

    /// Sorts the leaks, and sets aside those that the baseline accepts.
    pub fn finish(&mut self, baseline: &Baseline) {
        self.leaks.sort_by_cached_key(|leak| (leak.origin, leak.phase, leak.object.key()));
        self.leaks.dedup_by(|one, other| (one.phase, &one.object) == (other.phase, &other.object));
        let now = self.start.inventory.now();
        let is_accepted = |leak: &Leak| {
            baseline
                .naming(&leak.object.key())
                .any(|(_, entry)| entry.admits(None) && !entry.has_expired(now))
        };
        (self.accepted, self.leaks) = std::mem::take(&mut self.leaks).into_iter().partition(is_accepted);
    }

    fn origin(&self, manager: &str, came_with_use: bool) -> Origin {
        let is_installer = manager.starts_with("kubectl")
            || self.workloads().any(|workload| self.installed.creator(workload) == manager);
        match (came_with_use, is_installer || manager.is_empty()) {
            (true, _) => Origin::CustomResource,
            (false, true) => Origin::Shipped,
            (false, false) => Origin::RunTime,
        }
    }

    fn added(&self, phase: Phase, observation: &Observation, record: &Record) -> Leak {
        let (key, maker) = (&record.key, observation.creator(record));
        let came_with_use = self.installed.inventory.get(key).is_none()
            && self.used.as_ref().is_some_and(|used| used.inventory.get(key).is_some());
        let origin = self.origin(maker, came_with_use);
        let name = generated_from(observation, record)
            .map_or_else(|| key.name.to_string(), |prefix| format!("{prefix}*"));
        let object = Record::new(
            &key.kind,
            &record.version,
            &json!({"metadata": {"namespace": key.namespace, "name": name}}),
        );
        let fate = if phase == Phase::Upgrade { "a fresh install has none" } else { "the uninstall left it" };
        let is_releasable = phase == Phase::Uninstall && origin != Origin::Shipped && is_releasable(record);
        Leak {
            phase,
            change: Change::Added,
            made_by: maker.to_owned(),
            origin,
            message: format!("{} made it, and {fate}", name_of(maker)),
            remedy: if is_releasable {
                self.hook_for(&object)
            } else {
                self.remedy(phase, origin, observation, record)
            },
            object: (&object).into(),
            is_releasable,
        }
    }

    fn hook_for(&self, object: &Record) -> String {
        let (lock, namespace) = (object.key.lock_path(), self.namespace().unwrap_or(&object.key.namespace));
        format!(
            "release it from a post-delete hook: --write-hook, or kubectl leftovers hook '{lock}' -n {namespace} --image IMAGE"
        )
    }

    fn remedy(&self, phase: Phase, origin: Origin, after: &Observation, record: &Record) -> String {
        // An owner must go with the uninstall, and a namespaced one can own only in its namespace.
        let goes = |owner: &&Record| after.inventory.get(&owner.key).is_none();
        let beside =
            self.workloads().filter(goes).find(|workload| workload.key.namespace == record.key.namespace);
        let owner = beside.or_else(|| {
            self.installed.added_since(&self.start).filter(goes).find(|shipped| shipped.is(&CLUSTER_ROLE))
        });
        match origin {
            Origin::Shipped if phase == Phase::Upgrade => "have users run `kubectl leftovers prune -f` on the new manifests after they upgrade",
            _ if phase == Phase::Upgrade => "have the new version delete it when it starts, or keep its name",
            _ if record.is_terminating() => "a finalizer holds it: delete the custom resources before the operator, from a pre-delete hook",
            Origin::Shipped if keep::foreign_mark(record).is_some() => "it is marked to be kept; accept it in the baseline, or take the mark off",
            Origin::Shipped if record.annotations.has(helm::HOOK) => "it is a hook; add hook-succeeded to its helm.sh/hook-delete-policy",
            Origin::Shipped if record.is_any(&[&CRD, &NAMESPACE]) => "Helm and OLM never remove such an object; accept it in the baseline, or delete it in --uninstall",
            Origin::Shipped => "delete it in --uninstall, or ship it with the rest",
            Origin::CustomResource => "give it an ownerReference to its custom resource, or delete it in that one's finalizer",
            Origin::RunTime if record.is(&CRD) => "an owner would delete your users' instances with it; accept it in the baseline",
            Origin::RunTime => match owner {
                Some(owner) => return format!("give it an ownerReference to {}, which the uninstall removes", owner.key),
                None => "ship a ClusterRole, and give it an ownerReference to that",
            },
        }
        .to_owned()
    }
}

impl Leak {
    /// The entry of a baseline that accepts it.
    pub fn as_accepted(&self) -> BaselineEntry {
        BaselineEntry {
            object: ObjectPattern::new(self.object.key()),
            rule: None,
            reason: Some(self.message.clone()),
            until: None,
        }
    }
}

/// What only `here` has, less what would go with another such object.
fn roots<'o>(here: &'o Observation, there: &'o Observation) -> impl Iterator<Item = &'o Record> {
    here.added_since(there).filter(|record| {
        let is_owned_by_another =
            here.inventory.parents(record).any(|owner| there.inventory.get(&owner.key).is_none());
        let is_an_address_list = service_of(record).is_some_and(|service| {
            record.is(&ENDPOINTS)
                && here.inventory.get(&service).is_some()
                && there.inventory.get(&service).is_none()
        });
        !is_owned_by_another && !is_an_address_list
    })
}

fn generated_from<'o>(observation: &'o Observation, record: &Record) -> Option<&'o str> {
    Some(observation.object(&record.key)["metadata"]["generateName"].text())
        .filter(|prefix| !prefix.is_empty())
}

fn name_of(manager: &str) -> &str {
    if manager.is_empty() { "something" } else { manager }
}
