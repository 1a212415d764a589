//! The opt-in rules. They prove nothing, and run when the proving rules are done, so they change no verdict.
//!
//! `unused` gives hints. `expired` and users' own rules state the administrator's wish.

use jiff::{SignedDuration, Timestamp};

use super::guards;
use super::rules::unused::Hints;
use super::rules::{Rule, expired};
use super::settings::Settings;
use super::verdict::{Doubt, Origin, Reason, Verdict, Verdicts};
use crate::graph::{Graph, Propagation};
use crate::model::kinds::NAMESPACE;
use crate::model::{Position, Record, keep};
use crate::report::Warning;

/// How often a rule that reads the clock is run again.
const TICK: SignedDuration = SignedDuration::from_secs(30);

/// What the opt-in rules have to say besides verdicts.
#[derive(Default)]
pub(crate) struct OptInOutput {
    /// Each with the object that it concerns, if there is one.
    pub(crate) warnings: Vec<(Option<Position>, Warning)>,
    /// When one of them may next find something, though no object changes.
    pub(crate) next_change: Option<Timestamp>,
}

impl OptInOutput {
    pub(crate) fn warn(&mut self, rule: Rule, record: Option<&Record>, message: String) {
        self.warnings.push((
            record.map(|record| record.position),
            Warning { rule, object: record.map(Into::into), message },
        ));
    }

    pub(crate) fn expect_change(&mut self, time: Timestamp) {
        self.next_change = Some(self.next_change.map_or(time, |known| known.min(time)));
    }
}

/// Gives verdicts to objects that have none to report.
pub(crate) fn extend(graph: &Graph, settings: &Settings, verdicts: &mut Verdicts) -> OptInOutput {
    let runs = |rule| settings.runs(rule) && settings.reports(rule);
    let own: Vec<_> = settings.config.custom_rules.iter().filter(|own| runs(own.rule())).collect();
    let (expires, hints) = (runs(Rule::Expired), runs(Rule::Unused).then(|| Hints::new(graph)));
    let mut output = OptInOutput::default();
    if own.is_empty() && !expires && hints.is_none() {
        return output;
    }
    for rule in &own {
        for kind in rule.kinds().iter().filter(|kind| !kind.is_served(graph.inventory.catalog())) {
            output.warn(rule.rule(), None, format!("no kind is named {kind}; write Kind or Kind.group"));
        }
        if rule.reads_the_clock() {
            output.expect_change(graph.inventory.now().saturating_add(TICK).unwrap_or(Timestamp::MAX));
        }
    }

    for record in graph.inventory.records() {
        let is_reported =
            verdicts.get(&record.position).is_some_and(|verdict| settings.reports(verdict.rule));
        if is_reported || guards::exemption(graph, &settings.config.exclude, record).is_some() {
            continue;
        }
        let expired = expires.then(|| expired::check(graph, record, &mut output)).flatten();
        let policy_verdicts =
            expired.into_iter().chain(own.iter().filter_map(|rule| rule.check(graph, record, &mut output)));
        // Of several wishes, one that the controller may act on comes first.
        let policy_verdict = policy_verdicts.min_by_key(|policy_verdict| {
            settings.config.unattended_rule(policy_verdict.rule, &record.key.kind).is_none()
        });
        if let Some(mut verdict) = policy_verdict.or_else(|| hints.as_ref()?.check(record)) {
            verdict.doubts.extend(doubts(graph, settings, record));
            verdicts.insert(record.position, verdict);
        }
    }
    output
}

pub(crate) fn policy_verdict(rule: Rule, summary: String, record: &Record) -> Verdict {
    Verdict::new(rule, summary, namespace_as_origin(record))
        .with_doubts(["it is a wish of the administrator's, not a proof"])
}

pub(crate) fn namespace_as_origin(record: &Record) -> Origin {
    let key = &record.key;
    Origin::Operator(match key.namespace.as_str() {
        "" if record.is(&NAMESPACE) => key.name.to_string(),
        "" => "(cluster-scoped)".to_owned(),
        namespace => namespace.to_owned(),
    })
}

/// That its children are alive is no doubt: they are meant to go with it.
fn doubts<'a>(graph: &Graph<'a>, settings: &Settings, record: &'a Record) -> Vec<Doubt> {
    let cascade = graph.cascade(record, Propagation::Background, |_| true);
    let going = graph.will_go(&[(record, Propagation::Background)]);
    let user =
        graph.users(record).find(|user| settings.counts(*user) && !going.contains(&user.record.position));
    let user =
        user.map(|user| Doubt::new(Reason::InUse, format!("{} {} it", user.record.key, user.via.verb())));
    let kept = cascade.iter().find_map(|child| {
        let message =
            format!("it would take {} along, which is marked {}", child.key, keep::foreign_mark(child)?);
        Some(Doubt::new(Reason::KeepMark, message))
    });
    let unseen = graph.inventory.blind_spots().first().filter(|_| !cascade.is_empty());
    let unseen = unseen.map(|spot| {
        Doubt::new(Reason::BlindSpot, format!("it may hold {}, which were not read", spot.resource))
    });
    guards::doubts(graph, settings, record).into_iter().chain(user).chain(kept).chain(unseen).collect()
}
