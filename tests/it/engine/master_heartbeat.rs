//! `master_heartbeat`: a master first asks at the beat after its launch. Of anything later it hears at
//! one beat, and acts on it at the next.

use serde_json::{Value, json};

use super::case::{Results, app, node, scenario, stage, with};

/// Submitted at 0.3 s, so a master with an interval of 5 s beats at 5.3 s, 10.3 s and so on.
fn two_stages() -> Value {
    app("job", 300, &[stage(1, 1024), with(stage(1, 1024), json!({"after": [0]}))])
}

fn managed() -> Value {
    with(two_stages(), json!({"am": {"memory_mb": 1024, "vcores": 1}}))
}

/// Under both schedulers, with and without skipping.
#[track_caller]
fn assert_times(events: &[Value], interval: Option<&str>, allocations_ms: &[u64], finish_ms: u64) {
    for policy in ["fair", "capacity"] {
        for flags in ["", "--every-heartbeat"] {
            let run =
                Results::of(&with(scenario(policy, events), json!({"master_heartbeat": interval})), flags);
            assert_eq!(run.times_ms("allocate"), allocations_ms, "{policy} {flags}");
            assert_eq!(run.times_ms("finish"), [finish_ms], "{policy} {flags}");
        }
    }
}

#[test]
fn without_it_a_master_acts_at_once() {
    assert_times(&[node("n", 8192), managed()], None, &[1000, 2000, 13_000], 23_000);
}

#[test]
fn a_master_asks_one_beat_after_its_launch_and_lags_two_behind_the_rest() {
    // stage  asked  granted  started  ended  handed back  acted on
    //   0     5.3      6      15.3    25.3       26         35.3
    //   1    35.3     36      45.3    55.3       56         65.3
    assert_times(&[node("n", 8192), managed()], Some("5s"), &[1000, 6000, 36_000], 65_300);
}

#[test]
fn a_master_replaces_a_lost_task_two_beats_later() {
    let job = with(managed(), json!({"stages": [stage(1, 2048)]}));
    // The master fills `small`, and its task is lost with `large` at 17 s: heard at 20.3 s, asked for at
    // 25.3 s and granted at 26 s. It runs from 35.3 s, and is handed back at 46 s.
    let events = [
        node("small", 1024),
        node("large", 4096),
        node("spare", 4096),
        job,
        json!({"at_ms": 17_000, "event": "node_remove", "node": "large"}),
    ];
    assert_times(&events, Some("5s"), &[1000, 6000, 26_000], 55_300);
}

#[test]
fn an_unmanaged_app_has_no_master_to_lag() {
    assert_times(&[node("n", 8192), two_stages()], Some("5s"), &[1000, 12_000], 22_000);
}
