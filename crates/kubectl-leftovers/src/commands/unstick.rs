use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use leftovers_cluster::{Purpose, Run};
use leftovers_core::{Analysis, Command, Inventory, Settings, Unstick};

use crate::args::target::Target;
use crate::args::{ConnectionFlags, NamespaceFlags, RuleFlags, parse_duration};
use crate::exit::Exit;
use crate::input::SnapshotFlags;
use crate::render::{Line, count, plans};
use crate::terminal::{self, OutcomeCounts};
use crate::writing::{RunFlags, Writer};

#[derive(Args)]
pub(crate) struct UnstickCommand {
    /// What is stuck, such as ns/shop or Widget.example.com/main
    #[arg(value_name = "KIND/NAME", required = true)]
    target: Vec<String>,
    /// Also lift the finalizers whose controller exists; what they would clean up stays behind
    #[arg(long)]
    drop_finalizers: bool,
    /// Allow what the object owns to go with it, though that may hold data
    #[arg(long)]
    delete_data: bool,
    /// How long to wait for the object to go
    #[arg(long, default_value = "2m", value_name = "DURATION", value_parser = parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    snapshots: SnapshotFlags,
}

impl UnstickCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (target, mut settings) = (Target::one(&self.target)?, self.rules.settings_for_recent_changes()?);
        let mut writer = Writer::open(&self.run, connection).await?;
        let namespace = target.fallback_namespace(&self.namespace);
        let purpose = Purpose::Other(&|analysis, deferred| analysis.unsticking_needs_bodies(deferred));
        let inventory = writer.read(purpose, namespace, &self.snapshots, &mut settings).await?;

        let record = target.find(&inventory, &self.namespace, writer.cluster.default_namespace())?;
        ensure!(record.is_terminating(), "{} is not terminating, so nothing was changed", record.key);
        let unstick = Unstick {
            object: record.into(),
            drop_finalizers: self.drop_finalizers,
            delete_data: self.delete_data,
        };
        carry_out(&writer, inventory, &settings, &unstick, self.timeout).await
    }
}

pub(super) async fn carry_out(
    writer: &Writer<'_>,
    inventory: Inventory,
    settings: &Settings,
    unstick: &Unstick,
    timeout: Duration,
) -> Result<Exit> {
    let (planned, target) = (Analysis::new(&inventory, settings).unstick(unstick), &unstick.object);
    writer.show(plans::unsticking(&planned, target))?;
    writer.publish(
        &planned.plan,
        Command::Unstick { unstick: unstick.clone(), timeout },
        &inventory,
        settings,
    )?;

    let steps = planned.plan.actions.len();
    if steps == 0 && (planned.stays_stuck || !writer.flags.writes()) {
        writer.say(&format!("Nothing that holds {target} may be removed."))?;
        return Ok(Exit::done_if(!planned.stays_stuck));
    }
    let proposal = format!("Free {target} in {}", count(steps, "step"));
    if steps > 0 && !writer.approves(&planned.plan, inventory.catalog(), &proposal).await? {
        return Ok(Exit::done_if(!planned.stays_stuck));
    }
    drop(inventory);

    let mut holding = Some(Vec::new());
    let free = async |run: Run| {
        holding = run.unstick(unstick, &planned, timeout).await?;
        Ok(())
    };
    writer.run(settings, "Fixed", OutcomeCounts::default(), free).await?;
    terminal::print_regardless(Line::plain(&match holding {
        Some(_) => format!("{target} is still there."),
        None => format!("{target} is gone."),
    }));
    holding.iter().flatten().for_each(|cause| terminal::print_regardless(Line::plain(cause).indented()));
    Ok(Exit::done_if(holding.is_none()))
}
