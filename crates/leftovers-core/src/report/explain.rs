//! Why one object is, or is not, a leftover.

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::findings::Finding;
use super::outages::Outage;
use crate::analysis::rules::Rule;
use crate::analysis::rules::definition::Phase;
use crate::analysis::stuck::{Cause, Remedy};
use crate::analysis::verdict::NoVerdict;
use crate::analysis::{Analysis, Scope};
use crate::graph::owners::Owner;
use crate::installations::InstallationId;
use crate::inventory::Lookup;
use crate::model::record::seconds::Seconds;
use crate::model::{ObjectKey, Record};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    #[serde(skip)]
    pub object: ObjectKey,
    pub finding: Option<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outage: Option<Outage>,
    /// The exemption that covers it, or what each rule that looked at it found.
    pub cleared_by: Vec<String>,
    /// Whose it is, and why.
    pub installations: Vec<String>,
    pub owners: Vec<String>,
    pub users: Vec<String>,
    pub termination: Option<Termination>,
    /// For an object that is terminating.
    pub blockers: Vec<Blocker>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Termination {
    pub since: Timestamp,
    /// It will not go by itself, or has had longer than the minimum age to.
    pub is_stuck: bool,
    /// A finalizer holds it whose controller exists, or may.
    pub awaits_a_controller: bool,
}

/// Something that keeps a terminating object from going.
#[derive(Debug, Serialize)]
pub struct Blocker {
    pub why: String,
    /// The object that `unstick` removes or patches to end it, if there is one.
    #[serde(serialize_with = "as_kubectl_names_it")]
    pub removable: Option<ObjectKey>,
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn as_kubectl_names_it<S: Serializer>(key: &Option<ObjectKey>, serializer: S) -> Result<S::Ok, S::Error> {
    let named = |key: &ObjectKey| serde_json::json!({"name": key.kubectl_name(), "namespace": key.namespace});
    key.as_ref().map(named).serialize(serializer)
}

impl<'a> Analysis<'a> {
    pub fn explain(&self, record: &'a Record) -> Explanation {
        let finding = self.judgements.get(record).map(|judgement| self.finding(judgement));
        let users = self.graph().users(record).map(|user| {
            let history = if user.revisions_back.is_some() { ", as rollback history" } else { "" };
            format!("{} {} it{history}", user.record.key, user.via.verb())
        });
        let causes = self.causes(record);
        let termination = record.deleted.map(Seconds::time).map(|since| Termination {
            since,
            is_stuck: !self.inventory().is_within(self.settings.min_age, since)
                || causes.iter().any(|cause| !cause.remedy.may_be_needless()),
            awaits_a_controller: causes.iter().any(|cause| matches!(cause.remedy, Remedy::Drop { .. })),
        });
        let blocker = |Cause { record, why, remedy }| Blocker {
            why,
            removable: remedy.is_proven().then(|| record.key.clone()),
        };
        Explanation {
            object: record.key.clone(),
            cleared_by: if finding.is_some() { Vec::new() } else { self.cleared_by(record) },
            finding,
            outage: self.outage_of(record, &Scope::default()),
            installations: self.whose(record),
            owners: self.graph().owners(record).iter().map(describe).collect(),
            users: users.collect(),
            termination,
            blockers: causes.into_iter().map(blocker).collect(),
        }
    }

    fn whose(&self, record: &'a Record) -> Vec<String> {
        let (all, inventory) = (&self.installations, self.inventory());
        let line = |id, why: &str| format!("{} ({}): it {why}", all.get(id).name, all.get(id).state);
        let mut lines: Vec<_> = all.of(record).map(|id| line(id, &self.why_a_member(id, record))).collect();
        let is_other = |id: &InstallationId| all.of(record).all(|own| own != *id);
        lines.extend(
            all.controllers_of(record)
                .filter(is_other)
                .map(|id| line(id, "is no member, but is controlled by it")),
        );
        let made = inventory
            .ancestors(record)
            .into_iter()
            .find_map(|owner| Some((owner, inventory.definition(&owner.key.kind)?)));
        if let Some((instance, crd)) = made {
            let why = format!("is a dependent, and no member: {} is an instance of its CRD", instance.key);
            lines.extend(all.relying_on(crd).into_iter().filter(is_other).map(|id| line(id, &why)));
        }
        lines
    }

    fn cleared_by(&self, record: &Record) -> Vec<String> {
        if let Some(exemption) = self.guards().exemption(record) {
            return vec![exemption.describe().to_owned()];
        }
        let checkers = self.checkers(Rule::ALL.iter().copied().filter(|rule| rule.phase() != Phase::OptIn));
        let reasons = checkers.iter().filter_map(|(rule, check)| match check(record) {
            Ok(_) => Some(format!("{rule} would report it, but is turned off")),
            Err(NoVerdict::Cleared(reason)) => Some(format!("{rule}: {reason}")),
            Err(_) => None,
        });
        let warnings = self.warnings(&Scope::default()).into_iter();
        let own = warnings
            .filter(|warning| warning.object.as_ref().is_some_and(|object| object.key() == record.key));
        reasons.chain(own.map(|warning| format!("{}: {}", warning.rule, warning.message))).collect()
    }
}

fn describe(owner: &Owner) -> String {
    let state = match &owner.lookup {
        Lookup::Present(record) => format!("alive: {}", record.key),
        Lookup::Absent(proof) => format!("gone: {proof}"),
        Lookup::Unknown(reason) => format!("unknown: {reason}"),
    };
    format!("{}, by {}, is {state}", owner.name, owner.source())
}
