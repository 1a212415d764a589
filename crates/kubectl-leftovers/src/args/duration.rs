//! Durations, as flags take them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// `90s`, `1h30m`, `1d`, or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let span = || text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    let with_units = || Duration::try_from(span()?).ok();
    let seconds = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    seconds.or_else(with_units).ok_or("write a duration such as 30s, 10m, 1h30m or 1d")
}
