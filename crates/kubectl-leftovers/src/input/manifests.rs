//! Rendered manifests, from files, folders or standard input.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use leftovers_cluster::files;
use leftovers_core::manifests::{Documents, Origin};

use super::paths::{files_under, open};

/// `helm template` writes this before each file of a chart.
const SOURCE: &str = "# Source: ";

/// The file by which a folder shows that it is yet to be rendered, and the command that does so.
const UNRENDERED: [(&str, &str); 3] = [
    ("Chart.yaml", "helm template NAME CHART --include-crds"),
    ("kustomization.yaml", "kubectl kustomize FOLDER"),
    ("kustomization.yml", "kubectl kustomize FOLDER"),
];

pub(crate) fn read_manifests(paths: &[PathBuf]) -> Result<Documents> {
    let mut documents = Documents::default();
    for path in paths {
        // The rest of an OLM bundle is metadata and tests.
        let is_a_bundle = path.join("metadata/annotations.yaml").is_file();
        let files = files_at(&if is_a_bundle { path.join("manifests") } else { path.clone() })?;
        files.iter().try_for_each(|file| ensure_rendered(file))?;
        for file in files {
            add_file(&file, &mut documents).with_context(|| file.display().to_string())?;
        }
    }
    // A gate must not pass because the command before the pipe failed.
    ensure!(!documents.is_empty(), "-f gave no manifest; did the command that renders them fail?");
    Ok(documents)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_known =
        |found: &OsStr| ["json", "yaml", "yml"].iter().any(|known| found.eq_ignore_ascii_case(known));
    let mut files = files_under(path)?;
    files.retain(|file| file.extension().is_some_and(is_known));
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(files)
}

fn ensure_rendered(file: &Path) -> Result<()> {
    for (name, renderer) in UNRENDERED {
        ensure!(!file.ends_with(name), "{} is yet to be rendered; pipe `{renderer}` to -f -", file.display());
    }
    Ok(())
}

fn add_file(path: &Path, documents: &mut Documents) -> Result<()> {
    let text = files::read_text(open(path)?)?;
    let sources: Vec<_> =
        (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.strip_prefix(SOURCE)?))).collect();
    for (line, document) in files::parse_all(&text)?.into_iter().filter(|(_, document)| !document.is_null()) {
        let before = sources.partition_point(|(comment, _)| *comment <= line);
        let origin = before
            .checked_sub(1)
            .and_then(|at| sources.get(at))
            .map_or(Origin::Plain, |(_, file)| origin_of(file));
        documents.add(document, origin).with_context(|| format!("line {line}"))?;
    }
    Ok(())
}

fn origin_of(source: &str) -> Origin {
    match source.split('/').skip(1).find(|folder| ["crds", "templates"].contains(folder)) {
        Some("crds") => Origin::HelmCrdFolder,
        Some(_) => Origin::HelmTemplate,
        None => Origin::Plain,
    }
}
