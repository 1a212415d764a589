use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use super::missing_owner::owners_that_may_recreate;
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict};
use crate::model::Record;
use crate::model::record::facts::Facts;

pub(super) const RULE: Definition = Definition {
    id: "dead-policy",
    doc: include_str!("dead_policy.md"),
    applies_to: AppliesTo::AnyKind,
    phase: Phase::Direct,
    rank: 42,
    basis: Basis::DeadLink,
    highest: Highest::Likely("what it lacks may come back, and it may be meant to deny until then"),
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    let (summary, proof, policy) = match &record.facts {
        Facts::Policy(policy) => {
            let proof = context.unserved_parameter_kind(policy).map_err(NoVerdict::Cleared)?;
            ("the kind of its parameter is gone".to_owned(), proof, &record.key)
        }
        Facts::PolicyBinding(binding) => {
            if let Ok(proof) = context.lookup(&binding.policy).absence() {
                (format!("its policy {} is gone", binding.policy.name), proof, &binding.policy)
            } else {
                let proof = context.denial(record).map_err(NoVerdict::Cleared)?.proof;
                ("its parameter is gone".to_owned(), proof, &binding.policy)
            }
        }
        _ => return Err(NoVerdict::NotApplicable),
    };
    Ok(Verdict::new(summary, Origin::Named(policy.name.to_string()))
        .with_evidence([proof])
        .with_doubts(owners_that_may_recreate(context, record)))
}
