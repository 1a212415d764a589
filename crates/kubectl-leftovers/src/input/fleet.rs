//! A reading of several contexts' clusters. Fields of its report may be added, but never changed or removed.

use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result, bail};
use leftovers_core::analysis::{Settings, Warning};
use leftovers_core::inventory::{BlindSpot, Inventory};
use leftovers_core::report::{Finding, Report};
use serde::Serialize;

use super::source::cannot_read;
use crate::args::ConnectionFlags;
use crate::render::{self, count};
use crate::terminal::{self, ProgressBar};

const CLUSTERS_AT_ONCE: usize = 8;

type Judge<'a, T> = &'a (dyn Fn(&Inventory, &ConnectionFlags) -> T + Sync);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fleet<T> {
    api_version: &'static str,
    kind: &'static str,
    /// By the name of their context.
    clusters: Vec<Member<T>>,
}

#[derive(Serialize)]
struct Member<T> {
    context: String,
    #[serde(flatten)]
    answer: Answer<T>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Answer<T> {
    Report(T),
    Error(String),
}

impl<T: Send> Fleet<T> {
    /// Fails only if no cluster can be read. `kind` is that of the document.
    pub(crate) fn read(
        kind: &'static str,
        contexts: Vec<String>,
        flags: &ConnectionFlags,
        settings: &Settings,
        namespace: Option<&str>,
        judge: Judge<T>,
    ) -> Result<Self> {
        let bar = ProgressBar::counting("clusters", contexts.len());
        let waiting = Mutex::new(contexts);
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let read = |context: String| {
            let report = read_one(&flags.in_context(&context), settings, namespace, judge);
            bar.advance();
            let answer =
                report.map_or_else(|error| Answer::Error(render::error_line(&error)), Answer::Report);
            Member { context, answer }
        };
        // Threads, since a credential plugin blocks the one that runs it.
        let members = thread::scope(|threads| {
            let workers = [(); CLUSTERS_AT_ONCE]
                .map(|()| threads.spawn(|| std::iter::from_fn(next).map(read).collect::<Vec<_>>()));
            workers.into_iter().map(|worker| worker.join().ok()).collect::<Option<Vec<_>>>()
        });
        drop(bar);
        let mut clusters: Vec<_> = members.context("a scan crashed")?.into_iter().flatten().collect();
        clusters.sort_by(|a, b| a.context.cmp(&b.context));

        let fleet = Self { api_version: "leftovers/v1", kind, clusters };
        if fleet.reports().next().is_none() {
            terminal::warn_of_blind_spots(&fleet.blind_spots(|_| &[]));
            bail!("no cluster could be read, of {}", count(fleet.clusters.len(), "context"));
        }
        Ok(fleet)
    }

    /// Each context, with its report or why there is none.
    pub(crate) fn answers(&self) -> impl Iterator<Item = (&str, Result<&T, &str>)> {
        self.clusters.iter().map(|Member { context, answer }| match answer {
            Answer::Report(report) => (context.as_str(), Ok(report)),
            Answer::Error(error) => (context.as_str(), Err(error.as_str())),
        })
    }

    pub(crate) fn reports(&self) -> impl Iterator<Item = (&str, &T)> {
        self.answers().filter_map(|(context, answer)| Some((context, answer.ok()?)))
    }

    /// Those `of` each report, named after its context. A cluster that was not read is one too.
    pub(crate) fn blind_spots(&self, of: impl Fn(&T) -> &[BlindSpot]) -> Vec<BlindSpot> {
        let spots = |(context, answer): (&str, Result<&T, &str>)| match answer {
            Err(error) => vec![BlindSpot::new(format!("context {context}"), error.to_owned())],
            Ok(report) => {
                let within = |spot: &BlindSpot| {
                    let mut own = spot.clone();
                    own.resource = format!("{context}: {}", spot.resource);
                    own
                };
                of(report).iter().map(within).collect()
            }
        };
        self.answers().flat_map(spots).collect()
    }
}

impl Fleet<Report> {
    /// One report, whose groups are named after their contexts.
    pub(crate) fn merged(&self) -> Report {
        let mut all = Report::new(Vec::new(), self.blind_spots(|report| &report.blind_spots), Vec::new());
        for (context, report) in self.reports() {
            let Report { findings, set_aside, stuck_namespaces, warnings, overviews, .. } = report;
            all.stuck_namespaces.extend_from_slice(stuck_namespaces);
            all.overviews.extend_from_slice(overviews);
            all.outages.extend_from_slice(&report.outages);
            all.set_aside.accepted.extend_from_slice(&set_aside.accepted);
            all.set_aside.excluded += set_aside.excluded;
            let within =
                |found: &Finding| Finding { owner: format!("{context}: {}", found.owner), ..found.clone() };
            all.findings.extend(findings.iter().map(within));
            let within =
                |own: &Warning| Warning { message: format!("{} (in {context})", own.message), ..own.clone() };
            all.warnings.extend(warnings.iter().map(within));
        }
        // One baseline serves the whole fleet, so an entry is needed while any cluster may need it.
        let is_unmatched = |entry: &&String| {
            self.answers()
                .all(|(_, answer)| answer.is_ok_and(|own| own.set_aside.unmatched_entries.contains(entry)))
        };
        let of_first = self.reports().take(1).flat_map(|(_, report)| &report.set_aside.unmatched_entries);
        all.set_aside.unmatched_entries = of_first.filter(is_unmatched).cloned().collect();
        all
    }
}

fn read_one<T>(
    connection: &ConnectionFlags,
    settings: &Settings,
    namespace: Option<&str>,
    judge: Judge<T>,
) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut cluster = connection.open().await?;
        cluster.prefer_namespace(namespace);
        let inventory = cluster.read(settings, |_| {}).await.with_context(|| cannot_read(&cluster))?;
        terminal::warn_of_deep_objects(inventory.catalog());
        Ok(judge(&inventory, connection))
    })
}
