use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict, cleared};
use crate::installations::State;
use crate::model::Record;
use crate::model::kinds::{GroupKind, LOCKS, VOLUME, WORKLOADS};
use crate::model::record::facts::Facts;
use crate::reasons::{Evidence, EvidenceCode, Reason};

pub(super) const RULE: Definition = Definition {
    id: "dead-driver",
    doc: include_str!("dead_driver.md"),
    applies_to: AppliesTo::AnyKind,
    phase: Phase::Derived,
    rank: 103,
    basis: Basis::DeadLink,
    highest: Highest::Likely("its controller may now run outside the cluster"),
    check: Check::Each(check),
};

const STORAGE: &str = "storage.k8s.io";

fn check(context: Context, record: &Record) -> Checked {
    let Facts::Class { controller } = &record.facts else { return Err(NoVerdict::NotApplicable) };
    if controller.is_empty() || controller.starts_with("kubernetes.io/") {
        return cleared("Kubernetes itself implements it");
    }
    let mut proofs = Vec::new();
    let named = context.named_in_class(&record.key.name, controller);
    for installation in named.into_iter().chain(context.installations_relying_on(record)) {
        let name = &installation.name;
        if installation.is_living() {
            return cleared(format!("{name} may implement it"));
        } else if installation.state == State::Removed {
            let proof = EvidenceCode::NamedAfterRemoved.about(name);
            proofs.push((proof, Origin::Named(name.clone())));
        }
    }
    let candidates = LOCKS.into_iter().flat_map(|kind| context.of_kind(kind));
    for lock in candidates.filter(|other| other.lock.is_some() && is_lock_of(&other.key.name, controller)) {
        let is_stale = |verdict: &Verdict| verdict.doubts.iter().all(|doubt| doubt.reason != Reason::InUse);
        if !context.verdict(lock).is_some_and(is_stale) {
            return cleared(format!("{} may be its controller's, and is not stale", lock.key));
        }
        proofs.push((EvidenceCode::ControllerLeftLock.about(&lock.key), Origin::SameAs(lock.id)));
    }
    let Some((_, origin)) = proofs.first().cloned() else {
        return cleared("nothing proves that its controller ran in this cluster");
    };
    Ok(Verdict::new(format!("nothing runs its controller {controller}"), origin)
        .with_evidence([unmentioned(context, record, controller)?])
        .with_evidence(proofs.into_iter().map(|(proof, _)| proof)))
}

/// The proof that nothing which could stand for a running controller names it.
fn unmentioned(context: Context, class: &Record, controller: &str) -> Result<Evidence, NoVerdict> {
    let (node, mut kinds) = (GroupKind::new(STORAGE, "CSINode"), WORKLOADS.to_vec());
    let is_storage = class.key.kind.group == STORAGE;
    kinds.extend([&node, &VOLUME].into_iter().filter(|_| is_storage));
    let mut records = kinds.iter().flat_map(|kind| context.of_kind(kind));
    let naming = records.find(|other| other.is_living() && other.references.tokens.mention(controller));
    match naming
        .map(|other| format!("{} names its controller", other.key))
        .or_else(|| context.why_unknown(&kinds))
    {
        Some(reason) => cleared(reason),
        None if is_storage => Ok(EvidenceCode::DriverUnnamed.about(controller)),
        None => Ok(EvidenceCode::ControllerUnnamed.about(controller)),
    }
}

/// The CSI sidecars name their locks after the driver, with dashes. Kubebuilder's are `ID.DOMAIN`.
fn is_lock_of(lock: &str, controller: &str) -> bool {
    let dashed = controller.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let is_sidecars = |role: &str| role.is_empty() || role.starts_with("external-") && role.ends_with('-');
    let domain = controller.split('/').next().filter(|domain| domain.contains('.') && *domain != "k8s.io");
    lock.strip_suffix(&dashed).is_some_and(is_sidecars)
        || domain.is_some_and(|domain| {
            lock == domain || lock.split_once('.').is_some_and(|(_, rest)| rest == domain)
        })
}
