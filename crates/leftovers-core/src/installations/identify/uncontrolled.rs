//! The CRDs that belong to nothing make installations of their own, by their label or else their API group.

use foldhash::HashMap;

use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::Installation;
use crate::installations::label_index::LabelIndex;
use crate::installations::labels;
use crate::installations::resolve::place;
use crate::installations::view::View;
use crate::model::Record;
use crate::model::kinds::{CLUSTER_ROLE, CRD};

/// Returns the claims by which it has given them the roles that have their labels.
pub(in crate::installations) fn add(view: &mut View, is_controlled: impl Fn(&Record) -> bool) -> Vec<Claim> {
    let (mut made, mut index, mut claims) = (HashMap::default(), LabelIndex::default(), Vec::new());
    for crd in view.open(&[&CRD]).filter(|crd| view.is_unplaced(crd)).collect::<Vec<_>>() {
        // The label of a CRD that someone installed for an operator is that operator's name.
        let own_labels = || labels::all_identifying(crd).filter(|_| !is_controlled(crd));
        let name = own_labels().next().map_or(crd.key.served_group(), |(_, value)| value);
        let id = *made.entry(name).or_insert_with(|| view.add(Installation::named(name)));
        claims.push(Claim::new(crd, id, Evidence::NoController));
        for label in own_labels() {
            index.insert("", label, id);
            view.get_mut(id).add_label(label);
        }
    }
    place(view, &mut claims);

    let roles = view.open(&[&CLUSTER_ROLE]).filter(|role| !made.is_empty() && view.is_unplaced(role));
    let labelled =
        |role| Some(Claim::new(role, view.identified_by_labels(role, &index)?, Evidence::Labelled));
    let mut claims = roles.filter_map(labelled).collect();
    place(view, &mut claims);
    claims
}
