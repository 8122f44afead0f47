//! The two result files of Hadoop's Scheduler Load Simulator that users' scripts read.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::{folder::Folder, sheet::Sheet, spans::Sum};
use crate::model::{
    Action, AppOutcome, AppState, Decision, Error, Millis, Name, Observer, Operation, OperationKind,
    QueueSample, Resources, Result,
};

const JOB_COLUMNS: &str = "JobID real_start_time real_end_time simulate_start_time simulate_end_time";
const TRACK_FILE: &str = "realtimetrack.json";
const MOST_TRACK_ROWS: u64 = 5_000_000;
/// While nothing changes, only this many rows are written, and then the last before the next change.
const MOST_REPEATS: u64 = 60;
const MB_PER_GB: f64 = 1024.0;

/// SLS's mean times in ms, each with the operations that it is taken over here.
const TIME_COSTS: [(&str, &[OperationKind]); 5] = [
    ("allocate", &[OperationKind::AppUpdated]),
    ("handle", &[OperationKind::Heartbeat, OperationKind::AppAdded, OperationKind::NodeUpdated]),
    ("handle-NODE_ADDED", &[OperationKind::NodeUpdated]),
    ("handle-NODE_UPDATE", &[OperationKind::Heartbeat]),
    ("handle-APP_ADDED", &[OperationKind::AppAdded]),
];

/// Writes `jobruntime.csv` and `realtimetrack.json`. Times count from the start of the run.
#[derive(Debug)]
pub struct SlsFiles {
    jobs: Sheet,
    job_numbers: FxHashMap<Name, u64>,
    jobs_accepted: u64,
    track: BufWriter<File>,
    track_path: PathBuf,
    interval_ms: Millis,
    /// How many rows have been written, and the intervals that they reach over.
    rows: u64,
    intervals: u64,
    /// The interval in which the row last changed.
    changed: u64,
    /// The row as it stands; it is repeated until a sample changes it.
    row: Map<String, Value>,
    /// For each kind of operation since the last row, their nanoseconds.
    latencies: [Sum; OperationKind::ALL.len()],
}

impl SlsFiles {
    /// The run must sample its queues every `interval_ms`. `leaves` are the declared ones' full names.
    pub fn create<'a>(
        folder: &Folder,
        interval_ms: Millis,
        leaves: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let zeros = ["time", "jvm.free.memory", "jvm.max.memory", "jvm.total.memory"];
        let mut files = Self {
            jobs: Sheet::create(folder, "jobruntime.csv", JOB_COLUMNS, &[])?,
            job_numbers: FxHashMap::default(),
            jobs_accepted: 0,
            track: BufWriter::new(folder.file(TRACK_FILE)?),
            track_path: folder.path().join(TRACK_FILE),
            interval_ms,
            rows: 0,
            intervals: 0,
            changed: 0,
            row: zeros.into_iter().map(|key| (key.into(), 0.into())).collect(),
            latencies: Default::default(),
        };
        files.set_cluster(0, 0, &Resources::ZERO, &Resources::ZERO);
        leaves.for_each(|leaf| files.set_queue(leaf, &Resources::ZERO));
        Ok(files)
    }

    fn set_size(&mut self, prefix: &str, size: &Resources) {
        self.row.insert(format!("{prefix}.memory"), (size.memory_mb() as f64 / MB_PER_GB).into());
        self.row.insert(format!("{prefix}.vcores"), size.vcores().into());
    }

    fn set_cluster(&mut self, apps: u64, containers: u64, usage: &Resources, total: &Resources) {
        self.row.insert("running.applications".into(), apps.into());
        self.row.insert("running.containers".into(), containers.into());
        self.set_size("cluster.allocated", usage);
        self.set_size("cluster.available", &(total - usage));
    }

    fn set_queue(&mut self, full_name: &str, usage: &Resources) {
        let name = full_name.strip_prefix("root.").unwrap_or(full_name);
        self.set_size(&format!("queue.{name}.allocated"), usage);
    }

    /// Writes the rows that come before a time.
    fn track_until(&mut self, time_ms: Millis) -> Result<()> {
        let until = time_ms.div_ceil(self.interval_ms).min(self.changed + MOST_REPEATS);
        (self.intervals..until).try_for_each(|interval| self.write_row(interval))
    }

    /// Ends a stretch of equal rows. Its last is always written, so that a line through them stays level.
    fn track_to_change(&mut self, time_ms: Millis) -> Result<()> {
        self.track_until(time_ms)?;
        self.changed = time_ms.div_ceil(self.interval_ms);
        if self.intervals < self.changed { self.write_row(self.changed - 1) } else { Ok(()) }
    }

    fn write_row(&mut self, interval: u64) -> Result<()> {
        if self.rows == MOST_TRACK_ROWS {
            return Err(Error::io(&self.track_path, format!("more than {MOST_TRACK_ROWS} rows"))
                .help("raise yarn.sls.metrics.record.interval.ms"));
        }
        self.row.insert("time".into(), (interval * self.interval_ms).into());
        let latencies = std::mem::take(&mut self.latencies);
        for (name, kinds) in TIME_COSTS {
            let sum = kinds.iter().map(|&kind| &latencies[kind as usize]).fold(Sum::default(), Sum::plus);
            self.row.insert(format!("scheduler.{name}.timecost"), (sum.mean() / 1e6).into());
        }
        let row = serde_json::to_string(&self.row).map_err(Error::new)?;
        writeln!(self.track, "{}{row}", if self.rows == 0 { '[' } else { ',' })
            .map_err(|error| Error::io(&self.track_path, error))?;
        (self.rows, self.intervals) = (self.rows + 1, interval + 1);
        Ok(())
    }

    /// Writes what is left of a run that ended at `end_ms`.
    pub fn finish(mut self, end_ms: Millis) -> Result<()> {
        self.track_to_change(end_ms.next_multiple_of(self.interval_ms) + 1)?;
        writeln!(self.track, "]")
            .and_then(|()| self.track.flush())
            .map_err(|error| Error::io(&self.track_path, error))?;
        self.jobs.finish()
    }
}

impl Observer for SlsFiles {
    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        self.track_until(operation.time_ms)?;
        self.latencies[operation.kind as usize].add(operation.latency_ns);
        Ok(())
    }

    fn decision(&mut self, decision: &Decision<'_>) -> Result<()> {
        if decision.action == Action::Accept {
            self.jobs_accepted += 1;
            self.job_numbers.insert(decision.app.into(), self.jobs_accepted);
        }
        Ok(())
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        let ended_ms = app.ended_ms.filter(|_| !matches!(app.state, AppState::Rejected(_)));
        let Some((number, ended_ms)) = self.job_numbers.remove(app.name).zip(ended_ms) else {
            return Ok(());
        };
        self.jobs.text(&format!("application_0_{number:04}"));
        self.jobs.number(app.submitted_ms).number(app.recorded_end_ms.unwrap_or(0));
        self.jobs.number(app.submitted_ms).number(ended_ms).end_row()
    }

    fn queue(&mut self, sample: &QueueSample<'_>) -> Result<()> {
        self.track_to_change(sample.time_ms)?;
        match sample.share {
            Some(total) if sample.index == 0 => {
                self.set_cluster(sample.apps, sample.containers, sample.usage, total)
            }
            _ if sample.is_leaf => self.set_queue(sample.name, sample.usage),
            _ => {}
        }
        Ok(())
    }
}
