//! The manual's links, the README's examples, and the plugin as kubectl finds it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::json;

use crate::support::manifests::{lease, object};
use crate::support::{Cluster, Home, Run};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The path in the repository, and the text, of each Markdown page.
pub(crate) fn all_pages() -> Vec<(String, String)> {
    let mut pages = Vec::new();
    for folder in
        ["", "chart/", "docs/", "docs/getting-started/", "docs/guides/", "docs/reference/", "docs/project/"]
    {
        for entry in fs::read_dir(in_repository(folder)).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "md") {
                let name = path.file_name().unwrap().display();
                pages.push((format!("{folder}{name}"), fs::read_to_string(&path).unwrap()));
            }
        }
    }
    pages
}

/// The anchor that GitHub gives a heading.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let (mut checked, mut broken) = (0, Vec::new());
    for (path, text) in all_pages() {
        let page = in_repository(&path);
        for found in link.captures_iter(&text) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.parent().unwrap().join(&found[1]) };
            let has_heading = |anchor: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor.as_str())
            };
            checked += 1;
            if !(target.exists() && found.get(2).is_none_or(has_heading)) {
                broken.push(format!("{path}: {}", &found[0]));
            }
        }
    }
    assert!(checked > 0 && broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let index = fs::read_to_string(in_repository("docs/README.md")).unwrap();
    for (path, _) in all_pages() {
        if let Some(page) = path.strip_prefix("docs/").filter(|page| *page != "README.md") {
            assert!(index.contains(&format!("]({page})")), "docs/README.md does not link to {page}");
        }
    }
}

#[test]
fn the_readmes_examples_run_through_the_real_kubectl_which_completes_them() {
    let cluster = Cluster::start();
    cluster.apply(&[&lease("my-lock", "gone-5c9d8879fd-7xk2p")]);
    cluster.await_verdicts(&["lease/my-lock certain"]);
    let held = json!({"metadata": {"finalizers": ["example.com/cleanup"]}});
    cluster.apply(&[&object("v1", "Namespace", "staging", held)]);
    cluster.kubectl("delete namespace staging --wait=false");
    let folder = cluster.with_plugin();
    let kubectl =
        |arguments: &[&str]| Run::of(cluster.0.tool("kubectl").env("PATH", folder).args(arguments)).exits(0);

    let examples =
        include_str!("../../../../README.md").lines().filter_map(|line| line.strip_prefix("kubectl "));
    let mut printed = String::new();
    for example in examples.map(|line| line.split('#').next().unwrap()) {
        // There is no terminal, and no time for the lock to age.
        let hurry = match example.split(' ').nth(1).unwrap() {
            "clean" | "unstick" => "--min-age=0s --settle=0s --yes",
            "restore" => "--yes",
            "installations" => "",
            _ => "--min-age=0s",
        };
        printed += &kubectl(&format!("{example} {hurry}").split_whitespace().collect::<Vec<_>>()).stdout;
    }
    for step in [
        "Namespace staging is gone.",
        "1 certain, 1 likely.",
        "is a certain leftover",
        "Removed 1 of 1.",
        "Restored 1 of 1.",
    ] {
        assert!(printed.contains(step), "no `{step}` in:\n{printed}");
    }

    let adapter = folder.join("kubectl_complete-leftovers");
    fs::write(&adapter, cluster.run("completion kubectl").exits(0).stdout).unwrap();
    fs::set_permissions(adapter, fs::Permissions::from_mode(0o755)).unwrap();
    let complete = |words: &[&str]| kubectl(&[&["__complete", "leftovers"], words].concat()).stdout;
    assert_eq!(complete(&["re"]), "restore\nrehearse\nrelease\n:4\n");
    assert_eq!(complete(&["scan", "--fail"]), "--fail-on\n:4\n");
    assert_eq!(complete(&["scan", "-o", "j"]), "json\njunit\njsonpath=\n:4\n");
}

#[test]
fn bash_completes_the_binary() {
    let home = Home::with(&[]);
    let script = home.run("completion bash").exits(0).stdout
        + r#"COMP_WORDS=(kubectl-leftovers clean --dry); COMP_CWORD=2
           $(complete -p kubectl-leftovers | sed 's/.*-F \([^ ]*\).*/\1/') kubectl-leftovers --dry clean; echo "${COMPREPLY[@]}""#;
    fs::write(home.0.path().join("script"), script).unwrap();
    Run::of(std::process::Command::new("bash").arg(home.0.path().join("script"))).says("--dry-run");
}
