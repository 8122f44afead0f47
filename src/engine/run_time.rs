//! How long an app's work takes with nobody in its way, and without the delays of heartbeats and calls.
//!
//! `slots` gives how many containers of a size fit at once, or any number from its second argument up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::model::{
    Behaviour, Durations, Framework, MapReduceSpec, MasterKey, Millis, Resources, SparkSpec, StageSpec,
};

/// The longest chain of stages, each in as many waves as the nodes need or, if that is longer, the time
/// that all their tasks fill the nodes for.
pub(super) fn of_stages(stages: &[StageSpec], slots: impl Fn(&Resources, u64) -> u64) -> Option<Millis> {
    let tasks = stages.iter().map(|stage| u64::from(stage.count)).sum();
    let (mut ends_ms, mut filled_ms) = (SmallVec::<[Option<Millis>; 4]>::from_elem(None, stages.len()), 0.0);
    // A stage may come before one that it follows, and is then reached by a later pass.
    for _ in 0..stages.len() {
        for (index, stage) in stages.iter().enumerate() {
            let ready_ms = latest(stage.after.iter().map(|&before| ends_ms[before as usize]));
            let Some(ready_ms) = ready_ms.filter(|_| ends_ms[index].is_none()) else { continue };
            let (slots, count) = (slots(&stage.resources, tasks), u64::from(stage.count));
            let (span_ms, work_ms) = match &stage.durations {
                _ if count == 0 => (0, 0.0),
                _ if stage.is_gang && slots < count => return None,
                Durations::Same(each_ms) if slots > 0 => {
                    (each_ms.checked_mul(count.div_ceil(slots))?, *each_ms as f64 * count as f64)
                }
                Durations::Each(all_ms) => (in_waves(all_ms.iter().copied(), slots)?, sum(all_ms)),
                _ => return None,
            };
            filled_ms += if slots < tasks { work_ms / slots.max(1) as f64 } else { 0.0 };
            ends_ms[index] =
                Some(ready_ms.checked_add(stage.delay_ms)?.max(stage.not_before_ms).checked_add(span_ms)?);
        }
        if let Some(end_ms) = latest(ends_ms.iter().copied()) {
            return Some(end_ms.max(filled_ms as Millis));
        }
    }
    None
}

/// From its master's allocation to its finish, if it has at once all the containers that its settings allow.
pub(super) fn of_framework_app(app: &Behaviour, slots: impl Fn(&Resources, u64) -> u64) -> Option<Millis> {
    let slots = |size, most: u32| slots(size, most.into()).min(most.into());
    let work_ms = match &app.framework {
        Framework::MapReduce(job) if job.is_uber => job.times_ms().iter().sum::<f64>() as Millis,
        Framework::MapReduce(job) => {
            let limit = |key| Some(app.settings.count(key)).filter(|limit| *limit > 0).unwrap_or(u32::MAX);
            let maps = slots(&app.container, limit(MasterKey::RunningMapLimit));
            of_mapreduce(job, maps, slots(&job.reduce_container, limit(MasterKey::RunningReduceLimit)))?
        }
        Framework::Spark(spark) => {
            let executors = slots(&app.container, app.settings.most_executors());
            of_spark(spark, executors * u64::from(app.settings.slots()))?
        }
        Framework::Elastic(elastic) => {
            let most =
                slots(&app.container, elastic.phases.iter().map(|phase| phase.width).max().unwrap_or(0));
            elastic.phases.iter().try_fold(0, |end_ms: Millis, phase| {
                let rate = if phase.width == 0 { 1 } else { most.min(phase.width.into()) };
                end_ms.checked_add(phase.work_ms.checked_div(rate)?)
            })?
        }
    };
    work_ms.checked_add(app.startup_ms + app.tail_ms)
}

/// The first wave of reduces is taken to shuffle beside the maps. Attempts that fail are left out.
fn of_mapreduce(job: &MapReduceSpec, map_slots: u64, reduce_slots: u64) -> Option<Millis> {
    let maps_ms = in_waves(job.maps_ms.iter().map(|map_ms| job.launch_ms + map_ms), map_slots)?;
    let reduces = job.reduces.iter().zip(0..).map(|(reduce, number)| {
        let shuffle_ms = job.launch_ms + reduce.copy_ms;
        let early_ms = if number < reduce_slots { maps_ms } else { 0 };
        shuffle_ms.saturating_sub(early_ms).max(reduce.lag_ms) + reduce.own_ms
    });
    maps_ms.checked_add(in_waves(reduces, reduce_slots)?)
}

/// As for stages: the longest chain, or the time that all tasks fill the executors for.
fn of_spark(app: &SparkSpec, slots: u64) -> Option<Millis> {
    let (mut job_ends_ms, mut stage_ends_ms) = (Vec::<Millis>::new(), Vec::<Millis>::new());
    let after = |numbers: &[u32], ends_ms: &[Millis]| {
        latest(numbers.iter().map(|&it| ends_ms.get(it as usize).copied()))
    };
    for job in &app.jobs {
        let submitted_ms = after(&job.after, &job_ends_ms)?.checked_add(job.think_ms)?;
        let mut job_end_ms = submitted_ms;
        for stage in &job.stages {
            let ready_ms =
                after(&stage.after, &stage_ends_ms)?.max(submitted_ms).checked_add(stage.delay_ms)?;
            let end_ms = ready_ms.checked_add(in_waves(stage.tasks_ms.iter().copied(), slots)?)?;
            stage_ends_ms.push(end_ms);
            job_end_ms = job_end_ms.max(end_ms);
        }
        job_ends_ms.push(job_end_ms);
    }
    let filled_ms = app.stages().map(|stage| sum(&stage.tasks_ms)).sum::<f64>() / slots.max(1) as f64;
    let first_executor_ms = app.executor_startups_ms.iter().copied().min().unwrap_or(0);
    job_ends_ms.into_iter().fold(filled_ms as Millis, Millis::max).checked_add(first_executor_ms)
}

/// The latest of some times, or 0, if all are known.
fn latest(mut times_ms: impl Iterator<Item = Option<Millis>>) -> Option<Millis> {
    times_ms.try_fold(0, |last_ms, time_ms| Some(time_ms?.max(last_ms)))
}

fn sum(times_ms: &[Millis]) -> f64 {
    times_ms.iter().map(|&time_ms| time_ms as f64).sum()
}

/// How long tasks take if each starts in the first slot that comes free.
fn in_waves(mut tasks_ms: impl Iterator<Item = Millis>, slots: u64) -> Option<Millis> {
    if tasks_ms.size_hint().1.is_some_and(|tasks| tasks as u64 <= slots) {
        return Some(tasks_ms.max().unwrap_or(0));
    }
    let mut ends_ms: BinaryHeap<_> = tasks_ms.by_ref().take(slots as usize).map(Reverse).collect();
    for task_ms in tasks_ms {
        let mut earliest = ends_ms.peek_mut()?;
        earliest.0 = earliest.0.checked_add(task_ms)?;
    }
    ends_ms.iter().map(|end_ms| end_ms.0).max()
}
