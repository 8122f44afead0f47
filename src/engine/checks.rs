//! Checking the nodes and apps of a workload, at the door.

use crate::model::{
    AppSpec, Behaviour, Durations, Error, Framework, Millis, NodeSpec, Resources, Result, StageSpec, limits,
};

/// Gives the time of the node's first heartbeat.
pub(super) fn check_node(spec: &NodeSpec, now_ms: Millis) -> Result<Millis> {
    check_size(&spec.resources, 1)?;
    let first_ms = spec.first_heartbeat_ms.unwrap_or(now_ms.saturating_add(spec.heartbeat_ms));
    check_time(spec.heartbeat_ms.max(first_ms))?;
    if spec.heartbeat_ms == 0 {
        return Err(Error::new("`heartbeat_ms` must be at least 1"));
    }
    if first_ms < now_ms {
        return Err(Error::new(format!("node `{}` has its first heartbeat before it is added", spec.name))
            .help("`first_heartbeat_ms` is an absolute time"));
    }
    Ok(first_ms)
}

/// Gives the duration of the app's longest task.
pub(super) fn check_app(spec: &AppSpec) -> Result<Millis> {
    if spec.stages.len() > limits::STAGES {
        return Err(Error::limit(format!("app `{}` has more than {} stages", spec.name, limits::STAGES)));
    }
    spec.master.iter().try_for_each(|size| check_size(size, 1))?;
    check_time(spec.lifetime_ms.unwrap_or(0))?;
    if let Some(behaviour) = &spec.behaviour {
        return check_behaviour(spec, behaviour).map_err(|error| error.about(format!("app `{}`", spec.name)));
    }
    let mut longest_ms = 0;
    for (index, stage) in spec.stages.iter().enumerate() {
        let about = |error: Error| error.about(format!("app `{}`, stage {index}", spec.name));
        longest_ms = longest_ms.max(check_stage(spec, stage).map_err(about)?);
    }
    check_acyclic(spec).map(|()| longest_ms)
}

/// Gives the longest of its times.
fn check_behaviour(app: &AppSpec, behaviour: &Behaviour) -> Result<Millis> {
    if !app.stages.is_empty() {
        return Err(Error::new("a MapReduce, Spark or elastic app takes no `stages`"));
    }
    if behaviour.tasks() > limits::STAGE_CONTAINERS.into() {
        return Err(Error::limit(format!("more than {} tasks", limits::STAGE_CONTAINERS)));
    }
    behaviour.sizes().try_for_each(|size| check_size(size, behaviour.tasks() as u32))?;
    let mut longest_ms = behaviour.startup_ms.max(behaviour.tail_ms).max(behaviour.linger_ms);
    let mut see = |times_ms: &[Millis]| longest_ms = times_ms.iter().copied().fold(longest_ms, Millis::max);
    let check_index = |key: &str, what: &str, index: u32, count: usize| match index as usize >= count {
        true => Err(Error::new(format!(
            "`{key}` names {what} {index}, and takes only numbers below {count} there"
        ))),
        false => Ok(()),
    };
    match &behaviour.framework {
        Framework::MapReduce(job) => {
            see(&job.maps_ms);
            see(&[job.launch_ms, job.exit_ms]);
            job.reduces.iter().for_each(|&reduce| see(&<[Millis; 3]>::from(reduce)));
            job.failed_maps.iter().chain(&job.failed_reduces).for_each(|failed| see(&[failed.1]));
            job.failed_maps
                .iter()
                .try_for_each(|it| check_index("failed_maps", "map", it.0, job.maps_ms.len()))?;
            (job.failed_reduces.iter())
                .try_for_each(|it| check_index("failed_reduces", "reduce", it.0, job.reduces.len()))?;
        }
        Framework::Spark(spark) => {
            behaviour.settings.check_executors()?;
            see(&spark.executor_startups_ms);
            for (number, job) in spark.jobs.iter().enumerate() {
                see(&[job.think_ms]);
                job.after.iter().try_for_each(|&other| check_index("after", "job", other, number))?;
            }
            for (number, stage) in spark.stages().enumerate() {
                see(&stage.tasks_ms);
                see(&[stage.delay_ms]);
                stage.after.iter().try_for_each(|&other| check_index("after", "stage", other, number))?;
            }
        }
        Framework::Elastic(elastic) => {
            if [elastic.hold_ms, elastic.call_interval_ms].contains(&Some(0)) {
                return Err(Error::new("`hold_ms` and `call_interval_ms` must be at least 1"));
            }
            see(&[elastic.hold_ms, elastic.call_interval_ms].map(Option::unwrap_or_default));
            elastic.phases.iter().for_each(|phase| see(&[phase.work_ms]));
        }
    }
    check_time(longest_ms).map(|()| longest_ms)
}

/// Gives the stage's longest duration.
fn check_stage(app: &AppSpec, stage: &StageSpec) -> Result<Millis> {
    check_count(stage.count)?;
    check_size(&stage.resources, stage.count)?;
    if let Durations::Each(each) = &stage.durations
        && each.len() != stage.count as usize
    {
        return Err(Error::new(format!("{} durations for {} containers", each.len(), stage.count)));
    }
    if let Some(placement) = &stage.placement {
        placement.check(stage.count)?;
        if placement.replicas > 0 {
            return Err(Error::new("only a scenario can draw `replicas`").help("give `task_hosts`"));
        }
    }
    let longest_ms = stage.longest_ms().unwrap_or(0);
    check_time(longest_ms.max(stage.delay_ms).max(stage.not_before_ms).max(stage.estimate_ms.unwrap_or(0)))?;
    if stage.repeat && stage.is_gang {
        return Err(Error::new("a gang cannot repeat").help("take out `gang` or `repeat`"));
    }
    if let Some(missing) = stage.after.iter().find(|&&before| before as usize >= app.stages.len()) {
        return Err(Error::new(format!("`after` names stage {missing}, which does not exist"))
            .help("stages count from 0"));
    }
    if stage.repeat && app.lifetime_ms.is_none() {
        return Err(Error::new("it repeats, so it would never end").help("give the app a `lifetime_ms`"));
    }
    Ok(longest_ms)
}

pub(super) fn check_count(containers: u32) -> Result<()> {
    if containers > limits::STAGE_CONTAINERS {
        return Err(Error::limit(format!("more than {} containers", limits::STAGE_CONTAINERS)));
    }
    Ok(())
}

#[inline(always)]
pub(super) fn check_size(size: &Resources, count: u32) -> Result<()> {
    if size.all(size, |amount, _| is_allowed(amount, count)) { Ok(()) } else { Err(size_error(size, count)) }
}

#[inline(always)]
fn is_allowed(amount: i64, count: u32) -> bool {
    (0..=limits::AMOUNT).contains(&amount)
        && amount.checked_mul(count.into()).is_some_and(|sum| sum <= limits::STAGE_AMOUNT)
}

#[cold]
fn size_error(size: &Resources, count: u32) -> Error {
    let amount = size.amounts().find(|&amount| !is_allowed(amount, count)).unwrap_or(0);
    if amount < 0 {
        Error::new(format!("the resource amount {amount} is negative"))
    } else if amount > limits::AMOUNT {
        Error::limit(format!(
            "the resource amount {amount} is over the limit of 2^{}",
            limits::AMOUNT.ilog2()
        ))
    } else {
        let limit = limits::STAGE_AMOUNT.ilog2();
        Error::limit(format!(
            "{count} containers of {amount} each are over the limit of 2^{limit} for a stage"
        ))
    }
}

pub(super) fn check_time(time_ms: Millis) -> Result<()> {
    if time_ms > limits::TIME_MS {
        return Err(Error::limit(format!("the time {time_ms} ms is over a thousand years")));
    }
    Ok(())
}

fn check_acyclic(app: &AppSpec) -> Result<()> {
    let stages = &app.stages;
    if stages
        .iter()
        .enumerate()
        .all(|(index, stage)| stage.after.iter().all(|&before| (before as usize) < index))
    {
        return Ok(());
    }
    let mut followers = vec![0; stages.len()];
    stages.iter().flat_map(|stage| &stage.after).for_each(|&before| followers[before as usize] += 1);
    let mut last: Vec<_> = (0..stages.len()).filter(|&index| followers[index] == 0).collect();
    while let Some(index) = last.pop() {
        for &before in &stages[index].after {
            followers[before as usize] -= 1;
            if followers[before as usize] == 0 {
                last.push(before as usize);
            }
        }
    }
    if followers.iter().any(|&count| count > 0) {
        return Err(Error::new(format!("the stages of app `{}` wait for each other in a circle", app.name)));
    }
    Ok(())
}
