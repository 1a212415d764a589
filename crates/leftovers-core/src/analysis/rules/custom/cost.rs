//! How much work an expression can be. CEL always ends, but loops within loops multiply.

use std::collections::BTreeSet;

use cel_core::{Expr, SpannedExpr};

use super::syntax::parts_of;

const LONGEST_EXPRESSION: usize = 2000;
const DEEPEST_NESTING: usize = 32;
/// Each loop or binding can double a string.
const MOST_LOOPS: usize = 10;
const MOST_STEPS: u64 = 1_000_000;
/// What a list is taken to hold when the rule is loaded. Each object is checked again with its own longest.
const ASSUMED_LENGTH: usize = 100;

#[derive(Clone, Debug, Default)]
pub(super) struct Cost {
    /// The steps outside any loop over a list of unknown length, those within one, within two, and so on.
    steps: Vec<u64>,
    loops: usize,
    names: BTreeSet<String>,
}

/// Before parsing, which recurses.
pub(super) fn check_size(expression: &str) -> Result<(), String> {
    let depths = expression.chars().scan(0_usize, |depth, c| {
        *depth = (*depth + usize::from("([{".contains(c))).saturating_sub(usize::from(")]}".contains(c)));
        Some(*depth)
    });
    if expression.len() > LONGEST_EXPRESSION || depths.max() > Some(DEEPEST_NESTING) {
        return Err(format!(
            "an expression may have {LONGEST_EXPRESSION} bytes, and brackets {DEEPEST_NESTING} deep"
        ));
    }
    Ok(())
}

impl Cost {
    pub(super) fn of(expression: &SpannedExpr) -> Result<Self, String> {
        let mut cost = Self::default();
        cost.add(expression, 0, 1);
        if cost.loops > MOST_LOOPS {
            return Err(format!("an expression may have {MOST_LOOPS} loops and bindings"));
        }
        cost.check_with(ASSUMED_LENGTH).map(|()| cost)
    }

    pub(super) fn reads(&self, variable: &str) -> bool {
        self.names.contains(variable)
    }

    pub(super) fn check_with(&self, length: usize) -> Result<(), String> {
        let total = self
            .steps
            .iter()
            .rev()
            .fold(0_u64, |inner, steps| inner.saturating_mul(length as u64).saturating_add(*steps));
        if total > MOST_STEPS {
            return Err(format!("it is too costly: over {MOST_STEPS} steps with lists of {length} entries"));
        }
        Ok(())
    }

    /// `times` is how often loops over literal lists repeat it.
    fn add(&mut self, expression: &SpannedExpr, depth: usize, times: u64) {
        self.steps.resize(self.steps.len().max(depth + 1), 0);
        self.steps[depth] = self.steps[depth].saturating_add(times);
        let parts: Vec<&SpannedExpr> = match &expression.node {
            Expr::Ident(name) | Expr::RootIdent(name) => {
                self.names.insert(name.clone());
                Vec::new()
            }
            Expr::Bind { .. } => {
                self.loops += 1;
                parts_of(expression)
            }
            Expr::Comprehension(each) => {
                self.loops += 1;
                let (depth, times) = match &each.iter_range.node {
                    Expr::List(items) => (depth, times.saturating_mul(items.len() as u64)),
                    _ => (depth + 1, times),
                };
                self.add(&each.loop_condition, depth, times);
                self.add(&each.loop_step, depth, times);
                vec![&each.iter_range, &each.accu_init, &each.result]
            }
            _ => parts_of(expression),
        };
        for part in parts {
            self.add(part, depth, times);
        }
    }
}
