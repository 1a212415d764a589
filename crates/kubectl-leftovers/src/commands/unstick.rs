use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use leftovers_cluster::Purpose;
use leftovers_core::analysis::Analysis;
use leftovers_core::inventory::Inventory;
use leftovers_core::model::kinds::NAMESPACE;
use leftovers_core::plan::{Unstick, WriteCommand, plan_unstick};

use crate::args::target::Target;
use crate::args::{ConnectionFlags, NamespaceFlags, RuleFlags, parse_duration};
use crate::exit::Exit;
use crate::input::SnapshotFlags;
use crate::render::plans;
use crate::writing::{Proposal, RunFlags, Writer};

#[derive(Args)]
pub(crate) struct UnstickCommand {
    /// What is stuck, such as ns/shop or Widget.example.com/main
    #[arg(value_name = "KIND/NAME", required_unless_present = "all")]
    targets: Vec<String>,
    /// Every Namespace that is terminating
    #[arg(long, conflicts_with_all = ["targets", "namespace"])]
    all: bool,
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
        let (targets, mut settings) =
            (Target::all(&self.targets)?, self.rules.settings_for_recent_changes()?);
        let mut writer = Writer::open(&self.run, connection).await?;
        let namespace = targets.first().and_then(|target| target.fallback_namespace(&self.namespace));
        let lost = |inventory: &Inventory, target: &Target| {
            inventory.find_lost_namespace(&target.name).filter(|_| target.is_a_namespace())
        };
        let purpose = Purpose::Other(&|analysis, deferred| {
            analysis.unsticking_needs_bodies(deferred)
                || targets.iter().any(|target| lost(analysis.inventory(), target).is_some())
        });
        let inventory = writer.read(purpose, namespace, &self.snapshots, &mut settings).await?;

        let find = |target: &Target| {
            if let Some(namespace) = lost(&inventory, target) {
                ensure!(
                    !self.run.is_for_others(),
                    "{namespace} has to be made again, which a saved plan cannot do"
                );
                return Ok(namespace);
            }
            let record = target.find(&inventory, &self.namespace, writer.cluster.default_namespace())?;
            ensure!(record.is_terminating(), "{} is not terminating, so nothing was changed", record.key);
            Ok(record.into())
        };
        let mut objects = targets.iter().map(find).collect::<Result<Vec<_>>>()?;
        if self.all {
            if let Some(why) = inventory.why_unknown(&[&NAMESPACE]) {
                bail!("cannot look for stuck namespaces: {why}");
            }
            objects.extend(
                inventory
                    .of_kind(&NAMESPACE)
                    .iter()
                    .filter(|namespace| namespace.is_terminating())
                    .map(Into::into),
            );
        }
        let unstick =
            Unstick { objects, drop_finalizers: self.drop_finalizers, delete_data: self.delete_data };
        let proposal = propose(&writer, &Analysis::new(&inventory, &settings), &unstick, self.timeout)?;
        writer.carry_out(proposal, inventory, &settings).await
    }
}

/// Plans how to free the object, and shows that.
pub(super) fn propose(
    writer: &Writer,
    analysis: &Analysis,
    unstick: &Unstick,
    timeout: Duration,
) -> Result<Proposal> {
    let planned = plan_unstick(analysis, unstick);
    let command = WriteCommand::Unstick { unstick: unstick.clone(), timeout };
    writer.show(plans::unsticking(&planned, unstick, &command))?;
    // With no step to take, a run still waits for an object that is going by itself.
    let is_idle = planned.plan.actions.is_empty() && (planned.stays_stuck || !writer.flags.writes());
    Ok(Proposal {
        command,
        narrowed: None,
        plan: planned.plan,
        approval: planned.approval,
        is_complete: !planned.stays_stuck,
        nothing_to_do: if unstick.objects.is_empty() {
            Some("No namespace is terminating.".to_owned())
        } else {
            is_idle.then(|| format!("Nothing that holds {unstick} may be removed."))
        },
    })
}
