//! The allocator calls at 1.5, 1.7 and 2.1 s, so the first executors are allocated at 2 s and collected at 2.1 s.

use serde_json::{Value, json};

use super::case::{Run, app, node, removal};

fn one_stage(stage: Value) -> Value {
    json!({"jobs": [{"stages": [stage]}]})
}

#[test]
fn jobs_wait_for_the_driver_and_think_and_stages_wait_for_their_parents() {
    let stages = json!([{"tasks_ms": vec![1000; 5]}, {"after": [0], "delay_ms": 100, "tasks_ms": [700]}]);
    let second = json!({"after": [0], "think_ms": 2000, "stages": [{"tasks_ms": [300]}]});
    let spark =
        json!({"executor_startups_ms": [1000], "jobs": [{"think_ms": 400, "stages": stages}, second]});
    let run =
        Run::alone(json!({"spark": spark, "settings": {"spark.executor.cores": 4, "spark.task.cpus": 2}}));
    assert_eq!(run.times_ms("allocate,x,0"), [2000, 2000]);
    // Five tasks take two rounds in four slots.
    assert_eq!(run.completion_ms(), 3100 + 400 + 2000 + 100 + 700 + 2000 + 300);
}

#[test]
fn an_executor_that_starts_alone_has_the_shortest_start_up() {
    let completion_ms = |executors| {
        let spark =
            json!({"executor_startups_ms": [5000, 3000, 1000], "jobs": [{"stages": [{"tasks_ms": [0]}]}]});
        Run::alone(json!({"spark": spark, "settings": {"spark.executor.instances": executors}}))
            .completion_ms()
    };
    assert_eq!([1, 2].map(completion_ms), [2100 + 1000, 2100 + 3000]);
}

#[test]
fn a_driver_without_its_executors_waits_thirty_seconds_from_its_own_start() {
    let spark = json!({"driver_lead_ms": 1200, "jobs": [{"stages": [{"tasks_ms": [1000]}]}]});
    let run = Run::of(&[node("n", 2048, 1000), app(json!({"spark": spark}))], "");
    assert_eq!(run.completion_ms(), 300 + 30_000 + 1000);
}

#[test]
fn the_wait_between_calls_doubles_up_to_three_seconds() {
    // The calls fall at 1.5, 1.7, 2.1, 2.9, 4.5, 7.5 and 10.5 s.
    let completion_ms = |first_heartbeat_ms| {
        let work = app(json!({"spark": one_stage(json!({"tasks_ms": [0]}))}));
        Run::of(&[node("n", 1024, 1000), node("m", 2048, first_heartbeat_ms), work], "").completion_ms()
    };
    assert_eq!([1600, 2500, 3000, 8000].map(completion_ms), [1700, 2900, 4500, 10_500]);
}

#[test]
fn dynamic_allocation_asks_for_one_three_and_seven_up_to_its_maximum() {
    let spark = one_stage(json!({"tasks_ms": vec![60_000; 20]}));
    let events = [
        node("n", 32_768, 1000),
        app(json!({"spark": spark, "settings": {"spark.dynamicAllocation.enabled": true}})),
    ];
    let by_second = |flags| {
        let times_ms = Run::of(&events, flags).times_ms("allocate,x,0");
        [2000, 3000, 4000, 5000, 6000, 7000]
            .map(|until_ms| times_ms.iter().filter(|&&ms| ms <= until_ms).count())
    };
    assert_eq!(by_second(""), [1, 3, 7, 15, 20, 20]);
    assert_eq!(by_second("--set spark.dynamicAllocation.maxExecutors=5"), [1, 3, 5, 5, 5, 5]);
    assert_eq!(by_second("--set spark.dynamicAllocation.executorAllocationRatio=0.5"), [1, 3, 7, 10, 10, 10]);
}

#[test]
fn an_idle_executor_is_handed_back_unless_it_is_the_minimum_or_holds_shuffle_data() {
    // The first executor idles from 5.1 s. The lower target brings a call then, and one every three seconds.
    let released_ms = |shuffle, flags| {
        let stages = json!([{"tasks_ms": [3000, 20_000], "shuffle": shuffle}]);
        let spark = json!({"jobs": [{"stages": stages}]});
        let settings = json!({"spark.dynamicAllocation.enabled": true, "spark.dynamicAllocation.executorIdleTimeout": "2s"});
        let work = app(json!({"spark": spark, "settings": settings, "tail_ms": 9000}));
        Run::of(&[node("n", 8192, 1000), work], flags).times_ms("release,x")
    };
    assert_eq!(released_ms(false, ""), [8100, 26_100]);
    assert_eq!(released_ms(false, "--set spark.dynamicAllocation.minExecutors=2"), [0; 0]);
    assert_eq!(released_ms(true, ""), [0; 0]);
    assert_eq!(released_ms(true, "--set spark.shuffle.service.enabled=true"), [8100, 26_100]);
    // The job ends at 23.1 s, and frees the first at once.
    assert_eq!(
        released_ms(true, "--set spark.dynamicAllocation.shuffleTracking.timeout=4s"),
        [23_100, 29_100]
    );
}

#[test]
fn a_lost_executor_is_asked_for_again_and_its_task_runs_again() {
    let work = app(
        json!({"spark": one_stage(json!({"tasks_ms": [10_000]})), "settings": {"spark.executor.instances": 1}}),
    );
    let nodes = [node("n", 1024, 1000), node("m", 1024, 2000), node("k", 1024, 2600)];
    // With no request open, the calls fall at 5.1 and 8.1 s.
    let run = Run::of(&[&nodes[..], &[work, removal("m", 6000)]].concat(), "");
    assert_eq!((run.times_ms("allocate,x,0"), run.completion_ms()), (vec![2000, 8600], 18_700));
}
