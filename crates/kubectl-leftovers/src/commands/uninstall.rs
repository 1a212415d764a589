use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use leftovers_cluster::Run;
use leftovers_core::{Analysis, Inventory, ObjectKey, Subject, Uninstall};

use crate::args::target::{self, Target};
use crate::args::{ConnectionFlags, RuleFlags, ScopeFlags};
use crate::exit::Exit;
use crate::input::read_cluster;
use crate::render::{Line, count, plans, target_args};
use crate::terminal;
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
        terminal::warn_of_blind_spots(inventory.blind_spots());

        let (subject, name) = match &self.target {
            Some(target) => {
                let key = self.key_of(target, &inventory, &writer)?;
                (Subject::Object(key.clone()), target_args(&key).join(" "))
            }
            None => (Subject::Matching(scope.clone()), self.scope.to_args().join(" ")),
        };
        let earlier = writer.store.last_uninstall(&inventory.cluster(), &name).await;
        if let (Some(target), None) = (&self.target, &earlier) {
            target.find(&inventory, &self.scope.namespace, writer.cluster.default_namespace())?;
        }
        let removed =
            earlier.iter().flat_map(|backup| &backup.objects).filter(|saved| saved.moved_to.is_none());
        let unfinished = removed.map(|saved| saved.uid().to_owned()).collect();
        let uninstall = Uninstall { subject, unfinished, delete_data: self.delete_data };

        let analysis = Analysis::new(&inventory, &settings);
        // After an earlier run, it is no surprise that nothing matches.
        if self.target.is_none() && earlier.is_none() {
            terminal::warn_of_mismatches(&scope, &analysis);
        }
        let footprint = analysis.footprint(&uninstall)?;
        drop(analysis);
        let plan = footprint.schedule.plan();
        if plan.actions.is_empty() {
            terminal::print(
                plans::left_out("Kept", &footprint.kept).chain([Line::plain("Nothing to remove.")]),
            )?;
            return Ok(Exit::done_if(footprint.removes_subject));
        }
        terminal::print(plans::footprint(&footprint, &plan))?;
        footprint.managers.iter().for_each(|warning| terminal::warn(warning));
        if !writer
            .approves(&plan, inventory.catalog(), &format!("Remove {}?", count(plan.deletions(), "object")))
            .await?
        {
            return Ok(Exit::done_if(footprint.removes_subject));
        }
        drop(inventory);
        let removal = async |run: Run| run.uninstall(&uninstall, &footprint.schedule, name).await;
        let finished = writer.run(&settings, "Removed", removal).await?;
        if !footprint.removes_subject {
            terminal::warn(
                "the uninstall is incomplete: a workload or Namespace that it was asked for is kept",
            );
        }
        Ok(Exit::done_if(finished && footprint.removes_subject))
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
