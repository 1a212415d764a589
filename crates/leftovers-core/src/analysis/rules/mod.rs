//! The rules. Each is one file with its definition and its check, beside the Markdown that documents it.

pub(crate) mod custom;
pub(crate) mod definition;

mod abandoned_crd;
mod dangling_binding;
mod dead_backend;
mod dead_driver;
mod dead_mark;
mod dead_policy;
mod dead_reference;
pub(crate) mod dropped;
mod expired;
mod helm_hooks;
mod lost_namespace;
mod missing_owner;
mod orphaned_endpoints;
mod orphaned_volume;
mod removed_operator;
mod retired_version;
mod stale_lock;
mod stranded;
mod stuck_finalizer;
mod stuck_release;
mod superseded_config;
mod unused;

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::context::Context;
use super::verdict::{Confidence, NoVerdict};
use crate::reasons::{Doubt, DoubtCode};
use custom::CustomRule;
use definition::{AppliesTo, Basis, Check, Checker, Definition, Highest, Phase};

/// The built-in rules, in the order of the manual.
const BUILT_IN: &[Definition] = &[
    stale_lock::RULE,
    superseded_config::RULE,
    missing_owner::RULE,
    dead_backend::RULE,
    dead_policy::RULE,
    dead_reference::RULE,
    dead_driver::RULE,
    dead_mark::RULE,
    dangling_binding::RULE,
    orphaned_endpoints::RULE,
    stranded::RULE,
    stuck_finalizer::RULE,
    stuck_release::RULE,
    lost_namespace::RULE,
    orphaned_volume::RULE,
    abandoned_crd::RULE,
    removed_operator::RULE,
    dropped::RULE,
    retired_version::RULE,
    expired::RULE,
    unused::RULE,
];

/// A rule, by its name.
///
/// ```
/// use leftovers_core::analysis::{Basis, Rule};
///
/// let rule: Rule = "dead-backend".parse()?;
/// assert!(Rule::ALL.contains(&rule));
/// assert_eq!(rule.basis(), Basis::DeadLink);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Rule(pub(crate) &'static str);

impl Rule {
    pub(crate) const DROPPED: Self = Self(dropped::RULE.id);
    pub(crate) const SUPERSEDED_CONFIG: Self = Self(superseded_config::RULE.id);

    pub const LOST_NAMESPACE: Self = Self(lost_namespace::RULE.id);
    pub const RETIRED_VERSION: Self = Self(retired_version::RULE.id);

    /// The built-in rules.
    pub const ALL: &[Self] = &{
        let (mut all, mut next) = ([Self(""); BUILT_IN.len()], 0);
        while next < all.len() {
            all[next] = Self(BUILT_IN[next].id);
            next += 1;
        }
        all
    };

    fn definition(self) -> &'static Definition {
        BUILT_IN.iter().find(|definition| definition.id == self.0).unwrap_or(&custom::RULE)
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// Markdown: a line of summary, then meaning, evidence and limits.
    pub fn doc(self) -> &'static str {
        self.definition().doc
    }

    pub fn summary(self) -> &'static str {
        self.doc().lines().next().unwrap_or_default()
    }

    pub fn basis(self) -> Basis {
        self.definition().basis
    }

    pub(crate) fn is_custom(self) -> bool {
        !Self::ALL.contains(&self)
    }

    pub(crate) fn rank(self) -> u8 {
        self.definition().rank
    }

    pub(crate) fn phase(self) -> Phase {
        self.definition().phase
    }

    pub(crate) fn highest_confidence(self) -> Confidence {
        match self.definition().highest {
            Highest::Certain => Confidence::Certain,
            Highest::Likely(_) => Confidence::Likely,
            Highest::Hint(_) => Confidence::Hint,
        }
    }

    /// The doubt that every one of its findings has.
    pub(crate) fn standing_doubt(self) -> Option<Doubt> {
        match self.definition().highest {
            Highest::Certain => None,
            Highest::Likely(why) | Highest::Hint(why) => Some(DoubtCode::Rule.about(self).with(why)),
        }
    }

    /// Its check, for one reading. That of a custom rule is among `custom_rules`.
    pub(crate) fn checker<'c>(self, context: Context<'c, '_>, custom_rules: &'c [CustomRule]) -> Checker<'c> {
        let Definition { applies_to, check, .. } = *self.definition();
        let check: Checker = match check {
            Check::Each(check) => Box::new(move |record| check(context, record)),
            Check::Prepared(prepare) => prepare(context),
            Check::Configured => match custom_rules.iter().find(|custom| custom.name == self.0) {
                Some(custom) => Box::new(move |record| custom.check(context, record)),
                None => Box::new(|_| Err(NoVerdict::NotApplicable)),
            },
        };
        let standing_doubt = self.standing_doubt();
        Box::new(move |record| {
            let applies = match applies_to {
                AppliesTo::Kinds(kinds) => record.is_any(kinds),
                AppliesTo::AnyKind => true,
                AppliesTo::Terminating => record.deleted.is_some(),
            };
            let mut verdict = if applies { check(record) } else { Err(NoVerdict::NotApplicable) }?;
            verdict.doubts.splice(..0, standing_doubt.clone());
            Ok(verdict)
        })
    }
}

impl Ord for Rule {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |rule: &Self| (rule.rank(), rule.0);
        if self == other { Ordering::Equal } else { rank(self).cmp(&rank(other)) }
    }
}

impl PartialOrd for Rule {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no rule is named `{0}`")]
pub struct UnknownRule(String);

impl FromStr for Rule {
    type Err = UnknownRule;

    /// Any other well-formed name is taken for a custom rule. [`Settings::check`](crate::analysis::Settings::check) tells.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        // Names come only from flags and the configuration, and so live as long as the program anyway.
        let custom =
            || (!name.is_empty() && name.chars().all(is_legal)).then(|| Self(name.to_owned().leak()));
        let built_in = Self::ALL.iter().copied().find(|rule| rule.0 == name);
        built_in.or_else(custom).ok_or_else(|| UnknownRule(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_rules_share_a_rank() {
        let ranks: HashSet<_> = BUILT_IN.iter().chain([&custom::RULE]).map(|rule| rule.rank).collect();
        assert_eq!(ranks.len(), BUILT_IN.len() + 1);
    }

    #[test]
    fn only_a_direct_rule_can_be_certain() {
        let mut certain = Rule::ALL.iter().filter(|rule| rule.highest_confidence() == Confidence::Certain);
        assert!(certain.all(|rule| rule.phase() == Phase::Direct));
    }
}
