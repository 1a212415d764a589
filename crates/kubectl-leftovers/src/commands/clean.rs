use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use leftovers_cluster::{Cluster, Store};
use leftovers_core::{
    Action, Analysis, Change, Inventory, ObjectKey, ObjectRef, Plan, Propagation, Selection, Settings,
};

use super::Exit;
use super::scan::Threshold;
use crate::flags::{ConnectionFlags, RuleFlags, ScopeFlags, WriteFlags, parse_duration};
use crate::output::findings::{self, Row};
use crate::output::{self, Line, ProgressBar, RED, Tally, count, suggest};
use crate::source::{cannot_read, read_cluster};
use crate::target::{self, Target};

#[derive(Args)]
pub(crate) struct Clean {
    /// Only these findings, however sure they are
    #[arg(value_name = "KIND/NAME")]
    targets: Vec<Target>,
    /// Remove findings that are at least this sure
    #[arg(long, value_enum, default_value_t = Threshold::Certain, value_name = "CONFIDENCE")]
    include: Threshold,
    /// Only what this operator left, by the name of its group in scan; repeatable
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    /// Allow what may destroy data that no backup holds: Namespaces, CRDs, custom resources, volumes,
    /// load balancers and finalizers
    #[arg(long)]
    delete_data: bool,
    /// Refuse a plan that removes more objects than this, cascades included
    #[arg(long, value_name = "N")]
    max_deletions: Option<usize>,
    /// How long to wait before reading the cluster a second time
    #[arg(long, default_value = "20s", value_name = "DURATION", value_parser = parse_duration)]
    settle: Duration,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
}

impl Clean {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, store) = (self.rules.settings()?, self.write.store.store()?);
        let mut selection = Selection {
            scope: self.scope.scope(&self.owner)?,
            named: Vec::new(),
            at_least: self.include.into(),
            delete_data: self.delete_data,
        };
        self.write.ensure_consent_is_possible()?;
        let cluster = connection.open().await?;

        let inventory = read_cluster(&cluster, &settings).await?;
        output::warn_of_blind_spots(inventory.blind_spots());
        if !self.targets.is_empty() {
            selection.named = self.named(&inventory, &cluster)?;
            // The namespace has served to find them, and must not now hide a cluster-scoped one.
            selection.scope.namespace = None;
        }
        let plan = Analysis::new(&inventory, &settings).plan(&selection);
        ensure_all_are_findings(&selection.named, &plan, connection)?;
        show(&plan, &cluster)?;
        let deletions = plan.deletions();
        if let Some(limit) = self.max_deletions {
            ensure!(
                deletions <= limit,
                "the plan removes {deletions}, but --max-deletions is {limit}; nothing was changed"
            );
        }
        for warning in cluster.restore_warnings(inventory.catalog(), &plan).await {
            output::warn(&warning);
        }
        drop(inventory);

        let has_all_named = selection.named.is_empty() || plan.left_out.is_empty();
        if plan.actions.is_empty() || self.write.dry_run {
            let next =
                if plan.actions.is_empty() { "Nothing to remove." } else { "Dry run: nothing was changed." };
            output::print([Line::plain(next)])?;
            return Ok(Exit::done_if(has_all_named));
        }
        self.write.ask(&format!("Remove {}?", count(deletions, "object")))?;
        let tally = self.carry_out(plan, (&settings, &selection), &cluster, &store, connection).await?;
        Ok(Exit::done_if(has_all_named && tally.not_done == 0))
    }

    fn named(&self, inventory: &Inventory, cluster: &Cluster) -> Result<Vec<ObjectKey>> {
        let find =
            |target: &Target| target.find(inventory, &self.scope.namespace, cluster.default_namespace());
        self.targets.iter().map(|target| Ok(find(target)?.key.clone())).collect()
    }

    async fn carry_out(
        &self,
        plan: Plan,
        choice: (&Settings, &Selection),
        cluster: &Cluster,
        store: &Store,
        connection: &ConnectionFlags,
    ) -> Result<Tally> {
        let settle = jiff::SignedDuration::try_from(self.settle)?;
        output::tell(&Line::plain(&format!("Waiting {settle:#}, then reading the cluster again.")));
        let confirmed = {
            let bar = ProgressBar::start();
            let confirmed = cluster.confirm(plan, self.settle, choice, |progress| bar.show(progress));
            confirmed.await.with_context(|| cannot_read(cluster))?
        };
        let saved = confirmed.save(store).await.context("nothing was changed")?;

        // Said before the first change too, for a run that is killed.
        let backup = saved.backup_id().map(str::to_owned);
        if let Some(id) = &backup {
            output::tell(&Line::plain(&format!("Saved backup {}", store.path(id).display())));
        }
        let mut tally = Tally::default();
        saved.execute(|outcome| tally.add(&outcome)).await;

        let undo = backup
            .map(|id| suggest("restore", &[vec![id], self.write.store.spelled(), connection.spelled()]));
        output::print_regardless(Line::plain(&format!(
            "Removed {} of {}.{}",
            tally.done,
            tally.done + tally.not_done,
            undo.map(|command| format!(" To undo: {command}")).unwrap_or_default(),
        )));
        Ok(tally)
    }
}

fn ensure_all_are_findings(named: &[ObjectKey], plan: &Plan, connection: &ConnectionFlags) -> Result<()> {
    let planned = plan.actions.iter().map(|action| &action.finding.object);
    let known: Vec<_> =
        planned.chain(plan.left_out.iter().map(|left| &left.object)).map(ObjectRef::key).collect();
    for key in named {
        let explain = suggest("explain", &[target::spelled(key), connection.spelled()]);
        ensure!(
            known.contains(key),
            "{key} is not among the findings, so nothing was changed. To see why: {explain}"
        );
    }
    Ok(())
}

fn show(plan: &Plan, cluster: &Cluster) -> Result<()> {
    if !plan.actions.is_empty() {
        output::print([Line::plain(&format!(
            "Plan: remove {} from {}",
            count(plan.deletions(), "object"),
            cluster.server()
        ))])?;
    }
    output::print(findings::table(plan.actions.iter().map(row).collect())?)?;
    if plan.actions.iter().any(|action| action.change == Change::Delete(Propagation::Orphan)) {
        output::warn(
            "some kinds were not read, so objects that these own are left in place, without the reference",
        );
    }
    let left_out =
        plan.left_out.iter().map(|left| Line::plain(&format!("Left out: {}: {}", left.object, left.reason)));
    Ok(output::print(left_out)?)
}

fn row(action: &Action) -> Row<'_> {
    let finding = &action.finding;
    let mut details = [findings::doubts(finding), findings::cascade(finding, true)].concat();
    if let Change::RemoveFinalizers(finalizers) = &action.change {
        details.push(findings::detail("removes finalizers", &finalizers.join(", ")));
    }
    details.extend(
        action.irreversible.iter().map(|why| Line::styled(RED, "cannot be fully undone: ").then(why)),
    );
    Row { finding, details }
}
