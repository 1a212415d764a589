//! Which installations there are. Each is known by a release, by its workloads, or by what points at where those were.

mod merge;
mod releases;
mod remains;
pub(super) mod uncontrolled;
mod workloads;

use foldhash::HashSet;

use super::anchor::Anchor;
use super::claim::{Claim, Evidence};
use super::installation::{Installation, InstallationId, ReleaseKey};
use super::labels::{self, INSTANCE, NAME};
use super::resolve::place;
use super::view::View;
use super::words::is_generic;
use crate::model::Record;
use crate::model::kinds::WORKLOADS;

/// How an `uninstall` looks at a cluster if its target is less than a whole release.
#[derive(Default)]
pub(super) struct Focus<'a> {
    /// The marks and inventories of these releases say nothing.
    pub(super) ignored: HashSet<ReleaseKey>,
    /// These objects make an installation of their own.
    pub(super) parts: Vec<&'a Record>,
}

/// Returns the installation of the focus, if it has any parts.
pub(super) fn identify<'a>(view: &mut View<'_, 'a>, focus: &Focus<'a>) -> Option<InstallationId> {
    let target = (!focus.parts.is_empty()).then(|| add_target(view, &focus.parts));
    let mut releases = releases::add(view, &focus.ignored);
    workloads::add(view);
    index_labels(view, Installation::is_living);
    remains::add(view, &mut releases);
    index_labels(view, |installation| !installation.is_living());
    note_stale_marks(view);
    for id in view.ids() {
        if let Some(namespace) = view.first_namespace(id, &view.times) {
            view.times.note(id, namespace);
        }
    }
    target
}

fn add_target<'a>(view: &mut View<'_, 'a>, parts: &[&'a Record]) -> InstallationId {
    let id = view.add(Installation::named("the target"));
    place(view, &mut parts.iter().map(|part| Claim::new(part, id, Evidence::Target)).collect());
    for part in parts {
        let mut owners = view.graph.inventory.parents(part);
        let is_topmost = !owners.any(|owner| owner.is_any(&WORKLOADS) && view.members.of(owner) == [id]);
        if let Some(activity) = view.graph.activity(part).filter(|_| is_topmost) {
            view.add_anchor(id, Anchor::of_workload(part, activity));
        }
    }
    id
}

/// Indexes the labels of anchors and of their accounts. Any other member may be one that the installation merely uses.
fn index_labels<'a>(view: &mut View<'_, 'a>, wanted: impl Fn(&Installation<'a>) -> bool) {
    for id in view.ids() {
        let anchors = if wanted(view.get(id)) { view.get(id).anchors.clone() } else { Vec::new() };
        for anchor in anchors {
            // Some manifests put the name label on everything but the workload.
            let lacks_a_name = labels::identifying(anchor.record, NAME).is_none() && !is_generic(anchor.name);
            let mut found = Vec::from_iter(lacks_a_name.then_some((NAME, anchor.name)));
            let accounts = anchor.accounts().filter(|key| view.holders_of(key) == [id]);
            let accounts = accounts.filter_map(|key| view.graph.inventory.get(key));
            for record in [anchor.record]
                .into_iter()
                .chain(accounts.filter(|account| may_be_its_own(view, id, account)))
            {
                found.extend(labels::all_identifying(record).map(|(key, value)| (key as &str, value)));
                found.extend(labels::in_own_domain(record, [anchor.name, anchor.namespace]));
            }
            for label in found {
                add_label(view, id, label, anchor.namespace);
            }
        }
    }
}

/// An account that another release declares, or that another field manager made, has someone else's labels.
fn may_be_its_own(view: &View, id: InstallationId, account: &Record) -> bool {
    let installers = &view.get(id).installers;
    let has_its_creator =
        account.creator.is_none_or(|creator| installers.is_empty() || installers.contains(&creator));
    view.members.of(account) == [id] || (view.is_unplaced(account) && has_its_creator)
}

fn add_label<'a>(view: &mut View<'_, 'a>, id: InstallationId, label: (&'a str, &'a str), namespace: &'a str) {
    view.labels.insert(namespace, label, id);
    // What an operator makes for its users often carries its labels, and must not make them ambiguous.
    if !view.get(id).is_dependent {
        view.labels.insert("", label, id);
    }
    view.get_mut(id).add_label(label);
}

/// Notes what the releases with no workload declare. Such a release is also known by the instance label on those objects.
fn note_stale_marks(view: &mut View) {
    for record in view.graph.inventory.records() {
        let (&[id, ..], Some(Evidence::Marked)) = (view.members.of(record), view.members.evidence(record))
        else {
            continue;
        };
        let installation = view.get(id);
        let is_named =
            |instance: &&str| installation.release.as_ref().is_some_and(|release| release.name == *instance);
        let instance =
            labels::identifying(record, INSTANCE).filter(|_| !installation.is_living()).filter(is_named);
        if installation.has_stale_marks() {
            view.stale.insert(record.position, id);
        }
        if let Some(instance) = instance {
            add_label(view, id, (INSTANCE, instance), &record.key.namespace);
        }
    }
}
