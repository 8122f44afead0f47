//! The work of synthetic MapReduce, Spark and elastic apps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::draw::{Draw, Quantity, Sampler};
use super::size::{Size, SizeSampler};
use crate::input::json::shapes::{Many, is_default, many};
use crate::input::random::Purpose;
use crate::model::units::Time;
use crate::model::{
    Behaviour, ElasticSpec, Error, Framework, MapReduceSpec, MasterKey, Millis, Phase, Reduce, Resources,
    Result, SparkJob, SparkSpec, SparkStage,
};

pub const USUAL_CONTAINER: Resources = Resources::new(1024, 1);
/// Each task's time is held in memory.
const MOST_TASKS: u64 = 10_000_000;
/// A job or a stage takes about as much memory as so many tasks.
const TASKS_PER_STEP: u64 = 20;
/// The start-ups that are drawn for one app. Further executors take their median.
const DRAWN_STARTUPS: usize = 9;

/// Draws an app's containers and work.
pub type FrameworkSampler = Box<dyn FnMut() -> Result<Behaviour> + Send>;

/// Tasks, each with a time of its own.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Tasks {
    /// How many; by default one.
    #[serde(default)]
    count: Option<Draw<u32>>,
    /// How long each takes. It is drawn for each task.
    #[serde_with(skip_apply)]
    duration: Draw<Time>,
}

/// A MapReduce job.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MapReduceWork {
    /// Its maps.
    maps: Option<Tasks>,
    /// Its reduces, with their times after the shuffle.
    reduces: Option<Tasks>,
    /// A map's container; by default 1 GiB and 1 vcore.
    map_size: Size,
    /// A reduce's container; by default 1 GiB and 1 vcore.
    reduce_size: Size,
    /// A reduce's shuffle, if no map is left to wait for.
    copy: Option<Draw<Time>>,
    /// How long a reduce's shuffle goes on after the last map.
    lag: Option<Draw<Time>>,
    /// From the collection of a container to the start of its task.
    launch: Time,
    /// From the end of a task to the end of its container.
    exit: Time,
    /// The tasks run one after another inside the master.
    uber: bool,
}

/// A Spark application, whose jobs run one after another.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SparkWork {
    /// An executor's container; by default 1 GiB and 1 vcore. Its vcores are `spark.executor.cores`.
    size: Size,
    /// From the collection of an executor's container to its first task.
    executor_startup: Option<Draw<Time>>,
    /// How many jobs; by default one.
    jobs: Option<Draw<u32>>,
    /// The driver's time before each job.
    think: Option<Draw<Time>>,
    /// The stages of each job, one after another. All but the last write shuffle data.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<Tasks>")]
    stages: Vec<Tasks>,
}

/// An app whose work spreads over however many containers it holds.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ElasticWork {
    /// Each container; by default 1 GiB and 1 vcore.
    size: Size,
    /// What it does, one after another.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<ElasticPhase>")]
    phases: Vec<ElasticPhase>,
    /// Each container ends after this long, and is asked for again; by default they are kept.
    hold: Option<Draw<Time>>,
}

/// A stretch of an elastic app.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ElasticPhase {
    /// The most containers that it can use. With 0 it is a pause.
    width: Draw<u32>,
    /// How long it takes with all of them.
    duration: Draw<Time>,
}

/// Draws a number that may be left out, and is then `usual`.
pub fn number<T: Quantity>(
    draw: Option<&Draw<T>>,
    usual: u64,
    purpose: Purpose,
    key: &str,
) -> Result<impl FnMut() -> u64 + use<T>> {
    let mut sampler = Sampler::of(draw, purpose, key)?;
    Ok(move || sampler.as_mut().map_or(usual, |sampler| sampler.draw() as u64))
}

/// Takes some tasks off what one app may still have.
fn spend(budget: &mut u64, tasks: u64) -> Result<()> {
    let too_many = || {
        Error::limit(format!(
            "a generated app has more than {MOST_TASKS} tasks, or a twentieth as many stages"
        ))
    };
    budget.checked_sub(tasks).map(|left| *budget = left).ok_or_else(too_many)
}

/// Draws the times of some tasks, within a budget.
fn task_times(
    tasks: Option<&Tasks>,
    purpose: Purpose,
    key: &str,
) -> Result<impl FnMut(&mut u64) -> Result<Vec<Millis>> + use<>> {
    let (purpose, within) = (purpose.of(key), |error: Error| error.within(key));
    let count = tasks.and_then(|tasks| tasks.count.as_ref());
    let mut count = number(count, tasks.is_some().into(), purpose, "count").map_err(within)?;
    let mut duration = number(tasks.map(|tasks| &tasks.duration), 0, purpose, "duration").map_err(within)?;
    Ok(move |budget: &mut u64| {
        let count = count();
        spend(budget, count).map(|()| (0..count).map(|_| duration()).collect())
    })
}

impl MapReduceWork {
    pub fn sampler(&self, purpose: Purpose, context: &Context<'_>) -> Result<FrameworkSampler> {
        let size = |size, key| SizeSampler::new(size, USUAL_CONTAINER, purpose, key, context.catalog);
        let (mut map_size, mut reduce_size) =
            (size(&self.map_size, "map_size")?, size(&self.reduce_size, "reduce_size")?);
        let mut maps = task_times(self.maps.as_ref(), purpose, "maps")?;
        let mut reduces = task_times(self.reduces.as_ref(), purpose, "reduces")?;
        let mut copy = number(self.copy.as_ref(), 0, purpose, "copy")?;
        let mut lag = number(self.lag.as_ref(), 0, purpose, "lag")?;
        let (launch_ms, exit_ms, is_uber) = (self.launch.0, self.exit.0, self.uber);
        Ok(Box::new(move || {
            let (mut budget, reduce) =
                (MOST_TASKS, |own_ms| Reduce { copy_ms: copy(), lag_ms: lag(), own_ms });
            let job = MapReduceSpec {
                maps_ms: maps(&mut budget)?,
                reduces: reduces(&mut budget)?.into_iter().map(reduce).collect(),
                reduce_container: reduce_size.draw(),
                launch_ms,
                exit_ms,
                is_uber,
                ..MapReduceSpec::default()
            };
            Ok(Behaviour::new(map_size.draw(), Framework::MapReduce(job)))
        }))
    }
}

impl SparkWork {
    pub fn sampler(&self, purpose: Purpose, context: &Context<'_>) -> Result<FrameworkSampler> {
        let mut size = SizeSampler::new(&self.size, USUAL_CONTAINER, purpose, "size", context.catalog)?;
        let mut startup = number(self.executor_startup.as_ref(), 0, purpose, "executor_startup")?;
        let mut jobs = number(self.jobs.as_ref(), 1, purpose, "jobs")?;
        let mut think = number(self.think.as_ref(), 0, purpose, "think")?;
        let stage = |(index, tasks)| task_times(Some(tasks), purpose, &format!("stages.{index}"));
        let mut stages = self.stages.iter().enumerate().map(stage).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            let (mut budget, count, per_job) = (MOST_TASKS, jobs() as u32, stages.len() as u32);
            spend(&mut budget, u64::from(count) * u64::from(per_job + 1) * TASKS_PER_STEP)?;
            let job = |job: u32| {
                let stages = stages.iter_mut().zip(0u32..).map(|(times, index)| {
                    let after =
                        index.checked_sub(1).map(|before| job * per_job + before).into_iter().collect();
                    let writes_shuffle = index + 1 < per_job;
                    Ok(SparkStage { after, delay_ms: 0, tasks_ms: times(&mut budget)?, writes_shuffle })
                });
                let after = job.checked_sub(1).into_iter().collect();
                Ok(SparkJob { after, think_ms: think(), stages: stages.collect::<Result<_>>()? })
            };
            let jobs = (0..count).map(job).collect::<Result<_>>()?;
            let executor_startups_ms = (0..DRAWN_STARTUPS).map(|_| startup()).collect();
            let app = SparkSpec { executor_startups_ms, driver_lead_ms: 0, jobs };
            let mut behaviour = Behaviour::new(size.draw(), Framework::Spark(app));
            behaviour
                .settings
                .set(MasterKey::ExecutorCores, &behaviour.container.vcores().max(1).to_string())?;
            Ok(behaviour)
        }))
    }
}

impl ElasticWork {
    pub fn sampler(&self, purpose: Purpose, context: &Context<'_>) -> Result<FrameworkSampler> {
        let mut size = SizeSampler::new(&self.size, USUAL_CONTAINER, purpose, "size", context.catalog)?;
        let mut hold = Sampler::of(self.hold.as_ref(), purpose, "hold")?;
        let phases = self.phases.iter().enumerate().map(|(index, phase)| {
            let key = format!("phases.{index}");
            let (purpose, within) = (purpose.of(&key), |error: Error| error.within(&key));
            let mut width = number(Some(&phase.width), 0, purpose, "width").map_err(within)?;
            let mut duration = number(Some(&phase.duration), 0, purpose, "duration").map_err(within)?;
            Ok(move || {
                let width = width();
                Phase { width: width as u32, work_ms: duration().saturating_mul(width.max(1)) }
            })
        });
        let mut phases = phases.collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            let phases = phases.iter_mut().map(|draw| draw()).collect();
            let hold_ms = hold.as_mut().map(|hold| hold.draw() as Millis);
            let app = ElasticSpec { phases, hold_ms, call_interval_ms: None };
            Ok(Behaviour::new(size.draw(), Framework::Elastic(app)))
        }))
    }
}
