use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Reason, Verdict, cleared};
use crate::installations::State;
use crate::model::Record;

pub(super) const RULE: Definition = Definition {
    id: "removed-operator",
    doc: include_str!("removed_operator.md"),
    applies_to: AppliesTo::AnyKind,
    phase: Phase::Derived,
    rank: 105,
    basis: Basis::RemovedInstallation,
    highest: Highest::Likely("a reinstall would want it"),
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    if !context.installations_relying_on(record).any(|installation| installation.state == State::Removed) {
        return Err(NoVerdict::NotApplicable);
    }
    if let Some(other) = context.installations_relying_on(record).find(|other| other.state != State::Removed)
    {
        return cleared(format!("it also serves {}, whose state is {}", other.name, other.state));
    }
    let (installation, why) = context.memberships(record).next().ok_or(NoVerdict::NotApplicable)?;
    let name = &installation.name;
    let proof = installation.reason.iter().map(|proof| format!("{name} has no workload left, and {proof}"));
    let verdict = Verdict::new(format!("it is a part of {name}, which was removed"), Origin::Installation)
        .with_evidence([format!("it {why}")].into_iter().chain(proof));
    let stays = |user: &Record| {
        context.verdict(user).is_none()
            && !context.is_exempt(user)
            && context.memberships(user).next().is_none_or(|(other, _)| other.state != State::Removed)
    };
    Ok(match context.users(record).find(|user| stays(user.record)) {
        Some(user) => verdict
            .with_doubt(Reason::InUse, format!("{}, which stays, {} it", user.record.key, user.via.verb())),
        None => verdict,
    })
}
