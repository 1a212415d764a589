//! A cluster that is mostly bulk, as real ones are: schemas, vulnerability reports, dashboards and Helm's records.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use serde_json::{Map, Value, json};

use super::population::{app, generated, object};
use super::sample::{Mean, Sample, binary, side_by_side};
use super::scan::Floor;
use super::server::Server;

const TEAMS: u32 = 10;
const GENERATIONS: u32 = 500;
const ROUNDS: u32 = 12;

pub(super) fn measure(server: &Server) -> Result<()> {
    server.testbed.define("example.com/v1", "Report")?;
    for team in 0..TEAMS {
        server
            .send_all(&Method::POST, &[object("v1", "Namespace", "", &format!("bulk-{team}"), json!({}))])?;
        server.send_all(&Method::POST, &bulk(team))?;
    }
    let stuck = json!({"metadata": {"finalizers": ["example.com/gone"]}});
    let stuck = [object("example.com/v1", "Widget", "bulk-0", "planted-stuck", stuck)];
    let manifest = object("v1", "ConfigMap", "bulk-0", "new", json!({}));
    std::fs::write(server.testbed.folder().join("new.json"), manifest.to_string())?;
    server.await_pods(TEAMS * 80)?;

    let (floor, run) =
        (Floor::of(server)?, |line: &str| server.sample(&binary(), &line.split(' ').collect::<Vec<_>>()));
    let compare = |name: &str, command: &dyn Fn() -> Result<Sample>| {
        let [Mean { seconds: floor, .. }, Mean { seconds, peak_mib }] =
            side_by_side(ROUNDS, [&|| floor.drain(server), command])?;
        println!(
            "{name}: {seconds:.2} s, {:.2}× the floor of {floor:.2} s; {peak_mib:.0} MiB",
            seconds / floor
        );
        anyhow::Ok(())
    };
    let scan = |planted| run("scan -o json --min-age 0s")?.finding(planted);
    compare("realistic, scan with no ConfigMap to judge", &|| scan(0))?;

    for team in 0..TEAMS {
        let old = |number| generated(&format!("bulk-{team}"), "planted", &format!("build {number}"));
        server.send_all(&Method::POST, &(0..GENERATIONS).map(old).collect::<Vec<_>>())?;
        let settings = generated(&format!("bulk-{team}"), "planted", "current");
        server.send_all(
            &Method::POST,
            &app(&format!("bulk-{team}"), "busy", settings, &mut |_| "AAAA".to_owned()),
        )?;
    }
    compare(&format!("realistic, scan of {} objects", server.objects()?), &|| scan(TEAMS * GENERATIONS))?;
    server.send_all(&Method::POST, &stuck)?;
    server.send_all(&Method::DELETE, &stuck)?;
    compare("realistic, unstick", &|| run("unstick -n bulk-0 widget/planted-stuck --dry-run"))?;
    compare("realistic, check", &|| run("check -n bulk-0 -f new.json"))?;
    let metadata = Floor::of_metadata(server)?;
    compare("realistic, curl draining metadata alone", &|| metadata.drain(server))?;
    let snapshot = run("snapshot saved.gz")?;
    println!("realistic, snapshot: {:.1} s; {:.0} MiB", snapshot.seconds, snapshot.peak_mib);
    Ok(())
}

/// About 14 MB, half of it in reports.
fn bulk(team: u32) -> Vec<Value> {
    let (home, mut objects) = (format!("bulk-{team}"), Vec::new());
    fastrand::seed(team.into());
    for number in 0..20 {
        let name = format!("app-{number}");
        let settings = object(
            "v1",
            "ConfigMap",
            &home,
            &format!("{name}-settings"),
            json!({"data": {"text": prose(300)}}),
        );
        objects.extend(app(&home, &name, settings, &mut |_| "AAAA".to_owned()));
        let release =
            STANDARD.encode(std::iter::repeat_with(|| fastrand::u8(..)).take(150_000).collect::<Vec<_>>());
        objects.push(object(
            "v1",
            "Secret",
            &home,
            &format!("release.{name}.v1"),
            json!({"data": {"release": release}}),
        ));
    }
    objects.extend(
        (0..30).map(|number| definition(&format!("team{team}.example.com"), &format!("Part{number}"))),
    );
    for number in 0..4 {
        let panels: Vec<_> =
            (0..1000).map(|id| json!({"id": id, "title": prose(5), "about": prose(35)})).collect();
        let data = json!({"data": {"board.json": json!(panels).to_string()}});
        objects.push(object("v1", "ConfigMap", &home, &format!("board-{number}"), data));
    }
    for number in 0..100 {
        let flaw = |_| {
            let id = format!("CVE-2024-{}", fastrand::u16(..));
            let fixed = format!("1.{}.{}", fastrand::u8(..), fastrand::u8(..));
            json!({
                "link": format!("https://example.com/{id}"), "id": id, "package": prose(1), "fixedIn": fixed,
                "severity": "HIGH", "title": prose(15), "score": 7.5,
            })
        };
        let spec = json!({"spec": {"flaws": (0..250).map(flaw).collect::<Vec<_>>()}});
        objects.push(object("example.com/v1", "Report", &home, &format!("image-{number}"), spec));
    }
    objects
}

fn definition(group: &str, kind: &str) -> Value {
    let field = |number| (format!("option{number}"), json!({"type": "string", "description": prose(25)}));
    let spec = json!({"type": "object", "properties": (0..160).map(field).collect::<Map<_, _>>()});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let plural = format!("{}s", kind.to_lowercase());
    let body = json!({"spec": {
        "group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("{plural}.{group}"), body)
}

/// From a vocabulary of 400 words.
fn prose(words: usize) -> String {
    std::iter::repeat_with(|| format!("word{}", fastrand::u16(..400)))
        .take(words)
        .collect::<Vec<_>>()
        .join(" ")
}
