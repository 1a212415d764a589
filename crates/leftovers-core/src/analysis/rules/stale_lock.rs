use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict, absent, cleared};
use crate::inventory::Lookup;
use crate::model::kinds::{CONFIG_MAP, LEASE, LOCKS, NODE, POD};
use crate::model::record::facts::{Facts, PodPhase};
use crate::model::record::holder::{deployments_of, is_pod_of};
use crate::model::record::lock::Lock;
use crate::model::{ObjectKey, Record};
use crate::reasons::{DoubtCode, EvidenceCode};

pub(super) const RULE: Definition = Definition {
    id: "stale-lock",
    doc: include_str!("stale_lock.md"),
    applies_to: AppliesTo::Kinds(&LOCKS),
    phase: Phase::Direct,
    rank: 10,
    basis: Basis::DeadLink,
    highest: Highest::Certain,
    check: Check::Each(|context, record| check(context, record).map(Verdict::despite_owner)),
};

/// A hosted control plane runs these in another cluster, where no workload of theirs can be seen.
const CONTROL_PLANE: [&str; 3] = ["kube-scheduler", "kube-controller-manager", "cloud-controller-manager"];

fn check(context: Context, record: &Record) -> Checked {
    match &record.lock {
        Some(lock) if lock.holds_state => Err(NoVerdict::NotApplicable),
        _ if record.is_held_lock(context.now()) => cleared("it was renewed or written within its duration"),
        _ if record.is(&LEASE) && record.key.namespace == "kube-node-lease" => {
            node_heartbeat(context, record)
        }
        Some(lock) => renewed_lock(context, record, lock),
        None => lock_for_life(context, record),
    }
}

fn node_heartbeat(context: Context, record: &Record) -> Checked {
    let proof = absent(context.lookup(&ObjectKey::new(&NODE, "", &record.key.name)))?;
    Ok(Verdict::new("heartbeat of a Node that is gone", Origin::Named("nodes".to_owned()))
        .with_evidence([proof])
        .with_doubt(DoubtCode::NodeMayReturn))
}

fn lock_for_life(context: Context, record: &Record) -> Checked {
    let (Facts::Config { has_data: false, .. }, [_]) = (&record.facts, &*record.owner_references) else {
        return Err(NoVerdict::NotApplicable);
    };
    let leader = context.parents(record).next().filter(|_| record.is(&CONFIG_MAP));
    let Some((pod, Facts::Pod { phase, .. })) = leader.map(|pod| (pod, &pod.facts)) else {
        return Err(NoVerdict::NotApplicable);
    };
    if *phase != PodPhase::Failed {
        return cleared(format!("its leader, {}, has not failed", pod.key));
    }
    let origin = Origin::Named(record.key.name.trim_end_matches("-lock").to_owned());
    let verdict = Verdict::new("leader-for-life lock of a failed Pod", origin)
        .with_evidence([EvidenceCode::LeaderFailed.about(&pod.key)]);
    Ok(with_workload(verdict, context, record, &pod.key.name))
}

fn renewed_lock(context: Context, record: &Record, lock: &Lock) -> Checked {
    let expiry = EvidenceCode::LockExpired
        .with(format_args!("{:.0}", lock.renewed))
        .with(format_args!("{:#}", lock.duration));
    let verdict = Verdict::new("leader lock that nobody renews", Origin::Named(record.key.name.to_string()))
        .with_evidence([expiry])
        .with_doubts(record.carries_data().then_some(DoubtCode::LockHasData));
    if lock.holder.is_empty() {
        return Ok(verdict.with_doubt(DoubtCode::LockReleased));
    }
    if let Some(pod) = context.holder_of(record) {
        return cleared(format!("its holder is {}, which lives", pod.key));
    }
    let (namespace, holder) = (&record.key.namespace, &lock.holder);
    let proof = absent(context.missing_in(namespace, &[&POD], EvidenceCode::HolderGone.about(holder)))?;
    if let Some(reason) = context.why_unknown(&[&POD]) {
        let verdict =
            verdict.with_evidence([EvidenceCode::HolderGoneFromNamespace.about(holder).with(namespace)]);
        return Ok(verdict.with_doubt(DoubtCode::UnreadElsewhere.with(reason)));
    }
    let is_control_plane = namespace == "kube-system"
        && CONTROL_PLANE
            .iter()
            .any(|component| record.key.name.contains(component) || holder.contains(component));
    let verdict =
        verdict.with_evidence([proof]).with_doubts(is_control_plane.then_some(DoubtCode::ControlPlaneLock));
    let verdict = match context.node_named(holder) {
        Lookup::Absent(_) => verdict,
        Lookup::Present(node) => verdict.with_doubt(DoubtCode::HolderOnNode.about(&node.key)),
        Lookup::Unknown(reason) => verdict.with_doubt(DoubtCode::Unread.with(reason)),
    };
    Ok(with_workload(verdict, context, record, holder))
}

/// A lock is dead for certain only when the workload that would take it again is gone.
fn with_workload(mut verdict: Verdict, context: Context, record: &Record, holder: &str) -> Verdict {
    let owners = context.owners(record);
    let marked = owners.iter().filter(|owner| owner.convention.is_some());
    let mut names = deployments_of(holder);
    names.extend(marked.map(|owner| owner.name.as_str()).filter(|name| is_pod_of(holder, name)));
    let Some(name) = names.first() else {
        return verdict.with_doubt(DoubtCode::HolderOutside);
    };
    verdict.origin = Origin::Named((*name).to_owned());
    names.into_iter().fold(verdict, |verdict, name| match context.workload_named(name) {
        Lookup::Absent(proof) => verdict.with_evidence([proof]),
        Lookup::Present(workload) => verdict.with_doubt(DoubtCode::WorkloadMayLead.about(&workload.key)),
        Lookup::Unknown(reason) => verdict.with_doubt(DoubtCode::Unread.with(reason)),
    })
}
