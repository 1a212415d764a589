//! Why a terminating object is still there. `explain` shows these causes, and `unstick` acts on them.

use super::engine::Analysis;
use crate::graph::Needed;
use crate::graph::backends::DeadBackend;
use crate::installations::Finalizing;
use crate::model::kinds::{API_SERVICE, CRD, MUTATING_WEBHOOKS, NAMESPACE, POD, VALIDATING_WEBHOOKS};
use crate::model::record::backends::Backend;
use crate::model::record::facts::Facts;
use crate::model::record::workload::Activity;
use crate::model::{ObjectKey, Record, foreign_finalizers};

pub(crate) struct Cause<'a> {
    pub(crate) record: &'a Record,
    pub(crate) why: String,
    pub(crate) remedy: Remedy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    /// The object is dead as a whole.
    Delete,
    /// This webhook is dead, and others of its configuration are not.
    RemoveWebhook(String),
    /// No controller is left to lift this finalizer.
    Lift(String),
    /// The controller of this finalizer exists, or may. One that is ready may yet act.
    Drop { finalizer: String, is_ready: bool },
    /// Something that exists has to work again.
    Repair,
    /// Kubernetes is at it.
    Wait,
}

impl Remedy {
    /// Whether the cause is proven dead, so that naming the stuck object is consent enough.
    pub(crate) fn is_proven(&self) -> bool {
        matches!(self, Self::Delete | Self::RemoveWebhook(_) | Self::Lift(_))
    }

    pub(crate) fn may_be_needless(&self) -> bool {
        matches!(self, Self::Wait | Self::Drop { is_ready: true, .. })
    }
}

impl<'a> Analysis<'a> {
    /// Those that hold it now, and those that will once these are gone. None, unless it is terminating.
    pub(crate) fn causes(&self, terminating: &'a Record) -> Vec<Cause<'a>> {
        if terminating.deleted.is_none() {
            return Vec::new();
        }
        let graph = self.graph();
        let awaited = graph.awaited_by(terminating);
        let (mut writes, mut reported) = (graph.writes_to_remove(&awaited), &[][..]);
        if let Facts::Namespace { obstacles } = &terminating.facts {
            reported = obstacles;
        }
        let namespaces: Vec<_> = awaited.iter().copied().filter(|record| record.is(&NAMESPACE)).collect();
        let discovery = if namespaces.is_empty() { Vec::new() } else { self.failing_api_services() };
        let dead = discovery.iter().filter(|cause| cause.remedy.is_proven());
        writes.extend(dead.filter_map(|cause| graph.write(cause.record, "DELETE", "")));

        // A policy is also asked about the removal of a dead webhook.
        let webhooks = self.failing_webhooks(&writes, reported);
        let dead = webhooks.iter().filter(|cause| cause.remedy.is_proven());
        let operation = |cause: &Cause| if cause.remedy == Remedy::Delete { "DELETE" } else { "UPDATE" };
        writes.extend(dead.filter_map(|cause| graph.write(cause.record, operation(cause), "")));
        let mut causes: Vec<_> = webhooks.into_iter().chain(self.denying_policies(&writes)).collect();
        causes.extend(discovery);
        causes.extend(self.failing_conversions(terminating));
        causes.extend(awaited.iter().flat_map(|record| self.finalizers_of(record)));
        let quote = |message| Cause {
            record: terminating,
            why: format!("Kubernetes says: {message}"),
            remedy: Remedy::Wait,
        };
        causes.extend(reported.iter().map(quote));
        causes
    }

    /// The webhooks and policies that refuse any of `writes`.
    pub(crate) fn refusing_admission(&self, writes: &[Needed]) -> Vec<Cause<'a>> {
        self.failing_webhooks(writes, &[]).into_iter().chain(self.denying_policies(writes)).collect()
    }

    fn failing_api_services(&self) -> Vec<Cause<'a>> {
        let failing =
            self.inventory().of_kind(&API_SERVICE).iter().filter(|record| self.breaks_discovery(record));
        let cause = |record: &'a Record| {
            let (state, remedy) = if let Some((_, dead)) = self.graph().dead_backends(record).first() {
                self.unless_it_runs(record, dead, Remedy::Delete)
            } else {
                let unready = record.facts.uses().into_iter().find_map(|service| self.unready(service));
                (unready.unwrap_or_else(|| "it does not answer".to_owned()), Remedy::Repair)
            };
            Cause {
                record,
                why: format!("{} fails discovery, which a namespace needs to end: {state}", record.key),
                remedy,
            }
        };
        failing.map(cause).collect()
    }

    /// The state of a dead backend, and its remedy. That of an installation which still runs is broken, not left behind.
    fn unless_it_runs(&self, caller: &Record, dead: &DeadBackend, remedy: Remedy) -> (String, Remedy) {
        match self.installations.running_behind(self.graph(), caller, dead.service) {
            Some(running) => (format!("{dead}, but {running}"), Remedy::Repair),
            None => (dead.to_string(), remedy),
        }
    }

    fn unready(&self, service: &ObjectKey) -> Option<String> {
        self.graph()
            .unready_backend(service)
            .map(|workload| format!("{} {}", workload.key, state_of(workload)))
    }

    fn failing_webhooks(&self, writes: &[Needed], reported: &[String]) -> Vec<Cause<'a>> {
        let graph = self.graph();
        let refused_by = |entry: &Backend| {
            // Events and unread kinds are among the contents too, and only the namespace controller knows of those.
            let is_quoted = || {
                let quoted = format!("{:?}", entry.name.as_str());
                entry.matcher.has_rule_for("DELETE")
                    && reported.iter().any(|message| message.contains(&quoted))
            };
            let matched = writes.iter().find(|needed| entry.intercepts(needed.write));
            matched
                .map(ToString::to_string)
                .or_else(|| is_quoted().then(|| "deleting its contents".to_owned()))
        };
        let mut causes = Vec::new();
        for record in self.inventory().of_kinds(&[&MUTATING_WEBHOOKS, &VALIDATING_WEBHOOKS]) {
            let Facts::Backends(backends) = &record.facts else { continue };
            let cause = |entry: &Backend| {
                let refused = refused_by(entry)?;
                let (state, remedy) = match graph.dead_backend(entry) {
                    Ok(dead) if graph.has_only_dead_backends(record) => {
                        self.unless_it_runs(record, &dead, Remedy::Delete)
                    }
                    Ok(dead) => {
                        self.unless_it_runs(record, &dead, Remedy::RemoveWebhook(entry.name.to_string()))
                    }
                    Err(_) => (self.unready(entry.service.as_ref()?)?, Remedy::Repair),
                };
                let why = format!("{} of {} refuses {refused}: {state}", entry.name, record.key);
                Some(Cause { record, why, remedy })
            };
            causes.extend(backends.entries.iter().filter(|entry| entry.fails_closed).filter_map(cause));
        }
        causes
    }

    fn denying_policies(&self, writes: &[Needed]) -> Vec<Cause<'a>> {
        let cause = |record: &'a Record| {
            let denial = self.graph().denial(record).ok()?;
            let denied = writes.iter().find(|needed| denial.matches(needed.write))?;
            Some(Cause {
                record,
                why: format!("{} denies {denied}: {}", record.key, denial.proof),
                remedy: Remedy::Delete,
            })
        };
        let records = self.inventory().records().iter();
        records.filter(|record| matches!(record.facts, Facts::PolicyBinding(_))).filter_map(cause).collect()
    }

    /// Deleting such a CRD would take its instances in every namespace, so it is only named.
    fn failing_conversions(&self, terminating: &Record) -> Vec<Cause<'a>> {
        let inventory = self.inventory();
        let cause = |record: &'a Record| {
            let Facts::Crd(crd) = &record.facts else { return None };
            let is_namespaced = inventory.catalog().resource(&crd.defines)?.namespaced;
            let is_awaited = record.id == terminating.id || (terminating.is(&NAMESPACE) && is_namespaced);
            inventory.why_unknown(&[&crd.defines]).filter(|_| is_awaited)?;
            let dead = self.graph().dead_service(crd.conversion.as_ref()?, None).ok()?;
            let why = format!(
                "the instances of {} cannot be listed, since nothing converts them: {dead}",
                record.key
            );
            Some(Cause { record, why, remedy: Remedy::Repair })
        };
        inventory.of_kind(&CRD).iter().filter_map(cause).collect()
    }

    fn finalizers_of(&self, record: &'a Record) -> Vec<Cause<'a>> {
        let (foreign, is_deleted) = (foreign_finalizers(record), record.deleted.is_some());
        let waits = format!("{} {}", record.key, if is_deleted { "waits" } else { "will wait" });
        if record.is(&POD) && is_deleted && record.finalizers.is_empty() {
            return vec![Cause {
                record,
                why: format!("{waits} for its kubelet to stop it"),
                remedy: Remedy::Wait,
            }];
        }
        let cause = |finalizer: String| {
            let waits = format!("{waits} for the finalizer {finalizer}");
            let (who, remedy) = if foreign.contains(&finalizer) {
                self.who_lifts(record, finalizer)
            } else {
                is_deleted.then(|| ("Kubernetes lifts it".to_owned(), Remedy::Wait))?
            };
            Some(Cause { record, why: format!("{waits}: {who}"), remedy })
        };
        record.finalizers.iter().map(ToString::to_string).filter_map(cause).collect()
    }

    fn who_lifts(&self, record: &Record, finalizer: String) -> (String, Remedy) {
        let (who, is_ready) = match self.installations.finalizing(self.graph(), record, &finalizer) {
            Finalizing::Nobody(proof) => return (proof.to_string(), Remedy::Lift(finalizer)),
            Finalizing::By(workload) => {
                (format!("{} could lift it, and {}", workload.key, state_of(workload)), workload.is_ready())
            }
            Finalizing::PerhapsBy(workload, _) => (
                format!("{} could lift it by wildcard rights, and {}", workload.key, state_of(workload)),
                workload.is_ready(),
            ),
            Finalizing::Outside(reason) => (reason, true),
            Finalizing::Unknown(reason) => (format!("its controller may exist, since {reason}"), true),
        };
        (who, Remedy::Drop { finalizer, is_ready })
    }
}

pub(crate) fn state_of(workload: &Record) -> &'static str {
    match workload.activity() {
        _ if workload.is_ready() => "is ready",
        Activity::Running => "has no ready Pod",
        Activity::Stopped => "is scaled to zero",
        Activity::Finished => "has finished",
    }
}
