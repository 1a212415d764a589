use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict, absent, cleared};
use crate::graph::owners::Owner;
use crate::model::kinds::{CLAIM, STATEFUL_SET, VOLUME, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::model::{ClaimName, ObjectKey, Record};
use crate::reasons::EvidenceCode;

pub(super) const RULE: Definition = Definition {
    id: "orphaned-volume",
    doc: include_str!("orphaned_volume.md"),
    applies_to: AppliesTo::Kinds(&[&CLAIM, &VOLUME]),
    phase: Phase::Direct,
    rank: 90,
    basis: Basis::DeadLink,
    highest: Highest::Likely("its data may be kept on purpose"),
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    match &record.facts {
        Facts::Volume(volume) if let Some(claim) = &volume.released_from => {
            Ok(Verdict::new("its claim is gone", Origin::Named("volumes".to_owned()))
                .with_evidence([EvidenceCode::VolumeReleased.about(claim)]))
        }
        Facts::Claim { made_by_kubernetes, .. } => claim(context, record, *made_by_kubernetes),
        _ => Err(NoVerdict::NotApplicable),
    }
}

fn claim(context: Context, record: &Record, made_by_kubernetes: bool) -> Checked {
    let name = ClaimName::parse(&record.key.name).ok_or(NoVerdict::NotApplicable)?;
    let ClaimName { stem, ordinal } = name;
    // A StatefulSet gives its claims its selector's labels.
    let mut labels = record.labels.iter().map(|(_, value)| value);
    let labelled =
        labels.find(|value| !value.is_empty() && format!("{stem}-").contains(&format!("-{value}-")));
    let set = labelled.or(name.possible_sets().next().filter(|_| made_by_kubernetes));
    let (Some(set), Ok(_)) = (set, ordinal.parse::<u32>()) else { return Err(NoVerdict::NotApplicable) };

    let namespace = &record.key.namespace;
    let mut sets = name.possible_sets().map(|set| ObjectKey::new(&STATEFUL_SET, namespace, set));
    if let Some(living) = sets.find_map(|key| context.lookup(&key).present()) {
        return cleared(format!("{} exists", living.key));
    }
    if context.users(record).next().is_some() || context.owners(record).iter().any(Owner::lives) {
        return cleared("it has a user or an owner");
    }
    let proof = EvidenceCode::NoStatefulSet.about(set).with(namespace);
    Ok(Verdict::new("its StatefulSet is gone", Origin::Named(set.to_owned())).with_evidence([
        absent(context.missing_in(namespace, &WORKLOADS, proof))?,
        EvidenceCode::NotMounted.into(),
    ]))
}
