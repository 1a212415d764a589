use super::definition::{AppliesTo, Basis, Check, Checker, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{NoVerdict, Origin, Verdict};
use crate::model::Record;
use crate::reasons::{DoubtCode, Evidence};

pub(super) const RULE: Definition = Definition {
    id: "dropped",
    doc: include_str!("dropped.md"),
    applies_to: AppliesTo::AnyKind,
    phase: Phase::Derived,
    rank: 108,
    basis: Basis::Upgrade,
    highest: Highest::Likely("its operator still runs, and a rollback would want it again"),
    check: Check::Prepared(prepare),
};

fn prepare<'c>(context: Context<'c, '_>) -> Checker<'c> {
    let dropped = context.dropped();
    Box::new(move |record| {
        Ok(verdict(context, record, dropped.evidence(record).ok_or(NoVerdict::NotApplicable)?))
    })
}

pub(crate) fn verdict(context: Context, record: &Record, evidence: &[Evidence]) -> Verdict {
    let owner = context.owners(record).into_iter().find(|owner| owner.convention.is_some());
    let origin = owner.map_or_else(|| Origin::namespace_of(record), |owner| Origin::Named(owner.operator));
    let revision = context.needing(record).find(|user| user.revisions_back.is_some());
    Verdict::new("the present version no longer ships it", origin)
        .with_evidence(evidence.iter().cloned())
        .with_doubts(revision.map(|user| DoubtCode::NeededForRollback.about(&user.record.key).with("it")))
        .despite_owner()
}
