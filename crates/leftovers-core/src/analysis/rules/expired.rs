use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::list::Rule;
use crate::analysis::opt_in::{OptInOutput, policy_verdict};
use crate::analysis::verdict::Verdict;
use crate::graph::Graph;
use crate::model::Record;

pub(crate) const ANNOTATIONS: [&str; 2] = ["janitor/ttl", "janitor/expires"];

pub(crate) fn check(graph: &Graph, record: &Record, output: &mut OptInOutput) -> Option<Verdict> {
    let (expiry, mark) =
        expiry(graph, record).map_err(|fault| output.warn(Rule::Expired, Some(record), fault)).ok()??;
    if expiry > graph.inventory.now() {
        output.expect_change(expiry);
        return None;
    }
    Some(
        policy_verdict(Rule::Expired, format!("it expired at {expiry}"), record)
            .with_evidence([format!("it is annotated {mark}")]),
    )
}

/// The earlier of the times that its annotations give, with that annotation.
fn expiry(graph: &Graph, record: &Record) -> Result<Option<(Timestamp, String)>, String> {
    // A Deployment copies its annotations to its ReplicaSets.
    let owners = || record.owner_references.iter().filter_map(|owner| graph.inventory.by_uid(&owner.uid));
    let [ttl, expires] = ANNOTATIONS.map(|key| {
        let own = record.annotations.get(key)?;
        owners().all(|owner| owner.annotations.get(key) != Some(own)).then(|| (own, format!("{key}={own}")))
    });
    if ttl.as_ref().is_some_and(|(text, _)| text.eq_ignore_ascii_case("forever")) {
        return Ok(None);
    }
    let mut times = Vec::new();
    if let Some((text, mark)) = ttl {
        let span = parse_ttl(text)
            .ok_or_else(|| format!("{mark} is ignored; write 90s, 30m, 12h, 7d, 2w or forever"))?;
        times.extend(
            record.created.and_then(|created| created.time().checked_add(span).ok()).map(|time| (time, mark)),
        );
    }
    if let Some((text, mark)) = expires {
        let advice = "write 2026-01-31, 2026-01-31T18:00 or 2026-01-31T18:00:00Z";
        times.push((parse_time(text).ok_or_else(|| format!("{mark} is ignored; {advice}"))?, mark));
    }
    Ok(times.into_iter().min())
}

fn parse_ttl(text: &str) -> Option<SignedDuration> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let (number, unit) =
        units.into_iter().find_map(|(letter, unit)| Some((text.strip_suffix(letter)?, unit)))?;
    let number: i64 = number.parse().ok().filter(|_| number.bytes().all(|digit| digit.is_ascii_digit()))?;
    Some(SignedDuration::from_secs(number.saturating_mul(unit)))
}

/// In UTC.
fn parse_time(text: &str) -> Option<Timestamp> {
    // Neither `31-01-26` nor Go's zero time may pass for a day long ago.
    let has_year = text.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year >= "1970");
    let forms = ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M", "%Y-%m-%d"];
    let parsed = forms.into_iter().find_map(|form| strtime::parse(form, text).ok()).filter(|_| has_year)?;
    Some(TimeZone::UTC.to_timestamp(parsed.to_datetime().ok()?).unwrap_or(Timestamp::MAX))
}
