//! Whether the time of a scan grows in step with the objects, on made-up snapshots of five shapes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use leftovers_core::model::Json;
use leftovers_core::model::kinds::known_resources;
use serde_json::{Value, json};

use super::population::{abandoned_lease, app, object, orphan};
use super::sample::{Sample, TIME, allowed_mib, binary, median};

/// A snapshot is many units. In a unit's text, `THIS` and `NEXT` stand for its number and the next one (the last's own), and
/// `TEAM` for a number that eight units share.
struct Shape {
    name: &'static str,
    unit: Vec<Value>,
    /// The findings of a unit.
    planted: u32,
}

fn shapes() -> [Shape; 5] {
    let apps = |home: &str| {
        let settings =
            object("v1", "ConfigMap", home, "app-THIS.example.com", json!({"data": {"see": "example.com"}}));
        let mut unit = app(home, "app-THIS", settings, &mut |_| "AAAA".to_owned()).to_vec();
        unit.push(abandoned_lease(home, "planted-THIS"));
        unit
    };
    // Each link of one chain is a finding that uses the next. In the other, each is the child of the next.
    let mut link = orphan("chain", "planted-THIS");
    link["data"] = json!({"uses": "planted-NEXT"});
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "child-NEXT", "uid": "NEXT-1"});
    let child =
        object("v1", "ConfigMap", "chain", "child-THIS", json!({"metadata": {"ownerReferences": [owner]}}));

    [
        Shape { name: "many namespaces", unit: apps("team-TEAM"), planted: 1 },
        Shape { name: "one namespace", unit: apps("team"), planted: 1 },
        Shape { name: "long chains", unit: vec![link, child], planted: 1 },
        Shape { name: "findings that own each other", unit: vec![nested_finding()], planted: 1 },
        Shape {
            name: "operators",
            unit: [operator("runningTHIS", true), operator("plantedTHIS", false)].concat(),
            planted: 4,
        },
    ]
}

/// One with an API of its own, in a namespace that all share. Of one that is removed, four objects remain.
pub(super) fn operator(name: &str, runs: bool) -> Vec<Value> {
    let (group, rbac) = (format!("{name}.example"), "rbac.authorization.k8s.io/v1");
    let role = |name: &str, resource, verb| {
        let rules = json!([{"apiGroups": [group], "resources": [resource], "verbs": [verb]}]);
        object(rbac, "ClusterRole", "", name, json!({"rules": rules}))
    };
    let account = json!({"kind": "ServiceAccount", "namespace": "operators", "name": name});
    let definition = json!({"spec": {"group": group, "names": {"kind": "Hat"}}});
    let mut objects = vec![
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            &format!("hats.{group}"),
            definition,
        ),
        role(name, "hats/status", "update"),
        role(&format!("{name}-view"), "hats", "get"),
        object(
            rbac,
            "ClusterRoleBinding",
            "",
            name,
            json!({"roleRef": {"name": name}, "subjects": [account]}),
        ),
    ];
    if runs {
        let settings = object("v1", "ConfigMap", "operators", &format!("{name}-settings"), json!({}));
        objects.extend(app("operators", name, settings, &mut |_| "AAAA".to_owned()));
    }
    objects
}

pub(super) fn measure() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("snapshot.gz");
    for shape in shapes() {
        let mut smaller = f64::NAN;
        for objects in [10_000, 100_000, 1_000_000] {
            let units = objects / u32::try_from(shape.unit.len())?;
            write(&path, &shape.unit, units)?;
            let arguments = ["scan", "-o", "name", "-f", &path.to_string_lossy()];
            let scan = || {
                let sample = Sample::of(Command::new(TIME).env_clear(), binary(), &arguments)?;
                let found = String::from_utf8_lossy(&sample.stdout);
                let (count, stray) =
                    (found.lines().count(), found.lines().find(|name| !name.contains("planted")));
                ensure!(stray.is_none(), "{}: {stray:?} was not planted", shape.name);
                ensure!(
                    count == (units * shape.planted) as usize,
                    "{}: {count} findings in {units} units",
                    shape.name
                );
                Ok(sample)
            };
            let samples: Vec<_> = std::iter::repeat_with(scan).take(3).collect::<Result<_>>()?;
            let seconds = median(samples.iter().map(|sample| sample.seconds));
            let growth =
                if smaller.is_nan() { String::new() } else { format!(" ({:.1}×)", seconds / smaller) };
            let peak = median(samples.iter().map(|sample| sample.peak_mib));
            println!(
                "{}, {objects} objects: {seconds:.2} s{growth}; {peak:.0} MiB of {:.0} allowed",
                shape.name,
                allowed_mib(objects)
            );
            smaller = seconds;
        }
    }
    Ok(())
}

pub(super) fn write(path: &Path, unit: &[Value], units: u32) -> Result<()> {
    let mut kinds = serde_json::to_value(known_resources())?;
    kinds.as_array_mut().into_iter().flatten().for_each(|kind| kind["access"] = "read".into());
    let mut unit = unit.to_vec();
    for (index, object) in unit.iter_mut().enumerate() {
        object["metadata"]["uid"] = format!("THIS-{index}").into();
    }
    let homes: BTreeSet<_> = unit
        .iter()
        .map(|object| object["metadata"]["namespace"].text())
        .filter(|name| !name.is_empty())
        .collect();
    let namespaces: BTreeSet<_> = homes
        .iter()
        .flat_map(|home| (0..units.div_ceil(8)).map(|team| home.replace("TEAM", &team.to_string())))
        .collect();
    let unit = unit.iter().map(Value::to_string).collect::<Vec<_>>().join(",");

    let mut gzip =
        Command::new("gzip").arg("-1").stdin(Stdio::piped()).stdout(File::create(path)?).spawn()?;
    let mut text = BufWriter::new(gzip.stdin.take().context("no pipe")?);
    write!(
        text,
        r#"{{"apiVersion": "leftovers/v1", "kind": "Snapshot", "format": 1, "taken": "2026-01-01T00:00:00Z",
        "kinds": {kinds}, "unavailable": [], "generatedSecrets": {{}}, "objects": ["#
    )?;
    for name in &namespaces {
        write!(text, "{},", object("v1", "Namespace", "", name, json!({"metadata": {"uid": name}})))?;
    }
    for number in 0..units {
        let numbers = [("THIS", number), ("NEXT", (number + 1).min(units - 1)), ("TEAM", number / 8)];
        let filled =
            numbers.iter().fold(unit.clone(), |text, (word, number)| text.replace(word, &number.to_string()));
        write!(text, "{filled}{}", if number + 1 == units { "]}" } else { "," })?;
    }
    text.flush()?;
    drop(text);
    ensure!(gzip.wait()?.success(), "gzip failed");
    Ok(())
}

/// It is owned by the next.
pub(super) fn nested_finding() -> Value {
    let mut nested = abandoned_lease("chain", "planted-THIS");
    nested["metadata"]["ownerReferences"] = json!([{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "name": "planted-NEXT", "uid": "NEXT-0"}]);
    nested
}
