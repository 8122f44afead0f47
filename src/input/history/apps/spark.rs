//! A Spark application from its event logs. Its attempts run one after another.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::life::{BEAT_MS, Life, size_of};
use crate::input::history::read::spark::{Executor, SparkLog, Stage};
use crate::input::history::read::spark_conf::SparkConf;
use crate::input::history::records::{find, known};
use crate::model::{
    Behaviour, Catalog, Framework, MasterKey, MasterSettings, Millis, Result, SparkJob, SparkSpec, SparkStage,
};

/// An idle executor is noticed, handed back and reported gone within this time of its limit.
const REMOVAL_MS: Millis = 10 * BEAT_MS;

/// A job and the stages that it ran.
struct JobRun<'a> {
    submit_ms: Millis,
    attempt: usize,
    stages: Vec<(u32, &'a Stage)>,
}

impl JobRun<'_> {
    fn end_ms(&self) -> Millis {
        self.stages.iter().fold(self.submit_ms, |end_ms, (_, stage)| end_ms.max(stage.end_ms))
    }
}

fn submit_ms(stage: &Stage) -> Millis {
    let longest_ms = || stage.tasks.iter().map(|(_, ms)| Millis::from(*ms)).max().unwrap_or(0);
    known(stage.submit_ms).unwrap_or_else(|| stage.end_ms.saturating_sub(longest_ms()))
}

/// A stage belongs to the first job that lists it and had not ended. One that no job lists, since Spark
/// dropped an event, is a job of its own.
fn job_runs(attempt: usize, log: &SparkLog) -> Vec<JobRun<'_>> {
    let mut left: FxHashMap<_, _> = log
        .stages
        .iter()
        .filter(|(_, stage)| !stage.tasks.is_empty())
        .map(|(id, stage)| (*id, stage))
        .collect();
    let mut runs = Vec::new();
    for (_, job) in log.jobs.iter().filter(|(_, job)| job.submit_ms > 0) {
        let in_time = |id: &&u32| {
            find(&log.stages, **id).is_some_and(|it| job.end_ms == 0 || it.submit_ms <= job.end_ms)
        };
        let stages = job.stages.iter().filter(in_time).filter_map(|id| left.remove_entry(id));
        let stages: Vec<_> = stages.sorted_by_key(|(id, stage)| (submit_ms(stage), *id)).collect();
        runs.extend((!stages.is_empty()).then_some(JobRun { submit_ms: job.submit_ms, attempt, stages }));
    }
    let unlisted = left.into_iter().sorted_by_key(|(id, _)| *id);
    runs.extend(unlisted.map(|(id, stage)| JobRun {
        submit_ms: submit_ms(stage),
        attempt,
        stages: vec![(id, stage)],
    }));
    runs
}

fn jobs(runs: &[JobRun<'_>], ready_ms: Millis) -> Vec<SparkJob> {
    let ends_ms: Vec<_> = runs.iter().map(JobRun::end_ms).collect();
    let mut by_end = (0..runs.len()).sorted_by_key(|index| ends_ms[*index]).peekable();
    // The jobs that have ended, less those that another of them waited for.
    let mut ended = VecDeque::<usize>::new();
    let mut numbered = FxHashMap::<_, (u32, Millis)>::default();
    let job = |(index, run): (usize, &JobRun<'_>)| {
        while let Some(done) = by_end.next_if(|done| *done < index && ends_ms[*done] <= run.submit_ms) {
            while ended.pop_front_if(|old| *old < done && ends_ms[*old] <= runs[done].submit_ms).is_some() {}
            ended.push_back(done);
        }
        let stage = |&(id, stage): &(u32, &Stage)| {
            let parents =
                stage.parents.iter().filter_map(|parent| numbered.get(&(run.attempt, *parent)).copied());
            let (after, parent_ends_ms): (Vec<_>, Vec<_>) = parents.unzip();
            numbered.insert((run.attempt, id), (numbered.len() as u32, stage.end_ms));
            let tasks = stage.tasks.iter().sorted_by_key(|(index, _)| *index);
            SparkStage {
                after,
                delay_ms: submit_ms(stage)
                    .saturating_sub(parent_ends_ms.into_iter().fold(run.submit_ms, Millis::max)),
                tasks_ms: tasks.map(|(_, ms)| Millis::from(*ms)).collect(),
                writes_shuffle: stage.writes_shuffle,
            }
        };
        SparkJob {
            after: ended.iter().map(|done| *done as u32).sorted().collect(),
            think_ms: run.submit_ms.saturating_sub(ended.back().map_or(ready_ms, |done| ends_ms[*done])),
            stages: run.stages.iter().map(stage).collect(),
        }
    };
    runs.iter().enumerate().map(job).collect()
}

/// When the driver stopped waiting for its first executors.
fn ready_ms(start_ms: Millis, executors: &[&Executor], settings: &MasterSettings) -> Millis {
    let needed = (f64::from(settings.first_executors()) * settings.number(MasterKey::MinRegisteredRatio))
        .ceil() as usize;
    let enough_ms = needed.checked_sub(1).map_or(Some(0), |last| executors.get(last).map(|it| it.added_ms));
    let limit_ms = settings.time_ms(MasterKey::MaxRegisteredWait).map(|wait_ms| start_ms + wait_ms);
    enough_ms.into_iter().chain(limit_ms).min().unwrap_or(0)
}

/// Logs do not show cached blocks, but they show executors that outlive their idle limit, as those with
/// such blocks do. Only where no other rule could have kept them is that taken as the limit.
fn cached_idle_ms(logs: &[SparkLog], settings: &MasterSettings) -> Option<Millis> {
    let idle_ms = |log: &SparkLog, executor: &Executor| {
        let gone_ms = known(executor.removed_ms).unwrap_or(log.end_ms);
        Some(gone_ms.saturating_sub(known(executor.last_task_end_ms)?))
    };
    let all =
        logs.iter().flat_map(|log| log.executors.iter().filter_map(|(_, executor)| idle_ms(log, executor)));
    let kept_anyway = settings.count(MasterKey::MinExecutors) as usize;
    let longest_ms = all.sorted().rev().nth(kept_anyway)?;
    let applies = settings.is_on(MasterKey::DynamicAllocation) && settings.is_on(MasterKey::ShuffleService);
    (applies && longest_ms > settings.time_ms(MasterKey::ExecutorIdleTimeout)? + REMOVAL_MS)
        .then_some(longest_ms)
}

pub fn behaviour(life: &Life<'_>, conf: &SparkConf, catalog: &Catalog) -> Result<Behaviour> {
    let logs = &life.files.spark;
    let start_ms = logs.first().and_then(|log| known(log.start_ms)).unwrap_or(life.launch_ms);
    let executors = logs.iter().flat_map(|log| &log.executors).map(|(_, executor)| executor);
    let executors: Vec<_> = executors.filter(|it| it.added_ms > 0).sorted_by_key(|it| it.added_ms).collect();
    let mut settings = conf.settings.clone();
    if let Some(cores) =
        executors.first().map(|first| first.cores).filter(|cores| (1..1 << 16).contains(cores))
    {
        settings.set(MasterKey::ExecutorCores, &cores.to_string())?;
    }
    if let Some(idle_ms) = cached_idle_ms(logs, &settings) {
        settings.set(MasterKey::ExecutorIdleTimeout, &format!("{idle_ms}ms"))?;
    }
    let startup_ms =
        |it: &&Executor| Some(it.added_ms.saturating_sub(life.container(it.container)?.start_ms()));
    let mut executor_startups_ms: Vec<_> = executors.iter().filter_map(startup_ms).collect();
    let runs = logs.iter().enumerate().flat_map(|(attempt, log)| job_runs(attempt, log));
    let runs: Vec<_> = runs.sorted_by_key(|run| run.submit_ms).collect();
    if executor_startups_ms.is_empty() {
        // An application that begins with no executors asks for none before its first stage.
        let first_stage =
            runs.first().and_then(|run| run.stages.first()).filter(|_| settings.first_executors() == 0);
        let earliest_ms = first_stage.map_or(life.registered_ms(), |(_, stage)| submit_ms(stage));
        let asked_ms = |executor: &Executor| known(executor.requested_ms).unwrap_or(earliest_ms);
        executor_startups_ms
            .extend(executors.iter().filter_map(|it| it.added_ms.checked_sub(asked_ms(it))).min());
    }
    let ready_ms = ready_ms(start_ms, &executors, &settings).max(life.registered_ms());
    let spec = SparkSpec {
        executor_startups_ms,
        driver_lead_ms: life.registered_ms().saturating_sub(start_ms),
        jobs: jobs(&runs, ready_ms),
    };
    let size =
        size_of(executors.iter().find_map(|it| life.container(it.container)), &conf.executor, catalog)?;
    let work_end_ms = runs.iter().map(JobRun::end_ms).max().unwrap_or(ready_ms);
    Ok(Behaviour { settings, ..life.behaviour(size, Framework::Spark(spec), work_end_ms) })
}
