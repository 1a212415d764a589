//! The name under which a finding is listed and chosen. It never bears on a verdict.

use std::borrow::Cow;

use super::engine::Analysis;
use super::judgement::Judgement;
use super::verdict::Origin;
use crate::installations::Evidence;
use crate::model::Record;
use crate::model::record::facts::Facts;

/// How many findings may lie between one and its first cause. An instance, its CRD, a role and a binding are four.
const LONGEST_CHAIN: usize = 8;

impl Analysis<'_> {
    /// The name of the finding's installation, or else its rule's clue.
    pub(crate) fn group_of<'s>(&'s self, judgement: &'s Judgement) -> Cow<'s, str> {
        let mut record = judgement.record;
        for _ in 0..LONGEST_CHAIN {
            let found =
                if record.id == judgement.record.id { Some(judgement) } else { self.judgements.get(record) };
            if let Some(name) = self.installation_name(record).filter(|_| !judgement.is_opt_in()) {
                return name.into();
            }
            match found.map(|found| &found.verdict.origin) {
                Some(Origin::Named(clue)) => {
                    let owner = self.missing_owner_name(record).filter(|_| !judgement.is_opt_in());
                    return owner.map_or(clue.as_str().into(), Cow::Owned);
                }
                Some(Origin::SameAs(cause)) => record = self.inventory().by_id(*cause).unwrap_or(record),
                Some(Origin::Installation) | None => break,
            }
        }
        if let Facts::Crd(crd) = &record.facts { &crd.defines.group } else { &record.key.name }
            .as_str()
            .into()
    }

    /// A CRD that belongs to nothing else is listed as an installation, which says less than a rule's clue.
    fn installation_name(&self, record: &Record) -> Option<&str> {
        let all = &self.installations;
        let id = all.of(record).next().filter(|_| all.evidence(record) != Some(Evidence::NoController))?;
        Some(&all.get(id).name)
    }

    /// A mark that names a missing owner says more than what a rule happened to find.
    fn missing_owner_name(&self, record: &Record) -> Option<String> {
        let mut owners = self.graph().owners(record).into_iter();
        owners
            .find(|owner| owner.convention.is_some() && owner.absence().is_some())
            .map(|owner| owner.operator)
    }
}
