//! What `lint` and `check` report: an object, what is wrong, and what to do about it.

use leftovers_core::manifests::{Lint, ManifestRef, Risk};
use leftovers_core::report::Leak;

use super::style::{BOLD, YELLOW};
use super::table::{detail, expired};
use super::text::{Line, count};

pub(crate) struct Advisory<'a> {
    pub(super) check: &'static str,
    pub(super) object: &'a ManifestRef,
    pub(super) message: &'a str,
    pub(super) remedy: &'a str,
    /// That a baseline's entry for it has run out.
    pub(super) lapse: Option<String>,
    /// The heading that it stands under in a terminal, if there is one.
    pub(super) group: Option<&'static str>,
}

impl<'a> Advisory<'a> {
    pub(crate) fn of_risk(Risk { check, object, message, remedy, acceptance_expired }: &'a Risk) -> Self {
        Self {
            check: check.name(),
            object,
            message,
            remedy,
            lapse: acceptance_expired.map(expired),
            group: None,
        }
    }

    pub(crate) fn of_problem(object: &'a ManifestRef, message: &'a str, remedy: &'a str) -> Self {
        Self { check: "problem", object, message, remedy, lapse: None, group: None }
    }

    pub(super) fn of_leak(Leak { phase, object, message, remedy, origin, .. }: &'a Leak) -> Self {
        Self { check: phase.into(), object, message, remedy, lapse: None, group: Some(origin.title()) }
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Line> + use<> {
        let heading =
            Line::styled(YELLOW, &format!("{}: ", self.check)).then_styled(BOLD, &self.object.to_string());
        let lapse = self.lapse.as_ref().map(|lapse| Line::styled(YELLOW, lapse));
        let details = lapse.into_iter().chain([Line::plain(self.message), detail("remedy", self.remedy)]);
        [heading].into_iter().chain(details.map(Line::indented))
    }
}

/// `2 risks; 1 accepted by the baseline`
pub(super) fn totals(lint: &Lint) -> String {
    let accepted = Some(lint.accepted.len()).filter(|number| *number > 0);
    let accepted = accepted.map(|number| format!("; {number} accepted by the baseline")).unwrap_or_default();
    some_or_no(lint.risks.len(), "risk") + &accepted
}

pub(super) fn some_or_no(number: usize, noun: &str) -> String {
    if number == 0 { format!("No {noun}s") } else { count(number, noun) }
}
