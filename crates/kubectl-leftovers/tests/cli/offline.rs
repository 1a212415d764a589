//! What needs no cluster: the demo, files, configuration and mistakes.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::manifests::{api_service, object};
use crate::support::{BINARY, Run};

/// A home folder with no kubeconfig in it.
struct Home(TempDir);

impl Home {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let home = Self(TempDir::new().unwrap());
        for (name, content) in files {
            fs::write(home.0.path().join(name), content).unwrap();
        }
        home
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.env_clear().env("HOME", self.0.path()).current_dir(self.0.path()).stdin(Stdio::null());
        command.args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

#[test]
fn the_readme_shows_the_demo_as_it_prints() {
    let demo = Home::with(&[]).run("scan --demo").exits(0).stdout;
    assert!(demo.contains("certain") && include_str!("../../../../README.md").contains(&demo), "{demo}");
}

#[test]
fn every_format_reports_the_same_findings() {
    let home = Home::with(&[]);
    let report = home.run("scan --demo -o json").exits(0).json();
    assert_eq!(
        (&report["apiVersion"], &report["kind"], &report["blindSpots"]),
        (&json!("leftovers/v1"), &json!("Report"), &json!([]))
    );
    assert_eq!(
        serde_saphyr::from_str::<serde_json::Value>(&home.run("scan --demo -o yaml").stdout).unwrap(),
        report
    );
    let names = home.run("scan --demo -o name").says("lease.coordination.k8s.io/policy-leader\n").stdout;
    assert_eq!(names.lines().count(), report["findings"].as_array().unwrap().len());
    home.run("scan --demo -o wide").says("evidence: Namespace policy does not exist");
}

#[test]
fn scope_narrows_the_report_and_the_exit_code() {
    let home = Home::with(&[]);
    assert_eq!(home.run("scan --demo -o json -n operators").verdicts(), ["endpoints/scaler-leader certain"]);
    assert_eq!(home.run("scan --demo -o json -A -l olm.owner").verdicts().len(), 2);
    assert_eq!(home.run("scan --demo -o json --owner policy").verdicts().len(), 4);
    home.run("scan --demo --rule stranded --fail-on certain").exits(0);
    home.run("scan --demo --rule stranded --fail-on likely").exits(1);
}

#[test]
fn a_snapshot_of_format_1_opens_and_a_later_format_is_named() {
    let later = leftovers_cluster::documents::compress(br#"{"format": 2, "objects": "elsewhere"}"#).unwrap();
    let home =
        Home::with(&[("first.gz", include_bytes!("fixtures/format-1.snapshot.gz")), ("later.gz", &later)]);
    assert_eq!(home.run("scan -f first.gz -o json").exits(0).verdicts().len(), 9);
    home.run("diff first.gz first.gz --fail-on added").exits(0);
    home.run("scan -f later.gz").exits(2).warns("format 2, which needs a newer version");
    home.run("scan -f first.gz first.gz").exits(2).warns("cannot be read with other files");
}

#[test]
fn explain_says_why_and_why_not() {
    let home = Home::with(&[]);
    home.run("explain --demo cm/web-config-hhkmfcgk2k")
        .exits(0)
        .says("likely leftover")
        .says("as rollback history");
    home.run("explain --demo cm/web-config-454cf99fkh -n shop")
        .says("not a leftover")
        .says("Deployment shop/web uses it");
    home.run("explain --demo widget/x").exits(2).warns("no kind is called widget");
    home.run("explain --demo cm/x").exits(2).warns("cm/x was not found");
}

#[test]
fn rules_describes_each_rule() {
    let home = Home::with(&[]);
    assert_eq!(home.run("rules").exits(0).stdout.lines().count(), 12);
    home.run("rules dead-backend").exits(0).says("Certain when").says("Limits");
    home.run("rules dead-backends").exits(2).warns("dead-backend");
}

#[test]
fn a_dump_reads_the_same_however_it_was_saved() {
    let mut objects =
        [api_service("hats.example.com", "gone", "hats"), object("v1", "Service", "caf\u{e9}", json!({}))];
    objects[0]["metadata"].as_object_mut().unwrap().remove("namespace");
    let yaml = format!("# saved by hand\n---\n{}", serde_saphyr::to_string_multiple(&objects).unwrap());
    let list =
        serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": objects})).unwrap();
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let variants = [
        yaml.clone().into_bytes(),
        format!("\u{feff}{}---\r\n", yaml.replace('\n', "\r\n")).into_bytes(),
        utf16(&yaml),
        utf16(&list),
        list.into_bytes(),
        format!("{}\n{}", objects[0], objects[1]).into_bytes(),
        format!("{}\n---\n{}", objects[0], objects[1]).into_bytes(),
    ];
    for content in variants {
        let home = Home::with(&[("dump", &content)]);
        let piped = Run::of(
            home.command("scan -o json -f -").stdin(fs::File::open(home.0.path().join("dump")).unwrap()),
        );
        for run in [piped, home.run("scan -o json -f dump")] {
            assert_eq!(run.exits(3).verdicts(), ["apiservice/v1.hats.example.com certain"]);
        }
    }
}

#[test]
fn a_bad_file_is_named_but_not_quoted() {
    let broken = b"apiVersion: v1\nkind: Secret\nstringData: {password: hunter2]\n";
    let home =
        Home::with(&[("secret.yaml", broken), ("values.yaml", b"replicas: 3"), ("kubeconfig", broken)]);
    let runs = [
        home.run("scan -f secret.yaml").exits(2).warns("secret.yaml").warns("line 3"),
        home.run("scan --kubeconfig kubeconfig").exits(2).warns("kubeconfig is not valid"),
    ];
    assert!(!format!("{runs:?}").contains("hunter2"));
    home.run("scan -f values.yaml").exits(2).warns("values.yaml: document 1: not a Kubernetes object");
    Home::with(&[("empty.yaml", b"")]).run("scan -f empty.yaml").exits(3).warns("empty.yaml is empty");
    home.run("scan -f absent.yaml").exits(2).warns("absent.yaml: No such file");
    home.run("scan").exits(2).warns("pass --kubeconfig or set KUBECONFIG");
}

#[test]
fn a_mistake_in_the_configuration_names_its_line_before_any_cluster_is_sought() {
    for (config, line, cause) in [
        ("rules:\n  stale-lock: true\n  stale-locks: false\n", 3, "stale-locks"),
        ("rules: {}\nexclude:\n  namespace: [a]\n", 3, "namespace"),
        ("exclude:\n  labels:\n    - a=b\n    - a in b\n", 4, "a in b"),
        ("exclude:\n  names:\n    - cm/settings\n", 3, "cm/settings"),
        ("exclude:\n  names: [a]\nexclude:\n  names: [b]\n", 3, "exclude"),
        ("rules: {}\nconventions:\n  - name: x\n    ownerKind: A.b\n", 3, "{name}"),
        ("apiVersion: leftovers/v2\n", 1, "leftovers/v2"),
    ] {
        let home = Home::with(&[("config.yaml", config.as_bytes())]);
        home.run("clean --yes --config config.yaml")
            .exits(2)
            .warns("config.yaml")
            .warns(&format!("line {line}"))
            .warns(cause);
    }
}

#[test]
fn the_documented_configuration_and_an_empty_one_load() {
    let page = include_str!("../../../../docs/configuration.md");
    let example = page.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap();
    let home = Home::with(&[("example.yaml", example.as_bytes()), ("empty.yaml", b"# nothing yet\n")]);
    home.run("scan --demo --config empty.yaml").exits(0).says("stranded");
    assert!(!home.run("scan --demo --config example.yaml").exits(0).stdout.contains("stranded"));
}
