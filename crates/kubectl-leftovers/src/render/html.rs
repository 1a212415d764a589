//! One self-contained HTML file. The template escapes all that it prints.

use std::collections::BTreeSet;
use std::fmt::Display;

use anyhow::Result;
use askama::Template;

use super::page::{Group, Page};
use super::picture::{self, Picture};
use super::text::visible;

#[derive(Template)]
#[template(path = "report.html")]
struct Html<'a> {
    page: &'a Page<'a>,
    groups: Vec<(Group<'a>, Picture)>,
    confidences: BTreeSet<String>,
    rules: BTreeSet<String>,
}

/// For the template: text from a cluster.
fn shown(text: impl Display) -> String {
    visible(&text.to_string())
}

pub(crate) fn html(page: &Page) -> Result<String> {
    let with_picture = |group| {
        let Group { findings, .. } = &group;
        let picture = picture::draw(findings);
        (group, picture)
    };
    let html = Html {
        page,
        groups: page.groups().into_iter().map(with_picture).collect(),
        confidences: page.findings.iter().map(|finding| finding.confidence.to_string()).collect(),
        rules: page.findings.iter().map(|finding| finding.rule.to_string()).collect(),
    };
    Ok(html.render()? + "\n")
}
