use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use clap::Args;
use leftovers_core::{Adoption, Analysis, Inventory, ObjectRef, Plan, Record, Scope, did_you_mean};

use crate::args::target::{self, Target};
use crate::args::{ConfigFlags, ConnectionFlags, ScopeFlags};
use crate::exit::Exit;
use crate::input::read_cluster;
use crate::render::{Line, RED, count, plans};
use crate::terminal::{self, OutcomeCounts};
use crate::writing::RunFlags;

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command")]
pub(crate) struct Adopt {
    /// An old owner, or every instance of a kind; repeatable
    #[arg(long, required = true, value_name = "KIND[/NAME]")]
    from: Vec<String>,
    /// The new owner
    #[arg(long, value_name = "KIND/NAME")]
    to: Target,
    /// Take all the instances of a bare KIND
    #[arg(long)]
    all: bool,
    /// Make the new owner the children's controller
    #[arg(long)]
    controller: bool,
    /// Then delete each old owner that is left with no child
    #[arg(long)]
    retire: bool,
    /// Changes nothing: --from and --retire already name all that is deleted
    #[arg(long = "delete-data", hide = true)]
    _delete_data: bool,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl Adopt {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, scope) = (self.config.settings()?, self.scope.scope(&[])?);
        let writer = self.run.open(connection).await?;
        let cluster = &writer.cluster;
        let inventory = read_cluster(cluster, &settings).await?;
        terminal::warn_of_blind_spots(inventory.blind_spots());
        let analysis = Analysis::new(&inventory, &settings);
        terminal::warn_of_mismatches(&scope, &analysis);
        let Some(mut adoption) = self.adoption(&inventory, &scope, cluster.default_namespace())? else {
            return nothing_to_do("there is no old owner");
        };

        adoption.dry_run_errors =
            cluster.dry_run_errors(inventory.catalog(), &adoption.moves(&analysis)).await;
        let moves = adoption.moves(&analysis);
        adoption.give_up_on(&moves.left_out);
        let refusals =
            moves.left_out.iter().map(|left| format!("{} keeps its children: {}", left.object, left.reason));
        refusals
            .for_each(|refusal| terminal::print_to_stderr(&Line::styled(RED, "refused: ").then(&refusal)));
        ensure!(!adoption.from.is_empty(), "every old owner was refused; nothing was changed");

        let retirements =
            if self.retire { adoption.retirements(&analysis, &moves.actions) } else { Plan::default() };
        let is_whole = moves.left_out.is_empty();
        let plan = Plan {
            cluster: moves.cluster,
            actions: [moves.actions, retirements.actions].concat(),
            left_out: retirements.left_out,
        };
        if plan.actions.is_empty() {
            terminal::print(plans::left_out("Left out", &plan.left_out))?;
            return nothing_to_do("no old owner has a child")
                .map(|_| Exit::done_if(is_whole && plan.left_out.is_empty()));
        }
        terminal::print(plans::adoption(&plan, &adoption.to))?;
        if !writer
            .approves(&plan, inventory.catalog(), &format!("Make {}?", count(plan.actions.len(), "change")))
            .await?
        {
            return Ok(Exit::done_if(is_whole && plan.left_out.is_empty()));
        }
        let finished = writer
            .run(&settings, "Carried out", OutcomeCounts::default(), async |run| {
                run.adopt(adoption, &plan).await
            })
            .await?;
        Ok(Exit::done_if(finished && is_whole && plan.left_out.is_empty()))
    }

    /// `None` if no old owner exists, as on a second run.
    fn adoption(
        &self,
        inventory: &Inventory,
        scope: &Scope,
        default_namespace: &str,
    ) -> Result<Option<Adoption>> {
        let new_owner = self.to.find(inventory, &self.scope.namespace, default_namespace)?;
        let is_new_owner = |record: &Record| new_owner.uid == record.uid;
        let mut from = Vec::<ObjectRef>::new();
        for spelling in &self.from {
            let (kind, name) =
                spelling.split_once('/').map_or((spelling.as_str(), None), |(kind, name)| (kind, Some(name)));
            let Some(resource) = target::resolve_if_installed(inventory, kind)? else {
                let kinds = inventory.catalog().resources().map(|resource| resource.kind.kind.to_lowercase());
                terminal::warn(&format!(
                    "no kind is called {kind}{}",
                    did_you_mean(&kind.to_lowercase(), kinds)
                ));
                continue;
            };
            let mut owners = self.scope.namespace.instances(inventory, resource, default_namespace);
            if let Some(name) = name.filter(|name| owners.iter().all(|owner| owner.key.name != name)) {
                let others = owners.iter().filter(|owner| !is_new_owner(owner)).map(|owner| &owner.key.name);
                terminal::warn(&format!("{spelling} was not found{}", did_you_mean(name, others)));
            }
            owners.retain(|owner| {
                name.is_none_or(|name| owner.key.name == name) && owner.matches(&scope.selector)
            });
            ensure!(
                name.is_none() || !owners.iter().any(|owner| is_new_owner(owner)),
                "{spelling} is both an old owner and the new one"
            );
            owners.retain(|owner| !is_new_owner(owner));
            if owners.len() > 1 && !self.all && !self.scope.has_selector() {
                let names: Vec<_> = owners.iter().map(|owner| owner.key.to_string()).collect();
                bail!("{spelling} could mean {}; name one, or pass -l or --all", names.join(", "));
            }
            from.extend(owners.into_iter().map(Into::into));
        }
        from.sort_by_key(ObjectRef::key);
        from.dedup();
        if from.is_empty() {
            return Ok(None);
        }
        Ok(Some(Adoption {
            from,
            to: new_owner.into(),
            controller: self.controller,
            dry_run_errors: HashMap::new(),
        }))
    }
}

fn nothing_to_do(why: &str) -> Result<Exit> {
    terminal::print([Line::plain(&format!("Nothing to do: {why}."))])?;
    Ok(Exit::Done)
}
