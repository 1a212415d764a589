//! What is wrong with a Helm release, whatever is to be installed. `check` and `explain` both ask.

use super::problem::{Cure, Problem};
use crate::analysis::{Analysis, DEFAULT_MIN_AGE};
use crate::graph::owners::helm::revisions;
use crate::model::Record;
use crate::tools::helm::{DEPLOYED, Release, UNINSTALLING, is_under_way};
use crate::upgrades::retired;

impl<'a> Analysis<'a> {
    pub(crate) fn release_problems(&self, namespace: &str, name: &str) -> Vec<Problem> {
        let newest = self.graph().owners.helm_release(namespace, name);
        let stuck =
            newest.filter(|newest| is_under_way(newest.status())).map(|newest| self.stuck_release(newest));
        let retired = self.deployed_record(namespace, name).and_then(|record| {
            let (patch, _) = retired::trimming(self.inventory(), record)?;
            let message = format!("the release {name} lists {patch}, which the cluster does not serve, so Helm cannot upgrade it");
            Some(Problem::new(record, message, self.retire_or_explain(record)))
        });
        stuck.into_iter().chain(retired).collect()
    }

    /// The record from which an upgrade starts.
    pub(super) fn deployed_record(&self, namespace: &str, name: &str) -> Option<&'a Record> {
        let deployed = revisions(self.inventory())
            .filter(|release| release.id() == (namespace, name) && release.status() == DEPLOYED);
        deployed.max_by_key(|release| release.revision()).map(|release| release.record)
    }

    /// For an object that records a retired API version. `clean` leaves an exempt one alone.
    pub(crate) fn retire_or_explain(&self, record: &Record) -> Cure {
        if self.guards().exemption(record).is_none() {
            Cure::RetireVersion
        } else {
            Cure::Explain(record.key.clone())
        }
    }

    /// `clean` takes nothing but findings.
    pub(crate) fn clean_or_explain(&self, record: &Record) -> Cure {
        let is_reported = self.judgements.get(record).is_some_and(|found| self.settings.reports(found.rule));
        if is_reported { Cure::Clean } else { Cure::Explain(record.key.clone()) }
    }

    fn stuck_release(&self, newest: Release) -> Problem {
        let (Release { record, name }, status) = (newest, newest.status());
        let since = newest.under_way_since().map(|time| format!(" since {time}")).unwrap_or_default();
        let message = format!(
            "the release {name} has been {status}{since}, which Helm takes for an operation in progress"
        );
        // A check counts age for nothing, but a client that has only just begun is no fault.
        let is_given_up =
            newest.stuck_from(DEFAULT_MIN_AGE).is_some_and(|time| time <= self.inventory().now());
        if is_given_up && self.clean_or_explain(record) == Cure::Clean {
            return Problem::new(record, message, Cure::Clean);
        }
        let verb =
            if status == UNINSTALLING || newest.revision() == Some(1) { "uninstall" } else { "rollback" };
        let message = format!("{message}; first make sure that no client is still at work");
        Problem::new(record, message, Cure::Helm { verb, release: name.to_owned() })
    }
}
