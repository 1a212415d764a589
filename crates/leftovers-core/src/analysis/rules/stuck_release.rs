use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, Fix, NoVerdict, Origin, Verdict, cleared};
use crate::graph::owners::helm;
use crate::model::kinds::CONFIGS;
use crate::model::{Patch, Record};

pub(super) const RULE: Definition = Definition {
    id: "stuck-release",
    doc: include_str!("stuck_release.md"),
    applies_to: AppliesTo::Kinds(&CONFIGS),
    phase: Phase::Direct,
    rank: 25,
    basis: Basis::DeadLink,
    highest: Highest::Likely("a Helm client with a long --timeout may still be at work"),
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    let (since, stuck_from) = helm::under_way_since(record)
        .zip(helm::stuck_from(record, context.min_age()))
        .ok_or(NoVerdict::NotApplicable)?;
    let (name, status) = (record.labels.get("name").ok_or(NoVerdict::NotApplicable)?, helm::status(record));
    if let Some(newest) =
        context.newest_helm_record(&record.key.namespace, name).filter(|newest| newest.id != record.id)
    {
        return cleared(format!("only the newest revision blocks, and that is {}", newest.key));
    }
    if context.now() < stuck_from {
        return cleared(format!("Helm began at {since}, and may still be at work"));
    }
    Ok(Verdict::new(format!("the release {name} is stuck in {status}"), Origin::Named(name.to_owned()))
        .with_evidence([format!("it is the newest record of {name}, and has been {status} since {since}")])
        .with_fix(Fix::Patch(Patch::FailRelease(status.to_owned()))))
}
