//! JUnit, Markdown and HTML, each read back by a real parser.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use leftovers_testbed::output_of;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use crate::support::Home;
use crate::support::manifests::{binding, object};

/// RBAC allows nearly any name.
const HOSTILE: &str = "<img src=x onerror=document.title='pwned'> ]]> `` [a](b) *c* @all\n# \u{1b}[2J\u{0}";
const SHOWN: &str = r"<img src=x onerror=document.title='pwned'> ]]> `` [a](b) *c* @all\n# \u{1b}[2J\u{0}";

/// The document from `scan`, and the one from `diff`.
fn hostile(format: &str) -> [String; 2] {
    let mut dangling = binding(HOSTILE, HOSTILE);
    dangling["metadata"]["namespace"].take();
    let before = json!({"apiVersion": "v1", "kind": "ServiceAccountList", "items": [object("v1", "ServiceAccount", "a", json!({}))]});
    let before = format!(
        "{before}{}",
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system"}})
    );
    let after = format!("{before}\n{dangling}");
    let home = Home::with(&[("before", before.as_bytes()), ("after", after.as_bytes())]);
    ["scan -f after", "diff before after"]
        .map(|command| home.run(&format!("{command} -o {format}")).exits(3).stdout)
}

#[test]
fn html_draws_the_dead_link() {
    for html in hostile("html") {
        assert!(html.contains("✕ ServiceAccount"), "{html}");
    }
}

#[test]
fn junit_has_a_failure_for_each_finding_under_its_name_as_text() {
    for xml in hostile("junit") {
        let document = roxmltree::Document::parse(&xml).unwrap();
        let failed = document.descendants().filter(|node| node.has_tag_name("failure"));
        let names: Vec<_> = failed.map(|node| node.parent().unwrap().attribute("name").unwrap()).collect();
        assert_eq!(names, [format!("ClusterRoleBinding {SHOWN}")]);
        assert!(document.descendants().any(|node| node.has_tag_name("error")));
    }
}

#[test]
fn junit_of_a_clean_cluster_has_one_passing_test() {
    let clean = Home::with(&[]).run("scan --demo -n default -o junit").exits(0).stdout;
    assert!(clean.contains(r#"tests="1""#) && clean.contains(r#"failures="0""#), "{clean}");
}

#[test]
fn markdown_has_cluster_text_only_in_code_spans() {
    for markdown in hostile("markdown") {
        let events: Vec<_> = Parser::new(&markdown).collect();
        assert!(events.contains(&Event::Code(format!("ClusterRoleBinding {SHOWN}").into())), "{markdown}");
        for event in events {
            assert!(!matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Emphasis)
            ));
            assert!(!matches!(&event, Event::Text(text) if text.contains('@')), "{event:?}");
        }
    }
}

/// The value of a JavaScript expression in the loaded page.
fn in_chromium(html: &str, expression: &str) -> String {
    let probe =
        format!("<script>onload = () => document.body.textContent = `<<${{{expression}}}>>`</script>");
    let home = Home::with(&[("page.html", format!("{html}{probe}").as_bytes())]);
    let mut chromium = Command::new("chromium");
    chromium.args(
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking".split(' '),
    );
    chromium.args(["--disable-component-update", "--disable-sync", "--user-data-dir=profile", "--dump-dom"]);
    if fs::metadata(home.0.path()).unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let page = format!("file://{}", home.0.path().join("page.html").display());
    let dom = output_of(chromium.arg(page).current_dir(home.0.path())).unwrap();
    dom.split_once("&lt;&lt;").unwrap().1.split_once("&gt;&gt;").unwrap().0.to_owned()
}

#[test]
#[ignore = "needs chromium on the PATH; .ci/run runs it"]
fn html_filters_findings_in_a_browser() {
    let demo = Home::with(&[]).run("scan --demo -o html").exits(0).stdout;
    let filters = "[['text', ''], ['confidence', 'likely'], ['text', 'SHOP'], ['rule', 'stranded']].map(([id, value]) => {
        const control = document.getElementById(id);
        control.value = value;
        control.dispatchEvent(new Event('input', {bubbles: true}));
        const visible = selector => [...document.querySelectorAll(selector)].filter(found => found.checkVisibility());
        return ['details', 'section', 'g.gone rect'].map(selector => visible(selector).length);
    }).join(' ')";
    assert_eq!(
        in_chromium(&demo, filters),
        "10,5,7 3,3,3 1,1,0 0,0,0",
        "findings, groups and dead ends after each filter"
    );
}

#[test]
#[ignore = "needs chromium on the PATH; .ci/run runs it"]
fn html_keeps_text_as_text_in_a_browser() {
    for html in hostile("html") {
        let effects = "[document.title.includes('pwned'), document.images.length, document.body.innerText.includes('<img src=x')]";
        assert_eq!(in_chromium(&html, effects), "false,0,true");
    }
}
