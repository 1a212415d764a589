use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use clap::{ArgGroup, Args};
use leftovers_cluster::Purpose;
use leftovers_core::analysis::{Analysis, Scope};
use leftovers_core::inventory::Inventory;
use leftovers_core::model::ObjectKey;
use leftovers_core::plan::{Subject, Uninstall, WriteCommand, plan_uninstall};
use leftovers_core::report::NoInstallation;

use crate::args::target::{self, Target};
use crate::args::{ConnectionFlags, RuleFlags, ScopeFlags, Threshold};
use crate::exit::Exit;
use crate::input::SnapshotFlags;
use crate::render::{advice, plans, target_args};
use crate::terminal;
use crate::writing::{Proposal, RunFlags, Writer};

const HELM: &str = "helm";

#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true).args(["target", "selector"]))]
pub(crate) struct UninstallCommand {
    /// Installations and Helm releases, or else workloads, Namespaces and CSVs; or choose objects with -l
    #[arg(value_name = "NAME|helm/RELEASE|KIND/NAME")]
    target: Vec<String>,
    /// Remove the members that are at least this sure to be its own
    #[arg(long, value_enum, value_name = "CONFIDENCE", default_value = "certain")]
    include: Threshold,
    /// Also remove its CRDs, their instances, its volumes and load balancers, and its Namespace
    #[arg(long)]
    delete_data: bool,
    /// Lift the finalizers that their controllers do not; what they would clean up stays behind
    #[arg(long)]
    drop_finalizers: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    snapshots: SnapshotFlags,
}

/// What the command line asks for.
struct Choice {
    subject: Subject,
    /// By which a later run finds this one's backup.
    name: String,
    /// It is no error if an earlier run has removed the subject.
    not_found: Option<anyhow::Error>,
}

impl UninstallCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (mut settings, scope) = (self.rules.settings_for_recent_changes()?, self.scope.scope(&[])?);
        let object = target::with_slashes(&self.target).first().and_then(|text| text.parse::<Target>().ok());
        let namespace = object.as_ref().and_then(|object| object.fallback_namespace(&self.scope.namespace));
        let mut writer = Writer::open(&self.run, connection).await?;
        let inventory = writer
            .read(
                Purpose::Everything,
                namespace.or(self.scope.namespace.namespace.as_deref()),
                &self.snapshots,
                &mut settings,
            )
            .await?;

        let analysis = Analysis::new(&inventory, &settings);
        let Choice { subject, name, not_found } = self.choose_all(&analysis, &scope, &writer)?;
        let earlier = unfinished(&writer, &inventory, &name).await;
        match (&earlier, not_found) {
            (None, Some(error)) => return Err(error),
            (None, None) if self.target.is_empty() => terminal::warn_of_mismatches(&scope, &analysis),
            _ => {}
        }
        let uninstall = Uninstall {
            subject,
            unfinished: earlier.unwrap_or_default(),
            include_likely: matches!(self.include, Threshold::Likely),
            delete_data: self.delete_data,
            drop_finalizers: self.drop_finalizers,
        };
        let proposal = propose(&writer, &analysis, &uninstall, name)?;
        drop(analysis);
        writer.carry_out(proposal, inventory, &settings).await
    }

    fn choose_all(&self, analysis: &Analysis, scope: &Scope, writer: &Writer) -> Result<Choice> {
        let Some(first) = self.target.first() else {
            return Ok(Choice {
                subject: Subject::Matching(scope.clone()),
                name: self.scope.to_args().join(" "),
                not_found: None,
            });
        };
        let is_a_kind =
            first.eq_ignore_ascii_case(HELM) || !analysis.inventory().catalog().resolve(first).is_empty();
        let texts = if is_a_kind { target::with_slashes(&self.target) } else { self.target.clone() };
        let (mut keys, mut installations, mut names, mut first_missing) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        for text in &texts {
            let Choice { subject, name, not_found } = self.choose(text, analysis, writer)?;
            match subject {
                Subject::Objects(own) => keys.extend(own),
                Subject::Installations(own) => installations.extend(own),
                Subject::Matching(_) | Subject::Unfinished => {}
            }
            names.push(name);
            first_missing = first_missing.or(not_found);
        }
        let subject = match (keys.is_empty(), installations.is_empty()) {
            (true, true) => Subject::Unfinished,
            (true, false) => Subject::Installations(installations),
            (false, true) => Subject::Objects(keys),
            (false, false) => bail!("name either installations or objects, not both"),
        };
        Ok(Choice { subject, name: names.join(" "), not_found: first_missing })
    }

    fn choose(&self, text: &str, analysis: &Analysis, writer: &Writer) -> Result<Choice> {
        let (inventory, namespace) = (analysis.inventory(), self.scope.namespace.namespace.as_deref());
        let installation = analysis.find_installation(text, namespace);
        let mut kind = None;
        let found = match text.parse::<Target>() {
            Ok(target) if target.kind.eq_ignore_ascii_case(HELM) => {
                analysis.find_helm_release(&target.name, namespace)
            }
            // A namespace can be named like a kind. An object that exists comes first, as it always has.
            Ok(target) if !inventory.catalog().resolve(&target.kind).is_empty() => {
                match self.choose_object(&target, inventory, writer) {
                    Ok(Choice { not_found: Some(_), .. }) | Err(_) if installation.is_ok() => installation,
                    choice => return choice,
                }
            }
            Ok(target) => {
                kind = Some(target.kind);
                installation
            }
            Err(_) => installation,
        };
        let name = [vec![text.to_owned()], self.scope.to_args()].concat().join(" ");
        Ok(match found {
            Ok(exact) => Choice { subject: Subject::Installations(vec![exact]), name, not_found: None },
            Err(error @ NoInstallation::Ambiguous { .. }) => bail!(error),
            Err(error) => {
                let no_kind = kind.map(|kind| format!("no kind is called {kind}, and ")).unwrap_or_default();
                Choice { subject: Subject::Unfinished, name, not_found: Some(anyhow!("{no_kind}{error}")) }
            }
        })
    }

    /// Also for a target that is gone, since an earlier run may have stopped after removing it.
    fn choose_object(&self, target: &Target, inventory: &Inventory, writer: &Writer) -> Result<Choice> {
        let (flags, default_namespace) = (&self.scope.namespace, writer.cluster.default_namespace());
        let (key, not_found) = match target.find(inventory, flags, default_namespace) {
            Ok(record) => (record.key.clone(), None),
            Err(missing) => {
                let searched = flags.searched(default_namespace);
                let Some(resource) = target::resolve_if_installed(inventory, &target.kind, searched)? else {
                    bail!(missing)
                };
                let namespace = if resource.namespaced {
                    flags.namespace.as_deref().unwrap_or(default_namespace)
                } else {
                    ""
                };
                (ObjectKey::new(&resource.kind, namespace, &target.name), Some(missing))
            }
        };
        Ok(Choice { name: target_args(&key).join(" "), subject: Subject::Objects(vec![key]), not_found })
    }
}

/// The UIDs that the last uninstall of this name set out to remove, if there was one.
pub(super) async fn unfinished(
    writer: &Writer<'_>,
    inventory: &Inventory,
    name: &str,
) -> Option<HashSet<String>> {
    let earlier = writer.store.last_uninstall(&inventory.cluster(), name).await?;
    let removed = earlier.objects.iter().filter(|saved| saved.moved_to.is_none());
    Some(removed.map(|saved| saved.uid().to_owned()).collect())
}

/// Works out the footprint, and shows that.
pub(super) fn propose(
    writer: &Writer,
    analysis: &Analysis,
    uninstall: &Uninstall,
    name: String,
) -> Result<Proposal> {
    let command = WriteCommand::Uninstall { uninstall: uninstall.clone(), name };
    let footprint = plan_uninstall(analysis, uninstall)
        .map_err(|refusal| anyhow!(advice::explain(&refusal, &command)))?;
    let plan = footprint.schedule.plan();
    if plan.actions.is_empty() {
        writer.show(plans::cautions(&footprint, &command))?;
    } else {
        writer.show(plans::footprint(&footprint, &plan, analysis.inventory(), &command))?;
        footprint.managers.iter().for_each(|warning| terminal::warn(warning));
        if let Some(trap) = footprint.traps.first() {
            bail!("{trap}, so nothing was changed. Repair the controller, or pass --drop-finalizers");
        }
    }
    Ok(Proposal {
        command,
        narrowed: None,
        approval: footprint.schedule.approval().clone(),
        is_complete: footprint.removes_subject,
        nothing_to_do: plan.actions.is_empty().then(|| "Nothing to remove.".to_owned()),
        plan,
    })
}
