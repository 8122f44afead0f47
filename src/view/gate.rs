//! What `yarnsim check` found, for people and for CI servers.

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::document::{Document, Section, Table};
use crate::model::figures::counted;
use crate::model::{Error, Result};
use crate::record::gate::{Checked, Finding, Status, Verdicts};

pub fn document(verdicts: &Verdicts) -> Document {
    let mut table = Table::new("", ["scenario", "result", "check", "found"]).words(0..4);
    for Checked { name, findings, .. } in &verdicts.scenarios {
        let (routine, notable): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.is_routine());
        for Finding { subject, status, message, details, .. } in notable {
            let result = match status {
                Status::Passed => "ok",
                Status::Improved => "better",
                Status::Skipped => "skipped",
                Status::Unmeasured => "NOT MEASURED",
                Status::Failed => "FAILED",
            };
            table.row([name, result, subject, message]);
            details.iter().for_each(|line| _ = table.row(["", "", "", line]));
        }
        if !routine.is_empty() {
            let message = format!("{} within tolerance", counted(routine.len() as u64, "counter"));
            table.row([name, "ok", "work", &message]);
        }
    }
    let sections = vec![Section::new("Findings").table(table)];
    Document { answer: answer(verdicts), failed: !verdicts.passed, sections, ..Document::default() }
}

fn answer(verdicts: &Verdicts) -> String {
    let all = counted(verdicts.scenarios.len() as u64, "scenario");
    let scenarios = |status| verdicts.having(status).map(|(name, _)| name).dedup().count();
    let subjects = |status| verdicts.having(status).map(|(_, finding)| &finding.subject).unique().join(", ");
    if let failed @ 1.. = scenarios(Status::Failed) {
        let remedy = if verdicts.has_baseline { " If the change is meant, --update accepts it." } else { "" };
        return format!("The gate FAILED in {failed} of {all}.{remedy}");
    }
    if let unmeasured @ 1.. = scenarios(Status::Unmeasured) {
        let subjects = subjects(Status::Unmeasured);
        return format!("The gate did NOT pass: it could not measure {subjects} in {unmeasured} of {all}.");
    }
    let left_out = match scenarios(Status::Skipped) {
        0 => String::new(),
        skipped => format!(", but did not measure {} in {skipped}", subjects(Status::Skipped)),
    };
    let has_gain = verdicts.has_baseline && scenarios(Status::Improved) > 0;
    let gain = if has_gain { " Counters fell: --update guards the gain." } else { "" };
    format!("The gate passed {all}{left_out}.{gain}")
}

pub fn junit(verdicts: &Verdicts) -> Result<String> {
    let mut report = Report::new("yarnsim check");
    for Checked { name, findings, .. } in &verdicts.scenarios {
        let mut suite = TestSuite::new(name);
        for Finding { subject, status, message, details, .. } in findings {
            let mut outcome = match status {
                Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
                Status::Unmeasured => TestCaseStatus::non_success(NonSuccessKind::Error),
                Status::Skipped => TestCaseStatus::skipped(),
                Status::Passed | Status::Improved => TestCaseStatus::success(),
            };
            outcome.set_message(message).set_description([message].into_iter().chain(details).join("\n"));
            let mut case = TestCase::new(subject, outcome);
            case.set_classname(name).set_system_out(message);
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string().map_err(Error::new)?.trim_end().to_owned())
}
