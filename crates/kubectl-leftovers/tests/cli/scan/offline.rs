//! What needs no cluster: the demo, files, configuration and mistakes.

use std::fs;

use serde_json::json;

use crate::support::manifests::{api_service, config_map, object};
use crate::support::{Home, Run};

#[test]
fn the_readme_opens_with_the_demos_summary() {
    let summary = Home::with(&[]).run("scan --demo -o summary").exits(0).says("Hurting now").stdout;
    assert!(include_str!("../../../../../README.md").contains(&summary), "{summary}");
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
fn scope_narrows_the_report() {
    let home = Home::with(&[]);
    assert_eq!(home.run("scan --demo -o json -n operators").verdicts(), ["endpoints/scaler-leader certain"]);
    for scope in ["-n operators", "-noperators", "--context scan --namespace=operators"] {
        assert_eq!(home.run(&format!("{scope} scan --demo -o json")).verdicts().len(), 1);
    }
    assert_eq!(home.run("scan --demo -o json -A -l olm.owner").verdicts().len(), 2);
    assert_eq!(home.run("scan --demo -o json --owner policy").verdicts().len(), 4);
}

#[test]
fn only_a_reported_finding_fails_the_scan() {
    let home = Home::with(&[]);
    home.run("scan --demo --rule stranded --fail-on certain").exits(0);
    home.run("scan --demo --rule stranded --fail-on likely").exits(1);
}

#[test]
fn a_snapshot_of_format_1_opens() {
    let home = Home::with(&[("first.gz", include_bytes!("../fixtures/format-1.snapshot.gz"))]);
    assert_eq!(home.run("scan -f first.gz -o json").exits(0).verdicts().len(), 9);
    home.run("diff first.gz first.gz --fail-on added").exits(0);
    home.run("scan -f first.gz first.gz").exits(2).warns("cannot be read with other files");
}

#[test]
fn a_snapshot_of_a_later_format_is_named_as_such() {
    let later = leftovers_cluster::files::compress(
        br#"{"apiVersion": "leftovers/v1", "kind": "Snapshot", "format": 2, "objects": "elsewhere"}"#,
    )
    .unwrap();
    Home::with(&[("later.gz", &later)])
        .run("scan -f later.gz")
        .exits(2)
        .warns("format 2, which needs a newer version");
}

#[test]
fn a_snapshot_that_was_cut_short_is_refused() {
    let whole = include_bytes!("../fixtures/format-1.snapshot.gz");
    Home::with(&[("cut.gz", &whole[..whole.len() / 2])]).run("diff cut.gz").exits(2).warns("cut.gz");
}

#[test]
fn a_snapshot_that_a_browser_unpacked_reads_the_same() {
    let packed: &[u8] = include_bytes!("../fixtures/format-1.snapshot.gz");
    let text = leftovers_cluster::files::decompress(packed).unwrap();
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let home = Home::with(&[("packed.gz", packed), ("unpacked", saved.as_bytes())]);
    let scan = |file: &str| home.run(&format!("scan -o json -f {file}"));
    assert_eq!(scan("unpacked").exits(0).stdout, scan("packed.gz").stdout);
    scan("unpacked unpacked").exits(2).warns("cannot be read with other files");
}

#[test]
fn explain_says_why_an_object_is_a_leftover() {
    let home = Home::with(&[]);
    home.run("explain --demo cm/web-config-hhkmfcgk2k")
        .exits(0)
        .says("likely leftover")
        .says("as rollback history");
}

#[test]
fn explain_says_why_an_object_is_no_leftover() {
    let home = Home::with(&[]);
    home.run("explain --demo cm/web-config-454cf99fkh -n shop")
        .says("not a leftover")
        .says("Deployment shop/web uses it");
}

#[test]
fn explain_refuses_what_it_cannot_find() {
    let home = Home::with(&[]);
    home.run("explain --demo widget/x").exits(2).warns("no kind is called widget");
    home.run("explain --demo cm/x").exits(2).warns("cm/x was not found");
}

#[test]
fn rules_describes_each_rule() {
    let home = Home::with(&[]);
    assert_eq!(home.run("rules").exits(0).stdout.lines().count(), 21);
    home.run("rules dead-backend").exits(0).says("Certain when").says("Limits");
    home.run("rules dead-backends").exits(2).warns("dead-backend");
}

#[test]
fn a_dump_reads_the_same_however_it_was_saved() {
    let mut objects =
        [api_service("hats.example.com", "apps", "hats"), object("v1", "Service", "caf\u{e9}", json!({}))];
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
            assert_eq!(run.exits(3).verdicts(), ["apiservice/v1.hats.example.com likely"]);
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
    home.run("scan -f values.yaml").exits(2).warns("values.yaml: line 1: not a Kubernetes object");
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
fn the_documented_configuration_turns_off_what_an_empty_one_leaves_on() {
    let page = include_str!("../../../../../docs/reference/configuration.md");
    let example = page.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap();
    let home = Home::with(&[("example.yaml", example.as_bytes()), ("empty.yaml", b"# nothing yet\n{}")]);
    home.run("scan --demo --config empty.yaml").exits(0).says("stranded");
    assert!(!home.run("scan --demo --config example.yaml").exits(0).stdout.contains("stranded"));
}

#[test]
fn a_must_gather_says_nothing_of_the_namespaces_that_it_left_out() {
    let list = |kind: &str, items| json!({"apiVersion": "v1", "kind": kind, "items": items}).to_string();
    let registered = |namespace| {
        let mut api = api_service(&format!("{namespace}.example.com"), namespace, "gone");
        api["metadata"]["namespace"].take();
        api
    };
    let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let home = Home::with(&[
        (
            "gather/image/cluster-scoped-resources/apis.yaml",
            list("List", json!(["apps", "other"].map(registered))).as_bytes(),
        ),
        ("gather/image/namespaces/apps/apps.yaml", namespace("apps").to_string().as_bytes()),
        ("gather/image/namespaces/apps/core/services.yaml", list("ServiceList", json!(null)).as_bytes()),
        ("gather/image/namespaces/apps/pods/web/main/logs/current.log", b"{not json"),
        ("gather/image/etcd_info/member_list.json", br#"{"members": []}"#),
    ]);
    let scan = || home.run("scan -o json -f gather").exits(3);
    assert_eq!(
        scan().warns("read only in the namespace apps").verdicts(),
        ["apiservice/v1.apps.example.com likely"]
    );

    let built_in =
        list("List", json!(["default", "kube-node-lease", "kube-public", "kube-system"].map(namespace)));
    fs::write(home.0.path().join("gather/image/cluster-scoped-resources/namespaces.yaml"), built_in).unwrap();
    assert_eq!(scan().verdicts().len(), 2);
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let level = |n: u32| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(", "));
    let aliases = (1..12).map(level).fold("l0: &l0 x\n".to_owned(), |text, level| text + &level);
    let long_alias = format!("a: &a {}\nb: [{}]", "x".repeat(500_000), "*a,".repeat(40_000));
    let string = format!(
        r#"{{"apiVersion": "leftovers/v1", "kind": "Snapshot", "format": 1, "objects": [{{"a": "{}"#,
        r#"\",]"#.repeat(9 << 20)
    );
    let mut name = tar::Header::new_gnu();
    name.set_entry_type(tar::EntryType::GNULongName);
    name.set_size(4 << 30);
    name.set_cksum();
    let home = Home::with(&[
        ("aliases", aliases.as_bytes()),
        ("long-alias", long_alias.as_bytes()),
        ("string.gz", &leftovers_cluster::files::compress(string.as_bytes()).unwrap()),
        ("name.tar", &[&name.as_bytes()[..], &vec![b'a'; 2 << 20]].concat()),
        ("deep.yaml", "- ".repeat(500).as_bytes()),
        ("deep.json", r#"{"a": "#.repeat(100_000).as_bytes()),
    ]);
    fs::File::create(home.0.path().join("huge")).unwrap().set_len(3 << 30).unwrap();
    for (file, cause) in [
        ("aliases", "line"),
        ("long-alias", "line 2"),
        ("string.gz", "more than 32 MiB"),
        ("name.tar", "more than 1 MiB"),
        ("deep.yaml", "line 1"),
        ("deep.json", "too complex"),
        ("huge", "larger than 2 GiB"),
    ] {
        home.run(&format!("scan -f {file}")).fails_with(&[file, cause]);
    }
    home.run("scan --demo --config huge").fails_with(&["larger than 2 GiB"]);
}

#[test]
fn a_stray_document_is_named_by_its_line() {
    let object = config_map("a");
    let home = Home::with(&[
        ("stray.yaml", format!("# first\n{object}\n---\n\nreplicas: 3\n").as_bytes()),
        ("stray.json", format!("{object}\n\n{{\"replicas\": 3}}").as_bytes()),
    ]);
    home.run("scan -f stray.yaml").fails_with(&["stray.yaml", "line 5: not a Kubernetes object"]);
    home.run("scan -f stray.json").fails_with(&["stray.json", "line 3: not a Kubernetes object"]);
}

#[test]
fn a_common_mistake_gets_one_line_of_advice() {
    let kubeconfig = |command: &str, script: &str| {
        let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": command, "args": ["-c", script], "interactiveMode": "Never"});
        let config = json!({
            "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:0"}}], "users": [{"name": "a", "user": {"exec": plugin}}],
        });
        config.to_string().into_bytes()
    };
    let home = Home::with(&[
        ("failing", &kubeconfig("/bin/sh", "echo hunter2; echo login is over >&2; exit 1")),
        ("garbled", &kubeconfig("/bin/sh", "echo '{token: hunter2'")),
        ("absent", &kubeconfig("/no/such/plugin", "")),
    ]);
    for (arguments, said) in [
        ("scan", ["cannot load the kubeconfig", "pass --kubeconfig"]),
        ("scan --kubeconfig garbled", ["printed no credentials", "log in again"]),
        ("scan --kubeconfig absent", ["cannot be started", "install it"]),
        ("scan --min-aeg 1h", ["--min-aeg", "--min-age"]),
        ("scna", ["scna", "'scan'"]),
        ("scan -o xml", ["xml", "junit"]),
        ("scan --demo --rule stale-locks", ["stale-locks", "kubectl leftovers rules"]),
        ("explain --demo widget/x", ["no kind is called widget", "kubectl api-resources"]),
    ] {
        assert!(!home.run(arguments).fails_with(&said).stderr.contains("hunter2"));
    }
    let failed = home.run("scan --kubeconfig failing").exits(2).warns("login is over").warns("log in again");
    assert!(!failed.stderr.contains("hunter2"));
}

#[test]
fn a_name_that_is_no_text_is_escaped_in_xml_and_json() {
    let mut api = api_service("hats\u{fffe}\u{9b}\u{202e}.example.com", "apps", "hats");
    api["metadata"]["namespace"].take();
    let dump = format!("{api}{}", object("v1", "Service", "web", json!({})));
    let home = Home::with(&[("dump.json", dump.as_bytes())]);
    for format in ["junit", "json"] {
        let printed = home.run(&format!("scan -f dump.json -o {format}")).says("fffe").stdout;
        assert!(!printed.contains(['\u{fffe}', '\u{9b}', '\u{202e}']), "{printed}");
    }
    assert_eq!(
        home.run("scan -f dump.json -o json").json()["findings"][0]["object"]["name"],
        api["metadata"]["name"]
    );
}
