//! JUnit XML: a suite for each group, in which a finding is a failure, as is a risk or a problem. A hint, and
//! what is accepted, is skipped.

use anyhow::Result;
use jiff::civil::Date;
use leftovers_core::analysis::Confidence;
use leftovers_core::manifests::AcceptedRisk;
use leftovers_core::report::{Accepted, Finding};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::advisories::Advisory;
use super::page::{Page, details};
use super::text::visible;

pub(crate) fn junit(page: &Page) -> Result<String> {
    let mut report = Report::new(page.title);
    for group in page.groups() {
        let mut suite = TestSuite::new(visible(group.owner));
        suite.add_test_cases(group.findings.into_iter().map(case));
        report.add_test_suite(suite);
    }
    let accepted_risk = |AcceptedRisk { risk, reason, until }: &AcceptedRisk| {
        accepted_case(&risk.object.to_string(), risk.check.name(), reason.as_deref(), *until)
    };
    let accepted = |Accepted { object, finding, reason, until }: &Accepted| {
        let rule = finding.as_ref().map_or("added", |finding| finding.rule.name());
        accepted_case(&object.to_string(), rule, reason.as_deref(), *until)
    };
    let accepted = page.accepted.iter().map(accepted).chain(page.accepted_risks.iter().map(accepted_risk));
    let others = [
        (page.title, page.advisories.iter().map(advisory_case).collect::<Vec<_>>()),
        ("accepted", accepted.collect()),
    ];
    for (name, cases) in others.into_iter().filter(|(_, cases)| !cases.is_empty()) {
        let mut suite = TestSuite::new(name);
        suite.add_test_cases(cases);
        report.add_test_suite(suite);
    }

    // Some CI systems take a report with no test for a broken one.
    let mut reading = TestCase::new(page.basis.unwrap_or("reading the cluster"), TestCaseStatus::success());
    let changes = page
        .sections
        .iter()
        .flat_map(|(title, entries)| entries.iter().map(move |entry| visible(&format!("{title}: {entry}"))));
    reading.set_system_out(changes.collect::<Vec<_>>().join("\n"));
    let blind_spots = page.blind_spots.iter().map(|spot| {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("blind spot").set_message(visible(&spot.reason));
        TestCase::new(visible(&spot.resource), status)
    });
    let mut suite = TestSuite::new("leftovers");
    suite.add_test_case(reading).add_test_cases(blind_spots);
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}

fn case(finding: &Finding) -> TestCase {
    let mut status = match finding.confidence {
        Confidence::Hint => TestCaseStatus::skipped(),
        Confidence::Likely | Confidence::Certain => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let details: Vec<_> = details(finding).map(|line| visible(&line)).collect();
    status
        .set_type(finding.confidence.to_string())
        .set_message(visible(&finding.summary))
        .set_description(details.join("\n"));
    let mut case = TestCase::new(visible(&finding.object.to_string()), status);
    case.set_classname(finding.rule.name());
    case
}

fn advisory_case(Advisory { check, object, message, remedy, lapse, .. }: &Advisory) -> TestCase {
    let details: Vec<_> = lapse.iter().cloned().chain([format!("remedy: {}", visible(remedy))]).collect();
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_type(*check).set_message(visible(message)).set_description(details.join("\n"));
    let mut case = TestCase::new(visible(&object.to_string()), status);
    case.set_classname(*check);
    case
}

fn accepted_case(object: &str, rule: &str, reason: Option<&str>, until: Option<Date>) -> TestCase {
    let until = until.map(|day| format!(" until {day}")).unwrap_or_default();
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    let mut status = TestCaseStatus::skipped();
    status.set_type("accepted").set_message(visible(&format!("accepted{until}{reason}")));
    let mut case = TestCase::new(visible(object), status);
    case.set_classname(rule);
    case
}
