use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use leftovers_core::analysis::{BaselineEntry, Settings};
use leftovers_core::manifests::Hook;
use leftovers_core::report::{Leak, Rehearsal};

use super::hook::{Tool, as_yaml};
use crate::args::{ConnectionFlags, OutputFlags, StoreFlags, parse_duration};
use crate::exit::Exit;
use crate::input::{BaselineFile, BaselineFlags, cannot_read};
use crate::rehearsing::Stage;
use crate::render::{Line, Page};
use crate::terminal::Declined;
use crate::{signal, terminal};

#[derive(Args)]
pub(crate) struct Rehearse {
    /// The shell command that installs the version under test
    #[arg(long, value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    install: String,
    /// The one that uninstalls it
    #[arg(long, value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    uninstall: String,
    /// The one that installs the version before, to rehearse an upgrade too
    #[arg(long, value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    from: Option<String>,
    /// The one that upgrades [default: --install]
    #[arg(long, value_name = "CMD", requires = "from", value_parser = NonEmptyStringValueParser::new())]
    upgrade: Option<String>,
    /// One that makes and deletes some custom resources
    #[arg(long = "use", value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    usage: Option<String>,
    /// After each command, wait until nothing but heartbeats has been written for this long
    #[arg(long, default_value = "20s", value_name = "DURATION", value_parser = parse_duration)]
    settle: Duration,
    /// How long a command, and then the wait, may take
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = parse_duration)]
    timeout: Duration,
    /// Write a post-delete hook for the leaked locks, Endpoints and Services
    #[arg(long, value_name = "FILE")]
    write_hook: Option<PathBuf>,
    /// An image of leftovers, for that hook
    #[arg(long, default_value = concat!("leftovers:", env!("CARGO_PKG_VERSION")), value_parser = NonEmptyStringValueParser::new())]
    image: String,
    /// The tool that runs that hook
    #[arg(long = "for", value_enum, default_value_t = Tool::Helm, value_name = "TOOL")]
    tool: Tool,
    /// Add the leaks to this baseline, less those that --write-hook covers
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    store: StoreFlags,
}

impl Rehearse {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (baseline, kubeconfig) =
            (self.baseline.add_to(Settings::default())?.baseline, connection.connection().kubeconfig);
        let earlier = self
            .write_baseline
            .as_deref()
            .filter(|path| path.exists())
            .map(|path| BaselineFile::read(path, &Settings::default()))
            .transpose()?;
        ensure!(
            connection.to_args().len() <= 2 * usize::from(kubeconfig.is_some()),
            "your commands would not follow these connection flags, and could reach another cluster; pass only --kubeconfig"
        );
        ensure!(self.yes || terminal::can_ask(), "there is no terminal to ask on; pass --yes");
        let (cluster, store) = (connection.open().await?, self.store.open(connection).await?);
        let place = cluster.identity().await.with_context(|| cannot_read(&cluster))?;
        let question = format!("Run your commands on {place}, and then remove whatever has appeared there?");
        ensure!(self.yes || terminal::confirm(&question)?, Declined);
        terminal::print_to_stderr(&Line::plain(&format!("Rehearsing on {place}.")));

        let kubeconfig = kubeconfig.map(std::path::absolute).transpose()?;
        let stage = Stage {
            cluster,
            store,
            kubeconfig,
            settle: self.settle,
            timeout: self.timeout,
            stop: signal::token()?,
        };
        let mut installed = None;
        let played = self.play(&stage, &mut installed).await;
        if let Some(what) = installed {
            terminal::warn(&format!("{what} may still be installed. To remove it: {}", self.uninstall));
        }
        let mut rehearsal = played?;
        rehearsal.finish(&baseline);
        let blind_spots = rehearsal.start.inventory.blind_spots();
        terminal::warn_of_blind_spots(blind_spots);
        self.output.print_advisories(&rehearsal, &Page::of_rehearsal(&rehearsal))?;
        self.write_files(&rehearsal, &earlier.unwrap_or_default())?;
        Ok(if rehearsal.leaks.is_empty() { Exit::done_if(blind_spots.is_empty()) } else { Exit::Findings })
    }

    /// `installed` always says which version is on the cluster, if any is.
    async fn play(&self, stage: &Stage, installed: &mut Option<&'static str>) -> Result<Rehearsal> {
        const UNDER_TEST: Option<&str> = Some("the version under test");
        let start = stage.at_rest(None).await?;
        *installed = UNDER_TEST;
        let fresh = stage.play("--install", &self.install, &start).await?;
        let used = match &self.usage {
            Some(script) => Some(stage.play("--use", script, &start).await?),
            None => None,
        };
        let mut rehearsal = Rehearsal::new(start, fresh, used);
        ensure!(
            rehearsal.has_installed_anything(),
            "--install made nothing here; is the operator installed already, or does the command reach another cluster?"
        );
        let mut after = stage.play("--uninstall", &self.uninstall, &rehearsal.start).await?;
        rehearsal.note_uninstalled(&after);

        match stage.attempt("--install again", &self.install).await? {
            None => {
                stage.at_rest(Some(&rehearsal.start)).await?;
                after = stage.play("--uninstall", &self.uninstall, &rehearsal.start).await?;
            }
            Some(failure) if rehearsal.note_failed_reinstall(&failure.output) => {
                // Half an install may fail to uninstall, and is cleared away below in any case.
                stage.attempt("--uninstall", &self.uninstall).await?;
                after = stage.at_rest(Some(&rehearsal.start)).await?;
            }
            Some(failure) => bail!("the second --install {}", failure.how),
        }
        stage.clear(&rehearsal.start, &after).await?;

        if let Some(from) = &self.from {
            *installed = Some("the version before");
            stage.play("--from", from, &rehearsal.start).await?;
            *installed = UNDER_TEST;
            let mut upgraded = stage
                .play("the upgrade", self.upgrade.as_ref().unwrap_or(&self.install), &rehearsal.start)
                .await?;
            if let Some(script) = &self.usage {
                upgraded = stage.play("--use", script, &rehearsal.start).await?;
            }
            rehearsal.note_upgraded(&upgraded);
            stage
                .clear(&rehearsal.start, &stage.play("--uninstall", &self.uninstall, &rehearsal.start).await?)
                .await?;
        }
        *installed = None;
        Ok(rehearsal)
    }

    fn write_files(&self, rehearsal: &Rehearsal, baseline: &BaselineFile) -> Result<()> {
        let write = |path: &Path, text: String| {
            std::fs::write(path, text).with_context(|| path.display().to_string())?;
            terminal::print_to_stderr(&Line::plain(&format!("Wrote {}.", path.display())));
            anyhow::Ok(())
        };
        let releasable =
            rehearsal.leaks.iter().filter(|leak| leak.is_releasable && self.write_hook.is_some());
        let locks: BTreeSet<_> = releasable.map(|leak| leak.object.key()).collect();
        if let Some(path) = &self.write_baseline {
            let mut seen = locks.clone();
            let entries =
                rehearsal.leaks.iter().filter(|leak| seen.insert(leak.object.key())).map(Leak::as_accepted);
            let is_new = |entry: &BaselineEntry| {
                baseline.baseline.entries().iter().all(|known| known.to_string() != entry.to_string())
            };
            write(
                path,
                baseline
                    .with(entries.filter(is_new).map(|entry| (None, entry)).collect(), &BTreeSet::new())?,
            )?;
        }
        match (&self.write_hook, locks.first().map(|lock| lock.namespace.clone())) {
            (Some(path), Some(beside)) => {
                let namespace = rehearsal.namespace().unwrap_or(&beside);
                write(
                    path,
                    as_yaml(&Hook {
                        locks,
                        selector: None,
                        namespace,
                        image: &self.image,
                        tool: self.tool.into(),
                    })?,
                )?;
            }
            (Some(path), None) => terminal::warn(&format!(
                "nothing leaked that a hook could release, so {} was not written",
                path.display()
            )),
            (None, _) => {}
        }
        Ok(())
    }
}
