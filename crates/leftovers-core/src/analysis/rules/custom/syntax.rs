//! Walking the syntax tree of an expression.

use cel_core::types::{Expr, SpannedExpr};

/// The expressions directly within one.
pub(super) fn parts_of(expression: &SpannedExpr) -> Vec<&SpannedExpr> {
    match &expression.node {
        Expr::List(items) => items.iter().map(|item| &item.expr).collect(),
        Expr::Map(entries) => entries.iter().flat_map(|entry| [&entry.key, &entry.value]).collect(),
        Expr::Unary { expr, .. } | Expr::Member { expr, .. } | Expr::MemberTestOnly { expr, .. } => {
            vec![expr]
        }
        Expr::Binary { left, right, .. } => vec![left, right],
        Expr::Ternary { cond, then_expr, else_expr } => vec![cond, then_expr, else_expr],
        Expr::Index { expr, index, .. } => vec![expr, index],
        Expr::Call { expr, args } => args.iter().chain([&**expr]).collect(),
        Expr::Struct { fields, .. } => fields.iter().map(|field| &field.value).collect(),
        Expr::Bind { init, body, .. } => vec![init, body],
        Expr::Comprehension(each) => {
            vec![&each.iter_range, &each.accu_init, &each.loop_condition, &each.loop_step, &each.result]
        }
        _ => Vec::new(),
    }
}
