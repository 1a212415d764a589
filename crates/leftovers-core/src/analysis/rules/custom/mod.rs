//! Users' own rules, in CEL.

mod cost;
mod dynamic;
mod fields;
mod inputs;
mod syntax;

use std::fmt;
use std::sync::Arc;

use cel_core::{CelType, Env, Program, Value};

use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, NoVerdict, Origin, Verdict};
use crate::model::Record;
use crate::model::kinds::{GroupKind, KindPattern};
use crate::reasons::{DoubtCode, EvidenceCode};
use cost::Cost;
use fields::Fields;
use inputs::Inputs;

/// What all custom rules have in common.
pub(super) const RULE: Definition = Definition {
    id: "",
    doc: "A rule of your own.",
    applies_to: AppliesTo::AnyKind,
    phase: Phase::OptIn,
    rank: 120,
    basis: Basis::Policy,
    highest: Highest::POLICY,
    check: Check::Configured,
};

#[derive(Clone)]
pub(crate) struct CustomRule {
    pub(crate) name: &'static str,
    pub(crate) kinds: Vec<KindPattern>,
    expression: String,
    summary: String,
    program: Arc<Program>,
    cost: Cost,
    fields: Fields,
}

impl CustomRule {
    pub(crate) fn compile(
        name: &'static str,
        kinds: Vec<KindPattern>,
        expression: &str,
        summary: Option<String>,
    ) -> Result<Self, String> {
        if kinds.is_empty() {
            return Err("it names no kinds".to_owned());
        }
        cost::check_size(expression)?;
        let environment = || inputs::declare(Env::with_standard_library().with_all_extensions());
        let checked =
            dynamic::for_checking(environment()).compile(expression).map_err(|error| error.to_string())?;
        if let Some(other) =
            checked.result_type().filter(|sort| !matches!(sort, CelType::Bool | CelType::Dyn))
        {
            return Err(format!("its expression is of type {other}, not bool"));
        }
        Ok(Self {
            name,
            kinds,
            expression: expression.split_whitespace().collect::<Vec<_>>().join(" "),
            summary: summary.unwrap_or_else(|| "a rule of your own matches it".to_owned()),
            cost: Cost::of(checked.expr())?,
            fields: Fields::of(checked.expr())?,
            program: Arc::new(environment().program(&checked).map_err(|error| error.to_string())?),
        })
    }

    pub(crate) fn covers(&self, kind: &GroupKind) -> bool {
        self.kinds.iter().any(|pattern| pattern.covers(kind))
    }

    pub(crate) fn reads_the_clock(&self) -> bool {
        self.cost.reads("age") || self.cost.reads("now")
    }

    pub(super) fn check(&self, context: Context, record: &Record) -> Checked {
        if !self.covers(&record.key.kind) || !self.holds(context, record).map_err(NoVerdict::Failed)? {
            return Err(NoVerdict::NotApplicable);
        }
        let verdict = Verdict::new(&self.summary, Origin::namespace_of(record))
            .with_evidence([EvidenceCode::ExpressionHolds.with(&self.expression)]);
        let reads_other_objects = self.cost.reads("users") || self.cost.reads("owners");
        Ok(match context.blind_spots().first().filter(|_| reads_other_objects) {
            Some(spot) => verdict.with_doubt(DoubtCode::UnreadRelatives.about(&spot.resource)),
            None => verdict,
        })
    }

    fn holds(&self, context: Context, record: &Record) -> Result<bool, String> {
        let inputs = Inputs::new(context, record, |name| self.cost.reads(name))?;
        self.cost.check_with(inputs.longest_list)?;
        match self.program.eval(&inputs.variables) {
            Value::Bool(true) => self.fields.check(&inputs.object).map(|()| true),
            Value::Bool(false) => Ok(false),
            Value::Error(error) => Err(format!("its expression failed: {error}")),
            _ => Err("its expression gave no bool".to_owned()),
        }
    }
}

impl fmt::Debug for CustomRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CustomRule({}: {})", self.name, self.expression)
    }
}
