//! What Helm itself would refuse: a release that is stuck, and objects that are not its own.

use super::install::Install;
use super::problem::{Cure, Problem};
use crate::analysis::Analysis;
use crate::analysis::verdict::Fix;
use crate::manifests::set::Origin;
use crate::model::Record;
use crate::tools::helm::{self, is_under_way, marked_release};

pub(super) fn problems(install: &Install) -> Vec<Problem> {
    let Some(release) = install.release else { return Vec::new() };
    let foreign = existing(install).filter(|record| !is_marked_for(record, release, install.namespace()));
    let (mut adoptable, others): (Vec<_>, Vec<_>) = foreign
        .map(|record| install.analysis.refusal_to_adopt(install.namespace(), release, record))
        .partition(|problem| matches!(problem.cure, Cure::HandOver(_)));
    // That command takes whatever exists, so it is no cure while an object has another owner.
    if adoptable.len() > 1 && others.iter().all(|problem| !matches!(problem.cure, Cure::Explain(_))) {
        let more = adoptable.split_off(1).len();
        for first in &mut adoptable {
            first.message = format!(
                "{} and {more} more exist without the marks of this release, so Helm refuses to adopt them; once taken over, they are overwritten, and go with the release",
                first.object
            );
            first.cure = Cure::TakeOwnership {
                release: release.to_owned(),
                namespace: install.namespace().to_owned(),
            };
        }
    }
    install
        .analysis
        .release_problems(install.namespace(), release)
        .into_iter()
        .chain(others)
        .chain(adoptable)
        .collect()
}

pub(super) fn warnings(install: &Install) -> Vec<String> {
    let warning = match (install.release, install.newest_revision()) {
        (None, _) => existing(install).next().map(|record| {
            format!("{} exists already; pass --release to ask whether Helm would adopt it", record.key)
        }),
        (Some(release), Some(newest)) if !is_under_way(newest.status()) => Some(format!(
            "the release {release} is {}, so this answers for `helm upgrade --install`; `helm install` refuses its name",
            newest.status()
        )),
        _ => None,
    };
    let hooks = install.written().filter_map(|manifest| install.inventory().get(&manifest.record.key));
    let hooks = hooks.filter(|record| install.release.is_some() && helm::is_blocking_hook(record));
    warning
        .into_iter()
        .chain(hooks.map(|hook| format!("{} is left from an earlier run: {}", hook.key, helm::LEFTOVER_HOOK)))
        .collect()
}

/// Those whose ownership Helm checks. What goes with its namespace or its CRD is part of that problem.
fn existing<'a>(install: &Install<'_, 'a>) -> impl Iterator<Item = &'a Record> {
    let inventory = install.inventory();
    let checked = install.written().filter(|manifest| {
        manifest.origin != Origin::HelmCrdFolder && manifest.hook_events().next().is_none()
    });
    checked
        .filter_map(|manifest| inventory.get(&manifest.record.key))
        .filter(|record| !inventory.goes_with_its_container(record))
}

fn is_marked_for(record: &Record, release: &str, namespace: &str) -> bool {
    marked_release(record) == Some((namespace, release)) && helm::has_label(record)
}

impl Analysis<'_> {
    /// For an object that exists, and lacks the marks of the release that ships it.
    pub(crate) fn refusal_to_adopt(&self, namespace: &str, release: &str, record: &Record) -> Problem {
        let whose = marked_release(record).map_or_else(
            || "has no marks of a release".to_owned(),
            |(home, name)| {
                let is_ours = (home, name) == (namespace, release);
                if is_ours {
                    "lacks Helm's label".to_owned()
                } else {
                    format!("is marked for the release {home}/{name}")
                }
            },
        );
        let message = format!("{} exists and {whose}, so Helm refuses to adopt it", record.key);
        let owners = self.graph().owners(record);
        let mut others =
            owners.iter().filter(|owner| (&*owner.namespace, &*owner.name) != (namespace, release));
        // Handing it over loses nothing, while a deletion may take data, or what something still uses.
        let is_disposable = self.judgements.get(record).is_some_and(|found| {
            found.verdict.is_certain() && matches!(found.verdict.fix, Fix::Delete | Fix::DeleteDespiteOwner)
        });
        if record.is_terminating() {
            Problem::new(record, format!("{message} until it has finished terminating"), Cure::Unstick)
        } else if is_disposable {
            Problem::new(record, message, Cure::Clean)
        } else if let Some(owner) = others.find(|owner| owner.absence().is_none()) {
            let state = if owner.lives() { "lives" } else { "may live" };
            let message =
                format!("{message}; its owner {} {state}, so rename yours, or remove that first", owner.name);
            Problem::new(record, message, Cure::Explain(record.key.clone()))
        } else {
            let message =
                format!("{message}; once handed over, it is overwritten, and goes with the release");
            Problem::new(record, message, Cure::HandOver(helm::adoption_patch(namespace, release)))
        }
    }
}
