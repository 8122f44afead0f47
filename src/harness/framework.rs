//! Random MapReduce, Spark and elastic apps.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::dice::Dice;
use crate::model::{
    Behaviour, ElasticSpec, Framework, MapReduceSpec, MasterKey, MasterSettings, Millis, Phase, Reduce,
    Resources, SparkJob, SparkSpec, SparkStage,
};

/// Each app gets each setting with even odds.
const SETTINGS: &[(MasterKey, &[&str])] = &[
    (MasterKey::MapReduceCallInterval, &["300", "1000", "2500"]),
    (MasterKey::SlowStart, &["0", "0.3", "1"]),
    (MasterKey::RampUpLimit, &["0", "0.5", "1"]),
    (MasterKey::ReducePreemptDelay, &["0", "3"]),
    (MasterKey::UnconditionalPreemptDelay, &["5", "20"]),
    (MasterKey::RunningMapLimit, &["0", "1", "3"]),
    (MasterKey::RunningReduceLimit, &["0", "1"]),
    (MasterKey::ExecutorCores, &["1", "2", "4"]),
    (MasterKey::ExecutorInstances, &["1", "3", "6"]),
    (MasterKey::MaxRegisteredWait, &["0", "5s"]),
    (MasterKey::DynamicAllocation, &["true"]),
    (MasterKey::MinExecutors, &["0", "1", "2"]),
    (MasterKey::MaxExecutors, &["1", "4"]),
    (MasterKey::BacklogTimeout, &["250ms", "2s"]),
    (MasterKey::ExecutorIdleTimeout, &["0", "1s", "4s"]),
    (MasterKey::ShuffleService, &["true", "false"]),
    (MasterKey::ShuffleTrackingTimeout, &["0", "3s"]),
];

fn list<T>(dice: &mut Dice, most: u32, mut make: impl FnMut(&mut Dice, u32) -> T) -> Vec<T> {
    (0..dice.random.random_range(0..=most)).map(|index| make(dice, index)).collect()
}

fn some_below(dice: &mut Dice, end: u32) -> Vec<u32> {
    (0..end).filter(|_| dice.one_in(2)).collect()
}

fn failures(dice: &mut Dice, tasks: usize) -> Vec<(u32, Millis)> {
    let Some(last) = (tasks as u32).checked_sub(1) else { return Vec::new() };
    list(dice, 2, |dice, _| (dice.random.random_range(0..=last), dice.time_ms(3000)))
}

pub fn behaviour(dice: &mut Dice, [container, reduce_container]: [Resources; 2]) -> Behaviour {
    let framework = match dice.random.random_range(0..5u32) {
        0 | 1 => Framework::MapReduce(mapreduce(dice, reduce_container)),
        2 | 3 => Framework::Spark(spark(dice)),
        _ => Framework::Elastic(ElasticSpec {
            phases: list(dice, 4, |dice, _| Phase {
                width: dice.random.random_range(0..7),
                work_ms: dice.time_ms(15_000),
            }),
            hold_ms: dice.one_in(3).then(|| 500 + dice.time_ms(4000)),
            call_interval_ms: dice.one_in(3).then_some(400),
        }),
    };
    let mut settings = MasterSettings::default();
    for &(key, values) in SETTINGS {
        if let Some(value) = values.choose(&mut dice.random).filter(|_| dice.one_in(2)) {
            settings.set(key, value).expect("the table holds valid values");
        }
    }
    let [startup_ms, tail_ms, linger_ms] = [3000, 1500, 4000].map(|most_ms| dice.time_ms(most_ms));
    Behaviour { startup_ms, tail_ms, linger_ms, container, settings, framework }
}

fn mapreduce(dice: &mut Dice, reduce_container: Resources) -> MapReduceSpec {
    let maps_ms = list(dice, 12, |dice, _| dice.time_ms(6000));
    let reduces =
        list(dice, 4, |dice, _| Reduce::from([3000, 1000, 4000].map(|most_ms| dice.time_ms(most_ms))));
    MapReduceSpec {
        failed_maps: failures(dice, maps_ms.len()),
        failed_reduces: failures(dice, reduces.len()),
        maps_ms,
        reduces,
        reduce_container,
        launch_ms: dice.time_ms(500),
        exit_ms: dice.time_ms(500),
        is_uber: dice.one_in(12),
        has_no_ramp: dice.one_in(6),
    }
}

fn spark(dice: &mut Dice) -> SparkSpec {
    let mut stages = 0;
    let mut stage = |dice: &mut Dice, _| {
        stages += 1;
        SparkStage {
            after: some_below(dice, stages - 1),
            delay_ms: dice.time_ms(500),
            tasks_ms: list(dice, 10, |dice, _| dice.time_ms(4000)),
            writes_shuffle: dice.one_in(2),
        }
    };
    let jobs = list(dice, 3, |dice, index| SparkJob {
        after: some_below(dice, index),
        think_ms: dice.time_ms(6000),
        stages: list(dice, 3, &mut stage),
    });
    let executor_startups_ms = list(dice, 3, |dice, _| dice.time_ms(3000));
    SparkSpec { executor_startups_ms, driver_lead_ms: dice.time_ms(3000), jobs }
}
