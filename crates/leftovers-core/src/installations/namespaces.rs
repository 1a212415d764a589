//! A Namespace is a member only if nothing else lives in it.

use foldhash::HashMap;

use super::evidence::Evidence;
use super::installation::InstallationId;
use super::labelled::LabelIndex;
use super::search::Search;
use crate::model::Record;
use crate::model::kinds::NAMESPACE;

impl<'a> Search<'_, 'a> {
    pub(super) fn add_namespaces(
        &mut self,
        labels: &LabelIndex<'a>,
        dedicated: &HashMap<&str, InstallationId>,
    ) {
        let inventory = self.graph.inventory;
        let mut claims = HashMap::default();
        for namespace in inventory.of_kind(&NAMESPACE).iter().filter(|record| self.is_candidate(record)) {
            let declared = self.members.of(namespace).first().copied().zip(self.members.evidence(namespace));
            let resident = self.sole_resident(&namespace.key.name).filter(|id| {
                dedicated.contains_key(namespace.key.name.as_str())
                    || (self.get(*id).is_living() && self.was_made_with(*id, namespace))
            });
            let claim = declared
                .or_else(|| Some((resident?, Evidence::HoldsOnlyIt)))
                .or_else(|| Some((self.identified_by_labels(namespace, labels)?, Evidence::Labelled)));
            claims.extend(claim.map(|claim| (namespace.key.name.as_str(), claim)));
        }
        let is_any_claimed = !claims.is_empty();
        for record in inventory.records().iter().filter(|record| is_any_claimed && self.is_candidate(record))
        {
            if claims.get(record.key.namespace.as_str()).is_some_and(|(id, _)| !self.goes_with(*id, record)) {
                claims.remove(record.key.namespace.as_str());
            }
        }
        let unread: Vec<_> = (inventory.blind_spots().iter().filter_map(|spot| spot.kind.as_ref()))
            .filter(|kind| inventory.catalog().resource(kind).is_none_or(|resource| resource.namespaced))
            .collect();
        for namespace in inventory.of_kind(&NAMESPACE) {
            let name = namespace.key.name.as_str();
            match claims.get(name).filter(|_| inventory.why_unknown_in(name, &unread).is_none()) {
                Some((id, evidence)) => self.place(namespace, &[*id], *evidence),
                None => self.members.insert(namespace, &[], Evidence::HoldsOnlyIt),
            }
        }
    }

    /// Whether it is a member or a dependent, or is owned by something beside it, which is asked about in its turn.
    fn goes_with(&self, id: InstallationId, record: &Record) -> bool {
        let inventory = self.graph.inventory;
        let is_dependent = |record: &Record| {
            inventory.definition(&record.key.kind).is_some_and(|crd| self.members.of(crd) == [id])
        };
        self.members.of(record) == [id]
            || is_dependent(record)
            || inventory.parents(record).any(|owner| !owner.key.namespace.is_empty() || is_dependent(owner))
    }
}
