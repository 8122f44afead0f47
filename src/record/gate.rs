//! `check.json`.

use serde::Serialize;

use super::summary::Summary;

/// What the gate found in all its scenarios.
#[derive(Debug, Serialize)]
pub(crate) struct Verdicts {
    format_version: u32,
    pub passed: bool,
    #[serde(skip)]
    pub has_baseline: bool,
    pub scenarios: Vec<Checked>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Checked {
    pub name: String,
    pub passed: bool,
    pub findings: Vec<Finding>,
}

/// One thing that was checked.
#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub subject: String,
    pub status: Status,
    pub message: String,
    /// Further lines, for whoever must judge a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    /// So much better that the baseline no longer guards the gain.
    Improved,
    /// It does not apply, or there is nothing to hold it to.
    Skipped,
    /// It was asked for and could not be measured, which is no pass.
    Unmeasured,
    Failed,
}

impl Status {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Passed }
    }
}

impl Finding {
    pub fn new(subject: impl Into<String>, status: Status, message: String) -> Self {
        let (subject, details) = (subject.into(), Vec::new());
        Self { subject, status, message, details, baseline: None, measured: None, limit: None }
    }

    /// The status is `Skipped` or `Unmeasured`.
    pub fn not_measured(subject: &str, status: Status, why: impl std::fmt::Display) -> Self {
        Self::new(subject, status, format!("not measured: {why}"))
    }

    pub fn amounts(self, measured: f64, limit: f64) -> Self {
        Self { measured: Some(measured), limit: Some(limit), ..self }
    }

    /// Whether it is a work counter within its tolerance, which a reader need not see.
    pub fn is_routine(&self) -> bool {
        self.status == Status::Passed && self.baseline.is_some()
    }
}

pub fn all_pass(findings: &[Finding]) -> bool {
    findings.iter().all(|finding| !matches!(finding.status, Status::Failed | Status::Unmeasured))
}

impl Verdicts {
    pub fn new(scenarios: Vec<Checked>, has_baseline: bool) -> Self {
        Self {
            format_version: Summary::FORMAT_VERSION,
            passed: scenarios.iter().all(|one| one.passed),
            has_baseline,
            scenarios,
        }
    }

    /// The findings of this status, each with its scenario's name.
    pub fn having(&self, status: Status) -> impl Iterator<Item = (&str, &Finding)> {
        let all =
            self.scenarios.iter().flat_map(|one| one.findings.iter().map(|finding| (&*one.name, finding)));
        all.filter(move |(_, finding)| finding.status == status)
    }
}
