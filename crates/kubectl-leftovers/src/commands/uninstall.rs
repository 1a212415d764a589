use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use leftovers_cluster::Run;
use leftovers_core::{Analysis, Inventory, ObjectKey, Subject, Uninstall};

use super::Exit;
use crate::flags::{ConnectionFlags, RuleFlags, ScopeFlags};
use crate::output::{self, Line, count, plans};
use crate::source::read_cluster;
use crate::target::{self, Target};
use crate::writing::{RunFlags, Writer};

#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true).args(["target", "selector"]))]
pub(crate) struct UninstallCommand {
    /// A workload, a Namespace or a ClusterServiceVersion; or else choose objects with -l
    #[arg(value_name = "KIND/NAME")]
    target: Option<Target>,
    /// Also remove its CRDs, their instances, its volumes and load balancers, and a Namespace that holds any
    #[arg(long)]
    delete_data: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
}

impl UninstallCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, scope) = (self.rules.settings_ignoring_age()?, self.scope.scope(&[])?);
        let writer = self.run.open(connection).await?;
        let inventory = read_cluster(&writer.cluster, &settings).await?;
        output::warn_of_blind_spots(inventory.blind_spots());

        let (subject, name) = match &self.target {
            Some(target) => {
                let key = self.key_of(target, &inventory, &writer)?;
                (Subject::Object(key.clone()), target::spelled(&key).join(" "))
            }
            None => (Subject::Matching(scope), self.scope.spelled().join(" ")),
        };
        let earlier = writer.store.last_uninstall(&writer.cluster.identity().await, &name).await;
        if let (Some(target), None) = (&self.target, &earlier) {
            target.find(&inventory, &self.scope.namespace, writer.cluster.default_namespace())?;
        }
        let unfinished =
            earlier.iter().flat_map(|backup| &backup.objects).map(|saved| saved.uid().to_owned()).collect();
        let uninstall = Uninstall { subject, unfinished, delete_data: self.delete_data };

        let footprint = Analysis::new(&inventory, &settings).footprint(&uninstall)?;
        let plan = footprint.schedule.plan();
        if plan.actions.is_empty() {
            output::print(
                plans::left_out("Kept", &footprint.kept).chain([Line::plain("Nothing to remove.")]),
            )?;
            return Ok(Exit::Done);
        }
        output::print(plans::footprint(&footprint, &plan, writer.cluster.server()))?;
        footprint.managers.iter().for_each(|warning| output::warn(warning));
        if !writer
            .approves(&plan, inventory.catalog(), &format!("Remove {}?", count(plan.deletions(), "object")))
            .await?
        {
            return Ok(Exit::Done);
        }
        drop(inventory);
        let removal = async |run: Run| run.uninstall(&uninstall, &footprint.schedule, name).await;
        Ok(Exit::done_if(writer.run(&settings, "Removed", removal).await?))
    }

    /// Also for a target that is gone, since an earlier run may have stopped after removing it.
    fn key_of(&self, target: &Target, inventory: &Inventory, writer: &Writer) -> Result<ObjectKey> {
        let (flags, default_namespace) = (&self.scope.namespace, writer.cluster.default_namespace());
        let missing = match target.find(inventory, flags, default_namespace) {
            Ok(record) => return Ok(record.key.clone()),
            Err(missing) => missing,
        };
        let Some(resource) = target::resolve_if_installed(inventory, &target.kind)? else { bail!(missing) };
        let namespace =
            if resource.namespaced { flags.namespace.as_deref().unwrap_or(default_namespace) } else { "" };
        Ok(ObjectKey::new(&resource.kind, namespace, &target.name))
    }
}
