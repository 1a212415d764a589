use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use leftovers_cluster::Purpose;
use leftovers_core::analysis::Analysis;
use leftovers_core::plan::{Prune, Refusal, WriteCommand, approve_prune, plan_prune};
use leftovers_core::report::NoInstallation;

use crate::args::{ConnectionFlags, RuleFlags};
use crate::exit::Exit;
use crate::input::{BaselineFlags, SnapshotFlags, read_manifests};
use crate::render::plans;
use crate::writing::{Proposal, RunFlags, Writer};

#[derive(Args)]
pub(crate) struct PruneCommand {
    /// The installations, by their names in scan
    #[arg(value_name = "NAME", required_unless_present = "filename")]
    names: Vec<String>,
    /// The rendered manifests of the version that is installed now; what was applied with them and they lack goes too
    #[arg(short, long, value_name = "PATH", num_args = 1..)]
    filename: Vec<PathBuf>,
    /// The namespace of the installation, and of the manifests that name none
    #[arg(short, long, value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// Allow what may destroy data that no backup holds: CRDs, custom resources, volumes and load balancers
    #[arg(long)]
    delete_data: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    snapshots: SnapshotFlags,
}

impl PruneCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let documents = (!self.filename.is_empty()).then(|| read_manifests(&self.filename)).transpose()?;
        let mut settings = self.baseline.add_to(self.rules.settings_for_recent_changes()?)?;
        let mut writer = Writer::open(&self.run, connection).await?;
        let namespace = self.namespace.as_deref();
        let inventory = writer.read(Purpose::Everything, namespace, &self.snapshots, &mut settings).await?;
        let analysis = Analysis::new(&inventory, &settings);
        // Findings that belong to no installation are listed under their tool's name, or their namespace.
        let groups = analysis.prunable();
        let resolve = |name: &String| {
            analysis.find_installation(name, namespace).or_else(|error| match error {
                NoInstallation::Unknown { .. } if namespace.is_none() && groups.contains(name) => {
                    Ok(name.clone())
                }
                _ => Err(error),
            })
        };
        let names = self.names.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
        let prune = if let Some(documents) = documents {
            let home = namespace
                .or(documents.likely_namespace())
                .unwrap_or(writer.cluster.default_namespace())
                .to_owned();
            let manifests = documents.into_manifests(&home, inventory.catalog());
            Prune::by_manifests(&analysis, &manifests, &names, self.delete_data)
                .map_err(|why| refused(&why))?
        } else {
            Prune::by_names(names, self.delete_data)
        };
        let proposal = propose(&writer, &analysis, prune)?;
        drop(analysis);
        writer.carry_out(proposal, inventory, &settings).await
    }
}

fn refused(why: &Refusal) -> anyhow::Error {
    anyhow!("{why}; nothing was changed")
}

/// Plans what to remove, and shows that.
pub(super) fn propose(writer: &Writer, analysis: &Analysis, prune: Prune) -> Result<Proposal> {
    let (plan, inventory) =
        (plan_prune(analysis, &prune).map_err(|why| refused(&why))?, analysis.inventory());
    let advice = if !prune.has_manifests() && plan.left_out.is_empty() {
        " With -f and its manifests, prune can find more."
    } else {
        ""
    };
    let nothing_to_do =
        plan.actions.is_empty().then(|| format!("Nothing to prune in {}.{advice}", prune.names.join(", ")));
    let command = WriteCommand::Prune(prune);
    writer.show(plans::cleaning(&plan, inventory, &command))?;
    Ok(Proposal {
        command,
        narrowed: None,
        approval: approve_prune(&plan, inventory),
        plan,
        is_complete: true,
        nothing_to_do,
    })
}
