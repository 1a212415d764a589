use anyhow::{Result, ensure};
use clap::Args;
use leftovers_cluster::Purpose;
use leftovers_core::analysis::{Analysis, Confidence, Settings};
use leftovers_core::graph::Propagation;
use leftovers_core::inventory::Inventory;
use leftovers_core::model::{ObjectKey, ObjectRef};
use leftovers_core::plan::{Action, Change, Plan, Selection, WriteCommand, approve_clean, plan_clean};

use crate::args::target::Target;
use crate::args::{ConnectionFlags, FindingScopeFlags, RuleFlags, Threshold};
use crate::exit::Exit;
use crate::input::{BaselineFlags, SnapshotFlags};
use crate::render::{Line, advice, plans, suggest, table, target_args};
use crate::terminal;
use crate::writing::{Proposal, RunFlags, Writer};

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
    scope: FindingScopeFlags,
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
        let (mut settings, scope) =
            (self.baseline.add_to(self.rules.settings()?)?, self.scope.choice(&self.owner)?);
        let mut writer = Writer::open(&self.run, connection).await?;
        let inventory = writer
            .read(Purpose::Everything, self.scope.first_namespace(), &self.snapshots, &mut settings)
            .await?;

        let find = |target: &Target| {
            target.find(&inventory, &self.scope.for_targets()?, writer.cluster.default_namespace())
        };
        let named = targets.iter().map(|target| Ok(find(target)?.key.clone())).collect::<Result<Vec<_>>>()?;
        // The namespace has served to find them, and must not now hide a cluster-scoped one.
        let mut scope = scope.among(&[&inventory]);
        scope.namespaces.take_if(|_| !named.is_empty());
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
        let (plan, notes) = (plan_clean(&analysis, &selection), notes(&analysis, &selection));
        drop(analysis);
        ensure_all_are_findings(&selection.named, &plan, connection)?;
        let proposal = propose(&writer, &inventory, selection, plan, notes)?;
        writer.carry_out(proposal, inventory, &settings).await
    }
}

/// Shows the plan, and then the `notes`.
pub(super) fn propose(
    writer: &Writer,
    inventory: &Inventory,
    selection: Selection,
    plan: Plan,
    notes: Vec<Line>,
) -> Result<Proposal> {
    let is_complete = selection.named.is_empty() || plan.left_out.is_empty();
    let command = WriteCommand::Clean(selection);
    writer.show(plans::cleaning(&plan, inventory, &command).into_iter().chain(notes))?;
    if plan.actions.iter().any(|action| action.change == Change::Delete(Propagation::Orphan)) {
        terminal::warn(
            "some kinds were not read, so objects that these own are left in place, without the reference",
        );
    }
    let nothing_to_do = plan.actions.is_empty().then(|| "Nothing to remove.".to_owned());
    Ok(Proposal { command, narrowed: None, approval: approve_clean(&plan), plan, is_complete, nothing_to_do })
}

/// Picking waives nothing, as naming would: it only narrows the plan.
fn spare_unpicked(inventory: &Inventory, settings: &mut Settings, selection: &Selection) -> Result<()> {
    let analysis = Analysis::new(inventory, settings);
    let (offered, overview) = (plan_clean(&analysis, selection), analysis.overview());
    drop(analysis);
    let picked = terminal::pick(&offered, &overview)?;
    let unpicked =
        offered.actions.iter().map(|action| action.object.uid.clone()).filter(|uid| !picked.contains(uid));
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
