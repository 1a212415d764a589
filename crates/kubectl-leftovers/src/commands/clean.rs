use anyhow::{Result, ensure};
use clap::Args;
use leftovers_core::{Analysis, Change, Confidence, ObjectKey, ObjectRef, Plan, Propagation, Selection};

use crate::args::target::Target;
use crate::args::{ConnectionFlags, RuleFlags, ScopeFlags, Threshold};
use crate::exit::Exit;
use crate::input::{SnapshotFlags, read_cluster};
use crate::render::{Line, advice, plans, suggest, target_args};
use crate::terminal::{self, OutcomeCounts};
use crate::writing::RunFlags;

#[derive(Args)]
pub(crate) struct Clean {
    /// Only these findings, however sure they are
    #[arg(value_name = "KIND/NAME")]
    targets: Vec<Target>,
    /// Remove findings that are at least this sure
    #[arg(long, value_enum, default_value_t = Threshold::Certain, value_name = "CONFIDENCE")]
    include: Threshold,
    /// Only what this operator left, by the name of its installation or group in scan; repeatable
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    /// Allow what may destroy data that no backup holds: Namespaces, CRDs, custom resources, volumes and their
    /// attachments, load balancers and finalizers
    #[arg(long)]
    delete_data: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    snapshots: SnapshotFlags,
}

impl Clean {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (mut settings, mut scope) = (self.rules.settings()?, self.scope.scope(&self.owner)?);
        let mut writer = self.run.open(connection).await?;
        settings.history = self.snapshots.with_backups(Some(&writer.store)).await?;
        writer.cluster.prefer_namespace(scope.namespace.as_deref());
        let inventory = read_cluster(&writer.cluster, &settings).await?;
        terminal::warn_of_blind_spots(inventory.blind_spots());
        self.snapshots.warn_if_unused(&settings.history, &inventory);

        let find = |target: &Target| {
            target.find(&inventory, &self.scope.namespace, writer.cluster.default_namespace())
        };
        let named =
            self.targets.iter().map(|target| Ok(find(target)?.key.clone())).collect::<Result<Vec<_>>>()?;
        // The namespace has served to find them, and must not now hide a cluster-scoped one.
        scope.namespace.take_if(|_| !named.is_empty());
        let selection = Selection {
            scope,
            named,
            at_least: self.include.into(),
            delete_data: self.delete_data,
            unattended: false,
        };
        let analysis = Analysis::new(&inventory, &settings);
        terminal::warn_of_mismatches(&selection.scope, &analysis);
        terminal::warn_of(&analysis.warnings(&selection.scope));
        let plan = analysis.plan(&selection);
        let takes_only_certain = selection.named.is_empty() && selection.at_least == Confidence::Certain;
        let staying =
            takes_only_certain.then(|| advice::what_stays(&analysis.report(&selection.scope).findings));
        drop(analysis);
        ensure_all_are_findings(&selection.named, &plan, connection)?;

        terminal::print(plans::cleaning(&plan)?)?;
        terminal::print(staying.unwrap_or_default())?;
        if plan.actions.iter().any(|action| action.change == Change::Delete(Propagation::Orphan)) {
            terminal::warn(
                "some kinds were not read, so objects that these own are left in place, without the reference",
            );
        }
        let has_all_named = selection.named.is_empty() || plan.left_out.is_empty();
        if plan.actions.is_empty() {
            terminal::print([Line::plain("Nothing to remove.")])?;
            return Ok(Exit::done_if(has_all_named));
        }
        if !writer.approves(&plan, inventory.catalog(), &format!("{}?", plans::extent(&plan))).await? {
            return Ok(Exit::done_if(has_all_named));
        }
        drop(inventory);
        let counts = OutcomeCounts::of_removals(&plan);
        let verb =
            if plan.actions.iter().any(|action| action.change.is_patch()) { "Fixed" } else { "Removed" };
        let finished =
            writer.run(&settings, verb, counts, async |run| run.clean(plan, &selection).await).await?;
        Ok(Exit::done_if(finished && has_all_named))
    }
}

fn ensure_all_are_findings(named: &[ObjectKey], plan: &Plan, connection: &ConnectionFlags) -> Result<()> {
    // An object can also be named to let it go with its owner.
    let planned = plan.actions.iter().flat_map(|action| action.objects().chain(&action.may_cascade));
    let known: Vec<_> =
        planned.chain(plan.left_out.iter().map(|left| &left.object)).map(ObjectRef::key).collect();
    for key in named {
        let explain = suggest("explain", &[target_args(key), connection.to_args()]);
        ensure!(
            known.contains(key),
            "{key} is not among the findings, so nothing was changed. To see why: {explain}"
        );
    }
    Ok(())
}
