//! Framework apps: those whose masters ask for containers as real ones do. `docs/masters.md` has the rules.

use serde::{Deserialize, Serialize};

use super::master_settings::{MasterKey, MasterSettings};
use super::resources::{Resources, VCORES};
use super::scalars::Millis;

/// MapReduce's priorities; the lower goes first.
pub(crate) const MAP_PRIORITY: i32 = 20;
pub(crate) const REDUCE_PRIORITY: i32 = 10;

/// How a framework app behaves. It takes the place of the app's stages.
#[derive(Clone, Debug, PartialEq)]
pub struct Behaviour {
    /// From the allocation of the master's container to its registration.
    pub startup_ms: Millis,
    /// From the end of the last task to the app's finish.
    pub tail_ms: Millis,
    /// From the app's finish to the end of the master's container.
    pub linger_ms: Millis,
    /// The size of a map, an executor or an elastic app's container, as asked for.
    pub container: Resources,
    /// Hadoop's and Spark's settings for the master.
    pub settings: MasterSettings,
    /// What the app has to do.
    pub framework: Framework,
}

impl Behaviour {
    /// A behaviour with no start-up, tail or linger, and default settings.
    pub fn new(container: Resources, framework: Framework) -> Self {
        let settings = MasterSettings::default();
        Self { startup_ms: 0, tail_ms: 0, linger_ms: 0, container, settings, framework }
    }

    /// Lays those of some settings over its own that its master reads. Gives whether there were any.
    /// An executor's vcores follow `spark.executor.cores`.
    pub fn overlay(&mut self, settings: &MasterSettings) -> bool {
        let is_spark = match self.framework {
            Framework::MapReduce(_) => false,
            Framework::Spark(_) => true,
            Framework::Elastic(_) => return false,
        };
        if is_spark && settings.has(MasterKey::ExecutorCores) {
            self.container.set(VCORES, settings.count(MasterKey::ExecutorCores).into());
        }
        self.settings.overlay(settings, |key| key.name().starts_with("spark.") == is_spark)
    }

    /// The sizes of the containers that it may ask for, besides its master's.
    pub fn sizes(&self) -> impl Iterator<Item = &Resources> {
        let reduce = match &self.framework {
            Framework::MapReduce(job) if job.is_uber => return None.into_iter().chain(None),
            Framework::MapReduce(job) if !job.reduces.is_empty() => Some(&job.reduce_container),
            _ => None,
        };
        Some(&self.container).into_iter().chain(reduce)
    }

    /// For each kind of task: its container, the time that all of them take together, and how many share
    /// a container.
    pub fn work_ms(&self) -> impl Iterator<Item = (&Resources, f64, u32)> {
        let (first_ms, reduces) = match &self.framework {
            Framework::MapReduce(job) => {
                let [maps_ms, reduces_ms] = job.times_ms();
                (maps_ms, Some((&job.reduce_container, reduces_ms, 1)))
            }
            Framework::Spark(app) => {
                (app.stages().flat_map(|stage| &stage.tasks_ms).map(|&ms| ms as f64).sum(), None)
            }
            Framework::Elastic(app) => (
                app.phases.iter().filter(|phase| phase.width > 0).map(|phase| phase.work_ms as f64).sum(),
                None,
            ),
        };
        let sharing = if matches!(self.framework, Framework::Spark(_)) { self.settings.slots() } else { 1 };
        std::iter::once((&self.container, first_ms, sharing)).chain(reduces)
    }

    /// Its maps and reduces, or its Spark tasks. An elastic app has no tasks, so its greatest width stands in.
    pub fn tasks(&self) -> u64 {
        match &self.framework {
            Framework::MapReduce(job) => (job.maps_ms.len() + job.reduces.len()) as u64,
            Framework::Spark(app) => app.stages().map(|stage| stage.tasks_ms.len() as u64).sum(),
            Framework::Elastic(app) => app.phases.iter().map(|phase| phase.width.into()).max().unwrap_or(0),
        }
    }
}

/// The kinds of framework app.
#[derive(Clone, Debug, PartialEq)]
pub enum Framework {
    /// Maps and reduces, each in a container of its own.
    MapReduce(MapReduceSpec),
    /// Tasks in the slots of executors.
    Spark(SparkSpec),
    /// Work that spreads over however many containers it holds.
    Elastic(ElasticSpec),
}

/// Whether a field can be left out when it is written.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A MapReduce job.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MapReduceSpec {
    /// The time of each map, in the order in which they take containers.
    pub maps_ms: Vec<Millis>,
    /// The reduces, in the order in which they take containers.
    pub reduces: Vec<Reduce>,
    /// The size of a reduce, as asked for.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    pub reduce_container: Resources,
    /// From the collection of a container to the start of its task.
    pub launch_ms: Millis,
    /// From the end of a task to the end of its container.
    pub exit_ms: Millis,
    /// Attempts that fail before a map succeeds: the map's index, and the attempt's time.
    pub failed_maps: Vec<(u32, Millis)>,
    /// The same for reduces.
    pub failed_reduces: Vec<(u32, Millis)>,
    /// The tasks run one after another inside the master, which asks for nothing.
    #[serde(rename = "uber")]
    pub is_uber: bool,
    /// There is no ramp: reduces are asked for once slow start is over and every map has a container.
    #[serde(rename = "no_ramp")]
    pub has_no_ramp: bool,
}

impl MapReduceSpec {
    /// The summed times of all attempts of its maps, and of its reduces if none waits for a map.
    pub fn times_ms(&self) -> [f64; 2] {
        let failed_ms = |failed: &[(u32, Millis)]| failed.iter().map(|attempt| attempt.1 as f64).sum::<f64>();
        let reduces_ms = self.reduces.iter().map(|reduce| reduce.copy_ms as f64 + reduce.own_ms as f64);
        [
            self.maps_ms.iter().map(|&map_ms| map_ms as f64).sum::<f64>() + failed_ms(&self.failed_maps),
            reduces_ms.sum::<f64>() + failed_ms(&self.failed_reduces),
        ]
    }
}

/// A reduce. It ends at max(its start + `copy_ms`, the last map's end + `lag_ms`) + `own_ms`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[Millis; 3]", into = "[Millis; 3]")]
pub struct Reduce {
    /// Its shuffle, if all maps have ended when it starts.
    pub copy_ms: Millis,
    /// How long its shuffle goes on after the last map.
    pub lag_ms: Millis,
    /// Its time after the shuffle.
    pub own_ms: Millis,
}

impl From<[Millis; 3]> for Reduce {
    fn from([copy_ms, lag_ms, own_ms]: [Millis; 3]) -> Self {
        Self { copy_ms, lag_ms, own_ms }
    }
}

impl From<Reduce> for [Millis; 3] {
    fn from(reduce: Reduce) -> Self {
        [reduce.copy_ms, reduce.lag_ms, reduce.own_ms]
    }
}

/// A Spark application. Its executors' slots and their number come from its settings.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SparkSpec {
    /// From the collection of each executor's container to its first task, in order. Further executors take
    /// the median of these, and one that starts alone takes the shortest.
    pub executor_startups_ms: Vec<Millis>,
    /// How long before the master's registration the driver started. Its wait for executors counts from then.
    pub driver_lead_ms: Millis,
    /// Its jobs, in order of submission.
    pub jobs: Vec<SparkJob>,
}

impl SparkSpec {
    /// The stages of all jobs. Their places in this order are their numbers.
    pub fn stages(&self) -> impl Iterator<Item = &SparkStage> {
        self.jobs.iter().flat_map(|job| &job.stages)
    }
}

/// A Spark job. It ends with the last of its stages.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SparkJob {
    /// The indexes of earlier jobs that must have ended. With none, it waits for the driver to be ready.
    pub after: Vec<u32>,
    /// From then to its submission.
    pub think_ms: Millis,
    /// The stages that it runs.
    pub stages: Vec<SparkStage>,
}

/// A stage of a Spark job.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SparkStage {
    /// The [numbers](SparkSpec::stages) of earlier stages, of any job, that must have ended.
    pub after: Vec<u32>,
    /// From their end, or its job's submission if that is later, to its own submission.
    pub delay_ms: Millis,
    /// The time of each task, in the order in which they take slots.
    pub tasks_ms: Vec<Millis>,
    /// Its tasks leave shuffle data on their executors.
    #[serde(rename = "shuffle")]
    pub writes_shuffle: bool,
}

/// An app of which only the width and the work are known.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ElasticSpec {
    /// What it does, one after another.
    pub phases: Vec<Phase>,
    /// Each container ends this long after its collection, and is asked for again. By default they are kept.
    pub hold_ms: Option<Millis>,
    /// The time between the master's calls; by default a second.
    pub call_interval_ms: Option<Millis>,
}

/// A stretch of an elastic app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(u32, Millis)", into = "(u32, Millis)")]
pub struct Phase {
    /// The most containers that it can use. With 0 it is a pause.
    pub width: u32,
    /// Its work in container-milliseconds, or the length of the pause.
    pub work_ms: Millis,
}

impl From<(u32, Millis)> for Phase {
    fn from((width, work_ms): (u32, Millis)) -> Self {
        Self { width, work_ms }
    }
}

impl From<Phase> for (u32, Millis) {
    fn from(phase: Phase) -> Self {
        (phase.width, phase.work_ms)
    }
}
