//! What every model of an app needs: who it was, and the times of its master.

use std::sync::Arc;

use crate::input::history::ids::ContainerId;
use crate::input::history::join::AppFiles;
use crate::input::history::records::{Container, Fate, Size, find, known};
use crate::model::{Behaviour, Catalog, Framework, Millis, Name, Resources, Result};

/// The time between a master's calls, and between a node's heartbeats.
pub const BEAT_MS: Millis = 1000;
pub const MAPREDUCE: &str = "MAPREDUCE";
pub const SPARK: &str = "SPARK";
/// A MapReduce master sleeps for five seconds after it has finished, and then takes a moment to stop.
const MAPREDUCE_LINGER_MS: Millis = 6000;

/// The multiple of a step that is nearest to an amount, and at least one step.
pub fn nearest_multiple(amount: f64, step: i64) -> i64 {
    (amount / step as f64).round().clamp(1.0, f64::from(i32::MAX)) as i64 * step
}

/// An app's files, and the times that the best of them give.
pub struct Life<'a> {
    pub files: &'a AppFiles,
    pub kind: &'a str,
    pub submit_ms: Millis,
    /// When its first master was allocated.
    pub launch_ms: Millis,
    pub startup_ms: Millis,
    /// `None` if it had not finished.
    pub finish_ms: Option<Millis>,
    pub linger_ms: Millis,
    /// Empty unless the log has the app from its start.
    pub masters: Vec<&'a Container>,
    /// Its other containers that ran, in order of allocation; empty in the same case.
    pub workers: Vec<&'a Container>,
}

impl<'a> Life<'a> {
    /// `None` if no file says when the app began.
    pub fn of(files: &'a AppFiles) -> Option<Self> {
        let (logged, summary, job, spark) =
            (&files.logged, files.summary(), files.job.as_deref(), files.spark.first());
        let first = |times: &[Option<Millis>]| times.iter().find_map(|ms| known((*ms)?));
        let started_ms = job.map(|job| job.master_start_ms).or(spark.map(|log| log.start_ms));
        let submit_ms = first(&[
            summary.map(|it| it.submit_ms),
            Some(logged.submit_ms),
            job.map(|job| job.submit_ms),
            started_ms,
        ])?;
        let (mut masters, mut workers) = (Vec::new(), Vec::new());
        let is_unmanaged = summary.is_some_and(|summary| summary.is_unmanaged);
        for attempt in
            logged.containers.chunk_by(|a, b| a.0.attempt == b.0.attempt).filter(|_| logged.submit_ms > 0)
        {
            let mut containers: Vec<_> =
                attempt.iter().map(|(_, it)| it).filter(|it| it.allocated_ms > 0).collect();
            containers.sort_by_key(|container| container.allocated_ms);
            let mut containers = containers.into_iter();
            masters.extend(containers.by_ref().take(usize::from(!is_unmanaged)));
            workers.extend(containers.filter(|container| container.fate != Fate::Unused));
        }
        workers.sort_by_key(|container| container.allocated_ms);
        let allocated_ms = masters.first().map(|master| master.allocated_ms);
        let launch_ms =
            first(&[allocated_ms, summary.map(|it| it.launch_ms), started_ms]).unwrap_or(submit_ms);
        let requested_ms =
            spark.and_then(|log| log.executors.iter().filter_map(|(_, it)| known(it.requested_ms)).min());
        let first_worker_ms = workers.first().map(|container| container.allocated_ms);
        let startup_ms = match masters.last().filter(|last| logged.registered_ms >= last.allocated_ms) {
            Some(last) => logged.registered_ms - last.allocated_ms,
            None => first(&[job.map(|job| job.launch_ms), requested_ms, started_ms, first_worker_ms])
                .map_or(0, |registered_ms| registered_ms.saturating_sub(launch_ms)),
        };
        let summed_up_ms = summary.filter(|summary| !summary.is_running).map(|summary| summary.finish_ms);
        let finish_ms = first(&[summed_up_ms, Some(logged.finish_ms), files.framework_end_ms()]);
        let by_files = if job.is_some() { MAPREDUCE } else { spark.map_or("", |_| SPARK) };
        let kind =
            summary.map(|summary| summary.kind.as_str()).filter(|kind| !kind.is_empty()).unwrap_or(by_files);
        let exit_ms =
            first(&[masters.last().map(|last| last.ended_ms), summary.map(|summary| summary.exit_ms)]);
        let linger_ms = match (finish_ms, exit_ms) {
            (Some(finish_ms), Some(exit_ms)) => exit_ms.saturating_sub(finish_ms),
            (Some(_), None) if kind == MAPREDUCE => MAPREDUCE_LINGER_MS,
            _ => 0,
        };
        Some(Self { files, kind, submit_ms, launch_ms, startup_ms, finish_ms, linger_ms, masters, workers })
    }

    pub fn registered_ms(&self) -> Millis {
        self.launch_ms + self.startup_ms
    }

    pub fn has_containers(&self) -> bool {
        !(self.masters.is_empty() && self.workers.is_empty())
    }

    /// The queue that it was placed in, if any file says so.
    pub fn placed_queue(&self) -> Option<&'a Name> {
        let (files, logged) = (self.files, &self.files.logged);
        let of_job = files.job.as_ref().map(|job| &job.queue).filter(|queue| *queue != "default");
        let queues =
            [files.summary().map(|it| &it.queue), Some(&logged.queue), Some(&logged.audited_queue), of_job];
        queues.into_iter().flatten().find(|queue| !queue.is_empty())
    }

    /// The container of a task or an executor, if the log has it from its allocation.
    pub fn container(&self, id: Option<ContainerId>) -> Option<&'a Container> {
        find(&self.files.logged.containers, id?).filter(|container| container.allocated_ms > 0)
    }

    /// A behaviour whose last task ended at `work_end_ms`.
    pub fn behaviour(&self, container: Resources, framework: Framework, work_end_ms: Millis) -> Behaviour {
        let end_ms = self.finish_ms.or(self.masters.last().map(|last| last.ended_ms)).unwrap_or(0);
        let tail_ms = end_ms.saturating_sub(work_end_ms.max(self.registered_ms()));
        Behaviour {
            startup_ms: self.startup_ms,
            tail_ms,
            linger_ms: self.linger_ms,
            ..Behaviour::new(container, framework)
        }
    }
}

/// The size that the log shows, else the one that was asked for. A scheduler that goes by memory alone
/// logs one vcore for every container, so the vcores asked for count too.
pub fn size_of(logged: Option<&Container>, asked: &Resources, catalog: &Catalog) -> Result<Resources> {
    match logged.and_then(|container| container.size.as_ref()) {
        Some(size) => Ok(size.resolve(catalog)?.max_each(&Resources::new(0, asked.vcores()))),
        None => Ok(asked.clone()),
    }
}

/// Ends the containers that the log leaves open. Gives whether any lacks its size.
pub fn close_containers(files: &mut AppFiles, log_end_ms: Millis) -> bool {
    let exit_ms = files.summary().and_then(|summary| known(summary.exit_ms));
    let end_ms = exit_ms.or(known(files.logged.finish_ms)).or(files.framework_end_ms()).unwrap_or(log_end_ms);
    let mut lacks_size = false;
    for (_, container) in files.logged.containers.iter_mut().filter(|(_, it)| it.allocated_ms > 0) {
        container.ended_ms = known(container.ended_ms).unwrap_or(end_ms).max(container.start_ms());
        lacks_size |= container.size.is_none();
    }
    lacks_size
}

/// Deals what the summary has beyond the containers with sizes evenly to those without.
pub fn guess_sizes(files: &mut AppFiles, minimum_mb: i64) {
    let mut left = files
        .summary()
        .map_or([0.0; 2], |it| [it.seconds.memory_mb, it.seconds.vcores].map(|sum| sum as f64));
    let (containers, mut seconds) = (&mut files.logged.containers, 0.0);
    for (_, container) in containers.iter().filter(|(_, container)| container.allocated_ms > 0) {
        let held = container.held_ms() as f64 / 1000.0;
        match &container.size {
            Some(size) => {
                left = [left[0] - held * size.memory_mb as f64, left[1] - held * size.vcores as f64]
            }
            None => seconds += held,
        }
    }
    let [memory_mb, vcores] = left.map(|left| left / f64::max(seconds, 1.0));
    let size = Size {
        memory_mb: nearest_multiple(memory_mb, minimum_mb),
        vcores: nearest_multiple(vcores, 1),
        further: Vec::new(),
    };
    let size = Arc::new(size);
    containers
        .iter_mut()
        .for_each(|(_, container)| container.size = container.size.take().or(Some(size.clone())));
}
