//! `rehearse`, with operators that really run. `REHEARSALS` says how often the first is repeated.

use std::{env, fs};

use anyhow::{Result, ensure};
use leftovers_testbed::Node;
use serde_json::Value;

use crate::support::{IMAGE, built, copy_chart, create_restricted_namespace, text};
use crate::widgets::{self, CRD, LOCK, NAMESPACE, WEBHOOK};

/// Returns the rehearsal, and its leaks as a census would name them.
fn rehearse(node: &Node, arguments: &[&str]) -> Result<(Value, Vec<String>)> {
    let helm = node.tool("helm").get_program().to_owned();
    let mut command = node.command(built("kubectl-leftovers")?);
    command.env("PATH", "/usr/bin:/bin").env("HELM", helm).args([
        "rehearse",
        "--yes",
        "--settle=4s",
        "-o",
        "json",
    ]);
    let output = command.args(arguments).output()?;
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    let rehearsal: Value = serde_json::from_slice(&output.stdout)?;
    let name = |leak: &Value| {
        let [kind, namespace, name] =
            ["kind", "namespace", "name"].map(|field| text(&leak["object"], &format!("/{field}")));
        format!("{kind} {}", format!("{namespace}/{name}").trim_start_matches('/'))
    };
    let mut leaks: Vec<_> = rehearsal["leaks"].as_array().into_iter().flatten().map(name).collect();
    leaks.sort();
    Ok((rehearsal, leaks))
}

pub(crate) fn passes_once_its_hook_and_baseline_are_added(node: &Node) -> Result<()> {
    node.load_image(IMAGE, &built("image.tar")?)?;
    widgets::prepare(node)?;
    create_restricted_namespace(node, NAMESPACE)?;
    let install = format!("--install=$HELM install widgets ./widgets -n {NAMESPACE} --wait --timeout=3m");
    let commands = [&*install, &format!("--uninstall=$HELM uninstall widgets -n {NAMESPACE}")];

    let files = ["--write-hook=hook.yaml", "--write-baseline=baseline.yaml", "--image", IMAGE];
    let (first, leaks) = rehearse(node, &[&commands[..], &files].concat())?;
    ensure!(leaks == [CRD, LOCK, WEBHOOK], "{first:#}");
    for _ in 1..env::var("REHEARSALS").map_or(Ok(1), |times| times.parse())? {
        let (again, _) = rehearse(node, &commands)?;
        ensure!(again == first, "{first:#} became {again:#}");
    }
    fs::rename(node.folder().join("hook.yaml"), node.folder().join("widgets/templates/hook.yaml"))?;
    let (second, leaks) = rehearse(node, &[&commands[..], &["--baseline=baseline.yaml"]].concat())?;
    ensure!(leaks.is_empty() && second["accepted"].as_array().map(Vec::len) == Some(2), "{second:#}");
    Ok(())
}

pub(crate) fn our_own_chart_leaks_nothing(node: &Node) -> Result<()> {
    node.load_image(IMAGE, &built("image.tar")?)?;
    copy_chart(node, "chart", "chart")?;
    create_restricted_namespace(node, "ops")?;
    let values = "mode=clean,report.enabled=true,image.repository=example.com/leftovers,image.tag=test";
    let install = format!("--install=$HELM install leftovers ./chart -n ops --wait --set {values}");
    let (rehearsal, leaks) = rehearse(node, &[&install, "--uninstall=$HELM uninstall leftovers -n ops"])?;
    ensure!(leaks.is_empty(), "{rehearsal:#}");
    Ok(())
}
