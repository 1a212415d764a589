//! The objects that were dropped: those with a sign against them, less all that the present version still uses.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::suspects::{Sign, Suspects};
use super::{ports, successors, unlisted, versions};
use crate::graph::{Propagation, User};
use crate::model::kinds::{CRD, ROLES};
use crate::model::record::facts::Facts;
use crate::model::{Position, Record};
use crate::reasons::Evidence;

/// By object, the evidence.
pub(crate) struct Dropped<'a>(BTreeMap<Position, (&'a Record, Vec<Evidence>)>);

impl<'a> Dropped<'a> {
    /// By the cluster's own signs and `more`. An object for which `stays` holds is not dropped, and nor is what it uses.
    pub(crate) fn find(
        suspects: &Suspects<'_, 'a>,
        more: Vec<Sign<'a>>,
        stays: &dyn Fn(&Record) -> bool,
    ) -> Self {
        let sources = [unlisted::signs, versions::signs, successors::signs, ports::signs];
        let mut is_rolling = HashMap::default();
        let mut awaits_a_rollout = |record: &'a Record| {
            suspects.installations.of(record).any(|id| {
                let mut workloads = suspects.installations.get(id).workloads();
                *is_rolling
                    .entry(id)
                    .or_insert_with(|| workloads.any(|workload| suspects.graph.is_rolling_out(workload)))
            })
        };
        let mut dropped = Self(BTreeMap::new());
        for (record, evidence) in sources.iter().flat_map(|signs| signs(suspects)).chain(more) {
            if !stays(record) && !awaits_a_rollout(record) {
                let (_, known) = dropped.0.entry(record.position).or_insert((record, Vec::new()));
                // Several labels give one version, and one of them says it all.
                if known.iter().all(|other| other.code != evidence.code) {
                    known.push(evidence);
                }
            }
        }
        let mut pending: Vec<_> = dropped.records().collect();
        while let Some(record) = pending.pop() {
            if dropped.0.contains_key(&record.position) && dropped.is_still_used(suspects, record) {
                dropped.0.remove(&record.position);
                // Its Pods use things too, and a role keeps the CRDs that it names.
                let below = suspects.graph.all_below(&[(record, Propagation::Background)]);
                pending
                    .extend(below.into_iter().chain([record]).flat_map(|user| suspects.graph.used_by(user)));
                pending.extend(
                    dropped.records().filter(|other| other.is(&CRD)).take_while(|_| record.is_any(&ROLES)),
                );
            }
        }
        dropped
    }

    /// In key order.
    pub(crate) fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.0.values().map(|(record, _)| *record)
    }

    pub(crate) fn evidence(&self, record: &Record) -> Option<&[Evidence]> {
        self.0.get(&record.position).map(|(_, evidence)| &evidence[..])
    }

    fn is_still_used(&self, suspects: &Suspects<'_, 'a>, record: &'a Record) -> bool {
        let graph = suspects.graph;
        let stays = |other: &'a Record| {
            !graph.inventory.ancestors(other).iter().any(|one| self.0.contains_key(&one.position))
        };
        let needs_it = |user: &User<'a>| {
            user.revisions_back.is_none() && !graph.is_a_beneficiary(user, record) && stays(user.record)
        };
        let is_named_by_its_own_role = || {
            let own = suspects.installations.of(record).next();
            graph.rbac.roles_naming_definition(record).into_iter().any(|role| {
                matches!(&role.facts, Facts::Role(facts) if facts.aggregates.is_empty())
                    && suspects.installations.of(role).any(|id| own.is_none_or(|own| own == id))
                    && stays(role)
            })
        };
        let has_finalized_instances = || matches!(&record.facts, Facts::Crd(crd) if graph.inventory.of_kind(&crd.defines).iter().any(|one| !one.finalizers.is_empty()));
        graph.users(record).any(|user| needs_it(&user))
            || (record.is(&CRD) && (is_named_by_its_own_role() || has_finalized_instances()))
    }
}
