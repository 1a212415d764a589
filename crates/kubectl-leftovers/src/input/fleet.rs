//! A scan of every context's cluster. Fields of its report may be added, but never changed or removed.

use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use leftovers_core::{BlindSpot, Finding, Inventory, Report, Settings, Warning};
use serde::Serialize;

use super::source::cannot_read;
use crate::args::ConnectionFlags;
use crate::render::{self, count};
use crate::terminal;

const CLUSTERS_AT_ONCE: usize = 8;

type Judge<'a> = &'a (dyn Fn(&Inventory, &ConnectionFlags) -> Report + Sync);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fleet {
    api_version: &'static str,
    kind: &'static str,
    /// By the name of their context.
    clusters: Vec<Member>,
}

#[derive(Serialize)]
struct Member {
    context: String,
    #[serde(flatten)]
    scan: Scan,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Scan {
    Report(Report),
    Error(String),
}

impl Fleet {
    /// Fails only if no cluster can be read.
    pub(crate) fn scan(
        flags: &ConnectionFlags,
        settings: &Settings,
        namespace: Option<&str>,
        judge: Judge,
    ) -> Result<Self> {
        let connection = flags.connection();
        let overrides = [&connection.context, &connection.cluster, &connection.user];
        ensure!(
            overrides.iter().all(|flag| flag.is_none()),
            "--all-contexts goes with neither --context, --cluster nor --user"
        );
        let waiting = Mutex::new(connection.contexts()?);
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let scan = |context: String| {
            let report = scan_one(&flags.in_context(&context), settings, namespace, judge);
            Member {
                context,
                scan: report.map_or_else(|error| Scan::Error(render::error_line(&error)), Scan::Report),
            }
        };
        // Threads, since a credential plugin blocks the one that runs it.
        let members = thread::scope(|threads| {
            let workers = [(); CLUSTERS_AT_ONCE]
                .map(|()| threads.spawn(|| std::iter::from_fn(next).map(scan).collect::<Vec<_>>()));
            workers.into_iter().map(|worker| worker.join().ok()).collect::<Option<Vec<_>>>()
        });
        let mut clusters: Vec<_> = members.context("a scan crashed")?.into_iter().flatten().collect();
        clusters.sort_by(|a, b| a.context.cmp(&b.context));

        let fleet = Self { api_version: "leftovers/v1", kind: "FleetReport", clusters };
        if fleet.reports().next().is_none() {
            terminal::warn_of_blind_spots(&fleet.merged().blind_spots);
            bail!("no cluster could be read; the kubeconfig has {}", count(fleet.clusters.len(), "context"));
        }
        Ok(fleet)
    }

    /// Each with its context.
    pub(crate) fn reports(&self) -> impl Iterator<Item = (&str, &Report)> {
        self.clusters.iter().filter_map(|member| match &member.scan {
            Scan::Report(report) => Some((member.context.as_str(), report)),
            Scan::Error(_) => None,
        })
    }

    pub(crate) fn summary(&self) -> String {
        format!("Read {} of {}.", self.reports().count(), count(self.clusters.len(), "context"))
    }

    /// One report, whose groups are named after their contexts. A cluster that was not read is a blind spot.
    pub(crate) fn merged(&self) -> Report {
        let mut all = Report::new(Vec::new(), Vec::new(), Vec::new());
        for Member { context, scan } in &self.clusters {
            let within = |name: &str| format!("{context}: {name}");
            match scan {
                Scan::Error(error) => {
                    all.blind_spots.push(BlindSpot::new(format!("context {context}"), error.clone()));
                }
                Scan::Report(Report {
                    findings, stuck_namespaces, blind_spots, warnings, overviews, ..
                }) => {
                    all.stuck_namespaces.extend_from_slice(stuck_namespaces);
                    all.overviews.extend_from_slice(overviews);
                    all.findings.extend(
                        findings.iter().map(|found| Finding { owner: within(&found.owner), ..found.clone() }),
                    );
                    all.blind_spots.extend(
                        blind_spots
                            .iter()
                            .map(|spot| BlindSpot::new(within(&spot.resource), spot.reason.clone())),
                    );
                    all.warnings.extend(warnings.iter().map(|own| Warning {
                        message: format!("{} (in {context})", own.message),
                        ..own.clone()
                    }));
                }
            }
        }
        all
    }
}

fn scan_one(
    connection: &ConnectionFlags,
    settings: &Settings,
    namespace: Option<&str>,
    judge: Judge,
) -> Result<Report> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut cluster = connection.open().await?;
        cluster.prefer_namespace(namespace);
        let inventory = cluster.read(settings, |_| {}).await.with_context(|| cannot_read(&cluster))?;
        Ok(judge(&inventory, connection))
    })
}
