use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use clap::Args;
use leftovers_cluster::Purpose;
use leftovers_core::analysis::{Analysis, Scope};
use leftovers_core::inventory::Inventory;
use leftovers_core::model::{ObjectRef, Record};
use leftovers_core::plan::{Adoption, WriteCommand};
use leftovers_core::report::did_you_mean;

use crate::args::target::{self, Target};
use crate::args::{ConfigFlags, ConnectionFlags, ScopeFlags};
use crate::exit::Exit;
use crate::input::read_cluster;
use crate::render::{Line, RED, plans};
use crate::terminal;
use crate::writing::{Proposal, RunFlags, Writer};

#[derive(Args)]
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
    /// Vouch that the old owners have children of these kinds alone, so that --retire needs no right to list the rest;
    /// repeatable
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    child_kind: Vec<String>,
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
        let mut writer = Writer::open(&self.run, connection).await?;
        writer.cluster.prefer_namespace(self.scope.namespace.namespace.as_deref());
        let inventory = read_cluster(&writer.cluster, Purpose::Everything, &settings).await?;
        let analysis = Analysis::new(&inventory, &settings);
        terminal::warn_of_mismatches(&scope, &analysis);
        let adoption = self.adoption(&inventory, &scope, writer.cluster.default_namespace())?;
        terminal::warn_of_blind_spots(&adoption.blind_spots(&inventory));
        let proposal = propose(&writer, &analysis, adoption, self.retire).await?;
        drop(analysis);
        writer.carry_out(proposal, inventory, &settings).await
    }

    /// It has no old owner if none exists, as on a second run.
    fn adoption(&self, inventory: &Inventory, scope: &Scope, default_namespace: &str) -> Result<Adoption> {
        let new_owner = self.to.find(inventory, &self.scope.namespace, default_namespace)?;
        let is_new_owner = |record: &Record| new_owner.uid == record.uid;
        let namespace = self.scope.namespace.searched(default_namespace);
        let mut from = Vec::<ObjectRef>::new();
        for spelling in &self.from {
            let (kind, name) =
                spelling.split_once('/').map_or((spelling.as_str(), None), |(kind, name)| (kind, Some(name)));
            let Some(resource) = target::resolve_if_installed(inventory, kind, namespace)? else {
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
        // A misspelt kind would vouch for too little.
        let child_kind =
            |spelling: &String| Ok(target::resolve(inventory, spelling, namespace)?.kind.clone());
        Ok(Adoption {
            child_kinds: self.child_kind.iter().map(child_kind).collect::<Result<_>>()?,
            from,
            to: new_owner.into(),
            controller: self.controller,
            dry_run_errors: HashMap::new(),
        })
    }
}

/// Plans the adoption, and shows that.
pub(super) async fn propose(
    writer: &Writer<'_>,
    analysis: &Analysis<'_>,
    mut adoption: Adoption,
    retire: bool,
) -> Result<Proposal> {
    let (inventory, has_old_owner) = (analysis.inventory(), !adoption.from.is_empty());
    if !writer.flags.is_for_others() {
        adoption.dry_run_errors =
            writer.cluster.dry_run_errors(inventory.catalog(), &adoption.moves(analysis)).await;
    }
    let (command, refused) =
        (WriteCommand::Adopt { adoption: adoption.clone(), retire }, adoption.moves(analysis).left_out);
    adoption.give_up_on(&refused);
    for left in &refused {
        let refusal = format!("{} keeps its children: {}", left.object, left.reason);
        terminal::print_to_stderr(&Line::styled(RED, "refused: ").then(&refusal));
    }
    ensure!(!has_old_owner || !adoption.from.is_empty(), "every old owner was refused; nothing was changed");

    let plan = adoption.plan(analysis, retire);
    let nothing_to_do = if plan.actions.is_empty() {
        writer.show(plans::left_out("Left out", &plan.left_out, &command))?;
        let why = if has_old_owner { "no old owner has a child" } else { "there is no old owner" };
        Some(format!("Nothing to do: {why}."))
    } else {
        writer.show(plans::adoption(&plan, &adoption.to, &command))?;
        None
    };
    Ok(Proposal {
        command,
        narrowed: Some(WriteCommand::Adopt { adoption, retire }),
        approval: Adoption::approve(&plan),
        is_complete: refused.is_empty() && plan.left_out.is_empty(),
        plan,
        nothing_to_do,
    })
}
