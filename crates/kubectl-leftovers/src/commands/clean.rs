use anyhow::{Result, ensure};
use clap::Args;
use leftovers_cluster::Purpose;
use leftovers_core::{
    Action, Analysis, Change, Command, Confidence, Inventory, ObjectKey, ObjectRef, Plan, Propagation,
    Selection, Settings,
};

use crate::args::target::Target;
use crate::args::{ConnectionFlags, RuleFlags, ScopeFlags, Threshold};
use crate::exit::Exit;
use crate::input::{BaselineFlags, SnapshotFlags};
use crate::render::{Line, advice, plans, suggest, table, target_args};
use crate::terminal::{self, OutcomeCounts};
use crate::writing::{RunFlags, Writer};

#[derive(Args)]
pub(crate) struct Clean {
    /// Only these findings, however sure they are
    #[arg(value_name = "KIND/NAME")]
    targets: Vec<String>,
    /// Pick among the findings, one installation at a time
    #[arg(short, long, conflicts_with = "targets")]
    interactive: bool,
    /// Remove findings that are at least this sure [default: certain; -i also offers the likely]
    #[arg(long, value_enum, value_name = "CONFIDENCE")]
    include: Option<Threshold>,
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
    baseline: BaselineFlags,
    #[command(flatten)]
    snapshots: SnapshotFlags,
}

impl Clean {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        ensure!(!self.interactive || terminal::can_ask(), "-i needs a terminal");
        let targets = Target::all(&self.targets)?;
        let (mut settings, mut scope) =
            (self.baseline.add_to(self.rules.settings()?)?, self.scope.scope(&self.owner)?);
        let mut writer = Writer::open(&self.run, connection).await?;
        let inventory = writer
            .read(Purpose::Everything, scope.namespace.as_deref(), &self.snapshots, &mut settings)
            .await?;

        let find = |target: &Target| {
            target.find(&inventory, &self.scope.namespace, writer.cluster.default_namespace())
        };
        let named = targets.iter().map(|target| Ok(find(target)?.key.clone())).collect::<Result<Vec<_>>>()?;
        // The namespace has served to find them, and must not now hide a cluster-scoped one.
        scope.namespace.take_if(|_| !named.is_empty());
        let usual = if self.interactive { Threshold::Likely } else { Threshold::Certain };
        let selection = Selection {
            scope,
            named,
            at_least: self.include.unwrap_or(usual).into(),
            delete_data: self.delete_data,
            unattended: false,
        };
        if self.interactive {
            spare_unpicked(&inventory, &mut settings, &selection)?;
        }
        let analysis = Analysis::new(&inventory, &settings);
        let (plan, notes) = (analysis.plan(&selection), notes(&analysis, &selection));
        drop(analysis);
        ensure_all_are_findings(&selection.named, &plan, connection)?;
        writer.show(plans::cleaning(&plan, &inventory).into_iter().chain(notes))?;
        carry_out(&writer, inventory, &settings, &selection, plan).await
    }
}

/// For a plan that has been shown.
pub(super) async fn carry_out(
    writer: &Writer<'_>,
    inventory: Inventory,
    settings: &Settings,
    selection: &Selection,
    plan: Plan,
) -> Result<Exit> {
    if plan.actions.iter().any(|action| action.change == Change::Delete(Propagation::Orphan)) {
        terminal::warn(
            "some kinds were not read, so objects that these own are left in place, without the reference",
        );
    }
    writer.publish(&plan, Command::Clean(selection.clone()), &inventory, settings)?;
    let has_all_named = selection.named.is_empty() || plan.left_out.is_empty();
    if plan.actions.is_empty() {
        writer.say("Nothing to remove.")?;
        return Ok(Exit::done_if(has_all_named));
    }
    if !writer.approves(&plan, inventory.catalog(), &plans::extent(&plan, &inventory)).await? {
        return Ok(Exit::done_if(has_all_named));
    }
    drop(inventory);
    let counts = OutcomeCounts::of_removals(&plan);
    let verb = if plan.actions.iter().any(|action| action.change.is_patch()) { "Fixed" } else { "Removed" };
    let finished = writer.run(settings, verb, counts, async |run| run.clean(plan, selection).await).await?;
    Ok(Exit::done_if(finished && has_all_named))
}

/// Picking waives nothing, as naming would: it only narrows the plan.
fn spare_unpicked(inventory: &Inventory, settings: &mut Settings, selection: &Selection) -> Result<()> {
    let offered = Analysis::new(inventory, settings).plan(selection);
    let picked = terminal::pick(&offered)?;
    let unpicked =
        offered.actions.into_iter().map(|action| action.object.uid).filter(|uid| !picked.contains(uid));
    settings.spared.extend(unpicked.map(|uid| (uid, "it was not picked".to_owned())));
    Ok(())
}

/// Gives its warnings, and returns what to say of the findings that the plan does not take.
fn notes(analysis: &Analysis, selection: &Selection) -> Vec<Line> {
    let report = analysis.report(&selection.scope);
    terminal::warn_of_mismatches(&selection.scope, analysis);
    terminal::warn_of(&report.warnings);
    terminal::warn_of_unmatched(&report.set_aside);
    if !selection.named.is_empty() {
        return Vec::new();
    }
    let staying = (selection.at_least == Confidence::Certain).then(|| advice::what_stays(&report.findings));
    let set_aside =
        table::set_aside(&report.set_aside).map(|counts| Line::plain(&format!("Not in the plan: {counts}.")));
    staying.into_iter().flatten().chain(set_aside).collect()
}

fn ensure_all_are_findings(named: &[ObjectKey], plan: &Plan, connection: &ConnectionFlags) -> Result<()> {
    // An object can also be named to let it go with its owner.
    let planned = plan.actions.iter().flat_map(Action::objects_at_stake);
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
