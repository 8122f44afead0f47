//! The settings of MapReduce's and Spark's masters, by Hadoop's and Spark's own keys.

use std::fmt;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::error::{Error, Result};
use super::limits;
use super::scalars::{Millis, Name};

/// How a value is written. Each is held as a number, and a time in milliseconds.
#[derive(Clone, Copy)]
enum Unit {
    Flag,
    Fraction,
    /// A whole number, with its least value. Hadoop writes "no limit" as 0 or less, so less than 0 is 0.
    Count(u32),
    /// Hadoop's whole seconds. Less than 0 is never.
    Seconds,
    /// Spark's time with an optional suffix: what a bare number counts, and the least value.
    Time(Millis, Millis),
}

const NEVER: f64 = f64::INFINITY;
/// For a setting that falls back on another.
const UNSET: f64 = f64::NAN;

macro_rules! settings {
    ($($name:ident $key:literal $unit:expr, $default:expr;)*) => {
        /// A setting that the masters heed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum MasterKey { $(#[doc = concat!("`", $key, "`")] $name,)* }

        const KEYS: &[(MasterKey, &str, Unit, f64)] = {
            use Unit::*;
            &[$((MasterKey::$name, $key, $unit, $default),)*]
        };
    };
}

settings! {
    MapReduceCallInterval "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms" Count(1), 1000.0;
    SlowStart "mapreduce.job.reduce.slowstart.completedmaps" Fraction, 0.05;
    RampUpLimit "yarn.app.mapreduce.am.job.reduce.rampup.limit" Fraction, 0.5;
    ReducePreemptionLimit "yarn.app.mapreduce.am.job.reduce.preemption.limit" Fraction, 0.5;
    ReducePreemptDelay "mapreduce.job.reducer.preempt.delay.sec" Seconds, 0.0;
    UnconditionalPreemptDelay "mapreduce.job.reducer.unconditional-preempt.delay.sec" Seconds, 300_000.0;
    RunningMapLimit "mapreduce.job.running.map.limit" Count(0), 0.0;
    RunningReduceLimit "mapreduce.job.running.reduce.limit" Count(0), 0.0;
    ExecutorCores "spark.executor.cores" Count(1), 1.0;
    TaskCpus "spark.task.cpus" Count(1), 1.0;
    ExecutorInstances "spark.executor.instances" Count(0), UNSET;
    InitialAllocationInterval "spark.yarn.scheduler.initial-allocation.interval" Time(1, 1), 200.0;
    SparkCallInterval "spark.yarn.scheduler.heartbeat.interval-ms" Time(1, 1), 3000.0;
    MinRegisteredRatio "spark.scheduler.minRegisteredResourcesRatio" Fraction, 0.8;
    MaxRegisteredWait "spark.scheduler.maxRegisteredResourcesWaitingTime" Time(1, 0), 30_000.0;
    DynamicAllocation "spark.dynamicAllocation.enabled" Flag, 0.0;
    MinExecutors "spark.dynamicAllocation.minExecutors" Count(0), 0.0;
    InitialExecutors "spark.dynamicAllocation.initialExecutors" Count(0), 0.0;
    MaxExecutors "spark.dynamicAllocation.maxExecutors" Count(1), NEVER;
    ExecutorAllocationRatio "spark.dynamicAllocation.executorAllocationRatio" Fraction, 1.0;
    BacklogTimeout "spark.dynamicAllocation.schedulerBacklogTimeout" Time(1000, 1), 1000.0;
    SustainedBacklogTimeout "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout" Time(1000, 1), UNSET;
    ExecutorIdleTimeout "spark.dynamicAllocation.executorIdleTimeout" Time(1000, 0), 60_000.0;
    ShuffleService "spark.shuffle.service.enabled" Flag, 0.0;
    ShuffleTracking "spark.dynamicAllocation.shuffleTracking.enabled" Flag, 1.0;
    ShuffleTrackingTimeout "spark.dynamicAllocation.shuffleTracking.timeout" Time(1, 0), NEVER;
}

impl MasterKey {
    /// The setting with this key, if the masters heed it.
    pub fn find(key: &str) -> Option<Self> {
        KEYS.iter().find(|entry| entry.1 == key).map(|entry| entry.0)
    }

    /// The same, or an error that suggests a key.
    pub fn parse(key: &str) -> Result<Self> {
        let unknown = || Error::new(format!("no master has the setting `{key}`"));
        Self::find(key).ok_or_else(|| unknown().expecting(key, Self::names()))
    }

    /// The keys of all settings.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        KEYS.iter().map(|entry| entry.1)
    }

    /// Its key.
    pub fn name(self) -> &'static str {
        KEYS[self as usize].1
    }
}

impl Unit {
    fn parse(self, text: &str) -> Option<f64> {
        let time = |time_ms: f64| if time_ms > limits::TIME_MS as f64 { NEVER } else { time_ms };
        match self {
            Self::Flag => text.to_lowercase().parse::<bool>().ok().map(f64::from),
            Self::Fraction => text.trim_end_matches('f').parse().ok().filter(|it| (0.0..=1.0).contains(it)),
            Self::Count(least) => {
                text.parse::<i32>().ok().map(|count| count.max(0).into()).filter(|it| *it >= least.into())
            }
            Self::Seconds => {
                text.parse::<i64>().ok().map(|it| if it < 0 { NEVER } else { time(it as f64 * 1000.0) })
            }
            Self::Time(..) if text == "infinity" => Some(NEVER),
            Self::Time(bare_ms, least_ms) => {
                let digits = text.trim_end_matches(char::is_alphabetic);
                let unit_ms = match text[digits.len()..].to_lowercase().as_str() {
                    "" => bare_ms as f64,
                    "us" => 0.001,
                    "ms" => 1.0,
                    "s" => 1e3,
                    "m" | "min" => 6e4,
                    "h" => 3.6e6,
                    "d" => 8.64e7,
                    _ => return None,
                };
                let time_ms = (digits.trim_end().parse::<u64>().ok()? as f64 * unit_ms).floor();
                (time_ms >= least_ms as f64).then(|| time(time_ms))
            }
        }
    }

    fn expected(self) -> String {
        match self {
            Self::Flag => "`true` or `false`".into(),
            Self::Fraction => "a number from 0 to 1".into(),
            Self::Count(least) => format!("a whole number from {least} to {}", i32::MAX),
            Self::Seconds => "a whole number of seconds".into(),
            Self::Time(_, least_ms) => format!("a time such as `60s`, of at least {least_ms} ms"),
        }
    }

    fn written(self, value: f64) -> Value {
        match self {
            Self::Flag => (value != 0.0).into(),
            Self::Fraction => value.into(),
            Self::Count(_) => (value as u32).into(),
            Self::Seconds => (if value == NEVER { -1 } else { value as i64 / 1000 }).into(),
            Self::Time(..) if value == NEVER => "infinity".into(),
            Self::Time(..) => format!("{value}ms").into(),
        }
    }
}

/// The settings that were given. The others have Hadoop's and Spark's defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MasterSettings(Vec<(MasterKey, f64)>);

impl MasterSettings {
    /// Sets a value, written as Hadoop or Spark would take it.
    pub fn set(&mut self, key: MasterKey, text: &str) -> Result<()> {
        let (_, name, unit, _) = KEYS[key as usize];
        let wrong = || Error::new(format!("`{name}` must be {}, not `{text}`", unit.expected()));
        self.put(key, unit.parse(text.trim()).ok_or_else(wrong)?);
        Ok(())
    }

    fn put(&mut self, key: MasterKey, value: f64) {
        match self.0.binary_search_by_key(&key, |entry| entry.0) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (key, value)),
        }
    }

    /// Takes over the chosen values of `other`. Gives whether there were any.
    pub fn overlay(&mut self, other: &Self, chosen: impl Fn(MasterKey) -> bool) -> bool {
        other.0.iter().filter(|entry| chosen(entry.0)).map(|&(key, value)| self.put(key, value)).count() > 0
    }

    /// Whether no value was given.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this value was given.
    pub fn has(&self, key: MasterKey) -> bool {
        self.0.iter().any(|entry| entry.0 == key)
    }

    /// A fraction, or any other value as a number.
    pub fn number(&self, key: MasterKey) -> f64 {
        self.0.iter().find(|entry| entry.0 == key).map_or(KEYS[key as usize].3, |entry| entry.1)
    }

    /// A flag.
    pub fn is_on(&self, key: MasterKey) -> bool {
        self.number(key) != 0.0
    }

    /// A count; 0 if it has neither a value nor a default.
    pub fn count(&self, key: MasterKey) -> u32 {
        self.number(key) as u32
    }

    /// How many tasks a Spark executor runs at once.
    pub fn slots(&self) -> u32 {
        (self.count(MasterKey::ExecutorCores) / self.count(MasterKey::TaskCpus)).max(1)
    }

    /// How many executors a Spark app asks for at its start.
    pub fn first_executors(&self) -> u32 {
        use MasterKey::{DynamicAllocation, ExecutorInstances, InitialExecutors, MinExecutors};
        let wished = [MinExecutors, InitialExecutors, ExecutorInstances].map(|key| self.count(key));
        let wished = wished.into_iter().max().filter(|_| self.is_on(DynamicAllocation));
        wished.unwrap_or(u32::MAX).min(self.most_executors())
    }

    /// The most executors that a Spark app can have. Without dynamic allocation it asks for just so many.
    pub fn most_executors(&self) -> u32 {
        const USUAL_INSTANCES: u32 = 2;
        match self.is_on(MasterKey::DynamicAllocation) {
            true => self.count(MasterKey::MaxExecutors),
            false if self.has(MasterKey::ExecutorInstances) => self.count(MasterKey::ExecutorInstances),
            false => USUAL_INSTANCES,
        }
    }

    /// Refuses the settings under which a Spark app would never ask for an executor.
    pub(crate) fn check_executors(&self) -> Result<(), super::Error> {
        let key = match self.is_on(MasterKey::DynamicAllocation) {
            true => MasterKey::ExecutorAllocationRatio,
            false => MasterKey::ExecutorInstances,
        };
        match self.has(key) && self.number(key) == 0.0 {
            true => Err(super::Error::new(format!("{} must be above 0, or no task can run", key.name()))),
            false => Ok(()),
        }
    }

    /// A time; `None` is never, or not set.
    pub fn time_ms(&self, key: MasterKey) -> Option<Millis> {
        Some(self.number(key)).filter(|time_ms| time_ms.is_finite()).map(|time_ms| time_ms as Millis)
    }
}

impl Serialize for MasterSettings {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|&(key, value)| (key.name(), KEYS[key as usize].2.written(value))))
    }
}

impl<'de> Deserialize<'de> for MasterSettings {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for MasterSettings {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(r#"settings, such as {"spark.executor.instances": 4}"#)
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(name) = map.next_key::<Name>()? {
            let key = MasterKey::parse(&name).map_err(M::Error::custom)?;
            if self.has(key) {
                return Err(M::Error::duplicate_field(key.name()));
            }
            let set = match map.next_value()? {
                Value::String(text) => self.set(key, &text),
                other => self.set(key, &other.to_string()),
            };
            set.map_err(M::Error::custom)?;
        }
        Ok(self)
    }
}
