//! Findings as documents, for people and CI systems.

mod html;
mod picture;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use leftovers_core::{BlindSpot, Finding, Report};

use crate::output::findings::totals;
pub(crate) use html::html;

/// What a document shows.
pub(crate) struct Page<'a> {
    title: &'static str,
    findings: &'a [Finding],
    blind_spots: &'a [BlindSpot],
    /// Titled lists that stand before the findings.
    sections: Vec<(&'static str, Vec<String>)>,
}

/// What one operator left.
struct Group<'a> {
    owner: &'a str,
    totals: String,
    findings: Vec<&'a Finding>,
}

impl<'a> Page<'a> {
    pub(crate) fn of_report(report: &'a Report) -> Self {
        Self {
            title: "Leftovers",
            findings: &report.findings,
            blind_spots: &report.blind_spots,
            sections: Vec::new(),
        }
    }

    fn totals(&self) -> String {
        if self.findings.is_empty() { "No findings".to_owned() } else { totals(self.findings.iter()) }
    }

    fn groups(&self) -> Vec<Group<'a>> {
        let mut by_owner = BTreeMap::<&str, Vec<_>>::new();
        self.findings.iter().for_each(|finding| by_owner.entry(&finding.owner).or_default().push(finding));
        let group = |(owner, mut findings): (_, Vec<&'a Finding>)| {
            findings.sort_by_key(|finding| (Reverse(finding.confidence), finding.rule));
            Group { owner, totals: totals(findings.iter().copied()), findings }
        };
        by_owner.into_iter().map(group).collect()
    }
}
