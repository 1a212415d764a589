//! Type checking for the values of an object, whose types are known only when the rule runs.
//!
//! Every overload of a function fits such a value, and `cel-core` then takes the type of the last one for the result.
//! That makes it refuse `labels['app'].startsWith('a')`. The result must be of unknown type too.

use cel_core::types::{FunctionDecl, OverloadDecl};
use cel_core::{CelType, Env};

/// Adds last overloads that fit only where an argument is of unknown type. They serve the checker, and never run.
pub(super) fn for_checking(environment: Env) -> Env {
    let additions: Vec<_> = environment.functions().values().map(unknown_results).collect();
    additions.into_iter().fold(environment, Env::with_function)
}

fn unknown_results(function: &FunctionDecl) -> FunctionDecl {
    let is_ambiguous = |overload: &&OverloadDecl| {
        let is_generic = !overload.type_params.is_empty() && overload.result != CelType::Bool;
        is_generic || function.overloads.iter().any(|other| other.result != overload.result)
    };
    let mut addition = FunctionDecl::new(&function.name);
    for overload in function.overloads.iter().filter(is_ambiguous) {
        for place in 0..overload.params.len() {
            let mut params = overload.params.clone();
            // No expression has this type, so only a value of unknown type passes for it.
            params[place] = CelType::Message("unknown".into());
            addition.overloads.push(OverloadDecl { params, result: CelType::Dyn, ..overload.clone() });
        }
    }
    addition
}
