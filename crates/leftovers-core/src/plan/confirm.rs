//! The check that a second reading still supports a plan.

use std::collections::{HashMap, HashSet};

use super::action::Action;
use super::{LeftOut, Plan};
use crate::report::Finding;

impl Plan {
    /// Keeps the actions that `second`, planned from a later reading, supports unchanged.
    /// The others make up `left_out`. Nothing is ever added: only the first plan was approved.
    #[must_use]
    pub fn confirmed_by(self, second: Self) -> Self {
        let mut again: HashMap<_, _> =
            second.actions.into_iter().map(|action| (action.object.key(), action)).collect();
        let refusals: HashMap<_, _> =
            second.left_out.iter().map(|left| (&left.object.uid, &*left.reason)).collect();
        let mut confirmed = Self { cluster: second.cluster, ..Self::default() };
        for first in self.actions {
            let refusal =
                refusals.get(&first.object.uid).copied().unwrap_or("it is gone, or no longer qualifies");
            let later = again.remove(&first.object.key());
            match later.ok_or(refusal).and_then(|later| first.still_holds(later)) {
                Ok(action) => confirmed.actions.push(action),
                Err(reason) => confirmed.left_out.push(LeftOut::new(first.object, reason)),
            }
        }
        confirmed.leave_out_what_stays_in_use();
        confirmed
    }
}

impl Action {
    fn still_holds(&self, later: Self) -> Result<Self, &'static str> {
        let approved: HashSet<_> =
            self.cascade.iter().chain(&self.may_cascade).map(|dependent| &dependent.uid).collect();
        let weakened = |(was, is): (&Finding, &Finding)| {
            is.rule != was.rule || is.doubts.iter().any(|doubt| !was.doubts.contains(doubt))
        };
        if later.object.uid != self.object.uid {
            Err("it was created anew")
        } else if later.resource_version != self.resource_version && !self.change.is_patch() {
            // An object that is only patched is in use, and so may change.
            Err("it was changed")
        } else if !self.change.is_like(&later.change)
            || self.finding.as_ref().zip(later.finding.as_ref()).is_none_or(weakened)
        {
            Err("the evidence has changed")
        } else if later
            .cascade
            .iter()
            .chain(&later.may_cascade)
            .any(|dependent| !approved.contains(&dependent.uid))
        {
            Err("it has a new dependent")
        } else {
            Ok(later)
        }
    }
}
