//! What `yarnsim check` found, for people and for CI servers.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::document::{Document, Section, Table};
use crate::model::figures::counted;
use crate::model::{Error, Result};
use crate::record::gate::{Checked, Finding, Status, Verdicts};

pub fn document(verdicts: &Verdicts) -> Document {
    let mut table = Table::new("", ["scenario", "result", "check", "found"]).words(0..4);
    for Checked { name, findings, .. } in &verdicts.scenarios {
        let (routine, notable): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.is_routine());
        for Finding { subject, status, message, .. } in notable {
            let result = match status {
                Status::Passed => "ok",
                Status::Improved => "better",
                Status::Skipped => "skipped",
                Status::Failed => "FAILED",
            };
            table.row([name, result, subject, message]);
        }
        if !routine.is_empty() {
            let message = format!("{} within tolerance", counted(routine.len() as u64, "counter"));
            table.row([name, "ok", "work", &message]);
        }
    }
    let sections = vec![Section::new("Findings").table(table)];
    Document { answer: answer(verdicts), failed: !verdicts.passed, sections, ..Document::default() }
}

fn answer(Verdicts { passed, scenarios, .. }: &Verdicts) -> String {
    let all = counted(scenarios.len() as u64, "scenario");
    let having =
        |status| scenarios.iter().filter(|one| one.findings.iter().any(|it| it.status == status)).count();
    if !passed {
        let failed = having(Status::Failed);
        return format!("The gate FAILED in {failed} of {all}. If the change is meant, --update accepts it.");
    }
    let untimed = match having(Status::Skipped) {
        0 => String::new(),
        skipped => format!(", but did not measure latency in {skipped}"),
    };
    let gain = if having(Status::Improved) > 0 { " Counters fell: --update guards the gain." } else { "" };
    format!("The gate passed {all}{untimed}.{gain}")
}

pub fn junit(verdicts: &Verdicts) -> Result<String> {
    let mut report = Report::new("yarnsim check");
    for Checked { name, findings, .. } in &verdicts.scenarios {
        let mut suite = TestSuite::new(name);
        for Finding { subject, status, message, .. } in findings {
            let mut outcome = match status {
                Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
                Status::Skipped => TestCaseStatus::skipped(),
                Status::Passed | Status::Improved => TestCaseStatus::success(),
            };
            outcome.set_message(message).set_description(message);
            let mut case = TestCase::new(subject, outcome);
            case.set_classname(name).set_system_out(message);
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string().map_err(Error::new)?.trim_end().to_owned())
}
