use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use super::missing_owner::owners_that_may_recreate;
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, Fix, NoVerdict, Origin, Verdict, absent, cleared};
use crate::graph::owners::Owner;
use crate::model::kinds::{CRD, ENDPOINT_SLICE, ENDPOINTS, GroupKind, LEASE};
use crate::model::record::facts::Facts;
use crate::model::record::holder::deployments_of;
use crate::model::record::managers::Manager;
use crate::model::record::usage::Usage;
use crate::model::{ObjectKey, Record, foreign_finalizers};
use crate::reasons::{DoubtCode, EvidenceCode};
use crate::tools::olm::{self, Installer, accompanies};

pub(super) const RULE: Definition = Definition {
    id: "dead-reference",
    doc: include_str!("dead_reference.md"),
    applies_to: AppliesTo::AnyKind,
    phase: Phase::Direct,
    rank: 44,
    basis: Basis::DeadLink,
    highest: Highest::Likely("its target may be made again"),
    check: Check::Each(check),
};

type Judge = fn(Context, &Record) -> Checked;

/// By API group and kind.
const KINDS: [(&str, &str, Judge); 8] = [
    ("autoscaling", "HorizontalPodAutoscaler", named_targets),
    ("autoscaling.k8s.io", "VerticalPodAutoscaler", named_targets),
    ("keda.sh", "ScaledObject", named_targets),
    ("storage.k8s.io", "VolumeAttachment", named_targets),
    (olm::GROUP, olm::SUBSCRIPTION, installed_csv),
    (olm::GROUP, olm::CSV, |context, record| match olm::original_of(record) {
        Some(original) => lost_original(context, &original),
        None => unadopted_csv(context, record),
    }),
    (olm::GROUP, olm::OPERATOR, listed_objects),
    ("", "Service", hand_made_addresses),
];

fn check(context: Context, record: &Record) -> Checked {
    let own = &record.key.kind;
    let entry = KINDS.iter().find(|(group, kind, _)| own.kind == kind && own.group == group);
    let verdict = entry.map_or(Err(NoVerdict::NotApplicable), |(.., judge)| judge(context, record))?;
    let Some(since) = record.deleted.filter(|_| record.is_volume_attachment()) else { return Ok(verdict) };
    // An attacher cannot detach from a Node, or detach a volume, that is gone. It retries for ever.
    let finalizers = foreign_finalizers(record);
    if finalizers.is_empty() || context.within_min_age(since.time()).is_some() {
        return cleared("it is being deleted, and may yet go by itself");
    }
    Ok(verdict.with_fix(Fix::RemoveFinalizers(finalizers)))
}

fn named_targets(context: Context, record: &Record) -> Checked {
    let Some(Usage::Needs(targets)) = record.usage.as_deref() else { return Err(NoVerdict::NotApplicable) };
    let absence = |target: &ObjectKey| {
        // A reference may still give the group that its kind had long ago.
        for resource in context.resources().filter(|resource| resource.answers_to(&target.kind.kind)) {
            let namespace = if resource.namespaced { target.namespace.as_str() } else { "" };
            absent(context.lookup(&ObjectKey::new(&resource.kind, namespace, &target.name)))?;
        }
        absent(context.lookup(target))
    };
    let mut answer = Err(NoVerdict::NotApplicable);
    for target in targets {
        answer = answer.or_else(|_| absence(target).map(|proof| (target, proof)));
    }
    let (target, proof) = answer?;
    let summary = format!("its {} {} is gone", target.kind.kind, target.name);
    Ok(Verdict::new(summary, Origin::Named(target.name.to_string()))
        .with_evidence([proof])
        .with_doubts(owners_that_may_recreate(context, record)))
}

/// A leader may publish itself through a Service with no selector, and write the addresses by hand.
fn hand_made_addresses(context: Context, record: &Record) -> Checked {
    if !record.has_no_selector() {
        return Err(NoVerdict::NotApplicable);
    }
    let ObjectKey { namespace, name, .. } = &record.key;
    let kinds = [&ENDPOINTS, &ENDPOINT_SLICE];
    let lists = context.address_lists_of(&record.key);
    let addresses = lists.iter().flat_map(|list| match &list.facts {
        Facts::Endpoints(endpoints) => endpoints.addresses.as_slice(),
        _ => &[],
    });
    // A program's field manager is its name, and that name begins those of its Pods and of its own Services.
    let (mut proofs, mut programs) =
        (Vec::new(), name.match_indices('-').map(|(at, _)| &name[..at]).collect::<Vec<_>>());
    for address in addresses {
        let Some(pod) = context.pod_behind(address) else {
            return cleared("one of its addresses is no Pod's");
        };
        proofs.push(absent(pod)?);
        programs.extend(address.pod.iter().flat_map(|pod| deployments_of(&pod.name)));
    }
    if proofs.is_empty() {
        return Err(NoVerdict::NotApplicable);
    }
    if let Some(reason) = context.why_unknown_in(namespace, &kinds) {
        return cleared(reason);
    }
    if context.owners(record).iter().any(Owner::lives) {
        return cleared("an owner lives, and may write new addresses");
    }
    let is_made_by_its_pod =
        programs.into_iter().any(|program| Some(Manager::named(program)) == record.creator);
    // A Service that was shipped only waits for the next leader. One that a leader made for its own term does not.
    match context.lookup(&ObjectKey::new(&LEASE, namespace, name)).present() {
        Some(lock) if lock.is_held_lock(context.now()) => {
            return cleared("the Lease of its name is being renewed");
        }
        None if !is_made_by_its_pod => return cleared("nothing shows that a leader made it as it ran"),
        _ => {}
    }
    Ok(Verdict::new("all its addresses are Pods that are gone", Origin::Named(name.to_string()))
        .with_evidence(proofs)
        .with_doubts(owners_that_may_recreate(context, record)))
}

fn lost_original(context: Context, original: &ObjectKey) -> Checked {
    let origin = Origin::Named(olm::package(&original.name).to_owned());
    Ok(Verdict::new("it is a copy, and its original is gone", origin)
        .with_evidence([absent(context.lookup(original))?]))
}

/// OLM never deletes an `Operator`. Each object that has its label is one of its users.
fn listed_objects(context: Context, record: &Record) -> Checked {
    if let Some(user) = context.users(record).next() {
        return cleared(format!("{} has its label", user.record.key));
    }
    let installers = olm::installers();
    if let Some(reason) = context.why_unknown(&[&installers.each_ref()[..], &[&CRD]].concat()) {
        return cleared(reason);
    }
    Ok(Verdict::new("all that it listed is gone", Origin::Named(olm::package(&record.key.name).to_owned()))
        .with_evidence([EvidenceCode::NothingLabelled.about(&record.key.name)]))
}

/// OLM's objects in the namespace of `record`, if all were read.
fn installers_beside<'a>(
    context: Context<'_, 'a>,
    record: &Record,
) -> Result<Vec<(&'a Record, &'a Installer)>, NoVerdict> {
    let (kinds, namespace) = (olm::installers(), &record.key.namespace);
    absent(context.missing_in(namespace, &kinds.each_ref(), EvidenceCode::NoneRead.into()))?;
    let records = kinds.iter().flat_map(|kind| context.in_namespace(kind, namespace));
    Ok(records.filter_map(|other| Some((other, installer(other)?))).collect())
}

/// `None` for the copy of a ClusterServiceVersion.
fn installer(record: &Record) -> Option<&Installer> {
    match &record.facts {
        Facts::Installer(installer) if !installer.is_copy => Some(installer),
        _ => None,
    }
}

fn is_subscription(record: &Record) -> bool {
    record.key.kind.kind == olm::SUBSCRIPTION
}

fn installed_csv(context: Context, record: &Record) -> Checked {
    let name = installer(record).and_then(|own| own.installed.as_ref()).ok_or(NoVerdict::NotApplicable)?;
    let csv = ObjectKey::new(&GroupKind::new(olm::GROUP, olm::CSV), &record.key.namespace, name);
    let (proof, package) = (absent(context.lookup(&csv))?, olm::package(name));
    let successor = installers_beside(context, record)?.into_iter().find(|(other, installer)| {
        !is_subscription(other)
            && (installer.stands_for.contains(name) || installer.packages.iter().any(|own| own == package))
    });
    if let Some((other, _)) = successor {
        return cleared(format!("{} takes the place of {name}", other.key));
    }
    let summary = format!("it takes {name} to be installed, which is gone");
    Ok(Verdict::new(summary, Origin::Named(package.to_owned())).with_evidence([proof]))
}

fn unadopted_csv(context: Context, record: &Record) -> Checked {
    installer(record).ok_or(NoVerdict::NotApplicable)?;
    let mut subscriptions = installers_beside(context, record)?;
    subscriptions.retain(|(other, _)| is_subscription(other) && accompanies(other, record));
    let is_new_and_refused = |own: &Installer| own.is_unresolved && own.stands_for.is_empty();
    match subscriptions.first() {
        Some((subscription, _)) if subscriptions.iter().all(|(_, own)| is_new_and_refused(own)) => {
            let origin = Origin::Named(olm::package(&record.key.name).to_owned());
            Ok(Verdict::new("its new Subscription cannot adopt it", origin)
                .with_evidence([EvidenceCode::ResolutionFails.about(&subscription.key)])
                .with_doubt(DoubtCode::OperatorGoesToo)
                .despite_owner())
        }
        _ => cleared("no Subscription is refused because of it"),
    }
}
