use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use leftovers_cluster::{Backup, Store};
use leftovers_core::analysis::Scope;
use leftovers_core::model::kinds::known_resources;
use leftovers_core::model::{ClusterIdentity, ClusterMatch};
use leftovers_core::plan::SavedObject;

use crate::args::target::Target;
use crate::args::{ConnectionFlags, ScopeFlags};
use crate::exit::Exit;
use crate::input::cannot_read;
use crate::render::{Line, count, plans};
use crate::signal;
use crate::terminal::{self, OutcomeCounts};
use crate::writing::WriteFlags;

#[derive(Args)]
pub(crate) struct Restore {
    /// The ID of a backup, or `latest` for this cluster's newest
    #[arg(value_name = "latest|ID")]
    id: String,
    /// Only these objects
    #[arg(value_name = "KIND/NAME")]
    targets: Vec<String>,
    /// Restore a backup that was made of another cluster, or that was edited
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl Restore {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (targets, scope) = (Target::all(&self.targets)?, self.scope.scope(&[])?);
        let (cluster, store) = self.write.open(connection, !self.write.is_dry_run()).await?;
        let identity = cluster.identity().await.with_context(|| cannot_read(&cluster))?;
        let backup = self.choose_backup(&store, &identity).await?;
        let objects = Self::choose_objects(backup.objects.clone(), &targets, &scope)?;
        let others = [store.later_copies_of_owners(&backup).await?, backup.objects].concat();

        let planned = cluster.plan_restore(identity, &objects, &others).await;
        let mut planned = planned.with_context(|| cannot_read(&cluster))?;
        if self.write.is_dry_run() {
            planned.dry_run_on_server().await;
        }
        terminal::print(plans::restoration(&planned.plan, &backup.id, objects.len()))?;
        if self.write.is_dry_run() {
            terminal::print([Line::plain("Dry run: nothing was changed.")])?;
            return Ok(Exit::done_if(planned.plan.left_out.is_empty()));
        }
        self.write.ask(
            &format!("Restore {}", count(planned.plan.actions.len(), "object")),
            &planned.plan.cluster,
        )?;

        let mut counts = OutcomeCounts::default();
        let stop = signal::token()?;
        let work = planned.execute(&stop, |outcome| counts.add(&outcome));
        terminal::acknowledging_stop(&stop, || (), work).await;
        terminal::print_regardless(Line::plain(&counts.summary("Restored")));
        Ok(Exit::done_if(counts.not_done == 0))
    }

    /// `--force` only allows the backup that is chosen; it has no say in which that is.
    async fn choose_backup(&self, store: &Store, cluster: &ClusterIdentity) -> Result<Backup> {
        let backup = match self.id.as_str() {
            "latest" => store.latest(cluster).await?.with_context(|| format!("{store} holds no backup"))?,
            id => store.load(id).await?,
        };
        let (id, server) = (&backup.id, &backup.cluster.server);
        match backup.cluster.compare(cluster) {
            _ if self.force => {}
            ClusterMatch::Different => {
                bail!("backup {id} is of another cluster, at {server}; --force restores it here")
            }
            ClusterMatch::Unknown => bail!(
                "backup {id} may be of another cluster: only the address {server} is known to be the same; --force restores it here"
            ),
            ClusterMatch::Same => {
                ensure!(
                    !backup.is_edited,
                    "backup {id} was edited after it was saved; --force restores it as it is"
                );
            }
        }
        Ok(backup)
    }

    fn choose_objects(
        mut objects: Vec<SavedObject>,
        targets: &[Target],
        scope: &Scope,
    ) -> Result<Vec<SavedObject>> {
        let known = known_resources();
        let is_named = |target: &Target, object: &SavedObject| {
            let saved = object.resource();
            let mut spellings = known.iter().filter(|resource| resource.kind == saved.kind).chain([&saved]);
            object.key().name == target.name && spellings.any(|resource| resource.answers_to(&target.kind))
        };
        objects.retain(|object| {
            let namespace = object.key().namespace;
            let named = targets.iter().any(|target| is_named(target, object));
            let in_namespace = scope.covers_namespace(&namespace);
            (named || targets.is_empty())
                && (in_namespace || (named && namespace.is_empty()))
                && object.matches(&scope.selector)
        });
        for target in targets {
            ensure!(
                objects.iter().any(|object| is_named(target, object)),
                "the backup does not hold {target}"
            );
        }
        ensure!(!objects.is_empty(), "no object in the backup matches");
        Ok(objects)
    }
}
