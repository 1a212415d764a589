//! Objects that have a deploy tool's marks, and that the tool no longer lists.

use super::suspects::{Sign, Suspects};
use crate::graph::owners::Owner;
use crate::model::Record;
use crate::reasons::EvidenceCode;
use crate::tools::{flux, helm, olm};

pub(super) fn signs<'a>(suspects: &Suspects<'_, 'a>) -> Vec<Sign<'a>> {
    let lists = &suspects.lists;
    let sign = |record: &'a Record| {
        let owners = suspects.marked_owners(record);
        let lister = owners.iter().find_map(|owner| lists.dropped_by(owner, record))?;
        // A HelmRelease or a package's label may stand beside the release. Any other owner has a say of its own.
        let agrees = |owner: &Owner<'a>| {
            lists.dropped_by(owner, record).is_some()
                || [flux::HELM_RELEASE_CONVENTION, olm::PACKAGE_CONVENTION]
                    .map(Some)
                    .contains(&owner.convention.as_deref())
        };
        let name = helm::Release::of(lister)
            .map_or_else(|| lister.key.to_string(), |release| format!("the Helm release {}", release.name));
        owners.iter().all(agrees).then(|| (record, EvidenceCode::Unlisted.about(name)))
    };
    let records = suspects.graph.inventory.records().iter().take_while(|_| lists.is_any_at_rest());
    records
        .filter(|record| record.marks().next().is_some() && suspects.may_be_dropped(record))
        .filter_map(sign)
        .collect()
}
