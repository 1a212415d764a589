//! What changed between two readings, leaving out what a healthy cluster changes by itself.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::findings::Finding;
use super::set_aside::SetAside;
use crate::analysis::guards::exemptions::{Exemption, inherent_exemption};
use crate::analysis::verdict::Confidence;
use crate::analysis::{Analysis, Judgement, Scope};
use crate::installations::State;
use crate::inventory::BlindSpot;
use crate::model::kinds::GroupKind;
use crate::model::record::suffix;
use crate::model::{ObjectRef, Record};
use crate::tools::own::BACKUP_LABEL;

/// Fields may be added here, but never changed or removed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    api_version: &'static str,
    kind: &'static str,
    /// Less those that a baseline accepts.
    pub added: Vec<ObjectRef>,
    pub removed: Vec<ObjectRef>,
    /// The same two lists, by the installation that each object belongs to. Those of none come last.
    pub installations: Vec<Changed>,
    /// The added objects whose earlier generation is still there.
    pub duplicated: Vec<Duplicate>,
    /// Those that are new, surer than they were, or have begun to block.
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub set_aside: SetAside,
    /// Of either reading. Nothing of these kinds counts as added or removed.
    pub blind_spots: Vec<BlindSpot>,
}

/// What one installation gained and lost.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Changed {
    /// Empty for the objects that belong to none.
    pub name: String,
    /// In the later reading for what was added, and in the earlier one for what was removed.
    pub state: State,
    pub added: Vec<ObjectRef>,
    pub removed: Vec<ObjectRef>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Duplicate {
    pub object: ObjectRef,
    pub of: ObjectRef,
    /// What removes the earlier generation, if that is a finding which no baseline accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Of that finding.
    #[serde(skip)]
    pub confidence: Option<Confidence>,
}

impl Diff {
    pub fn between<'a>(before: &Analysis<'a>, after: &Analysis<'a>, scope: &Scope) -> Self {
        let added = only_in(after, before, scope);
        let mut survivors: Vec<_> =
            durable_records(after).filter(|record| has_durable(before, record)).collect();
        // The newest of each family is the one that the addition replaces.
        survivors.sort_by_key(|record| record.created);
        let families: HashMap<_, _> = survivors.into_iter().map(|record| (family(record), record)).collect();
        let duplicate = |new: &&Record| {
            let old = *families.get(&family(new))?;
            let finding = after.judgements.get(old).filter(|_| after.accepting(old).is_none());
            let confidence = finding.map(Judgement::confidence);
            Some(Duplicate { object: (*new).into(), of: old.into(), command: None, confidence })
        };

        let everything = Scope::default();
        let known: HashMap<_, _> = before.in_scope(&everything).map(|old| (&old.record.key, old)).collect();
        let is_new = |new: &&Judgement| {
            known.get(&new.record.key).is_none_or(|old| {
                old.confidence() < new.confidence() || (after.blocks(new) && !before.blocks(old))
            })
        };
        let (accepted, new): (Vec<_>, Vec<_>) =
            after.in_scope(scope).filter(is_new).partition(|new| after.accepting(new.record).is_some());
        let mut findings: Vec<_> = new.into_iter().map(|new| after.finding(new)).collect();
        findings.sort_by_cached_key(|finding| !finding.blocks());

        let changes = accepted.iter().map(|new| new.record).chain(added.iter().copied());
        let accepted: BTreeMap<_, _> =
            changes.filter_map(|record| Some((&record.key, after.accepted(record)?))).collect();
        let mut blind_spots = [after.inventory().blind_spots(), before.inventory().blind_spots()].concat();
        blind_spots.sort_by(|a, b| a.resource.cmp(&b.resource));
        blind_spots.dedup_by(|a, b| a.resource == b.resource);

        let new: Vec<_> = added.iter().copied().filter(|new| !accepted.contains_key(&new.key)).collect();
        let removed = only_in(before, after, scope);
        Self {
            api_version: "leftovers/v1",
            kind: "Diff",
            installations: by_installation([(after, &new), (before, &removed)]),
            duplicated: added.iter().filter_map(duplicate).collect(),
            added: new.into_iter().map(Into::into).collect(),
            removed: removed.into_iter().map(Into::into).collect(),
            findings,
            set_aside: SetAside { accepted: accepted.into_values().collect(), ..after.set_aside(scope) },
            blind_spots,
        }
    }
}

/// From what was added and what was removed, each with the reading that has it.
fn by_installation([added, removed]: [(&Analysis, &Vec<&Record>); 2]) -> Vec<Changed> {
    let mut groups = BTreeMap::new();
    for (is_added, (analysis, records)) in [(true, added), (false, removed)] {
        for record in records {
            let all = &analysis.installations;
            // What is shared with one that runs, or is an instance of its CRD, counts for that one.
            let definition = analysis.inventory().definition(&record.key.kind);
            let ids = all.of(record).chain(definition.into_iter().flat_map(|crd| all.relying_on(crd)));
            let holder = ids.map(|id| all.get(id)).min_by_key(|one| one.state);
            let (name, state) = holder.map(|one| (one.name.clone(), one.state)).unwrap_or_default();
            let group = groups.entry((name.is_empty(), state, name.clone())).or_insert_with(|| Changed {
                name,
                state,
                ..Changed::default()
            });
            if is_added { &mut group.added } else { &mut group.removed }.push((*record).into());
        }
    }
    groups.into_values().collect()
}

fn only_in<'a>(here: &Analysis<'a>, there: &Analysis, scope: &Scope) -> Vec<&'a Record> {
    let other = there.inventory();
    // Each upgrade of a Helm release adds a record of it, and in time drops one.
    let release =
        |record: &Record| record.labels.get("name").filter(|_| record.is_helm_record()).map(str::to_owned);
    let continues_history = |record: &Record| {
        let siblings = other.in_namespace(&record.key.kind, &record.key.namespace);
        release(record)
            .is_some_and(|name| siblings.iter().any(|sibling| release(sibling).as_ref() == Some(&name)))
    };
    durable_records(here)
        .filter(|record| scope.covers(record) && !has_durable(there, record) && !continues_history(record))
        .filter(|record| other.why_unknown(&[&record.key.kind]).is_none())
        .collect()
}

fn durable_records<'a>(analysis: &Analysis<'a>) -> impl Iterator<Item = &'a Record> {
    analysis.inventory().records().iter().filter(move |record| {
        !record.is_replaced_routinely() && !record.labels.has(BACKUP_LABEL) && !is_transient(analysis, record)
    })
}

/// By name, so that an object which was created anew is no change.
fn has_durable(analysis: &Analysis, record: &Record) -> bool {
    analysis.inventory().get(&record.key).is_some_and(|found| !is_transient(analysis, found))
}

fn is_transient(analysis: &Analysis, record: &Record) -> bool {
    let found = inherent_exemption(analysis.graph(), record);
    matches!(found, Some(Exemption::Kubernetes | Exemption::Alias | Exemption::BeingRemoved))
}

/// Kind, namespace, and the name less any hash or version at its end.
pub(super) fn family(record: &Record) -> (&GroupKind, &str, &str) {
    let name = record.key.name.as_str();
    let is_mark_of_generation = |last: &str| {
        let is_version =
            last.strip_prefix('v').is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
        is_version || (last.len() >= 5 && last.contains(|c: char| c.is_ascii_digit()))
    };
    let stem = name.rsplit_once('-').filter(|(_, last)| is_mark_of_generation(last)).map(|(stem, _)| stem);
    (&record.key.kind, &record.key.namespace, suffix::base(name).or(stem).unwrap_or(name))
}
