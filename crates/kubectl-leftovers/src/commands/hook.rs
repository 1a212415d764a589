use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use leftovers_cluster::Purpose;
use leftovers_core::analysis::{Analysis, Settings};
use leftovers_core::inventory::Catalog;
use leftovers_core::manifests::{Hook, HookTool, PredictedLock};
use leftovers_core::model::ObjectKey;
use leftovers_core::model::kinds::NAMESPACE;

use crate::args::{ConnectionFlags, locks_named};
use crate::exit::Exit;
use crate::input::{read_cluster, read_manifests};
use crate::render::yaml;
use crate::terminal;

#[derive(Args)]
pub(crate) struct HookCommand {
    /// The locks, Endpoints and Services to release, such as lease/kube-system/my-operator; a name that ends in * is a prefix
    #[arg(value_name = "KIND/NAMESPACE/NAME", required_unless_present_any = ["filename", "from"])]
    locks: Vec<String>,
    /// Of the names with a prefix, only those with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Also release what this installation has made on the cluster, by its name in scan
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Also release the locks that lint finds in these rendered manifests; repeatable
    #[arg(short, long, value_name = "PATH")]
    filename: Vec<PathBuf>,
    /// The namespace of the installation, where the Job runs
    #[arg(short, long, value_parser = NonEmptyStringValueParser::new())]
    namespace: String,
    /// An image of leftovers, whose entrypoint is this program
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    image: String,
    /// The tool that runs the hook
    #[arg(long = "for", value_enum, default_value_t = Tool::Helm, value_name = "TOOL")]
    tool: Tool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Tool {
    Helm,
    Argocd,
}

impl From<Tool> for HookTool {
    fn from(tool: Tool) -> Self {
        match tool {
            Tool::Helm => Self::Helm,
            Tool::Argocd => Self::ArgoCd,
        }
    }
}

pub(super) fn as_yaml(hook: &Hook) -> Result<String> {
    hook.manifests()?.iter().map(|manifest| Ok(format!("---\n{}", yaml(manifest)?))).collect()
}

impl HookCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (mut locks, _) = locks_named(&self.locks, &self.namespace, self.selector.as_deref())?;
        if let Some(name) = &self.from {
            let settings = Settings::default();
            let inventory = read_cluster(&connection.open().await?, Purpose::Everything, &settings).await?;
            terminal::warn_of_blind_spots(inventory.blind_spots());
            let analysis = Analysis::new(&inventory, &settings);
            locks.extend(analysis.releasable_of(&analysis.find_installation(name, Some(&self.namespace))?));
        }
        let (found, mut nameless): (Vec<_>, Vec<_>) =
            self.predicted()?.into_iter().partition(|lock| !lock.key.name.is_empty());
        nameless.retain(|unnamed| !locks.iter().any(|lock| lock.namespace == unnamed.key.namespace));
        for PredictedLock { workload, key } in &nameless {
            let argument = key.lock_path() + "NAME";
            terminal::warn(&format!(
                "neither flags nor rights name the lock of {workload}; add it as {argument}"
            ));
        }
        locks.extend(found.into_iter().map(|lock| lock.key));
        ensure!(!locks.is_empty(), "no lock was found; give each as KIND/NAMESPACE/NAME");

        let hook = Hook {
            locks,
            selector: self.selector.as_deref(),
            namespace: &self.namespace,
            image: &self.image,
            tool: self.tool.into(),
        };
        terminal::print_document(&as_yaml(&hook)?)?;
        Ok(Exit::done_if(nameless.is_empty()))
    }

    fn predicted(&self) -> Result<Vec<PredictedLock>> {
        if self.filename.is_empty() {
            return Ok(Vec::new());
        }
        let manifests = read_manifests(&self.filename)?.into_manifests(&self.namespace, &Catalog::default());
        if manifests.ships(&ObjectKey::new(&NAMESPACE, "", &self.namespace)) {
            terminal::warn(&format!(
                "the manifests hold the Namespace {}, which is deleted before the Job could run in it; leave it out, \
                 or pass another -n",
                self.namespace
            ));
        }
        Ok(manifests.locks())
    }
}
