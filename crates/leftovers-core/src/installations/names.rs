//! Each installation's name.
//!
//! An installation has a list of possible names that depends on nothing but itself, and gets the first that is on no other
//! installation's list. So its name is unique, and removing it never gives that name to a neighbour.

use foldhash::HashMap;

use super::anchor::Sign;
use super::claim::Evidence;
use super::installation::{Installation, InstallationId};
use super::labels::{self, IDENTIFYING, INSTANCE};
use super::view::{View, is_system_namespace};
use super::words::{is_generic, is_named_after};
use crate::inventory::Inventory;
use crate::tools::{Tool, helm};

pub(super) fn name_all(view: &mut View, listed: &[InstallationId]) {
    let (inventory, mut counts) = (view.graph.inventory, HashMap::<_, usize>::default());
    for id in listed {
        view.get_mut(*id).is_declared = is_declared(view, *id);
        for name in possible_names(inventory, view.get(*id)) {
            *counts.entry(name).or_default() += 1;
        }
    }

    let mut numbers = HashMap::<_, usize>::default();
    for id in listed {
        let mut names = possible_names(inventory, view.get(*id));
        view.get_mut(*id).name = if let Some(unique) = names.iter().position(|name| counts[name] == 1) {
            names.swap_remove(unique)
        } else {
            let last = names.pop().unwrap_or_default();
            let number = numbers.entry(last.clone()).and_modify(|number| *number += 1).or_insert(1);
            format!("{last}.{number}")
        };
    }
}

/// Each once, from the plainest to the most particular.
pub(super) fn possible_names(inventory: &Inventory, installation: &Installation) -> Vec<String> {
    let release = installation.release.as_ref().filter(|_| installation.is_declared);
    let main = installation.main_part().filter(|_| release.is_none());
    let plain = match (release, main) {
        (Some(release), _) if release.tool != Tool::Olm => vec![release.name.as_str()],
        _ if installation.is_olm() => vec![Tool::Olm.name()],
        (Some(release), _) => vec![release.name.as_str()],
        (None, None) => Vec::from_iter(installation.known_as),
        (None, Some(main)) => match common_label(installation) {
            Some(label) => vec![label],
            None if is_named_by_its_namespace(inventory, installation) => vec![main.namespace, main.name],
            None => vec![main.name],
        },
    };
    let qualified =
        |name: &str| installation.home().map_or_else(|| name.to_owned(), |home| format!("{home}/{name}"));

    let mut names: Vec<_> = plain.iter().map(|name| (*name).to_owned()).collect();
    names.extend(plain.iter().copied().chain(main.map(|main| main.name)).map(qualified));
    let last = names.last().cloned().unwrap_or_default();
    let sort = match (release, main) {
        (Some(release), _) => release.tool.name().to_owned(),
        (None, Some(main)) if main.is_workload() => main.record.key.kind.kind.to_lowercase().into(),
        _ => installation.state.to_string(),
    };
    names.push(format!("{last}.{sort}"));
    indexmap::IndexSet::<_>::from_iter(names).into_iter().collect()
}

/// Whether the namespace is named after the installation, or says more than a main part such as `controller-manager`.
fn is_named_by_its_namespace(inventory: &Inventory, installation: &Installation) -> bool {
    installation.main_part().filter(|main| !is_system_namespace(main.namespace)).is_some_and(|main| {
        let went_with_it = inventory.lookup_namespace(main.namespace).absence().is_ok();
        installation.anchors.iter().any(|anchor| is_named_after(main.namespace, anchor.name))
            || (is_generic(main.name) && (went_with_it || main.namespace.ends_with("-system")))
            || (main.sign == Sign::DeadBackend && went_with_it)
    })
}

/// OLM's own workloads share an account with a CSV that they run, and were not installed by it.
fn is_declared(view: &View, id: InstallationId) -> bool {
    let is_declared = |workload| {
        matches!(
            view.members.evidence(workload),
            Some(Evidence::Marked | Evidence::Describes | Evidence::ListedBy(_) | Evidence::OwnedBy(_))
        )
    };
    let workloads = || view.get(id).workloads();
    let is_own_csv =
        view.get(id).is_olm() && view.get(id).release.as_ref().is_some_and(|own| own.tool == Tool::Olm);
    view.get(id).release.is_some()
        && !is_own_csv
        && (workloads().any(is_declared) || workloads().next().is_none())
}

/// The value of the strongest label on which its anchors agree. A chart's instance is its release.
fn common_label<'a>(installation: &Installation<'a>) -> Option<&'a str> {
    let records = || installation.anchors.iter().map(|anchor| anchor.record);
    let is_a_chart = records().any(helm::has_label);
    is_a_chart.then_some(INSTANCE).into_iter().chain(IDENTIFYING).find_map(|key| {
        let mut values = records().filter_map(|record| labels::identifying(record, key));
        let first = values.next()?;
        values.all(|value| value == first).then_some(first)
    })
}
