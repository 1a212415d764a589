//! The cluster on which a rehearsal plays.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use leftovers_cluster::{Cluster, Run, Store};
use leftovers_core::analysis::{Analysis, Settings};
use leftovers_core::plan::{Subject, Uninstall, WriteCommand, plan_uninstall};
use leftovers_core::report::Observation;
use tokio_util::sync::CancellationToken;

use super::shell::{Failure, Shell};
use crate::input::cannot_read;
use crate::render::{Line, count};
use crate::terminal;

const BETWEEN_READINGS: Duration = Duration::from_millis(500);
/// Longer than a Pod's usual 30 seconds to stop. What is still terminating after this is stuck.
const LONGEST_DELETION: Duration = Duration::from_secs(45);
const WRITERS_NAMED: usize = 3;

pub(crate) struct Stage {
    pub(crate) cluster: Cluster,
    pub(crate) store: Store,
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) settle: Duration,
    pub(crate) timeout: Duration,
    pub(crate) stop: CancellationToken,
}

fn say(text: &str) {
    terminal::print_to_stderr(&Line::plain(text));
}

impl Stage {
    /// Shows the command's output if it fails.
    pub(crate) async fn attempt(&self, step: &str, script: &str) -> Result<Option<Failure>> {
        say(&format!("Running {step}."));
        let failure =
            Shell { kubeconfig: self.kubeconfig.as_deref(), timeout: self.timeout, stop: &self.stop }
                .run(script)
                .await?;
        for line in failure.iter().flat_map(|failure| failure.output.lines()) {
            terminal::print_to_stderr(&Line::plain(line).indented());
        }
        Ok(failure)
    }

    /// Runs a command that must succeed, and returns the cluster once that is at rest.
    pub(crate) async fn play(&self, step: &str, script: &str, start: &Observation) -> Result<Observation> {
        if let Some(failure) = self.attempt(step, script).await? {
            bail!("{step} {}", failure.how);
        }
        self.at_rest(Some(start)).await
    }

    async fn observe(&self) -> Result<Observation> {
        let (snapshot, inventory) = self
            .cluster
            .snapshot(&Settings::default(), drop)
            .await
            .with_context(|| cannot_read(&self.cluster))?;
        Ok(Observation::new(inventory, snapshot.objects()?))
    }

    /// Waits until nothing but heartbeats has been written for `settle`.
    pub(crate) async fn at_rest(&self, start: Option<&Observation>) -> Result<Observation> {
        say(&format!("Waiting until nothing has been written for {}s.", self.settle.as_secs_f32()));
        let (began, mut quiet_since, mut writes) =
            (Instant::now(), Instant::now(), BTreeMap::<_, usize>::new());
        let mut last = self.observe().await?;
        loop {
            let is_deleting = start.is_some_and(|start| last.awaits_deletions(start));
            if quiet_since.elapsed()
                >= if is_deleting { LONGEST_DELETION.max(self.settle) } else { self.settle }
            {
                return Ok(last);
            }
            let slept = self.stop.run_until_cancelled(tokio::time::sleep(BETWEEN_READINGS)).await;
            ensure!(slept.is_some(), "interrupted");
            let now = self.observe().await?;
            let written = now.written_since(&last);
            for key in &written {
                *writes.entry((key.clone(), now.last_writer(key).to_owned())).or_default() += 1;
                quiet_since = Instant::now();
            }
            if !written.is_empty() && began.elapsed() >= self.timeout {
                let mut busiest: Vec<_> = writes.into_iter().collect();
                busiest.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
                let describe = |((key, writer), times): &((_, String), usize)| {
                    format!("{key} ({}, by {writer})", count(*times, "write"))
                };
                let named: Vec<_> = busiest.iter().take(WRITERS_NAMED).map(describe).collect();
                bail!(
                    "the cluster did not come to rest within {}s; these keep changing: {}",
                    self.timeout.as_secs(),
                    named.join(", ")
                );
            }
            last = now;
        }
    }

    /// Removes what has come since the `start`, after a backup, so that the next install meets none of it.
    pub(crate) async fn clear(&self, start: &Observation, now: &Observation) -> Result<()> {
        let unfinished: HashSet<_> = now.added_since(start).map(|record| record.uid.clone()).collect();
        if unfinished.is_empty() {
            return Ok(());
        }
        say(&format!("Removing {} that the rehearsal has left.", count(unfinished.len(), "object")));
        let older =
            now.inventory.records().iter().filter(|record| start.inventory.get(&record.key).is_some());
        let spared = older
            .map(|record| (record.uid.clone(), "it was there before the rehearsal".to_owned()))
            .collect();
        let settings = Settings { min_age: jiff::SignedDuration::ZERO, spared, ..Settings::default() };
        let uninstall = Uninstall {
            subject: Subject::Unfinished,
            unfinished,
            include_likely: false,
            delete_data: true,
            drop_finalizers: true,
        };
        if let Ok(footprint) = plan_uninstall(&Analysis::new(&now.inventory, &settings), &uninstall) {
            let command = WriteCommand::Uninstall { uninstall, name: "(rehearsal)".to_owned() };
            let run = Run::new(&self.cluster, &self.store, &settings, Duration::ZERO, &drop)
                .until(self.stop.clone());
            Box::pin(run.carry_out(&command, footprint.schedule.approval())).await?;
        }
        for record in self.observe().await?.added_since(start) {
            terminal::warn(&format!(
                "{} could not be removed, and a later rehearsal here will not report it",
                record.key
            ));
        }
        Ok(())
    }
}
