use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use leftovers_cluster::{Cluster, Purpose, files};
use leftovers_core::{
    Analysis, ClusterMatch, Command, Inventory, ObjectRef, Plan, Recheck, SavedPlan, Settings,
};

use super::{adopt, clean, uninstall, unstick};
use crate::args::{ConnectionFlags, parse_config};
use crate::exit::Exit;
use crate::input::{SnapshotFlags, cannot_read};
use crate::render::{Line, count, plans};
use crate::writing::{RunFlags, Writer};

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
        if let Command::Uninstall { uninstall, name } = &mut command {
            uninstall.unfinished = uninstall::unfinished(&writer, &inventory, name).await.unwrap_or_default();
        }
        let Recheck { holding, done, skipped } = command.narrow_to(&saved.actions, &inventory, &mut settings);
        writer.show(done.iter().map(|object| Line::plain(&format!("Done already: {object}"))))?;
        writer.show(plans::left_out("Skipped", &skipped))?;
        writer.skipped = skipped;

        // With no step left, what was stuck has yet to go.
        let exists =
            |object: &ObjectRef| inventory.get(&object.key()).is_some_and(|found| found.uid == object.uid);
        let awaits = matches!(&command, Command::Unstick { unstick, .. } if exists(&unstick.object));
        let exit = if holding > 0 || awaits {
            Box::pin(carry_out(&writer, inventory, &settings, command)).await?
        } else {
            writer.publish(&Plan::default(), command, &inventory, &settings)?;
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

async fn carry_out(
    writer: &Writer<'_>,
    inventory: Inventory,
    settings: &Settings,
    command: Command,
) -> Result<Exit> {
    match command {
        Command::Clean(selection) => {
            // What the file lists and the gate refuses has been shown as skipped.
            let plan = Plan { left_out: Vec::new(), ..Analysis::new(&inventory, settings).plan(&selection) };
            writer.show(plans::cleaning(&plan, &inventory))?;
            clean::carry_out(writer, inventory, settings, &selection, plan).await
        }
        Command::Uninstall { uninstall, name } => {
            let footprint = Analysis::new(&inventory, settings).footprint(&uninstall)?;
            Box::pin(uninstall::carry_out(writer, inventory, settings, &uninstall, name, &footprint)).await
        }
        Command::Adopt { adoption, retire } => {
            adopt::carry_out(writer, &Analysis::new(&inventory, settings), settings, adoption, retire).await
        }
        Command::Unstick { unstick, timeout } => {
            Box::pin(unstick::carry_out(writer, inventory, settings, &unstick, timeout)).await
        }
    }
}
