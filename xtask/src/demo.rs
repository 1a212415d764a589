//! Records the cluster of `--demo` from a real control plane.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use leftovers_cluster::Connection;
use leftovers_core::analysis::Settings;
use leftovers_core::model::{Json, ObjectKey};
use leftovers_testbed::{Testbed, wait_until};
use serde_json::Value;

use crate::repository::in_repository;

/// The demo shows the cluster this long after it was set up, when nothing in it is too young to judge.
const AGE: Duration = Duration::from_hours(1);

pub(crate) fn record() -> Result<()> {
    let testbed = Testbed::start()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let connection = Connection { kubeconfig: Some(testbed.kubeconfig()), ..Connection::default() };
    let cluster = runtime.block_on(connection.open())?;

    let snapshot = || -> Result<Value> {
        Ok(serde_json::to_value(runtime.block_on(cluster.snapshot(&Settings::default(), drop))?.0)?)
    };
    let fresh: HashSet<_> = snapshot()?["objects"].items().iter().map(ObjectKey::of).collect();
    play(&testbed)?;
    let mut demo = snapshot()?;

    // What every cluster has would make the recording ten times larger, and show nothing.
    let is_shown = |object: &&Value| {
        let key = ObjectKey::of(object);
        let needed = key.kind.kind == "Namespace" || key.name == "extension-apiserver-authentication-reader";
        needed || !(fresh.contains(&key) || key.name == "kube-root-ca.crt")
    };
    demo["objects"] = demo["objects"].items().iter().filter(is_shown).cloned().collect();
    demo["taken"] =
        demo["taken"].time().context("the snapshot has no time")?.checked_add(AGE)?.to_string().into();
    Ok(std::fs::write(in_repository("crates/kubectl-leftovers/demo.json"), one_line_an_entry(&demo))?)
}

fn play(testbed: &Testbed) -> Result<()> {
    testbed.create_namespace("operators")?;
    testbed.create_namespace("shop")?;
    testbed.define("operators.coreos.com/v1alpha1", "ClusterServiceVersion")?;
    testbed.apply(include_str!("../demo/removed-operators.yaml"))?;
    for (revision, suffix) in (1..).zip(["55ct8mc2df", "hhkmfcgk2k", "454cf99fkh"]) {
        let release = include_str!("../demo/shop-release.yaml").replace("SUFFIX", suffix);
        testbed.apply(&release.replace("REVISION", &revision.to_string()))?;
        let pods = || testbed.kubectl("get pods -n shop -o jsonpath={..configMap.name}");
        wait_until("the rollout", || Ok(pods()? == format!("web-config-{suffix} kube-root-ca.crt")))?;
    }
    // As `revisionHistoryLimit` would, if Pods could become ready here.
    testbed.kubectl("delete replicasets -n shop -l revision=1")?;
    upgrade_an_operator(testbed)?;
    // The dead APIService holds it.
    testbed.create_namespace("staging")?;
    testbed.kubectl("delete namespace staging --wait=false")?;
    testbed.wait("namespace/staging --for=condition=NamespaceDeletionDiscoveryFailure")
}

fn upgrade_an_operator(testbed: &Testbed) -> Result<()> {
    let release = include_str!("../demo/mill-release.yaml");
    testbed.create_namespace("mill")?;
    testbed.apply(&release.replace("VERSION", "1.4.0"))?;
    let installed = Instant::now();
    wait_until("a write counts as another apply", || Ok(installed.elapsed() > Duration::from_secs(7)))?;
    testbed.apply(&release.split("# DROPPED").next().unwrap_or_default().replace("VERSION", "1.5.0"))
}

fn one_line_an_entry(snapshot: &Value) -> String {
    let field = |(name, value): (&str, &Value)| match value.items() {
        [] => format!("\"{name}\": {value}"),
        entries => format!(
            "\"{name}\": [\n{}\n]",
            entries.iter().map(ToString::to_string).collect::<Vec<_>>().join(",\n")
        ),
    };
    format!("{{{}}}\n", snapshot.fields().map(field).collect::<Vec<_>>().join(",\n"))
}
