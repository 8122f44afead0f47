//! A run ends in a livelock at the first preemption that is at least the 100th since a task ended or an
//! event came, and is more than an hour and twice the longest task later.

use serde_json::{Value, json};

use super::case::{Results, app, node, scenario, stage, with};

const HOUR_MS: u64 = 3_600_000;
const LAST_EVENT_MS: u64 = 10_000;

/// `hog` fills the only node for ever. `picky` is starved, but accepts only a host that never joins, so
/// what is preempted for it goes back to `hog`.
fn going_round(policy: &str, picky_task_ms: u64, round_ms: u64) -> Value {
    let endless = json!({"count": 2, "resources": {"memory_mb": 1024, "vcores": 1}});
    let elsewhere = json!({"duration_ms": picky_task_ms, "hosts": ["absent"], "relax_locality": false});
    let events = [
        node("n", 2048),
        app("hog", 0, &[endless]),
        with(app("picky", LAST_EVENT_MS, &[with(stage(1, 1024), elsewhere)]), json!({"queue": "b"})),
    ];
    let changes = json!({
        "preemption": true,
        "queues": {"root": {"user_limit_factor": 2, "fair_share_preemption_timeout": "1s", "fair_share_preemption_threshold": 1}, "a": {}, "b": {}},
        "settings": {
            "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck": round_ms,
            "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval": round_ms / 2,
            "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill": 1000,
            "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor": 1,
            "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round": 1,
        },
    });
    with(scenario(policy, &events), changes)
}

/// The times of the preemptions of a run that ends in a livelock, at the same step with and without skipping.
fn preemptions_ms(scenario: &Value) -> Vec<u64> {
    let [skipping, unskipped] = ["", "--every-heartbeat"].map(|flags| Results::of(scenario, flags));
    assert_eq!(skipping.summary["ending"], "livelock");
    assert_eq!(skipping.decisions, unskipped.decisions);
    for field in ["ending", "end_ms", "stuck", "utilisation"] {
        assert_eq!(skipping.summary[field], unskipped.summary[field], "{field}");
    }
    assert!(skipping.summary["stuck"][0]["apps"].as_u64() > Some(0), "it names nobody who waits");
    let times_ms = skipping.times_ms("preempt");
    assert_eq!(skipping.summary["end_ms"].as_u64(), times_ms.last().copied());
    times_ms
}

#[test]
fn frequent_preemptions_end_the_run_after_an_hour_and_twice_the_longest_task() {
    for policy in ["fair", "capacity"] {
        for task_ms in [10_000, 600_000] {
            let times_ms = preemptions_ms(&going_round(policy, task_ms, 20_000));
            let limit_ms = LAST_EVENT_MS + HOUR_MS + 2 * task_ms;
            assert!(times_ms.len() > 100, "{policy}: the count ended it, not the time");
            assert_eq!(
                times_ms.iter().filter(|&&time_ms| time_ms > limit_ms).count(),
                1,
                "{policy} {task_ms}"
            );
        }
    }
}

#[test]
fn rare_preemptions_end_the_run_at_the_hundredth() {
    for policy in ["fair", "capacity"] {
        assert_eq!(preemptions_ms(&going_round(policy, 10_000, 60_000)).len(), 100, "{policy}");
    }
}

#[test]
fn a_run_with_an_end_goes_round_until_then() {
    let run = Results::of(&going_round("capacity", 10_000, 20_000), "--set end=2h");
    assert_eq!((&run.summary["ending"], &run.summary["end_ms"]), (&json!("end_event"), &json!(2 * HOUR_MS)));
}

#[test]
fn without_preemption_the_same_apps_settle() {
    let run = Results::of(&going_round("capacity", 10_000, 20_000), "--set preemption=false");
    assert_eq!(run.summary["ending"], "settled");
}
