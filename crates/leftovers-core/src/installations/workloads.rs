//! The installations that have workloads.

use super::anchor::{Anchor, Sign};
use super::evidence::Evidence;
use super::installation::Installation;
use super::labels::{self, NAME};
use super::merge::{Merger, made_together};
use super::search::Search;
use super::words::{is_named_after, start_alike};
use crate::model::Record;
use crate::model::kinds::{GroupKind, NODE, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::record::olm;

impl Search<'_, '_> {
    pub(super) fn add_workloads(&mut self) {
        let inventory = self.graph.inventory;
        // A CSV says which accounts its workloads run as, before they exist.
        let csvs = inventory.of_kind(&GroupKind::new(olm::GROUP, olm::CSV)).iter();
        let originals =
            csvs.filter(|csv| matches!(&csv.facts, Facts::Installer(installer) if !installer.is_copy));
        let mut anchors = Vec::new();
        for record in inventory.of_kinds(&WORKLOADS).chain(originals) {
            if !self.is_candidate(record) || inventory.parents(record).any(|owner| owner.is_any(&WORKLOADS)) {
                continue;
            }
            let anchor = Anchor::of(record, Sign::Workload);
            if is_dependent(record) {
                let id = self.add(Installation::dependent());
                self.add_anchor(id, anchor);
                self.place(record, &[id], Evidence::Workload);
            } else {
                anchors.push((anchor, self.members.of(record).first().copied()));
            }
        }
        let mut merger = Merger::new(&anchors);
        merger.join_by_accounts_and_labels();
        let by_namespace = merger.keyed(|anchor| [anchor.namespace]);
        merger.join_within(by_namespace, Evidence::NamedLike, |one, other| {
            accompanies(one, other) || accompanies(other, one)
        });
        self.add_merged(merger, |_| true);
    }
}

/// By the kind in the reference, so that it holds even if the owner could not be read.
fn is_dependent(workload: &Record) -> bool {
    let mut kinds = workload.owner_references.iter().map(|owner| &owner.kind);
    kinds.any(|kind| *kind == NODE || (kind.is_custom() && kind.group != olm::GROUP))
}

/// For manifests with no labels to go by: `other` was made with the workload that their namespace is named after, and
/// is named like it or calls it.
fn accompanies(other: &Anchor, main: &Anchor) -> bool {
    is_named_after(main.namespace, main.name)
        && made_together(main, other)
        && !labels::differ(main.record, other.record, NAME)
        && (start_alike(main.name, other.name) || other.record.references.tokens.mention(main.name))
}
