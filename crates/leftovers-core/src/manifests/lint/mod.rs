//! `lint`: what an upgrade or an uninstall will leave, predicted from rights and flags.

mod finalizers;
pub(crate) mod locks;
mod options;
mod rights;
pub(crate) mod risk;
mod runtime;
mod shipped;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::set::Manifests;
use crate::analysis::guards::baseline::Baseline;
use risk::{AcceptedRisk, LintCheck, Risk};

/// Fields may be added here, but never changed or removed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lint {
    api_version: &'static str,
    kind: &'static str,
    /// What the risks rest on, for people.
    pub basis: &'static str,
    /// By check, and then by object.
    pub risks: Vec<Risk>,
    pub accepted: Vec<AcceptedRisk>,
    /// The entries of the baseline that match no risk, less those that are for a rule of `scan`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmatched_entries: Vec<String>,
}

impl Lint {
    /// `earlier` are the manifests of the version before, if they were given.
    pub fn of(
        manifests: &Manifests,
        earlier: Option<&Manifests>,
        baseline: &Baseline,
        now: Timestamp,
    ) -> Self {
        let accounts = rights::accounts(manifests);
        let mut all = [
            locks::risks(manifests, &accounts),
            runtime::risks(manifests, &accounts),
            finalizers::risks(manifests, &accounts),
            shipped::risks(manifests, &accounts),
            earlier.map(|earlier| manifests.dropped_since(earlier)).unwrap_or_default(),
        ]
        .concat();
        all.sort_by_cached_key(|risk| (risk.check, risk.object.key()));
        all.dedup_by(|a, b| (a.check, &a.object) == (b.check, &b.object));

        let (mut risks, mut accepted, mut matched) = (Vec::new(), Vec::new(), BTreeSet::new());
        for risk in all {
            let key = risk.object.key();
            let (indexes, entries): (Vec<_>, Vec<_>) =
                baseline.naming(&key).filter(|(_, entry)| entry.admits(Some(risk.check.name()))).unzip();
            matched.extend(indexes);
            if let Some(entry) = entries.iter().find(|entry| !entry.has_expired(now)) {
                accepted.push(AcceptedRisk { risk, reason: entry.reason.clone(), until: entry.until });
            } else {
                risks.push(Risk {
                    acceptance_expired: entries.iter().filter_map(|old| old.until).max(),
                    ..risk
                });
            }
        }
        let unmatched = baseline.entries().iter().enumerate().filter(|(index, entry)| {
            !matched.contains(index) && entry.rule.as_deref().is_none_or(LintCheck::exists)
        });
        Self {
            api_version: "leftovers/v1",
            kind: "Lint",
            basis: "This is predicted from rights and flags; the operator's code was not read.",
            risks,
            accepted,
            unmatched_entries: unmatched.map(|(_, entry)| entry.to_string()).collect(),
        }
    }
}
