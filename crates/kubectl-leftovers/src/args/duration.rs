//! Durations, as flags take them.

use std::time::Duration;

use jiff::SignedDuration;

/// `90s`, `1h30m`, or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_units = || Duration::try_from(text.parse::<SignedDuration>().ok()?).ok();
    let seconds = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    seconds.or_else(with_units).ok_or("write a duration such as 30s, 10m or 1h30m")
}
