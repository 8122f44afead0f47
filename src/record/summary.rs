//! `summary.json`. `docs/results.md` defines each field.

#![allow(missing_docs, reason = "the fields are those of the file")]

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::distribution::Spread;
use crate::model::figures::counted;
use crate::model::{
    Ending, Error, Implementation, Millis, OperationKind, Rejection, Result, Skipped, Unserved,
};

/// `summary.json`: a run in figures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub format_version: u32,
    pub name: String,
    pub policy: String,
    #[serde(rename = "impl")]
    pub implementation: Implementation,
    pub seed: u64,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Wall time of each delivered heartbeat, or round.
    pub heartbeat_latency_ns: Spread,
    /// Wall time of the scheduler's other operations.
    pub operation_latency_ns: BTreeMap<OperationKind, Spread>,
    /// The work counters over all operations.
    pub work: BTreeMap<String, u64>,
    /// The work counters over heartbeats alone.
    pub heartbeat_work: BTreeMap<String, u64>,
    pub wall_ms: f64,
    pub notes: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// Of the tables that are the same on every run, by file name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub checksums: BTreeMap<String, Checksum>,
    pub repeat: Repeat,
}

impl Summary {
    /// The version of the result folder's format that this release writes.
    pub const FORMAT_VERSION: u32 = 1;

    /// Its notes, and a short one on each kind of skipped row, for a study to pass on.
    pub(crate) fn brief_notes(&self) -> Vec<String> {
        let brief = |rows: &Skipped| format!("skipped {}: {}", counted(rows.count, "row"), rows.reason);
        self.notes.iter().cloned().chain(self.skipped.iter().map(brief)).collect()
    }
}

/// What the scheduler decided. It is the same for every implementation, on every machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub ending: Ending,
    pub end_ms: Millis,
    pub nodes: usize,
    pub apps: AppCounts,
    pub rejections: BTreeMap<Rejection, Rejected>,
    pub stuck: Vec<Unserved>,
    pub containers: ContainerCounts,
    pub decision_digest: String,
    pub wait_ms: Spread,
    pub pending_ms: Spread,
    pub completion_ms: Spread,
    pub utilisation: BTreeMap<String, f64>,
    pub fairness: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduler_busy: Option<f64>,
    pub queues: BTreeMap<String, QueueOutcome>,
    /// Each queue between the root and a leaf, with the apps below it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parents: BTreeMap<String, QueueOutcome>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub users: BTreeMap<String, QueueOutcome>,
}

/// Whose apps a figure is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope<'a> {
    /// All.
    Run,
    /// Those in and below the queue of this full name.
    Queue(&'a str),
    /// Those of this user.
    User(&'a str),
}

impl Outcome {
    /// The figures of some of its apps, if it had any such.
    pub fn apps_of(&self, scope: Scope<'_>) -> Option<QueueOutcome> {
        let Self { wait_ms, completion_ms, containers: ContainerCounts { preempted, .. }, .. } = *self;
        match scope {
            Scope::Run | Scope::Queue("root") => Some(QueueOutcome { wait_ms, completion_ms, preempted }),
            Scope::Queue(name) => self.parents.get(name).or(self.queues.get(name)).cloned(),
            Scope::User(name) => self.users.get(name).cloned(),
        }
    }

    /// How many apps can never get what they wait for.
    pub fn stuck_apps(&self) -> u64 {
        self.stuck.iter().map(|group| group.apps).sum()
    }

    /// A run that turns every app away has answered nothing, so it is an error. So is one that was cut off.
    pub(crate) fn require_admissions(&self) -> Result<()> {
        if self.ending == Ending::CutOff {
            return Err(Error::new("the run was cut off, since its policy had stopped placing containers")
                .help(
                    "if that is meant, say how long it can be quiet and still act: \
                 --set yarnsim.external.patience=2h for a program, or Traits::patience_ms in Rust",
                ));
        }
        match self.rejections.iter().max_by_key(|(_, rejected)| rejected.apps) {
            Some((reason, rejected)) if self.apps.rejected == self.apps.submitted => {
                Err(Error::new(rejected.describe(*reason)).about("every app was rejected"))
            }
            _ => Ok(()),
        }
    }
}

/// Apps by how they stand at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppCounts {
    pub submitted: u64,
    /// The killed ones included.
    pub finished: u64,
    pub killed: u64,
    pub rejected: u64,
    pub running: u64,
    pub waiting: u64,
}

/// Containers by what became of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ContainerCounts {
    pub allocated: u64,
    pub reserved: u64,
    pub preempted: u64,
    pub lost: u64,
    /// Memory times time in containers that were preempted or lost.
    pub wasted_memory_mb_s: f64,
}

/// The apps turned away for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    pub apps: u64,
    pub first_app: String,
    pub first_queue: String,
    pub first_user: String,
}

impl Rejected {
    /// Who was turned away, why, and what to try.
    pub(crate) fn describe(&self, reason: Rejection) -> String {
        let (Self { first_app, first_queue, first_user, .. }, apps) = (self, counted(self.apps, "app"));
        format!("{apps}: {reason} (first `{first_app}` of user `{first_user}` in queue `{first_queue}`); ")
            + reason.remedy()
    }
}

/// The apps of one queue, or of one user, that were not rejected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueOutcome {
    pub wait_ms: Spread,
    pub completion_ms: Spread,
    pub preempted: u64,
}

/// What is needed to make the same run again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeat {
    pub yarnsim_version: String,
    pub every_heartbeat: bool,
    pub inputs: Vec<InputFile>,
    /// A whole scenario, with the command line's choices applied.
    pub scenario: serde_json::Value,
}

/// A file that a run read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    pub path: String,
    pub bytes: u64,
}
