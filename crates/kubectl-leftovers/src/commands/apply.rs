use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use leftovers_cluster::{Cluster, Purpose, files};
use leftovers_core::analysis::{Analysis, Settings};
use leftovers_core::formats::SavedPlan;
use leftovers_core::model::{ClusterMatch, ObjectRef};
use leftovers_core::plan::{Plan, Recheck, WriteCommand, plan_clean};

use super::{adopt, clean, prune, uninstall, unstick};
use crate::args::{ConnectionFlags, parse_config};
use crate::exit::Exit;
use crate::input::{SnapshotFlags, cannot_read};
use crate::render::{Line, count, plans};
use crate::writing::{Proposal, RunFlags, Writer};

#[derive(Args)]
pub(crate) struct Apply {
    /// What --save-plan wrote
    file: PathBuf,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    snapshots: SnapshotFlags,
}

impl Apply {
    pub(super) async fn run(mut self, connection: &ConnectionFlags) -> Result<Exit> {
        let (saved, mut settings) = self.load().with_context(|| self.file.display().to_string())?;
        self.snapshots.default_to(saved.snapshots());
        let mut writer = Writer::open(&self.run, connection).await?;
        ensure_it_is_for(&writer.cluster, &saved).await?;

        let mut command = saved.command();
        let namespace =
            saved.actions.iter().map(|action| &*action.object.namespace).find(|name| !name.is_empty());
        let inventory = writer.read(Purpose::Everything, namespace, &self.snapshots, &mut settings).await?;
        if let WriteCommand::Uninstall { uninstall, name } = &mut command {
            uninstall.unfinished = uninstall::unfinished(&writer, &inventory, name).await.unwrap_or_default();
        }
        let Recheck { holding, done, skipped } = command.narrow_to(&saved.actions, &inventory, &mut settings);
        writer.show(done.iter().map(|object| Line::plain(&format!("Done already: {object}"))))?;
        writer.show(plans::left_out("Skipped", &skipped, &command))?;
        writer.skipped = skipped;

        // With no step left, what was stuck has yet to go.
        let exists =
            |object: &ObjectRef| inventory.get(&object.key()).is_some_and(|found| found.uid == object.uid);
        let awaits =
            matches!(&command, WriteCommand::Unstick { unstick, .. } if unstick.objects.iter().any(exists));
        let exit = if holding > 0 || awaits {
            let proposal = propose(&writer, &Analysis::new(&inventory, &settings), command).await?;
            writer.carry_out(proposal, inventory, &settings).await?
        } else {
            writer.publish(&Plan::default(), &command, &inventory, &settings)?;
            writer.say("Nothing to do.")?;
            Exit::Done
        };
        if writer.skipped.is_empty() {
            return Ok(exit);
        }
        writer.say(&format!(
            "Skipped {} of the plan's {}.",
            writer.skipped.len(),
            count(saved.actions.len(), "action")
        ))?;
        Ok(Exit::Incomplete)
    }

    fn load(&self) -> Result<(SavedPlan, Settings)> {
        let saved: SavedPlan = files::parse_one(&files::read_file(File::open(&self.file)?)?)?;
        // A plan holds the text of its configuration, and one with no setting in it changes nothing.
        let has_settings = |text: &&str| !matches!(files::parse_one(text), Ok(None::<serde::de::IgnoredAny>));
        let config = saved
            .config_text()
            .filter(has_settings)
            .map(parse_config)
            .transpose()
            .context("settings.config")?;
        let settings =
            saved.settings(config.unwrap_or_default()).map_err(anyhow::Error::msg).context("settings")?;
        Ok((saved, settings))
    }
}

async fn ensure_it_is_for(cluster: &Cluster, saved: &SavedPlan) -> Result<()> {
    let (theirs, ours) = (&saved.cluster, cluster.identity().await.with_context(|| cannot_read(cluster))?);
    match theirs.compare(&ours) {
        ClusterMatch::Same => Ok(()),
        ClusterMatch::Different => {
            bail!("the plan is for another cluster, {theirs}, and this is {ours}; nothing was changed")
        }
        ClusterMatch::Unknown => bail!(
            "the plan may be for another cluster: only its address is known to be that of {ours}; nothing was changed"
        ),
    }
}

async fn propose(writer: &Writer<'_>, analysis: &Analysis<'_>, command: WriteCommand) -> Result<Proposal> {
    match command {
        WriteCommand::Clean(selection) => {
            // What the file lists and the gate refuses has been shown as skipped.
            let plan = Plan { left_out: Vec::new(), ..plan_clean(analysis, &selection) };
            clean::propose(writer, analysis.inventory(), selection, plan, Vec::new())
        }
        WriteCommand::Prune(command) => prune::propose(writer, analysis, command),
        WriteCommand::Uninstall { uninstall, name } => uninstall::propose(writer, analysis, &uninstall, name),
        WriteCommand::Adopt { adoption, retire } => adopt::propose(writer, analysis, adoption, retire).await,
        WriteCommand::Unstick { unstick, timeout } => unstick::propose(writer, analysis, &unstick, timeout),
    }
}
