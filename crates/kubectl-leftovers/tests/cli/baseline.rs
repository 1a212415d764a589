//! Accepting findings in a file, and what `scan` and `diff` suggest.

use serde_json::json;

use crate::controller::chart::Release;
use crate::support::manifests::{binding, cluster_role, config_map, orphaned, owned_by};
use crate::support::{CLEAN, Cluster, Home};

const HEAD: &str = "apiVersion: leftovers/v1\nkind: Baseline\naccepted:\n";

fn home_with(entries: &str) -> Home {
    Home::with(&[("b.yaml", format!("{HEAD}{entries}").as_bytes())])
}

#[test]
fn a_new_baseline_accepts_everything_and_every_format_says_so() {
    let home = Home::with(&[]);
    home.run("baseline b.yaml --demo --reason OPS-1 --until 2999-03-01")
        .exits(0)
        .says("10 entries: 10 added");
    let written = home.read("b.yaml");
    let entry = "  - {object: Lease.coordination.k8s.io/kube-system/policy-leader, rule: stale-lock, reason: OPS-1, until: \"2999-03-01\"}\n";
    assert!(
        written.starts_with(HEAD) && written.contains(entry) && written.lines().skip(3).is_sorted(),
        "{written}"
    );
    home.run("baseline b.yaml --demo --reason other").exits(0).says("0 added");
    assert_eq!(home.read("b.yaml"), written);

    let scan = |flags| home.run(&format!("scan --demo --baseline b.yaml {flags}")).exits(0);
    scan("--fail-on blocking").says("Not shown: 10 accepted by the baseline.");
    scan("-o markdown").says("No findings; 10 accepted by the baseline.");
    let report = scan("--fail-on likely -o json").json();
    assert_eq!((&report["findings"], &report["accepted"][8]["reason"]), (&json!([]), &json!("OPS-1")));
    let junit = scan("-o junit").stdout;
    assert_eq!((junit.matches("<skipped").count(), junit.matches("<failure").count()), (10, 0));
}

#[test]
fn an_entry_matches_by_kind_pattern_and_rule() {
    let accepted = |entry: &str| {
        let run = home_with(&format!("- {entry}\n")).run("scan --demo --baseline b.yaml -o json").exits(0);
        let number = run.json()["accepted"].as_array().unwrap().len();
        assert_eq!(run.stderr.contains("matches nothing"), number == 0, "{entry}: {run:?}");
        number
    };
    assert_eq!(accepted("object: ClusterRoleBinding.rbac.authorization.k8s.io//policy-*"), 1);
    assert_eq!(accepted("object: clusterrole//policy-manager"), 1);
    assert_eq!(accepted("object: '*//policy-manager'"), 2);
    assert_eq!(accepted("object: ConfigMap/*/web-*"), 2);
    assert_eq!(accepted("object: ConfigMap//web-*"), 0);
    assert_eq!(accepted("object: ClusterRole.example.com//policy-manager"), 0);
    assert_eq!(accepted("{object: '*/*/*', rule: missing-owner}"), 2);
    assert_eq!(accepted("{object: ClusterRole//policy-manager, rule: stale-lock}"), 0);
}

#[test]
fn past_its_date_it_is_a_finding_again_until_a_new_date_is_given() {
    let home = home_with("  # Ask first.\n  - {object: '*//policy*', reason: OPS-1, until: 2020-01-31}\n");
    let scan = || home.run("scan --demo --owner policy --baseline b.yaml --fail-on blocking");
    scan().exits(1).says("expired: the baseline accepted it until 2020-01-31");
    home.run("baseline b.yaml --demo --owner policy").exits(0).warns("3 findings has expired");
    scan().exits(1);
    home.run("baseline b.yaml --demo --until 2020-02-01").fails_with(&["in the past"]);
    home.run("baseline b.yaml --demo --owner policy --until 2999-01-01 --reason new")
        .says("0 added, 1 renewed");
    scan().exits(0);
    assert!(
        home.read("b.yaml")
            .contains("# Ask first.\n  - {object: \"*//policy*\", reason: OPS-1, until: \"2999-01-01\"}")
    );
}

#[test]
fn an_entry_that_names_a_rule_is_said_to_have_expired() {
    let home = home_with("- {object: '*//policy-manager', rule: dangling-binding, until: 2020-01-31}\n");
    let report = home.run("scan --demo --baseline b.yaml -o json").exits(0).json();
    let expired =
        report["findings"].as_array().unwrap().iter().filter(|f| f["acceptanceExpired"] == "2020-01-31");
    assert_eq!(expired.map(|finding| &finding["rule"]).collect::<Vec<_>>(), ["dangling-binding"]);
}

#[test]
fn an_update_keeps_comments_and_layout_and_pruning_adds_nothing() {
    let role =
        "# Whose is it?\n- object: ClusterRole//policy-manager # ask\n  reason: |\n    Two\n    lines\n";
    let gone = "\n# Long gone.\n- {object: ConfigMap/apps/gone}\n";
    let (head, tail) =
        ("# Reviewed weekly.\naccepted:\n", "# The end.\napiVersion: leftovers/v1\nkind: Baseline\n");
    let home = Home::with(&[("b.yaml", [head, gone, role, tail].concat().as_bytes())]);
    home.run("baseline b.yaml --demo --prune").exits(0).says("Dropped ConfigMap/apps/gone");
    assert_eq!(home.read("b.yaml"), [head, role, tail].concat());

    home.run("baseline b.yaml --demo -n operators").exits(0);
    let added = "- {object: Endpoints/operators/scaler-leader, rule: orphaned-endpoints}\n";
    assert_eq!(home.read("b.yaml"), [head, role, added, tail].concat());
}

#[test]
fn the_last_entry_can_be_pruned_and_others_added_after_that() {
    let home = home_with("- {object: ConfigMap/apps/gone}\n");
    home.run("baseline b.yaml --demo --prune").exits(0).says("1 dropped");
    home.run("scan --demo --baseline b.yaml --fail-on likely").exits(1);
    home.run("baseline b.yaml --demo").exits(0);
    home.run("scan --demo --baseline b.yaml --fail-on likely").exits(0);
}

#[test]
fn an_entry_that_the_reading_cannot_judge_is_not_pruned() {
    let home =
        home_with("- {object: ClusterRole//policy-manager, rule: stranded}\n- {object: Secret/apps/login}\n");
    std::fs::write(
        home.0.path().join("dump.json"),
        cluster_role("policy-manager").to_string().replace("apps", ""),
    )
    .unwrap();
    home.run("baseline b.yaml --prune -f dump.json").exits(3).says("0 dropped");
    home.run("baseline b.yaml --prune --demo --skip-rule stranded -n shop").exits(0).says("1 dropped");
    assert!(home.read("b.yaml").contains("policy-manager"));
}

#[test]
fn a_mistake_names_its_line_and_nothing_runs() {
    for (entry, cause) in [
        ("{object: cm/settings}", "Kind.group/namespace/name"),
        ("{objects: ConfigMap/a/b}", "objects"),
        ("{reason: none}", "object"),
        ("{object: ConfigMap/a/b, until: 01.03.2027}", ""),
        ("{object: ConfigMap/a/b, rule: stale-locks}", "stale-locks"),
    ] {
        let home = home_with(&format!("- {{object: ConfigMap/a/a}}\n- {entry}\n"));
        let before = home.read("b.yaml");
        // There is no kubeconfig, so getting as far as the cluster would be another error.
        for command in ["clean --yes --baseline b.yaml", "controller --baseline b.yaml", "baseline b.yaml"] {
            home.run(command).fails_with(&["b.yaml", "line 5", cause]);
        }
        assert_eq!(home.read("b.yaml"), before);
    }
    // A file that lost its content must not free all that it accepted.
    Home::with(&[("b.yaml", b"")]).run("clean --yes --baseline b.yaml").fails_with(&["b.yaml"]);
}

#[test]
fn exclusions_are_counted_and_confidence_filters() {
    let home = Home::with(&[("c.yaml", b"exclude: {namespaces: [shop, default]}")]);
    home.run("scan --demo --config c.yaml").says("Not shown: 2 excluded by the configuration.");
    assert_eq!(home.run("scan --demo --config c.yaml -o json").json()["excluded"], 2);
    let verdicts = home.run("scan --demo --confidence certain -o json").verdicts();
    assert!(
        verdicts.len() == 7 && verdicts.iter().all(|verdict| verdict.ends_with("certain")),
        "{verdicts:?}"
    );
}

#[test]
fn what_is_accepted_goes_only_by_name_and_never_by_a_cascade() {
    let cluster = Cluster::start();
    let parent = cluster.create(&orphaned(config_map("parent")));
    cluster.apply(&[&owned_by(config_map("legacy-child"), &parent), &orphaned(config_map("legacy-one"))]);
    cluster.apply(&[&orphaned(config_map("new")), &cluster_role("old"), &binding("old", "gone")]);
    cluster.write(
        "b.yaml",
        format!("{HEAD}- object: ConfigMap/apps/legacy-*\n- object: ClusterRoleBinding//old\n"),
    );
    cluster.run("scan --min-age 0s --baseline b.yaml").says("clean --baseline b.yaml");

    cluster
        .run(&format!("{CLEAN} --include likely --baseline b.yaml"))
        .exits(0)
        .says("it would take ConfigMap apps/legacy-child along, and the baseline accepts it")
        .says("Not in the plan: 2 accepted by the baseline.")
        .says("Removed 1 of 1.");
    assert!(!cluster.has("cm/new") && cluster.has("clusterrole/old"));
    cluster.run(&format!("{CLEAN} --baseline b.yaml cm/legacy-one -n apps")).exits(0).says("Removed 1 of 1.");
}

#[test]
fn diff_suggests_only_what_is_new_and_a_baseline_accepts_additions() {
    let cluster = Cluster::start();
    cluster.apply(&[&orphaned(config_map("old"))]);
    cluster.run("snapshot before.gz").exits(0);
    cluster.0.define("example.com/v1", "Widget").unwrap();
    let failed =
        cluster.run("diff before.gz --fail-on added").exits(1).says("--fail-on added matches 1 addition");
    assert!(!failed.stdout.contains("No new leftovers"), "{failed:?}");

    cluster.write("b.yaml", format!("{HEAD}- object: CustomResourceDefinition//*.example.com\n"));
    let diff = cluster.run("diff before.gz --fail-on added --baseline b.yaml -o json").exits(0).json();
    assert_eq!(
        (&diff["added"], &diff["accepted"][0]["object"]["name"]),
        (&json!([]), &json!("widgets.example.com"))
    );
    cluster.run("baseline b.yaml --prune").exits(0).says("0 dropped");

    let mut elsewhere = orphaned(config_map("far"));
    elsewhere["metadata"]["namespace"] = "default".into();
    cluster.apply(&[&orphaned(config_map("new")), &elsewhere, &orphaned(cluster_role("manager"))]);
    let printed = cluster.run("diff before.gz --fail-on added --baseline b.yaml").exits(1).stdout;
    assert!(!printed.contains("--min-age"), "{printed}");
    for command in printed.trim_end().rsplit(": ").next().unwrap().split(" && ") {
        cluster
            .run(&format!("{} --yes --settle 0s", command.strip_prefix("kubectl leftovers").unwrap()))
            .exits(0);
    }
    assert_eq!(cluster.scan("").verdicts(), ["configmap/old certain"]);
}

#[test]
fn the_charts_controller_leaves_what_its_baseline_accepts() {
    let entry = "{object: ConfigMap/apps/accepted, reason: 17, until: 2999-01-01}";
    let as_file = json!(format!("\u{feff}{HEAD}- {entry}\n").replace('\n', "\r\n"));
    for baseline in [format!("{{accepted: [{entry}]}}"), as_file.to_string().replace('\u{feff}', "\\ufeff")] {
        let cluster = Cluster::start();
        cluster.apply(&[&orphaned(config_map("accepted")), &orphaned(config_map("unwanted"))]);
        let release = Release::install(
            &cluster,
            &format!("{{mode: clean, grace: 0s, minAge: 0s, baseline: {baseline}}}"),
        );
        let replica = release.run(0);
        replica.await_log("acted", "apps/unwanted");
        assert_eq!((replica.metric("accepted_findings"), replica.actions("warned")), (1, 1));
        assert!(cluster.has("cm/accepted"));
    }
}
