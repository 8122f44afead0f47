//! A MapReduce job from its job history.

use super::life::{BEAT_MS, Life, size_of};
use crate::input::history::read::job::{Attempt, Ending, Job};
use crate::input::history::read::job_conf::JobConf;
use crate::model::{Behaviour, Catalog, Framework, MapReduceSpec, Millis, Reduce, Result, median};

/// What a NodeManager is taken to need to start or to clear a container, where the log does not show it.
const USUAL_HANDLING_MS: Millis = 200;

/// The maps or the reduces of a job.
#[derive(Default)]
struct Tasks<'a> {
    /// The attempt that stands for each task.
    last: Vec<&'a Attempt>,
    /// The attempts that failed before those.
    failed: Vec<(u32, Millis)>,
}

impl<'a> Tasks<'a> {
    /// An attempt that was killed is left out, since a preemption or a race is the scheduler's doing. A task
    /// that never succeeded is as long as its last attempt.
    fn of(job: &'a Job, are_reduces: bool) -> Self {
        let mut tasks = Self::default();
        let by_task = job.attempts.chunk_by(|(a, _), (b, _)| (a.is_reduce, a.task) == (b.is_reduce, b.task));
        for attempts in by_task.filter(|attempts| attempts[0].0.is_reduce == are_reduces) {
            let ran = || {
                attempts.iter().map(|(_, it)| it).filter(|it| it.start_ms > 0 && it.finish_ms >= it.start_ms)
            };
            let Some(last) = ran().max_by_key(|attempt| attempt.ending == Ending::Finished) else { continue };
            let failed =
                ran().filter(|attempt| attempt.ending == Ending::Failed && attempt.start_ms < last.start_ms);
            tasks.failed.extend(failed.map(|attempt| (tasks.last.len() as u32, attempt.run_ms())));
            tasks.last.push(last);
        }
        tasks
    }

    fn end_ms(&self) -> Millis {
        self.last.iter().map(|attempt| attempt.finish_ms).max().unwrap_or(0)
    }
}

fn shuffled_ms(reduce: &Attempt) -> Millis {
    if reduce.shuffled_ms == 0 {
        reduce.finish_ms
    } else {
        reduce.shuffled_ms.clamp(reduce.start_ms, reduce.finish_ms)
    }
}

/// The shuffles of the reduces that started after the last map, which had nothing to wait for.
pub fn copies_ms(job: &Job) -> impl Iterator<Item = Millis> {
    let maps_end_ms = Tasks::of(job, false).end_ms();
    let late = Tasks::of(job, true).last.into_iter().filter(move |reduce| reduce.start_ms >= maps_end_ms);
    late.map(|reduce| shuffled_ms(reduce) - reduce.start_ms)
}

/// Each reduce shows its copy or its lag, and borrows the other.
fn reduces(
    job: &Job,
    attempts: &[&Attempt],
    maps_end_ms: Millis,
    usual_copy_ms: Option<Millis>,
) -> Vec<Reduce> {
    let lag_ms = |reduce: &Attempt| shuffled_ms(reduce).saturating_sub(maps_end_ms);
    let lags_ms =
        || attempts.iter().filter(|reduce| reduce.start_ms < maps_end_ms).map(|reduce| lag_ms(reduce));
    let other_lag_ms = median(lags_ms()).unwrap_or(BEAT_MS);
    let other_copy_ms = median(copies_ms(job)).or(usual_copy_ms).or(lags_ms().max()).unwrap_or(0);
    let reduce = |attempt: &&Attempt| {
        let (shuffle_ms, own_ms) =
            (shuffled_ms(attempt) - attempt.start_ms, attempt.finish_ms - shuffled_ms(attempt));
        if attempt.start_ms < maps_end_ms {
            Reduce { copy_ms: other_copy_ms.min(shuffle_ms), lag_ms: lag_ms(attempt), own_ms }
        } else {
            Reduce { copy_ms: shuffle_ms, lag_ms: other_lag_ms.min(shuffle_ms), own_ms }
        }
    };
    attempts.iter().map(reduce).collect()
}

/// `usual_copy_ms` is the median copy of all jobs.
pub fn behaviour(
    life: &Life<'_>,
    job: &Job,
    conf: &JobConf,
    usual_copy_ms: Option<Millis>,
    catalog: &Catalog,
) -> Result<Behaviour> {
    let (maps, late) = (Tasks::of(job, false), Tasks::of(job, true));
    let size = |tasks: &Tasks<'_>, asked| {
        size_of(tasks.last.iter().find_map(|it| life.container(it.container)), asked, catalog)
    };
    let logged = || job.tasks().filter_map(|attempt| Some((attempt, life.container(attempt.container)?)));
    let collected = logged().filter(|(_, container)| container.acquired_ms > 0);
    let launch_ms =
        median(collected.map(|(attempt, container)| attempt.start_ms.saturating_sub(container.acquired_ms)));
    let exit_ms =
        median(logged().map(|(attempt, container)| container.ended_ms.saturating_sub(attempt.finish_ms)));
    let (map_size, work_end_ms) = (size(&maps, &conf.map)?, maps.end_ms().max(late.end_ms()));
    let spec = MapReduceSpec {
        maps_ms: maps.last.iter().map(|attempt| attempt.run_ms()).collect(),
        reduces: reduces(job, &late.last, maps.end_ms(), usual_copy_ms),
        reduce_container: size(&late, &conf.reduce)?,
        launch_ms: launch_ms.unwrap_or(USUAL_HANDLING_MS),
        exit_ms: exit_ms.unwrap_or(USUAL_HANDLING_MS),
        failed_maps: maps.failed,
        failed_reduces: late.failed,
        is_uber: job.is_uberized,
        has_no_ramp: false,
    };
    let behaviour = life.behaviour(map_size, Framework::MapReduce(spec), work_end_ms);
    Ok(Behaviour { settings: conf.settings.clone(), ..behaviour })
}
