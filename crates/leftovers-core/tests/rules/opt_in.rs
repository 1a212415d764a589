use leftovers_core::analysis::{Analysis, Config, Scope, Settings};
use leftovers_core::plan::{Selection, Subject, Uninstall, plan_clean, plan_uninstall};

use crate::fixture::{Fixture, key, now, settings};
use crate::plans::selection;

fn configured(yaml: &str) -> Settings {
    Settings { config: serde_saphyr::from_str(yaml).unwrap(), ..settings() }
}

fn own_rule(expression: &str) -> String {
    format!(
        "customRules: [{{name: mine, kinds: [ConfigMap, Secret], expression: {}}}]",
        serde_json::json!(expression)
    )
}

#[test]
fn opting_in_changes_no_default_finding() {
    let everything = configured(&format!("rules: {{unused: true, expired: true}}\n{}", own_rule("true")));
    for fixture in Fixture::all() {
        let mut with = fixture.report(&everything).findings;
        with.retain(|finding| !matches!(finding.rule.name(), "unused" | "mine"));
        assert_eq!(with, fixture.report(&settings()).findings);
    }
}

/// The numbers of findings and of warnings for a ConfigMap that is a day old.
fn judge(annotations: &str) -> (usize, usize) {
    let fixture = Fixture::parse(&format!("- {{object: ConfigMap/apps/a, annotations: {{{annotations}}}}}"));
    let report = fixture.report(&configured("rules: {expired: true}"));
    (report.findings.len(), report.warnings.len())
}

fn ttl(text: &str) -> (usize, usize) {
    judge(&format!("janitor/ttl: '{text}'"))
}

fn expires(text: &str) -> (usize, usize) {
    judge(&format!("janitor/expires: '{text}'"))
}

#[test]
fn expiry_takes_the_documented_forms() {
    assert_eq!(["0s", "90m", "23h", "1d"].map(ttl), [(1, 0); 4]);
    assert_eq!(["25h", "1w", "forever", "Forever", "9999999999999999w"].map(ttl), [(0, 0); 5]);
    assert_eq!(["2026-06-01", "2026-06-01T11:59", "2026-06-01T11:59:59Z"].map(expires), [(1, 0); 3]);
    assert_eq!(["2026-06-02", "2026-06-01T12:01", "9999-12-31"].map(expires), [(0, 0); 3]);
    assert_eq!(judge("janitor/ttl: forever, janitor/expires: '2020-01-01'"), (0, 0));
}

#[test]
fn a_malformed_expiry_gives_only_a_warning() {
    assert_eq!(["", "1", "-1h", "+1h", "1.5h", "1h30m", "1y", "1M", " 1h"].map(ttl), [(0, 1); 9]);
    assert_eq!(
        ["01-06-26", "0001-01-01T00:00:00Z", "2026-02-30", "2020", "2020-01-01 later", "never"].map(expires),
        [(0, 1); 6]
    );
    assert_eq!(judge("janitor/ttl: 1h, janitor/expires: soon"), (0, 1));
}

#[test]
fn a_copied_expiry_counts_only_for_the_owner() {
    let fixture = Fixture::parse(
        "
- {object: Deployment/apps/web, annotations: {janitor/ttl: 1h}}
- {object: ReplicaSet/apps/web-1, annotations: {janitor/ttl: 1h}, owners: [Deployment/apps/web]}",
    );
    assert!(fixture.verdicts(&configured("rules: {expired: true}")).keys().eq(["Deployment/apps/web"]));
}

#[test]
fn a_coming_expiry_sets_the_time_of_the_next_check() {
    let inventory =
        Fixture::parse("- {object: Service/apps/web, annotations: {janitor/ttl: 25h}}").inventory();
    let next = Analysis::new(&inventory, &configured("rules: {expired: true}")).next_recheck_time();
    assert_eq!(next, Some(now() + jiff::SignedDuration::from_hours(1)));
}

#[test]
fn a_faulty_or_costly_expression_is_refused_when_it_is_loaded() {
    let refusal =
        |expression: &str| serde_saphyr::from_str::<Config>(&own_rule(expression)).unwrap_err().to_string();
    for (expression, cause) in [
        ("age >", "parse"),
        ("agee > duration('1h')", "agee"),
        ("age > 3", "overload"),
        ("size(users)", "not bool"),
        ("users.all(a, users.all(b, users.all(c, a == b)))", "too costly"),
        (&format!("['x']{}.size() > 0", ".map(a, a + a)".repeat(40)), "loops"),
        (&format!("{}true{}", "(".repeat(900), ")".repeat(900)), "deep"),
    ] {
        assert!(refusal(expression).contains(cause), "{expression}: {}", refusal(expression));
    }
}

#[test]
fn an_expression_sees_its_documented_variables_but_no_secret() {
    let fixture = Fixture::parse(
        "
- {object: Deployment/apps/web, spec: {configMap: {name: used}}}
- {object: ConfigMap/apps/used, age: 7200, data: {level: debug}}
- {object: ConfigMap/apps/child, owners: [Deployment/apps/web], data: {}}
- {object: Secret/apps/login, data: {level: debug}}",
    );
    let found =
        |expression| fixture.verdicts(&configured(&own_rule(expression))).into_keys().collect::<Vec<_>>();
    assert_eq!(found("object.data.level == 'debug'"), ["ConfigMap/apps/used"]);
    assert_eq!(
        found("age < duration('3h') && now > timestamp('2026-01-01T00:00:00Z')"),
        ["ConfigMap/apps/used"]
    );
    assert_eq!(found("users.exists(u, u.kind == 'Deployment' && u.name == 'web')"), ["ConfigMap/apps/used"]);
    assert_eq!(found("owners.exists(o, o.name == 'web' && o.state == 'present')"), ["ConfigMap/apps/child"]);
    assert_eq!(found("object.metadata.name"), [""; 0]);
}

#[test]
fn a_value_that_is_indexed_or_computed_can_be_used_as_any_other() {
    let fixture = Fixture::parse(
        "- {object: ConfigMap/apps/a, labels: {app: web-1}, annotations: {at: '2020-01-01T00:00:00Z'}, spec: {containers: [{image: 'web:1'}], most: 3, least: 1}}",
    );
    for expression in [
        "object.metadata.labels['app'].startsWith('web')",
        "object.spec.containers[0].image.endsWith(':1')",
        "size(object.spec.containers[0]['image']) == 5",
        "object.spec.containers.exists(c, c['image'].split(':')[1] == '1')",
        "now - timestamp(object.metadata.annotations['at']) > duration('24h')",
        "object.metadata.labels[?'team'].orValue('none').startsWith('no')",
        "object.spec.most - object.spec.least > 1",
        "-object.spec.most < 0",
        "(object.metadata.name + object.metadata.namespace).startsWith('aapp')",
    ] {
        assert_eq!(fixture.verdicts(&configured(&own_rule(expression))).len(), 1, "{expression}");
        assert_eq!(
            fixture.verdicts(&configured(&own_rule(&format!("!({expression})")))).len(),
            0,
            "{expression}"
        );
    }
}

#[test]
fn an_expired_object_goes_unattended_only_as_far_as_the_configuration_allows() {
    let fixture = Fixture::parse(
        "
- {object: Namespace//preview, annotations: &past {janitor/ttl: 1h}}
- {object: Pod/preview/busy, age: 1}
- {object: Namespace//holds-kept, annotations: *past}
- {object: Secret/holds-kept/key, annotations: {helm.sh/resource-policy: keep}}
- {object: Namespace//holds-ours, annotations: *past}
- {object: Secret/holds-ours/key, labels: {leftovers/keep: ''}}
- {object: ConfigMap/apps/free, annotations: *past}
- {object: ConfigMap/apps/used, annotations: *past}
- {object: ConfigMap/apps/restored, annotations: *past, labels: {velero.io/restore-name: a}}
- {object: ConfigMap/apps/young, age: 60, annotations: {janitor/ttl: 1s}}
- {object: Deployment/apps/web, annotations: *past, spec: {configMap: {name: used}}}",
    );
    let planned = |fixture: &Fixture, allowed: &str, unattended| {
        let settings = configured(&format!("rules: {{expired: true}}\nremoveUnattended: [{allowed}]"));
        let plan = plan_clean(
            &Analysis::new(&fixture.inventory(), &settings),
            &Selection { unattended, ..selection() },
        );
        plan.actions.into_iter().map(|action| action.object.name.clone()).collect::<Vec<_>>()
    };
    let with_data = "{rule: expired, kinds: [Namespace], deleteData: true}";
    assert_eq!(planned(&fixture, "", true), [""; 0]);
    assert_eq!(planned(&fixture, "{rule: expired, kinds: [ConfigMap, Namespace]}", true), ["free"]);
    assert_eq!(planned(&fixture, with_data, true), ["preview"]);
    assert_eq!(planned(&fixture, with_data, false), [""; 0]);
    assert_eq!(planned(&fixture.hiding(&key("PersistentVolumeClaim//").kind), with_data, true), [""; 0]);
}

#[test]
fn opting_in_never_widens_an_uninstall() {
    let fixture = Fixture::parse(
        "
- {object: Deployment/apps/operator, spec: {template: {metadata: {labels: {app: operator}}}}}
- {object: NetworkPolicy.networking.k8s.io/apps/quarantine, spec: {podSelector: {matchLabels: {app: operator}}}}",
    );
    let uninstall = Uninstall {
        include_likely: false,
        subject: Subject::Objects(vec![key("Deployment/apps/operator")]),
        unfinished: [].into(),
        delete_data: true,
        drop_finalizers: false,
    };
    let footprint = plan_uninstall(
        &Analysis::new(&fixture.inventory(), &configured("rules: {unused: true}")),
        &uninstall,
    );
    assert_eq!(footprint.unwrap().tree.len(), 1);
}

#[test]
fn a_test_for_a_misspelt_field_finds_nothing() {
    let refusal =
        serde_saphyr::from_str::<Config>(&own_rule("!has(object.metadata.lables.keep)")).unwrap_err();
    assert!(refusal.to_string().contains("did you mean labels?"), "{refusal}");

    let inventory = |settings: &Settings| {
        Fixture::parse("- {object: ConfigMap/apps/a, data: {keep: 'yes'}}").inventory_for(settings)
    };
    let outcome = |expression| {
        let settings = configured(&own_rule(expression));
        let inventory = inventory(&settings);
        let analysis = Analysis::new(&inventory, &settings);
        (analysis.report(&Scope::default()).findings.len(), analysis.warnings(&Scope::default()).len())
    };
    for slip in [
        "!has(object.dta.keep)",
        "!has(object.data.kepe)",
        "!('kepe' in object.data)",
        "!object.?dta.hasValue()",
    ] {
        assert_eq!(outcome(slip), (0, 1), "{slip}");
    }
    for meant in ["!has(object.data.level)", "!has(object.metadata.labels.keep)"] {
        assert_eq!(outcome(meant), (1, 0), "{meant}");
    }
}
