use foldhash::{HashMap, HashMapExt};

use super::definition::{AppliesTo, Basis, Check, Checker, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict, cleared};
use crate::graph::Via;
use crate::model::kinds::{CONFIGS, GroupKind};
use crate::model::record::facts::Facts;
use crate::model::record::suffix::{self, Suffix};
use crate::model::{Id, Record};
use crate::reasons::{DoubtCode, EvidenceCode};

pub(super) const RULE: Definition = Definition {
    id: "superseded-config",
    doc: include_str!("superseded_config.md"),
    applies_to: AppliesTo::Kinds(&CONFIGS),
    phase: Phase::Direct,
    rank: 20,
    basis: Basis::Replacement,
    highest: Highest::Certain,
    check: Check::Prepared(prepare),
};

fn prepare<'c>(context: Context<'c, '_>) -> Checker<'c> {
    let families = Families::new(context);
    Box::new(move |record| check(&families, record).map(Verdict::despite_owner))
}

fn check(families: &Families, record: &Record) -> Checked {
    let (Facts::Config { suffix, .. }, Some(base)) = (&record.facts, suffix::base(&record.key.name)) else {
        return Err(NoVerdict::NotApplicable);
    };
    if let Some(user) = families.users.get(&record.id) {
        return cleared(format!("{} uses it", user.key));
    }
    let family = families.by_base.get(&record.family()).ok_or(NoVerdict::NotApplicable)?;
    let (successor, doubt, origin) = match family.newest_in_use {
        Some((sibling, user)) => (
            EvidenceCode::SuccessorInUse.about(&sibling.key.name).with(&user.key),
            (sibling.created < record.created).then_some(DoubtCode::NewerGeneration),
            user.key.name.as_str(),
        ),
        None if family.newest.created == record.created => return cleared("it is the newest of its family"),
        None => (
            EvidenceCode::NewerGeneration.about(&family.newest.key.name),
            Some(DoubtCode::FamilyUnused),
            base,
        ),
    };
    let origin = Origin::Named(origin.to_owned());
    let verdict = Verdict::new(format!("replaced generation of {base}"), origin)
        .with_evidence([successor, EvidenceCode::NoReferrer.into()])
        .with_doubts(doubt);
    Ok(match suffix {
        Suffix::Verified => verdict.with_evidence([EvidenceCode::SuffixVerified]),
        Suffix::Unchecked => verdict.with_doubt(DoubtCode::SuffixUnchecked),
        Suffix::Mismatch | Suffix::Absent => verdict.with_doubt(DoubtCode::SuffixMismatch),
    })
}

/// The generations of each generated ConfigMap and Secret, and which of them are in use.
struct Families<'a> {
    by_base: HashMap<(&'a GroupKind, &'a str, &'a str), Family<'a>>,
    /// One user of each that is in use.
    users: HashMap<Id, &'a Record>,
}

struct Family<'a> {
    newest: &'a Record,
    /// With one of its users.
    newest_in_use: Option<(&'a Record, &'a Record)>,
}

impl<'a> Families<'a> {
    fn new(context: Context<'_, 'a>) -> Self {
        let users = find_users(context);
        let mut by_base = HashMap::new();
        for member in
            CONFIGS.iter().flat_map(|kind| context.of_kind(kind)).filter(|member| member.deleted.is_none())
        {
            let family =
                by_base.entry(member.family()).or_insert(Family { newest: member, newest_in_use: None });
            if member.created > family.newest.created {
                family.newest = member;
            }
            let is_newer = family.newest_in_use.is_none_or(|(known, _)| member.created > known.created);
            // A bare name is often a common word, so a mention of it shows nothing. Nor does a mere trace.
            let user = if suffix::base(&member.key.name).is_none() {
                referrer(context, member)
            } else {
                users
                    .get(&member.id)
                    .copied()
                    .filter(|_| context.users(member).any(|user| user.via != Via::Trace))
            };
            if let Some(user) = user.filter(|_| is_newer) {
                family.newest_in_use = Some((member, user));
            }
        }
        Self { by_base, users }
    }
}

fn referrer<'a>(context: Context<'_, 'a>, config: &Record) -> Option<&'a Record> {
    let mut users = context.users(config);
    users.find(|user| user.via == Via::Reference && user.revisions_back.is_none()).map(|user| user.record)
}

/// A generated ConfigMap that names another keeps it in use only while it is in use itself.
/// Otherwise each `clean` would uncover one more generation.
fn find_users<'a>(context: Context<'_, 'a>) -> HashMap<Id, &'a Record> {
    let is_generated = |record: &Record| record.is_any(&CONFIGS) && suffix::base(&record.key.name).is_some();
    let (mut users, mut pending) = (HashMap::new(), Vec::new());
    let mut named_by = HashMap::<Id, Vec<&Record>>::new();
    for config in CONFIGS.iter().flat_map(|kind| context.of_kind(kind)) {
        let current =
            context.users(config).filter(|user| user.revisions_back.is_none()).map(|user| user.record);
        let (generated, others): (Vec<_>, Vec<_>) = current.partition(|user| is_generated(user));
        for user in generated {
            named_by.entry(user.id).or_default().push(config);
        }
        if let Some(user) = others.first().copied() {
            users.insert(config.id, user);
            pending.push(config);
        }
    }
    while let Some(user) = pending.pop() {
        for config in named_by.remove(&user.id).unwrap_or_default() {
            users.entry(config.id).or_insert(user);
            pending.push(config);
        }
    }
    users
}
