use super::definition::{AppliesTo, Basis, Check, Definition, Fix, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict, absent, cleared};
use crate::inventory::Lookup;
use crate::model::{Record, foreign_finalizers};

pub(super) const RULE: Definition = Definition {
    id: "stuck-finalizer",
    doc: include_str!("stuck_finalizer.md"),
    applies_to: AppliesTo::Terminating,
    phase: Phase::Direct,
    rank: 80,
    basis: Basis::DeadLink,
    highest: Highest::Likely(
        "a controller outside the cluster, or with wildcard rights, may still finalize it",
    ),
    fix: Fix::RemoveFinalizers,
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    let since = record.deleted.ok_or(NoVerdict::NotApplicable)?.time();
    let resource = context.resource(&record.key.kind).ok_or(NoVerdict::NotApplicable)?;
    let finalizers = foreign_finalizers(record);
    let Some(first) = finalizers.first() else { return cleared("it waits only for Kubernetes itself") };
    // A controller that retries writes its progress, and may have wildcard rights or run elsewhere.
    if let Some(time) = record.last_activity()
        && let Some(min_age) = context.within_min_age(time)
    {
        return cleared(format!(
            "it was written at {time}, less than {min_age:#} ago, so it may not be stuck"
        ));
    }
    let proof = match context.writer_of(resource, &record.key.namespace) {
        Lookup::Present(workload) => return cleared(format!("{} may still finalize it", workload.key)),
        answer => absent(answer)?,
    };
    let origin = match context.definition(&record.key.kind) {
        Some(crd) => Origin::SameAs(crd.id),
        None => Origin::Part(first.split('/').next().unwrap_or_default().to_owned()),
    };
    Ok(Verdict::new(format!("nothing will remove its finalizer {first}"), origin)
        .with_evidence([format!("it has waited for {} since {since}", finalizers.join(", ")), proof]))
}
