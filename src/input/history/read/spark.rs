//! A Spark event log, or one part of it.

use std::borrow::Cow;
use std::io::BufRead;

use serde::Deserialize;

use super::log_fields::{after, until};
use super::spark_conf::SparkConf;
use super::stream::{Damage, each_line};
use crate::input::history::ids::{AppId, ContainerId, number};
use crate::input::history::records::{entry, instant};
use crate::model::{Millis, Name};

pub fn recognises(head: &[u8]) -> bool {
    event_name(head.trim_ascii_start()).is_some()
}

/// Spark writes the name first, so a line that does not matter is never parsed.
fn event_name(line: &[u8]) -> Option<&[u8]> {
    let rest = line.strip_prefix(b"{")?.trim_ascii_start().strip_prefix(b"\"Event\"")?;
    Some(until(b'"', after("\"", rest)?))
}

#[derive(Debug, Default)]
pub struct Job {
    pub submit_ms: Millis,
    pub end_ms: Millis,
    pub stages: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Stage {
    pub submit_ms: Millis,
    /// The end of its last task.
    pub end_ms: Millis,
    pub parents: Vec<u32>,
    pub writes_shuffle: bool,
    /// The index and the run time of each task that succeeded.
    pub tasks: Vec<(u32, u32)>,
}

#[derive(Debug, Default)]
pub struct Executor {
    pub requested_ms: Millis,
    pub added_ms: Millis,
    pub removed_ms: Millis,
    pub last_task_end_ms: Millis,
    pub cores: u32,
    pub container: Option<ContainerId>,
}

/// Where a file stands among those of its app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub attempt: u32,
    /// Of a rolling log; 0 for a single file.
    pub index: u32,
    /// It replaces the parts up to its index.
    pub is_compact: bool,
}

#[derive(Debug, Default)]
pub struct SparkLog {
    pub id: Option<AppId>,
    pub part: Part,
    pub name: Name,
    pub user: Name,
    pub start_ms: Millis,
    /// 0 if the app did not end.
    pub end_ms: Millis,
    pub conf: Option<Box<SparkConf>>,
    pub jobs: Vec<(u32, Job)>,
    pub stages: Vec<(u32, Stage)>,
    pub executors: Vec<(u32, Executor)>,
}

/// Reads a file. Only the first part of a rolling log says whose it is, so its name may have to.
pub fn read(input: &mut dyn BufRead, file_name: &str) -> (SparkLog, Result<(), Damage>) {
    let mut log = SparkLog::default();
    if let Some((id, rest)) = AppId::within("application_", file_name.as_bytes()) {
        let numbered =
            |text: Option<&[u8]>| text.and_then(|text| number(text, 1)).map_or(0, |(n, _)| n as u32);
        log.id = Some(id);
        log.part = Part {
            attempt: numbered(rest.strip_prefix(b"_")),
            index: numbered(file_name.as_bytes().strip_prefix(b"events_")),
            is_compact: file_name.ends_with(".compact"),
        };
    }
    let outcome = each_line(input, |line| {
        let taken = match event_name(line.text) {
            Some(name) => log.take(name.strip_prefix(b"SparkListener").unwrap_or_default(), line.text),
            None => line.text.trim_ascii().is_empty().then_some(()),
        };
        taken.ok_or(Damage::new("Spark event log with an event that is damaged or cut off"))
    });
    log.stages.iter_mut().for_each(|(_, stage)| stage.tasks.shrink_to_fit());
    (log, outcome)
}

/// The fields of all kinds of event together.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "Timestamp", alias = "Submission Time", alias = "Completion Time")]
    at_ms: i64,
    #[serde(rename = "App ID")]
    app: Name,
    #[serde(rename = "App Attempt ID")]
    attempt: Option<Name>,
    #[serde(rename = "App Name")]
    name: Name,
    #[serde(rename = "User")]
    user: Name,
    #[serde(rename = "Spark Properties")]
    conf: Option<Box<SparkConf>>,
    #[serde(rename = "Executor ID")]
    executor: Name,
    #[serde(rename = "Executor Info")]
    executor_info: ExecutorInfo,
    #[serde(rename = "Job ID")]
    job: u32,
    #[serde(rename = "Stage IDs")]
    stages: Vec<u32>,
    #[serde(rename = "Stage Info")]
    stage_info: StageInfo,
    #[serde(rename = "Stage ID")]
    stage: i64,
    #[serde(rename = "Task Type", borrow)]
    task_type: Cow<'a, str>,
    #[serde(rename = "Task End Reason")]
    task_end: TaskEnd,
    #[serde(rename = "Task Info")]
    task: TaskInfo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExecutorInfo {
    #[serde(rename = "Total Cores")]
    cores: u32,
    #[serde(rename = "Request Time")]
    requested_ms: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StageInfo {
    #[serde(rename = "Stage ID")]
    id: u32,
    #[serde(rename = "Parent IDs")]
    parents: Vec<u32>,
    #[serde(rename = "Submission Time")]
    submit_ms: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskEnd {
    #[serde(rename = "Reason")]
    reason: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskInfo {
    #[serde(rename = "Index")]
    index: u32,
    #[serde(rename = "Launch Time")]
    launch_ms: i64,
    #[serde(rename = "Finish Time")]
    finish_ms: i64,
    #[serde(rename = "Executor ID")]
    executor: Name,
}

impl SparkLog {
    /// `None` for an event that matters and cannot be read.
    fn take(&mut self, name: &[u8], line: &[u8]) -> Option<()> {
        let event = || serde_json::from_slice::<Event<'_>>(line).ok();
        match name {
            b"TaskEnd" => self.task_end(&event()?),
            b"EnvironmentUpdate" => self.conf = event()?.conf,
            b"ApplicationStart" => {
                let event = event()?;
                self.id = AppId::after("application_", event.app.as_bytes()).map(|(id, _)| id);
                self.part.attempt =
                    event.attempt.and_then(|text| text.parse().ok()).unwrap_or(self.part.attempt);
                (self.name, self.user, self.start_ms) = (event.name, event.user, instant(event.at_ms));
            }
            b"ApplicationEnd" => self.end_ms = instant(event()?.at_ms),
            b"JobStart" => {
                let event = event()?;
                let job = entry(&mut self.jobs, event.job);
                (job.submit_ms, job.stages) = (instant(event.at_ms), event.stages);
            }
            b"JobEnd" => {
                let event = event()?;
                entry(&mut self.jobs, event.job).end_ms = instant(event.at_ms);
            }
            b"StageSubmitted" | b"StageCompleted" => {
                let info = event()?.stage_info;
                let submit_ms = info.submit_ms.map_or(0, instant);
                entry(&mut self.stages, info.id).absorb(Stage {
                    submit_ms,
                    parents: info.parents,
                    ..Stage::default()
                });
            }
            b"ExecutorAdded" | b"ExecutorRemoved" => {
                let event = event()?;
                let Ok(id) = event.executor.parse() else { return Some(()) };
                let executor = entry(&mut self.executors, id);
                if name == b"ExecutorRemoved" {
                    executor.removed_ms = instant(event.at_ms);
                } else {
                    (executor.added_ms, executor.cores) = (instant(event.at_ms), event.executor_info.cores);
                    executor.requested_ms = event.executor_info.requested_ms.map_or(0, instant);
                    executor.container = ContainerId::within(line);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn task_end(&mut self, event: &Event<'_>) {
        let (launch_ms, finish_ms) = (instant(event.task.launch_ms), instant(event.task.finish_ms));
        if let Ok(id) = event.task.executor.parse() {
            let executor = entry(&mut self.executors, id);
            executor.last_task_end_ms = executor.last_task_end_ms.max(finish_ms);
        }
        let Ok(stage) = u32::try_from(event.stage) else { return };
        if event.task_end.reason == "Success" && launch_ms > 0 {
            let stage = entry(&mut self.stages, stage);
            stage
                .tasks
                .push((event.task.index, finish_ms.saturating_sub(launch_ms).min(u32::MAX.into()) as u32));
            stage.end_ms = stage.end_ms.max(finish_ms);
            stage.writes_shuffle |= event.task_type == "ShuffleMapTask";
        }
    }

    /// Adds the next part of the same attempt.
    pub fn absorb(&mut self, next: Self) {
        self.end_ms = self.end_ms.max(next.end_ms);
        for (id, other) in next.jobs {
            let job = entry(&mut self.jobs, id);
            (job.submit_ms, job.end_ms) = (job.submit_ms.max(other.submit_ms), job.end_ms.max(other.end_ms));
            job.stages.extend(other.stages);
        }
        for (id, other) in next.stages {
            entry(&mut self.stages, id).absorb(other);
        }
        for (id, other) in next.executors {
            let executor = entry(&mut self.executors, id);
            let removed_ms = executor.removed_ms.max(other.removed_ms);
            let last_task_end_ms = executor.last_task_end_ms.max(other.last_task_end_ms);
            if other.added_ms > 0 {
                *executor = other;
            }
            (executor.removed_ms, executor.last_task_end_ms) = (removed_ms, last_task_end_ms);
        }
    }
}

impl Stage {
    /// A stage that is tried again keeps its first submission.
    fn absorb(&mut self, later: Self) {
        if self.submit_ms == 0 {
            self.submit_ms = later.submit_ms;
        }
        if self.parents.is_empty() {
            self.parents = later.parents;
        }
        self.end_ms = self.end_ms.max(later.end_ms);
        self.writes_shuffle |= later.writes_shuffle;
        self.tasks.extend(later.tasks);
    }
}
