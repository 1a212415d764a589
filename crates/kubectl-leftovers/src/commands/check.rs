use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use leftovers_cluster::Purpose;
use leftovers_core::analysis::Analysis;
use leftovers_core::inventory::BlindSpot;
use leftovers_core::manifests::{InstallCheck, Leaf, ManifestRef, Problem};
use serde::Serialize;

use crate::args::{ConfigFlags, ConnectionFlags, OutputFlags};
use crate::exit::Exit;
use crate::input::{read_cluster, read_manifests};
use crate::render::{Advisory, Page, remedy};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Check {
    /// Rendered manifests: YAML or JSON files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", num_args = 1.., required = true)]
    filename: Vec<PathBuf>,
    /// The Helm release that they are for [default: the one that their labels name]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    release: Option<String>,
    /// The namespace of the release, and of the manifests that name none [default: the context's]
    #[arg(short, long, value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    config: ConfigFlags,
}

/// Fields may be added here, but never changed or removed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    api_version: &'static str,
    kind: &'static str,
    problems: &'a [Entry],
    leaves: &'a [Leaf],
    blind_spots: &'a [BlindSpot],
}

#[derive(Serialize)]
struct Entry {
    object: ManifestRef,
    message: String,
    remedy: String,
}

impl Check {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let (settings, documents) = (self.config.settings()?, read_manifests(&self.filename)?);
        let mut cluster = connection.open().await?;
        cluster.prefer_namespace(self.namespace.as_deref());
        let namespace = self.namespace.as_deref().unwrap_or(cluster.default_namespace());
        let needs_bodies = |analysis: &Analysis, deferred: &_| {
            let manifests = documents.clone().into_manifests(namespace, analysis.inventory().catalog());
            analysis.install_check_needs_bodies(
                &manifests,
                self.release.as_deref().or(manifests.release()),
                deferred,
            )
        };
        let inventory = read_cluster(&cluster, Purpose::Other(&needs_bodies), &settings).await?;
        let rendered_for =
            documents.likely_namespace().filter(|other| *other != namespace).map(str::to_owned);
        let manifests = documents.into_manifests(namespace, inventory.catalog());

        let release = self.release.as_deref().or(manifests.release());
        if let Some(release) = release.filter(|_| self.release.is_none()) {
            terminal::warn(&format!(
                "by their labels, the manifests are taken for the Helm release {release}"
            ));
        }
        if let Some(other) = rendered_for.filter(|_| release.is_some() && self.namespace.is_none()) {
            terminal::warn(&format!("the release is taken to be in {namespace}; did you mean -n {other}?"));
        }
        let InstallCheck { problems, leaves, warnings, blind_spots } =
            Analysis::new(&inventory, &settings).check_install(&manifests, release);
        terminal::warn_of_blind_spots(&blind_spots);
        for warning in &warnings {
            terminal::warn(warning);
        }

        let entry = |Problem { object, message, cure }| {
            let remedy = remedy(&cure, &object.key(), &connection.to_args(), &self.config.to_args());
            Entry { object, message, remedy }
        };
        let problems: &[Entry] = &problems.into_iter().map(entry).collect::<Vec<_>>();
        let document = Document {
            api_version: "leftovers/v1",
            kind: "Check",
            problems,
            leaves: &leaves,
            blind_spots: &blind_spots,
        };
        let listed =
            problems.iter().map(|entry| Advisory::of_problem(&entry.object, &entry.message, &entry.remedy));
        self.output.print_advisories(&document, &Page::of_check(listed.collect(), &leaves, &blind_spots))?;
        Ok(if problems.is_empty() { Exit::done_if(blind_spots.is_empty()) } else { Exit::Findings })
    }
}
