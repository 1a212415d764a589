//! The fields of `object` that an expression asks about. A test for a misspelt field is false of every object, and its
//! negation would then report them all.

use cel_core::types::{BinaryOp, Expr, SpannedExpr};
use serde_json::Value;

use super::syntax::parts_of;
use crate::model::Json;

const METADATA: [&str; 14] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "uid",
];

/// The fields from `object` down.
type Path = Vec<String>;

#[derive(Clone, Debug, Default)]
pub(super) struct Fields {
    /// The paths that may be missing with no error, such as those of `has()`.
    tested: Vec<Path>,
    /// Those of `has()` alone, which allows only for the last field to be missing.
    tested_by_has: Vec<Path>,
}

impl Fields {
    /// Fails if it names a field that no object's metadata has.
    pub(super) fn of(expression: &SpannedExpr) -> Result<Self, String> {
        let (mut fields, mut pending) = (Self::default(), vec![expression]);
        while let Some(next) = pending.pop() {
            pending.extend(parts_of(next));
            let Some(path) = path_of(next) else { continue };
            if let [metadata, field, ..] = &path[..]
                && metadata == "metadata"
                && !METADATA.contains(&field.as_str())
            {
                let hint = METADATA.iter().find(|known| is_a_slip_for(field, known));
                let hint = hint.map(|known| format!("; did you mean {known}?")).unwrap_or_default();
                return Err(format!("no object has the field metadata.{field}{hint}"));
            }
            match next.node {
                Expr::MemberTestOnly { .. } => {
                    fields.tested.push(path.clone());
                    fields.tested_by_has.push(path);
                }
                Expr::Binary { .. }
                | Expr::Member { optional: true, .. }
                | Expr::Index { optional: true, .. } => fields.tested.push(path),
                _ => {}
            }
        }
        Ok(fields)
    }

    /// Fails if the expression may hold for `object` only because it asks for the wrong field.
    pub(super) fn check(&self, object: &Value) -> Result<(), String> {
        for path in &self.tested {
            let Some((depth, parent)) = first_missing(object, path) else { continue };
            let (missing, name) = (&path[..=depth], &path[depth]);
            if let Some((other, _)) = parent
                .fields()
                .find(|(other, _)| is_a_slip_for(name, other) && !self.tests(&path[..depth], other))
            {
                return Err(format!(
                    "its expression asks for {}, and the object has {other} there",
                    missing.join(".")
                ));
            }
            let may_be_missing = matches!(missing, [metadata, _] if metadata == "metadata")
                || self.tests(&path[..depth], name);
            if !may_be_missing && self.tested_by_has.contains(path) {
                return Err(format!(
                    "its expression failed: the object has no {0}; test has(object.{0}) first",
                    missing.join(".")
                ));
            }
        }
        Ok(())
    }

    fn tests(&self, parent: &[String], field: &str) -> bool {
        self.tested
            .iter()
            .any(|path| path.split_last().is_some_and(|(last, rest)| last == field && rest == parent))
    }
}

/// The path that an expression reads or tests, if it starts at `object` and names each field outright.
fn path_of(expression: &SpannedExpr) -> Option<Path> {
    let (parent, field) = match &expression.node {
        Expr::Ident(name) | Expr::RootIdent(name) => return (name == "object").then(Vec::new),
        Expr::Member { expr, field, .. } | Expr::MemberTestOnly { expr, field } => (expr, field),
        Expr::Index { expr, index: key, .. } | Expr::Binary { op: BinaryOp::In, left: key, right: expr } => {
            let Expr::String(field) = &key.node else { return None };
            (expr, field)
        }
        _ => return None,
    };
    Some([path_of(parent)?, vec![field.clone()]].concat())
}

/// The place in `path` of the first field that `object` lacks, with the value that lacks it.
fn first_missing<'v>(object: &'v Value, path: &[String]) -> Option<(usize, &'v Value)> {
    let mut parent = object;
    for (depth, field) in path.iter().enumerate() {
        match parent.get(field) {
            Some(child) => parent = child,
            None => return (!parent.is_array()).then_some((depth, parent)),
        }
    }
    None
}

/// Whether two names differ by their case, or by a letter or two.
fn is_a_slip_for(written: &str, known: &str) -> bool {
    let allowed = match known.len() {
        ..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    strsim::damerau_levenshtein(&written.to_lowercase(), &known.to_lowercase()) <= allowed
}
