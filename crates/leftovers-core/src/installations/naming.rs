//! Each installation's name, which is unique on its cluster.

use foldhash::HashMap;

use super::anchor::Sign;
use super::evidence::Evidence;
use super::installation::{Installation, InstallationId};
use super::labels::{self, IDENTIFYING, INSTANCE};
use super::search::Search;
use super::words::{is_generic, is_named_after};

impl Search<'_, '_> {
    pub(super) fn name_all(&mut self, listed: &[InstallationId]) {
        for id in listed {
            self.get_mut(*id).is_declared = self.is_declared(*id);
        }
        let mut names: Vec<_> = listed.iter().map(|id| self.own_name(*id)).collect();
        let ways: [fn(&Installation, &str) -> String; 3] =
            [in_its_namespace, by_its_main_part, |installation, name| {
                format!("{name}.{}", installation.state)
            }];
        for tell_apart in ways {
            let mut counts = HashMap::<_, usize>::default();
            for name in &names {
                *counts.entry(name.clone()).or_default() += 1;
            }
            for (id, name) in listed.iter().zip(&mut names).filter(|(_, name)| counts[&**name] > 1) {
                *name = tell_apart(self.get(*id), name);
            }
        }
        let mut taken = HashMap::<_, usize>::default();
        for (id, name) in listed.iter().zip(names) {
            let number = taken.entry(name.clone()).and_modify(|number| *number += 1).or_insert(1);
            self.get_mut(*id).name = if *number == 1 { name } else { format!("{name}.{number}") };
        }
    }

    /// OLM's own workloads share an account with a CSV that they run, and were not installed by it.
    fn is_declared(&self, id: InstallationId) -> bool {
        let is_declared = |workload| {
            matches!(
                self.members.evidence(workload),
                Some(Evidence::Marked | Evidence::Describes | Evidence::ListedBy(_) | Evidence::OwnedBy(_))
            )
        };
        let workloads = || self.get(id).workloads();
        self.get(id).release.is_some() && (workloads().any(is_declared) || workloads().next().is_none())
    }

    fn own_name(&self, id: InstallationId) -> String {
        let installation = self.get(id);
        match (installation.release.as_ref().filter(|_| installation.is_declared), installation.main_part()) {
            (Some(release), _) => release.name.clone(),
            (None, None) => installation.name.clone(),
            (None, Some(main)) => {
                let is_named_after_it =
                    installation.anchors.iter().any(|anchor| is_named_after(main.namespace, anchor.name));
                let is_only_a_service = main.sign == Sign::DeadBackend
                    && self.graph.inventory.lookup_namespace(main.namespace).absence().is_ok();
                let is_its_own = self.sole_resident(main.namespace) == Some(id)
                    && (is_named_after_it || is_generic(main.name) || is_only_a_service);
                let by_place = if is_its_own { main.namespace } else { main.name };
                common_label(installation).unwrap_or(by_place).to_owned()
            }
        }
    }
}

/// The value of the strongest label on which its anchors agree. A chart's instance is its release.
fn common_label<'a>(installation: &Installation<'a>) -> Option<&'a str> {
    let records = || installation.anchors.iter().map(|anchor| anchor.record);
    let is_a_chart =
        records().any(|record| record.labels.get("app.kubernetes.io/managed-by") == Some("Helm"));
    is_a_chart.then_some(INSTANCE).into_iter().chain(IDENTIFYING).find_map(|key| {
        let mut values = records().filter_map(|record| labels::identifying(record, key));
        let first = values.next()?;
        values.all(|value| value == first).then_some(first)
    })
}

fn in_its_namespace(installation: &Installation, name: &str) -> String {
    installation.home().map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
}

fn by_its_main_part(installation: &Installation, name: &str) -> String {
    match installation.main_part().filter(|_| installation.release.is_none()) {
        Some(main) => in_its_namespace(installation, main.name),
        None => name.to_owned(),
    }
}
