use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict};
use crate::model::Record;

pub(super) const RULE: Definition = Definition {
    id: "lost-namespace",
    doc: include_str!("lost_namespace.md"),
    applies_to: AppliesTo::AnyKind,
    phase: Phase::Direct,
    rank: 85,
    basis: Basis::DeadLink,
    highest: Highest::Likely("it comes back into use if the Namespace is made again"),
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    let namespace = &record.key.namespace;
    let proof = context.lost_namespace(namespace).ok_or(NoVerdict::NotApplicable)?;
    Ok(Verdict::new(format!("its Namespace {namespace} is gone"), Origin::Named(namespace.to_string()))
        .with_evidence([proof]))
}
