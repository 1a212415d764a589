//! An installation's members, against the manifests of one version of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::applies::{are_together, installer_of, is_well_after};
use super::suspects::{Sign, Suspects};
use crate::installations::InstallationId;
use crate::model::kinds::{BINDINGS, CRD, JOB, SERVICE_ACCOUNT, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::record::managers::Manager;
use crate::model::record::seconds::Seconds;
use crate::model::{ObjectKey, Record};
use crate::reasons::EvidenceCode;

/// What the manifests of one version ship. It has none of their content, so a saved plan can hold it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shipped {
    pub(crate) objects: BTreeSet<ObjectKey>,
    /// By workload, its main image.
    pub(crate) images: BTreeMap<ObjectKey, String>,
    /// The last apply that the cluster showed when the manifests were found to be applied.
    pub(crate) applied: Option<Timestamp>,
}

/// The shipped objects that exist, and the members that were applied along with them.
pub(crate) struct Comparison<'c, 'a> {
    suspects: &'c Suspects<'c, 'a>,
    shipped: &'c Shipped,
    present: Vec<&'a Record>,
    installer: Option<Manager>,
    /// Those that have a shipped workload.
    pub(crate) installations: BTreeSet<InstallationId>,
    /// The certain members that the manifests lack, each with a shipped object that was made along with it.
    lacking: Vec<(&'a Record, &'a Record)>,
}

impl<'c, 'a> Comparison<'c, 'a> {
    pub(crate) fn new(suspects: &'c Suspects<'c, 'a>, shipped: &'c Shipped) -> Self {
        let (graph, all) = (suspects.graph, suspects.installations);
        let present: Vec<_> = shipped.objects.iter().filter_map(|key| graph.inventory.get(key)).collect();
        let workloads = || present.iter().copied().filter(|record| record.is_any(&WORKLOADS));
        let installations: BTreeSet<_> = workloads().flat_map(|workload| all.of(workload)).collect();
        let installer = installer_of(workloads());
        // A version in between may have added nothing that is still shipped, but it made a revision.
        let revisions = workloads().flat_map(|workload| graph.revisions_of(workload));
        let own =
            present.iter().copied().filter(|record| all.of(record).any(|id| installations.contains(&id)));
        let moments: BTreeMap<_, _> = revisions.chain(own).map(|record| (record.created, record)).collect();
        let groups: BTreeSet<_> =
            shipped.objects.iter().filter(|key| key.kind == CRD).map(ObjectKey::served_group).collect();
        let made_with = |member: &'a Record| {
            // An account with nothing but a name has no field manager.
            let is_installed = member.latest_manager == installer
                || (member.latest_manager.is_none() && member.is(&SERVICE_ACCOUNT));
            let is_lacking = !shipped.objects.contains(&member.key)
                && (!member.is(&CRD) || groups.contains(member.key.served_group()));
            let nearest = moments
                .range(..member.created)
                .next_back()
                .into_iter()
                .chain(moments.range(member.created..).next());
            let companion = nearest
                .map(|(_, record)| *record)
                .find(|other| are_together(other.created, member.created))?;
            (is_installed && is_lacking && !member.is_instance() && suspects.is_unmanaged(member))
                .then_some((member, companion))
        };
        let certain = |id: &InstallationId| {
            let id = *id;
            all.members_of(id).filter(move |member| all.is_certain(id, member))
        };
        let lacking = installations.iter().flat_map(certain).filter_map(made_with).collect();
        Self { suspects, shipped, present, installer, installations, lacking }
    }

    pub(crate) fn signs(&self) -> Vec<Sign<'a>> {
        self.lacking
            .iter()
            .map(|(member, companion)| (*member, EvidenceCode::NotShipped.about(&companion.key)))
            .collect()
    }

    /// When the installer last changed a shipped object.
    pub(crate) fn last_apply(&self) -> Option<Seconds> {
        self.present
            .iter()
            .filter(|record| record.latest_manager == self.installer)
            .filter_map(|record| record.applied)
            .max()
    }

    /// Why the manifests cannot be taken for the whole of the version that is installed, if they cannot.
    pub(crate) fn objection(&self) -> Option<String> {
        self.why_not_applied()
            .map(|why| format!("the manifests are not what is applied: {why}"))
            .or_else(|| {
                self.why_partial()
                    .map(|why| format!("the manifests look like a part of the installation: {why}"))
            })
            .or_else(|| self.canary())
    }

    fn why_not_applied(&self) -> Option<String> {
        let inventory = self.suspects.graph.inventory;
        // A Job may have run and been cleaned up.
        let mut expected = self.shipped.objects.iter().filter(|key| key.kind != JOB);
        if let Some(missing) = expected.find(|key| inventory.get(key).is_none()) {
            return Some(
                inventory
                    .why_unknown_in(&missing.namespace, &[&missing.kind])
                    .unwrap_or_else(|| format!("{missing} does not exist")),
            );
        }
        let differs = |(key, image): (&ObjectKey, &String)| {
            let running = &inventory.get(key)?.workload()?.image;
            // A mirror changes the path in front of an image's name.
            (running.rsplit('/').next() != image.rsplit('/').next())
                .then(|| format!("{key} runs {running}, and they have {image}"))
        };
        let since = self
            .last_apply()
            .map(Seconds::time)
            .filter(|last| self.shipped.applied.is_some_and(|known| *last > known));
        self.shipped
            .images
            .iter()
            .find_map(differs)
            .or_else(|| since.map(|time| format!("something else was applied at {time}")))
    }

    fn why_partial(&self) -> Option<String> {
        if self.installations.is_empty() {
            return Some("they have none of its workloads".to_owned());
        }
        let (graph, last_apply) = (self.suspects.graph, self.last_apply());
        let mut lacking = self.lacking.iter().map(|(member, _)| *member);
        // Nothing that an upgrade dropped can be as new as that upgrade.
        if let Some(member) =
            lacking.find(|member| !is_well_after(last_apply, member.applied.or(member.created)))
        {
            return Some(format!("they lack {}, which was applied with them or later", member.key));
        }
        let workloads = self.present.iter().filter(|record| record.is_any(&WORKLOADS));
        let is_lacking = |record: &Record| self.lacking.iter().any(|(member, _)| member.id == record.id);
        for account in
            workloads.flat_map(|workload| graph.used_by(workload)).filter(|used| used.is(&SERVICE_ACCOUNT))
        {
            let is_for_it = |user: &&Record| matches!(&user.facts, Facts::Binding(binding) if binding.accounts.contains(&account.key));
            let bindings: Vec<_> = graph
                .users(account)
                .map(|user| user.record)
                .filter(|user| user.is_any(&BINDINGS))
                .filter(is_for_it)
                .collect();
            let ships_one = bindings.iter().any(|binding| self.shipped.objects.contains(&binding.key));
            let came_with_them =
                self.present.iter().any(|other| are_together(other.created, account.created));
            let is_missing = came_with_them
                && !self.shipped.objects.contains(&account.key)
                && !graph.is_kubernetes_managed(account);
            if is_missing || (!ships_one && bindings.into_iter().any(is_lacking)) {
                return Some(format!(
                    "their workloads run as {}, and they lack it or all its rights",
                    account.key
                ));
            }
        }
        let members = self.installations.iter().flat_map(|id| self.suspects.installations.members_of(*id));
        let still_listed = members.filter(|member| {
            self.suspects.lists.has(&member.key)
                && !self.shipped.objects.contains(&member.key)
                && !member.is(&CRD)
        });
        let (lacked, had) = (self.lacking.len() + still_listed.count(), self.present.len());
        (lacked > had).then(|| format!("they have {had} of its objects, and lack {lacked}"))
    }

    /// A workload that the manifests lack, and that is another revision of one that they have.
    fn canary(&self) -> Option<String> {
        let is_beside = |old: &Record, new: &Record| {
            let is_same_program = old
                .workload()
                .zip(new.workload())
                .is_some_and(|(old, new)| old.repository() == new.repository());
            old.is(&new.key.kind)
                && !old.is(&JOB)
                && is_same_program
                && stem(&old.key.name) == stem(&new.key.name)
        };
        self.lacking.iter().find_map(|(old, _)| {
            let new = self.present.iter().find(|new| is_beside(old, new))?;
            Some(format!("{} and {} are two revisions side by side; remove the one that you no longer need with `uninstall`", old.key, new.key))
        })
    }
}

/// The words of a name, less those that tell one revision from another.
fn stem(name: &str) -> Vec<&str> {
    const TRACKS: [&str; 8] = ["blue", "canary", "green", "new", "next", "old", "preview", "stable"];
    name.split(['-', '.'])
        .filter(|word| !TRACKS.contains(word) && !word.contains(|c: char| c.is_ascii_digit()))
        .collect()
}
