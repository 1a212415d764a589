//! Each object's verdict, with the rule that gave it.

use foldhash::HashMap;
use serde::Serialize;

use super::context::EarlierVerdicts;
use super::rules::Rule;
use super::rules::definition::Phase;
use super::verdict::{Confidence, Verdict};
use crate::model::{Id, ObjectRef, Record};

#[derive(Clone)]
pub(crate) struct Judgement<'a> {
    pub(crate) record: &'a Record,
    pub(crate) rule: Rule,
    pub(crate) verdict: Verdict,
}

impl Judgement<'_> {
    pub(crate) fn confidence(&self) -> Confidence {
        let by_doubts = if self.verdict.is_certain() { Confidence::Certain } else { Confidence::Likely };
        by_doubts.min(self.rule.highest_confidence())
    }

    pub(crate) fn is_opt_in(&self) -> bool {
        self.rule.phase() == Phase::OptIn
    }
}

/// At most one an object.
#[derive(Default)]
pub(crate) struct Judgements<'a>(HashMap<Id, Box<Judgement<'a>>>);

impl<'a> Judgements<'a> {
    pub(crate) fn get(&self, record: &Record) -> Option<&Judgement<'a>> {
        self.0.get(&record.id).map(AsRef::as_ref)
    }

    /// Its judgement, unless that is about a part of it.
    pub(crate) fn removal(&self, record: &Record) -> Option<&Judgement<'a>> {
        self.get(record).filter(|judgement| judgement.verdict.removes_object())
    }

    /// Likewise, unless it is only an opt-in rule's.
    pub(crate) fn proof(&self, record: &Record) -> Option<&Judgement<'a>> {
        self.removal(record).filter(|judgement| !judgement.is_opt_in())
    }

    /// In key order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Judgement<'a>> {
        let mut all: Vec<_> = self.0.values().map(AsRef::as_ref).collect();
        all.sort_by_cached_key(|judgement| judgement.record.position);
        all.into_iter()
    }

    /// In no order.
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Judgement<'a>> {
        self.0.values_mut().map(AsMut::as_mut)
    }

    pub(crate) fn remove(&mut self, record: &Record) -> Option<Judgement<'a>> {
        self.0.remove(&record.id).map(|judgement| *judgement)
    }

    pub(crate) fn extend(&mut self, judgements: impl IntoIterator<Item = Judgement<'a>>) {
        self.0.extend(judgements.into_iter().map(|judgement| (judgement.record.id, Box::new(judgement))));
    }
}

impl EarlierVerdicts for Judgements<'_> {
    fn verdict(&self, id: Id) -> Option<&Verdict> {
        self.0.get(&id).map(|judgement| &judgement.verdict).filter(|verdict| verdict.removes_object())
    }
}

/// Why a rule could not judge an object, or any.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub rule: Rule,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectRef>,
    pub message: String,
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let object = self.object.as_ref().map(|object| format!("{object}: ")).unwrap_or_default();
        write!(f, "{}: {object}{}", self.rule, self.message)
    }
}
