//! Records the cluster of `--demo` from a real control plane.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use leftovers_cluster::Connection;
use leftovers_core::{Json, ObjectKey, Recording};
use leftovers_testbed::{Testbed, wait_until};
use serde_json::Value;

use crate::in_repository;

/// The demo shows the cluster this long after it was set up, when nothing in it is too young to judge.
const AGE: Duration = Duration::from_hours(1);

pub(crate) fn record() -> Result<()> {
    let testbed = Testbed::start()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let connection = Connection { kubeconfig: Some(testbed.kubeconfig()), ..Connection::default() };
    let cluster = runtime.block_on(connection.open())?;

    let fresh: HashSet<_> = runtime.block_on(cluster.record())?.objects.iter().map(ObjectKey::of).collect();
    play(&testbed)?;
    let mut recording = runtime.block_on(cluster.record())?;

    // What every cluster has would make the recording ten times larger, and show nothing.
    recording.objects.retain(|object| {
        let key = ObjectKey::of(object);
        let needed = key.kind.kind == "Namespace" || key.name == "extension-apiserver-authentication-reader";
        needed || !(fresh.contains(&key) || key.name == "kube-root-ca.crt")
    });
    recording.objects.iter_mut().for_each(drop_field_lists);
    recording.now = recording.now.checked_add(AGE)?;
    Ok(std::fs::write(in_repository("crates/kubectl-leftovers/demo.json"), one_line_an_entry(&recording)?)?)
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
    testbed.kubectl("delete replicasets -n shop -l revision=1").map(drop)
}

fn drop_field_lists(object: &mut Value) {
    let managers = object["metadata"]["managedFields"].items().len();
    for index in 0..managers {
        if let Some(Value::Object(entry)) = object.pointer_mut(&format!("/metadata/managedFields/{index}")) {
            entry.remove("fieldsV1");
        }
    }
}

fn one_line_an_entry(recording: &Recording) -> Result<String> {
    let resources: Vec<_> =
        recording.resources.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
    let objects: Vec<_> = recording.objects.iter().map(ToString::to_string).collect();
    Ok(format!(
        "{{\"now\": \"{}\",\n\"resources\": [\n{}\n],\n\"objects\": [\n{}\n]}}\n",
        recording.now,
        resources.join(",\n"),
        objects.join(",\n"),
    ))
}
