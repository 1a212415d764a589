//! Objects whose version label stayed as it was, while those that were made with them moved on.
//!
//! The numbers are never compared, since a rollback reverses them. Only the order of writes counts.

use std::collections::BTreeMap;

use super::applies::{are_together, installer_of, is_well_after};
use super::suspects::{Sign, Suspects};
use crate::graph::Graph;
use crate::model::kinds::{ADMISSION, CRD, NAMESPACE, RBAC, SERVICE, WORKLOADS};
use crate::model::{Labels, Record};
use crate::reasons::{Evidence, EvidenceCode};
use crate::tools::kubernetes::{APP, COMPONENT, INSTANCE, NAME, PART_OF};

/// The labels that give a version.
pub(crate) fn version_labels(labels: &Labels) -> impl Iterator<Item = (&str, &str)> {
    labels.iter().filter(|(key, value)| {
        matches!(key.rsplit('/').next(), Some("version" | "release" | "chart"))
            && value.split('.').skip(1).any(|part| part.starts_with(|first: char| first.is_ascii_digit()))
    })
}

/// The members of one installation that are versioned together, by one label.
struct Family<'f, 'a> {
    graph: &'f Graph<'a>,
    label: &'a str,
    members: Vec<&'a Record>,
    /// Those of the whole installation.
    workloads: &'f [&'a Record],
}

pub(super) fn signs<'a>(suspects: &Suspects<'_, 'a>) -> Vec<Sign<'a>> {
    let (graph, installations) = (suspects.graph, suspects.installations);
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for record in graph.inventory.records().iter().filter(|record| record.applied.is_some()) {
        let Some(id) = installations.of(record).next() else { continue };
        for (label, value) in version_labels(&record.labels).filter(|_| !is_a_child(record)) {
            let chart = label.ends_with("chart").then(|| value.split('.').next()?.rsplit_once('-')).flatten();
            let scope =
                [record.labels.get(PART_OF), record.labels.get(INSTANCE), chart.map(|(name, _)| name)];
            families.entry((id, label, scope)).or_default().push(record);
        }
    }
    let mut signs = Vec::new();
    for ((id, label, _), members) in families {
        if members.windows(2).any(|pair| pair[0].labels.get(label) != pair[1].labels.get(label)) {
            let workloads: Vec<_> = installations.get(id).workloads().collect();
            let stayed = Family { graph, label, members, workloads: &workloads }.stayed();
            signs.extend(stayed.into_iter().filter(|(record, _)| suspects.is_unmanaged(record)));
        }
    }
    signs
}

fn is_a_child(record: &Record) -> bool {
    record.owner_references.iter().any(|owner| owner.kind != NAMESPACE)
}

/// Where manifests usually have a kind. An apply that was cut short has reached only the earlier ones.
fn place_in_apply(record: &Record) -> u8 {
    match record.key.kind.group.as_str() {
        _ if record.is_any(&WORKLOADS) => 1,
        "" | RBAC | "apiextensions.k8s.io" | "scheduling.k8s.io" | "storage.k8s.io" => 0,
        ADMISSION => 3,
        _ => 2,
    }
}

impl<'a> Family<'_, 'a> {
    fn version(&self, record: &'a Record) -> Option<&'a str> {
        record.labels.get(self.label)
    }

    fn stayed(&self) -> Vec<Sign<'a>> {
        let installer = installer_of(self.members.iter().copied());
        let applied = || self.members.iter().copied().filter(|member| member.latest_manager == installer);
        let Some(newest) = applied().max_by_key(|member| member.applied) else { return Vec::new() };
        let (present, stale): (Vec<_>, Vec<_>) =
            applied().partition(|member| self.version(member) == self.version(newest));
        let signs: Vec<_> =
            stale.iter().filter_map(|record| Some((*record, self.evidence(record, &present)?))).collect();
        // An upgrade that has reached only a part of its objects has dropped none of the others.
        let is_unfinished = present.len() <= signs.len()
            || signs.iter().any(|(record, _)| self.is_still_wanted(record, &present));
        if is_unfinished { Vec::new() } else { signs }
    }

    fn evidence(&self, stale: &'a Record, present: &[&'a Record]) -> Option<Evidence> {
        let is_later = |other: &&Record| is_well_after(other.applied, stale.applied);
        let later = || present.iter().copied().filter(is_later);
        // A rollback also writes a workload later, and says nothing of how far the apply after it has come.
        let is_upgraded = |workload: &&'a Record| {
            is_later(workload)
                && workload.latest_manager == stale.latest_manager
                && self.version(workload) != self.version(stale)
        };
        let got_this_far = self.workloads.iter().any(is_upgraded)
            && (place_in_apply(stale) <= 1
                || later().any(|other| place_in_apply(other) >= place_in_apply(stale))
                || self.calls_a_stale_service(stale));
        // Many projects ship the CRDs of a group apart, or let the operator install them.
        let ships_its_group = !stale.is(&CRD)
            || later().any(|other| other.is(&CRD) && other.key.served_group() == stale.key.served_group());
        let peer = later()
            .filter(|_| got_this_far && ships_its_group)
            .find(|peer| self.has_moved_on(peer, stale))?;
        Some(
            EvidenceCode::VersionStayed
                .about(&peer.key)
                .with(self.label)
                .with(self.version(stale)?)
                .with(self.version(peer)?),
        )
    }

    /// An apply that has reached the workloads has passed the Services.
    fn calls_a_stale_service(&self, stale: &'a Record) -> bool {
        self.graph.used_by(stale).any(|used| used.is(&SERVICE) && self.version(used) == self.version(stale))
    }

    /// Whether `peer` once had the version that `stale` still has. Parts of one product can have versions of their own.
    fn has_moved_on(&self, peer: &'a Record, stale: &'a Record) -> bool {
        let have_same = |keys: &[&str]| keys.iter().all(|key| peer.labels.get(key) == stale.labels.get(key));
        let templates = self.workloads.iter().filter(|workload| self.version(workload) == self.version(peer));
        let revisions = templates.flat_map(|workload| self.graph.revisions_of(workload));
        let of_its_time: Vec<_> = revisions
            .filter(|revision| are_together(revision.created, stale.applied))
            .filter_map(|revision| revision.pod_labels().get(self.label))
            .collect();
        let is_one_part = self.label.ends_with("chart")
            || (have_same(&[NAME, APP, COMPONENT])
                && [NAME, APP, COMPONENT].iter().any(|key| stale.labels.has(key)));
        let is_old_enough = are_together(peer.created, stale.applied) || peer.created < stale.applied;
        let had_it = self.version(stale).is_some_and(|old| of_its_time.contains(&old));
        let never_had_it = !had_it && self.version(peer).is_some_and(|new| of_its_time.contains(&new));
        is_old_enough
            && !never_had_it
            && ((is_one_part && are_together(peer.created, stale.created)) || (had_it && have_same(&[NAME])))
    }

    /// Whether the present version shows that an object with an old label is not done with.
    fn is_still_wanted(&self, stale: &'a Record, present: &[&'a Record]) -> bool {
        // `kubectl rollout undo` puts back a template, and leaves every other label as it is.
        let runs_old_version = |workload: &&'a Record| {
            self.version(workload) != self.version(stale)
                && workload.pod_labels().get(self.label) == self.version(stale)
        };
        let is_a_canary = |other: &Record| {
            let repository =
                |record: &'_ Record| record.workload().map(|workload| workload.repository().to_owned());
            is_well_after(other.created, stale.applied) && repository(other) == repository(stale)
        };
        // A copy of the stale workload shares its account, but the present version does not ship the account for that copy.
        let is_of_another_version = |workload: &Record| {
            self.workloads.iter().any(|own| own.id == workload.id && self.version(own) != self.version(stale))
        };
        let exists_only_for_it = |other: &&'a Record| {
            let users = self.graph.users(other).filter(|user| !user.via.is_textual()).map(|user| user.record);
            let workloads: Vec<_> = users
                .chain(self.graph.served_by(other))
                .filter(|user| user.is_any(&WORKLOADS) && !is_a_child(user))
                .collect();
            workloads.iter().any(|workload| workload.id == stale.id)
                && !workloads.into_iter().any(is_of_another_version)
        };
        self.workloads.iter().any(runs_old_version)
            || (stale.is_any(&WORKLOADS)
                && self.graph.is_living_workload(stale)
                && (self
                    .graph
                    .inventory
                    .in_namespace(&stale.key.kind, &stale.key.namespace)
                    .iter()
                    .any(is_a_canary)
                    || present.iter().any(exists_only_for_it)))
    }
}
