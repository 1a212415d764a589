//! Users' own rules, in CEL.

mod cost;
mod inputs;

use std::sync::Arc;

use cel_core::{CelType, Env, Program, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::Rule;
use crate::analysis::opt_in::{OptInOutput, policy_verdict};
use crate::analysis::unattended_rule::KindName;
use crate::analysis::verdict::{Reason, Verdict};
use crate::graph::Graph;
use crate::model::Record;
use crate::model::kinds::GroupKind;
use cost::Cost;
use inputs::Inputs;

/// A rule of your own. Its findings are likely.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CustomRuleFile {
    /// Lower-case letters, digits and dashes.
    name: String,
    /// The kinds that it looks at, each as `Kind` or `Kind.group`.
    #[schemars(with = "Vec<String>")]
    kinds: Vec<KindName>,
    /// CEL that is true for an object to report. It sees `object`, `age`, `now`, `owners` and `users`.
    expression: String,
    /// The summary of a finding.
    message: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "CustomRuleFile")]
pub(crate) struct CustomRule {
    rule: Rule,
    source: CustomRuleFile,
    program: Arc<Program>,
    cost: Cost,
}

impl TryFrom<CustomRuleFile> for CustomRule {
    type Error = String;

    fn try_from(source: CustomRuleFile) -> Result<Self, Self::Error> {
        let compile = || {
            let rule = source.name.parse().ok().filter(|rule| matches!(rule, Rule::Custom(_)));
            let rule = rule
                .ok_or("its name must be lower-case letters, digits and dashes, and not a built-in rule's")?;
            if source.kinds.is_empty() {
                return Err("it names no kinds".to_owned());
            }
            cost::check_size(&source.expression)?;
            let environment = inputs::declare(Env::with_standard_library().with_all_extensions());
            let checked = environment.compile(&source.expression).map_err(|error| error.to_string())?;
            if let Some(other) =
                checked.result_type().filter(|sort| !matches!(sort, CelType::Bool | CelType::Dyn))
            {
                return Err(format!("its expression is of type {other}, not bool"));
            }
            let cost = Cost::of(checked.expr())?;
            Ok((rule, Arc::new(environment.program(&checked).map_err(|error| error.to_string())?), cost))
        };
        let (rule, program, cost) = compile().map_err(|why| format!("rule {}: {why}", source.name))?;
        Ok(Self { rule, source, program, cost })
    }
}

impl CustomRule {
    pub(crate) fn rule(&self) -> Rule {
        self.rule
    }

    pub(crate) fn kinds(&self) -> &[KindName] {
        &self.source.kinds
    }

    pub(crate) fn covers(&self, kind: &GroupKind) -> bool {
        self.kinds().iter().any(|name| name.covers(kind))
    }

    pub(crate) fn reads_the_clock(&self) -> bool {
        self.cost.reads("age") || self.cost.reads("now")
    }

    pub(crate) fn check(&self, graph: &Graph, record: &Record, output: &mut OptInOutput) -> Option<Verdict> {
        if !self.covers(&record.key.kind) {
            return None;
        }
        let holds =
            self.holds(graph, record).map_err(|why| output.warn(self.rule, Some(record), why)).ok()?;
        let summary =
            self.source.message.clone().unwrap_or_else(|| "a rule of your own matches it".to_owned());
        let evidence = format!(
            "this is true of it: {}",
            self.source.expression.split_whitespace().collect::<Vec<_>>().join(" ")
        );
        let verdict = holds.then(|| policy_verdict(self.rule, summary, record).with_evidence([evidence]))?;
        Some(
            match graph
                .inventory
                .blind_spots()
                .first()
                .filter(|_| self.cost.reads("users") || self.cost.reads("owners"))
            {
                Some(spot) => verdict.with_doubt(
                    Reason::BlindSpot,
                    format!("{} were not read, and may use or own it", spot.resource),
                ),
                None => verdict,
            },
        )
    }

    fn holds(&self, graph: &Graph, record: &Record) -> Result<bool, String> {
        let inputs = Inputs::new(graph, record, |name| self.cost.reads(name))?;
        self.cost.check_with(inputs.longest_list)?;
        match self.program.eval(&inputs.variables) {
            Value::Bool(holds) => Ok(holds),
            Value::Error(error) => Err(format!("its expression failed: {error}")),
            _ => Err("its expression gave no bool".to_owned()),
        }
    }
}

impl std::fmt::Debug for CustomRule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.source.fmt(f)
    }
}
