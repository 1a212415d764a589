//! From the text of an error to the objects that it is about, and what is wrong with them.

use std::collections::BTreeSet;

use super::outages::Outage;
use crate::analysis::{Analysis, Scope};
use crate::graph::owners::helm::revisions;
use crate::manifests::{Cure, Problem};
use crate::model::kinds::{API_SERVICE, CRD};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};
use crate::tools::helm::{self, Release};
use crate::upgrades::retired;

#[derive(Debug)]
pub struct Diagnosis {
    /// What sort of error it is. `None` if it is of no sort that is known.
    pub topic: Option<&'static str>,
    /// What is wrong now with the objects that it is about. The first is the one to act on.
    pub problems: Vec<Problem>,
    /// All of the cluster's, if the error led to no problem.
    pub outages: Vec<Outage>,
}

/// An error, with its line breaks and the escapes of a log taken out.
struct Message(String);

impl Message {
    fn has(&self, words: &str) -> bool {
        self.0.contains(words)
    }

    /// Whether `name` comes after `words`, in quotes of either kind.
    fn quotes(&self, words: &str, name: &str) -> bool {
        ['"', '\''].iter().any(|quote| self.has(&format!("{words}{quote}{name}{quote}")))
    }

    /// Whether it has `name`, and not only as a part of a longer one.
    fn names(&self, name: &str) -> bool {
        self.0
            .split(|c: char| !c.is_alphanumeric() && !"./-_".contains(c))
            .any(|word| word.trim_end_matches('.') == name)
    }
}

struct Topic {
    name: &'static str,
    /// An error of this sort has one of these.
    phrases: &'static [&'static str],
    problems: fn(&Analysis, &Message) -> Vec<Problem>,
}

/// The most particular come first, since Helm and the namespace controller quote other errors in their own.
const TOPICS: [Topic; 10] = [
    Topic { name: "an admission webhook", phrases: &["failed calling webhook"], problems: webhooks },
    Topic { name: "a conversion webhook", phrases: &["conversion webhook for"], problems: conversions },
    Topic { name: "an admission policy", phrases: &["AdmissionPolicy '"], problems: policies },
    Topic {
        name: "an aggregated API",
        phrases: &[
            "complete list of server APIs",
            "couldn't get resource list for",
            "unable to handle the request",
            "stale GroupVersion discovery",
            "Metrics API not available",
        ],
        problems: api_services,
    },
    Topic {
        name: "an object that is terminating",
        phrases: &["is being terminated", "definition is terminating", "object is being deleted"],
        problems: terminating,
    },
    Topic {
        name: "a retired API version",
        phrases: &["storedVersions", "invalid group/version"],
        problems: stored_versions,
    },
    Topic { name: "a taint", phrases: &["untolerated taint", "had taint"], problems: taints },
    Topic {
        name: "an object that Helm will not adopt",
        phrases: &["invalid ownership metadata"],
        problems: unadoptable,
    },
    Topic {
        name: "a Helm release that is stuck",
        phrases: &[
            "another operation (install/upgrade/rollback)",
            "has no deployed releases",
            "name that is still in use",
        ],
        problems: stuck_releases,
    },
    Topic {
        name: "a kind that is not served",
        phrases: &["no matches for kind"],
        problems: retired_releases,
    },
];

impl<'a> Analysis<'a> {
    pub fn diagnose(&self, error: &str, scope: &Scope) -> Diagnosis {
        let message = Message(error.replace('\\', "").split_whitespace().collect::<Vec<_>>().join(" "));
        let topics = || TOPICS.iter().filter(|topic| topic.phrases.iter().any(|phrase| message.has(phrase)));
        let is_in_scope = |problem: &Problem| {
            let namespace = problem.object.key().namespace;
            namespace.is_empty() || scope.covers_namespace(&namespace)
        };
        let problems: Vec<_> =
            topics().flat_map(|topic| (topic.problems)(self, &message)).filter(is_in_scope).collect();
        let outages = if problems.is_empty() { self.outages(scope) } else { Vec::new() };
        Diagnosis { topic: topics().next().map(|topic| topic.name), problems, outages }
    }

    /// The configurations that have a webhook of this name.
    pub fn with_webhook(&self, name: &str) -> Vec<&'a Record> {
        self.inventory().records().iter().filter(|record| has_webhook(record, |own| own == name)).collect()
    }

    /// What is wrong with each Helm release of this name.
    pub fn diagnose_release(&self, name: &str, scope: &Scope) -> Vec<Problem> {
        self.problems_of_releases(|release| {
            release.name == name && scope.covers_namespace(&release.record.key.namespace)
        })
    }

    fn problems_of_releases(&self, is_meant: impl Fn(Release) -> bool) -> Vec<Problem> {
        let ids: BTreeSet<_> =
            revisions(self.inventory()).filter(|release| is_meant(*release)).map(Release::id).collect();
        ids.into_iter().flat_map(|(namespace, name)| self.release_problems(namespace, name)).collect()
    }

    fn outages_among(&self, is_meant: impl Fn(&Record) -> bool) -> Vec<Problem> {
        let problem = |record| {
            self.outage_of(record, &Scope::default())
                .map(|outage| Problem::new(record, outage.message, outage.cure))
        };
        self.inventory().records().iter().filter(|record| is_meant(record)).filter_map(problem).collect()
    }
}

fn has_webhook(record: &Record, is_meant: impl Fn(&str) -> bool) -> bool {
    matches!(&record.facts, Facts::Backends(all) if all.entries.iter().any(|entry| !entry.name.is_empty() && is_meant(&entry.name)))
}

fn webhooks(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    analysis
        .outages_among(|record| has_webhook(record, |name| message.quotes("failed calling webhook ", name)))
}

fn conversions(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    analysis.outages_among(|record| {
        matches!(&record.facts, Facts::Crd(crd) if message.has(&format!("for {}/", crd.defines.group)) && message.has(&format!("Kind={} ", crd.defines.kind)))
    })
}

fn policies(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    analysis.outages_among(|record| matches!(&record.facts, Facts::PolicyBinding(binding) if message.quotes("Policy ", &binding.policy.name)))
}

/// Some of these errors name no API, and then any that fails may be meant.
fn api_services(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    let is_named = |record: &Record| message.has(record.key.served_group());
    let named = analysis.outages_among(|record| record.is(&API_SERVICE) && is_named(record));
    if named.is_empty() { analysis.outages_among(|record| record.is(&API_SERVICE)) } else { named }
}

fn terminating(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    let is_named = |record: &Record| match &record.facts {
        Facts::Namespace { .. } if message.has(&format!("namespace {} because", record.key.name)) => true,
        Facts::Crd(_) if message.has("definition is terminating") => true,
        _ => {
            message.has("object is being deleted")
                && message.has(&format!("\"{}\" already exists", record.key.name))
        }
    };
    let problem = |record| {
        let causes = analysis.causes(record);
        let cause = causes.iter().min_by_key(|cause| !cause.remedy.is_proven());
        let can_act = cause.is_none_or(|cause| cause.remedy.is_proven());
        let why = cause.map(|cause| format!(": {}", cause.why)).unwrap_or_default();
        Problem::new(
            record,
            format!("it is Terminating{why}"),
            if can_act { Cure::Unstick } else { Cure::Explain(record.key.clone()) },
        )
    };
    analysis
        .inventory()
        .records()
        .iter()
        .filter(|record| record.is_terminating() && is_named(record))
        .map(problem)
        .collect()
}

fn stored_versions(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    let problem = |record: &Record| {
        let Facts::Crd(crd) = &record.facts else { return None };
        let is_named =
            message.names(&record.key.name) || message.has(&format!("group/version: {}/", crd.defines.group));
        let (patch, _) = retired::migration(analysis.inventory(), crd).filter(|_| is_named)?;
        Some(Problem::new(record, format!("it still records {patch}"), analysis.retire_or_explain(record)))
    };
    analysis.inventory().of_kind(&CRD).iter().filter_map(problem).collect()
}

/// Newer schedulers do not say which taint it is.
fn taints(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    analysis.outages_among(|record| {
        matches!(&record.facts, Facts::Node(node) if !message.has("taint {") || node.taints.iter().any(|key| message.names(key)))
    })
}

fn unadoptable(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    let problem = |record: &Record| {
        let ObjectKey { kind, namespace, name } = &record.key;
        message.has(&format!("{} {name:?} in namespace {namespace:?} exists", kind.kind)).then(|| {
            // Helm says what each of its marks must be.
            let wanted = |mark: &str| {
                let said = message.0.split_once(&format!("{mark:?}"))?.1.split_once("must")?.1;
                said.split('"').nth(1)
            };
            let marked = helm::marked_release(record);
            let release = wanted(helm::RELEASE_NAME).or(marked.map(|(_, name)| name));
            let home = wanted(helm::RELEASE_NAMESPACE).or(marked.map(|(namespace, _)| namespace));
            Some(analysis.refusal_to_adopt(home?, release?, record))
        })?
    };
    analysis.inventory().records().iter().filter_map(problem).collect()
}

fn stuck_releases(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    let is_named = |release: Release| !message.has("has no deployed") || message.quotes("", release.name);
    analysis.problems_of_releases(|release| helm::is_under_way(release.status()) && is_named(release))
}

fn retired_releases(analysis: &Analysis, message: &Message) -> Vec<Problem> {
    analysis.problems_of_releases(|release| {
        let mut entries = release.record.applied_list().into_iter().flat_map(|list| &list.entries);
        entries.any(|entry| message.quotes("no matches for kind ", &entry.key.kind.kind))
    })
}
