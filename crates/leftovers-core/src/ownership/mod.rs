//! The owners that an object names, by `ownerReference` or by a tool's marks, and whether they live.

mod convention;
pub(crate) mod keep;
pub(crate) mod olm;
pub(crate) mod own;
mod references;
mod search;
mod table;

use crate::inventory::{Inventory, Lookup};
use crate::record::Record;
use convention::{Claim, Weight};
pub(crate) use convention::{Convention, Mark, NoProof, Search};
use search::Searcher;
pub(crate) use table::conventions;

#[derive(Clone, Debug)]
pub(crate) struct Owner<'a> {
    /// The convention that names it; `None` for an `ownerReference`.
    pub(crate) convention: Option<String>,
    pub(crate) name: String,
    /// The operator that it stands for, by which findings are grouped.
    pub(crate) operator: String,
    pub(crate) lookup: Lookup<'a>,
    /// Why its absence would prove nothing.
    pub(crate) no_proof: Vec<String>,
    /// It may live in another cluster.
    pub(crate) remote: bool,
    /// The built-in collector can follow this reference.
    pub(crate) collector_follows: bool,
}

impl<'a> Owner<'a> {
    pub(crate) fn record(&self) -> Option<&'a Record> {
        self.lookup.present()
    }

    pub(crate) fn lives(&self) -> bool {
        self.record().is_some()
    }

    /// The proof that it is absent, as a line of evidence.
    pub(crate) fn absence(&self) -> Option<String> {
        let Lookup::Absent(proof) = &self.lookup else { return None };
        Some(format!("{} names an owner that is gone: {proof}", self.source()))
    }

    pub(crate) fn source(&self) -> String {
        self.convention
            .as_ref()
            .map_or_else(|| "an ownerReference".to_owned(), |name| format!("its {name} mark"))
    }

    /// Why it cannot be taken for dead; empty only if it is proven absent.
    pub(crate) fn signs_of_life(&self) -> Vec<String> {
        match &self.lookup {
            Lookup::Present(owner) => vec![format!("its owner lives: {}", owner.key)],
            Lookup::Unknown(reason) => vec![format!("its owner {} may live: {reason}", self.name)],
            Lookup::Absent(_) => self.no_proof.clone(),
        }
    }
}

pub(crate) struct Owners<'a> {
    inventory: &'a Inventory,
    pub(crate) conventions: Vec<Convention>,
    searcher: Searcher<'a>,
}

impl<'a> Owners<'a> {
    pub(crate) fn new(inventory: &'a Inventory, conventions: Vec<Convention>) -> Self {
        Self { inventory, conventions, searcher: Searcher::new(inventory) }
    }

    pub(crate) fn of(&self, record: &Record) -> Vec<Owner<'a>> {
        let mut owners: Vec<_> = (record.owner_references.iter())
            .map(|reference| references::resolve(self.inventory, &self.searcher, record, reference))
            .collect();
        for convention in &self.conventions {
            for claim in convention.claims(record) {
                let owner = self.resolve(convention, &claim, record);
                let counts = match convention.weight {
                    Weight::Full => true,
                    Weight::OnlyIfAlive => owner.lives(),
                    Weight::YieldsTo(stronger) => {
                        !matches!(owner.lookup, Lookup::Absent(_))
                            || !owners.iter().any(|other| other.convention.as_deref() == Some(stronger))
                    }
                };
                owners.extend(counts.then_some(owner));
            }
        }
        owners
    }

    fn resolve(&self, convention: &Convention, claim: &Claim, record: &Record) -> Owner<'a> {
        let no_proof = convention.no_proof.iter().filter(|(condition, _)| self.holds(*condition, claim));
        let operator = match convention.search {
            Search::Olm | Search::OlmPackage => olm::package(claim.name),
            _ => claim.name,
        };
        Owner {
            convention: Some(convention.name.clone()),
            name: claim.name.to_owned(),
            operator: operator.to_owned(),
            lookup: self.searcher.find(convention, claim, record),
            no_proof: no_proof.map(|(_, reason)| reason.clone()).collect(),
            remote: convention.remote,
            collector_follows: false,
        }
    }

    fn holds(&self, condition: NoProof, claim: &Claim) -> bool {
        match condition {
            NoProof::Always => true,
            NoProof::IfKindIsNotServed => self.searcher.resources(&claim.kind).is_empty(),
            NoProof::IfNamed(name) => claim.name == name,
            NoProof::IfNoNamespaceIsNamed => claim.namespace.is_none(),
            NoProof::UnlessNamespaceIsGone => !claim
                .namespace
                .is_some_and(|name| matches!(self.inventory.lookup_namespace(name), Lookup::Absent(_))),
        }
    }
}
