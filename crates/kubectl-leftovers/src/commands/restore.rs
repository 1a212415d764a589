use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use leftovers_cluster::{Backup, Identity, SavedObject, Store};
use leftovers_core::Scope;
use leftovers_core::kinds::known_resources;

use super::Exit;
use crate::flags::{ConnectionFlags, ScopeFlags};
use crate::interrupt;
use crate::output::{self, Line, Tally, count};
use crate::source::cannot_read;
use crate::target::Target;
use crate::writing::WriteFlags;

#[derive(Args)]
pub(crate) struct Restore {
    /// The ID of a backup, or `latest` for this cluster's newest
    #[arg(value_name = "latest|ID")]
    id: String,
    /// Only these objects
    #[arg(value_name = "KIND/NAME")]
    targets: Vec<Target>,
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
        let scope = self.scope.scope(&[])?;
        let (cluster, store) = self.write.open(connection).await?;
        let Backup { id, objects, is_edited, .. } =
            self.choose_backup(&store, &cluster.identity().await).await?;
        ensure!(
            self.force || !is_edited,
            "backup {id} was edited after it was saved; --force restores it as it is"
        );
        let objects = self.choose_objects(objects, &scope)?;

        let title = format!(
            "Plan for {}: restore {} from backup {id}",
            cluster.server(),
            count(objects.len(), "object")
        );
        let listed = objects.iter().map(|object| Line::plain(&object.key().to_string()).indented());
        output::print([Line::plain(&title)].into_iter().chain(listed).chain([Line::default()]))?;
        if !self.write.consents(&format!("Restore {}?", count(objects.len(), "object")))? {
            return Ok(Exit::Done);
        }

        let mut tally = Tally::default();
        cluster
            .restore(&objects, &interrupt::token()?, |outcome| tally.add(&outcome))
            .await
            .with_context(|| cannot_read(&cluster))?;
        output::print_regardless(Line::plain(&format!("Restored {} of {}.", tally.done, objects.len())));
        Ok(Exit::done_if(tally.not_done == 0))
    }

    async fn choose_backup(&self, store: &Store, cluster: &Identity) -> Result<Backup> {
        let ids = if self.id == "latest" { store.ids().await? } else { vec![self.id.clone()] };
        let mut foreign = None;
        for id in ids {
            let backup = store.load(&id).await?;
            if self.force || backup.cluster.is_same_cluster(cluster) {
                return Ok(backup);
            }
            foreign.get_or_insert(backup);
        }
        match foreign {
            Some(Backup { id, cluster, .. }) => {
                bail!("backup {id} is of another cluster, at {}; --force restores it here", cluster.server)
            }
            None => bail!("{store} holds no backup"),
        }
    }

    fn choose_objects(&self, mut objects: Vec<SavedObject>, scope: &Scope) -> Result<Vec<SavedObject>> {
        let known = known_resources();
        let is_named = |target: &Target, object: &SavedObject| {
            let saved = object.resource();
            let mut spellings = known.iter().filter(|resource| resource.kind == saved.kind).chain([&saved]);
            object.key().name == target.name && spellings.any(|resource| resource.answers_to(&target.kind))
        };
        objects.retain(|object| {
            let namespace = object.key().namespace;
            let named = self.targets.iter().any(|target| is_named(target, object));
            let in_namespace = scope.namespace.as_ref().is_none_or(|wanted| *wanted == namespace);
            (named || self.targets.is_empty())
                && (in_namespace || (named && namespace.is_empty()))
                && object.matches(&scope.selector)
        });
        for target in &self.targets {
            ensure!(
                objects.iter().any(|object| is_named(target, object)),
                "the backup does not hold {target}"
            );
        }
        ensure!(!objects.is_empty(), "no object in the backup matches");
        Ok(objects)
    }
}
