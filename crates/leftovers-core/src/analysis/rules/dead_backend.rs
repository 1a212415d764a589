use super::definition::{AppliesTo, Basis, Check, Definition, Fix, Highest, Phase};
use super::missing_owner::{self, owners_that_may_recreate};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict, absent, cleared};
use crate::model::kinds::{API_SERVICE, EXTENSION_POINTS};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};

pub(super) const RULE: Definition = Definition {
    id: "dead-backend",
    doc: include_str!("dead_backend.md"),
    applies_to: AppliesTo::Kinds(&EXTENSION_POINTS),
    phase: Phase::Direct,
    rank: 40,
    basis: Basis::DeadLink,
    highest: Highest::Certain,
    fix: Fix::Delete,
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    let Facts::Backends(backends) = &record.facts else { return Err(NoVerdict::NotApplicable) };
    let (Some(first), false) = (backends.services.first(), backends.elsewhere) else {
        return cleared("it has a backend that is no Service, or none at all");
    };
    let services = backends.services.iter().map(|service| absent(context.lookup(service)));
    let services = services.collect::<Result<Vec<_>, _>>()?;
    let namespaces = context.absent_namespaces(&backends.services);

    // A Service can be missing for a moment, and a webhook may be all that enforces a policy.
    let owner_gone = missing_owner::judge(context, record).is_ok_and(|verdict| verdict.is_certain());
    let proven = record.is(&API_SERVICE) || namespaces.is_some() || owner_gone;
    let summary = format!("its Service {}/{} is gone", first.namespace, first.name);
    Ok(Verdict::new(summary, origin(context, first))
        .with_evidence(services)
        .with_evidence(namespaces.unwrap_or_default())
        .with_doubts((!proven).then_some("the Service's namespace remains, so the Service may come back"))
        .with_doubts(owners_that_may_recreate(context, record)))
}

/// An operator is best known by the namespace that went with it, or else by the part that is missing.
pub(super) fn origin(context: Context, missing: &ObjectKey) -> Origin {
    match absent(context.lookup_namespace(&missing.namespace)) {
        Ok(_) => Origin::Namespace(missing.namespace.to_string()),
        Err(_) => Origin::Part(missing.name.to_string()),
    }
}
