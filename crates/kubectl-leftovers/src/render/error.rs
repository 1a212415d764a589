//! Errors as text.

use leftovers_cluster::ApiError;

/// An error with its causes, on one line.
pub(crate) fn error_line(error: &anyhow::Error) -> String {
    // Some libraries repeat their cause in their own message.
    let mut causes: Vec<_> = error.chain().map(ToString::to_string).collect();
    causes.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    let advice = error.chain().find_map(|cause| cause.downcast_ref::<ApiError>()?.advice());
    causes.join(": ") + &advice.map(|advice| format!("; {advice}")).unwrap_or_default()
}
