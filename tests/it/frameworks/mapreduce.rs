//! The first call falls at 2.5 s, so the first maps are allocated at 3 s and collected at 3.5 s.

use serde_json::json;

use super::case::{Run, app, node, removal, size};

const SLOW_START: &str = "mapreduce.job.reduce.slowstart.completedmaps";

#[test]
fn a_reduce_holds_its_container_until_its_copy_and_the_last_map_are_over() {
    let run = |copy_ms, slow_start| {
        let job = json!({"maps_ms": [2000, 6000], "reduces": [[copy_ms, 1000, 2000]], "launch_ms": 100, "exit_ms": 200});
        Run::alone(json!({"mapreduce": job, "settings": {SLOW_START: slow_start}}))
    };
    // The first map's container ends at 5.8 s. The call at 6.5 s decides, and the one at 7.5 s asks.
    let early = run(500, 0.05);
    assert_eq!(early.times_ms("allocate,x,1"), [7800]);
    assert_eq!(early.completion_ms(), 9600 + 1000 + 2000);
    assert_eq!(run(3000, 0.05).completion_ms(), 8600 + 3000 + 2000);
    assert_eq!(run(500, 1.0).times_ms("allocate,x,1"), [11_800]);
}

#[test]
fn a_count_ignores_what_is_not_collected_so_a_spare_container_is_handed_back() {
    let job = app(json!({"mapreduce": {"maps_ms": [9000, 9000]}}));
    let run = Run::of(&[node("n", 8192, 1000), job], "--set yarn.scheduler.fair.assignmultiple=false");
    assert_eq!(run.times_ms("allocate,x,0"), [3000, 4000, 5000]);
    assert_eq!((run.times_ms("release,x"), run.completion_ms()), (vec![6500], 13_500));
}

#[test]
fn reduces_ramp_up_beside_waiting_maps_unless_the_ramp_is_off() {
    // Four maps end at 5.7 s. At 6.5 s, a fifth of the room for four is less than one reduce. Four more have
    // ended by 10.5 s, and two fifths of it is one.
    let run = |no_ramp| {
        let job = json!({"maps_ms": vec![2200; 20], "reduces": vec![[0, 0, 1000]; 3], "no_ramp": no_ramp});
        let run = Run::of(&[node("n", 5120, 1000), app(json!({"mapreduce": job}))], "");
        let first_reduce_ms = run.times_ms("allocate,x,1")[0];
        run.times_ms("allocate,x,0").iter().filter(|&&time_ms| time_ms < first_reduce_ms).count()
    };
    assert_eq!([run(false), run(true)], [12, 20]);
}

#[test]
fn a_reduce_is_killed_for_a_lost_map_and_both_run_again_in_full() {
    let job = |delay_s| {
        let settings = json!({SLOW_START: 0, "mapreduce.job.reducer.preempt.delay.sec": delay_s});
        let work = json!({"maps_ms": [10_000], "reduces": [[0, 0, 1000]]});
        let job = app(json!({"mapreduce": work, "reduce_resources": size(2048), "settings": settings}));
        Run::of(&[node("n", 3072, 1000), node("m", 1024, 2700), job, removal("m", 6000)], "")
    };
    let run = job(0);
    assert_eq!(run.times_ms("release,x,1"), [7500]);
    assert_eq!([run.times_ms("allocate,x,0"), run.times_ms("allocate,x,1")], [[2700, 8000], [4000, 18_500]]);
    assert_eq!(run.completion_ms(), 20_500);
    assert_eq!(job(40).times_ms("release,x,1"), [47_500]);
}

#[test]
fn a_limit_caps_the_maps_that_are_asked_for_or_run() {
    let settings = json!({"mapreduce.job.running.map.limit": 1});
    let run = Run::alone(json!({"mapreduce": {"maps_ms": [1200, 1000]}, "settings": settings}));
    assert_eq!((run.times_ms("allocate,x,0"), run.completion_ms()), (vec![3000, 5700], 7500));
}

#[test]
fn a_failed_attempt_comes_before_its_retry() {
    let run = Run::alone(json!({"mapreduce": {"maps_ms": [4000], "failed_maps": [[0, 1200]]}}));
    assert_eq!((run.times_ms("allocate,x,0"), run.completion_ms()), (vec![3000, 5700], 10_500));
}

#[test]
fn an_uber_job_is_a_master_alone() {
    let run =
        Run::alone(json!({"mapreduce": {"maps_ms": [1000, 2000], "reduces": [[100, 0, 400]], "uber": true}}));
    assert_eq!((run.times_ms("allocate,x"), run.completion_ms()), (vec![1000], 5000));
}

#[test]
fn a_job_that_waits_for_headroom_sleeps_until_there_is_some_or_the_run_settles() {
    // Its map never fits beside its master on the first node.
    let work = json!({"maps_ms": [1000], "reduces": [[0, 0, 1000]]});
    let job = app(json!({"mapreduce": work, "resources": size(2048), "settings": {SLOW_START: 0}}));
    let events = [node("n", 2048, 1000), job];
    let stuck = Run::of(&events, "").summary();
    assert_eq!((&stuck["ending"], &stuck["apps"]["finished"]), (&json!("settled"), &json!(0)));

    let century_ms = 100 * 365 * 86_400_000;
    let mut late = node("m", 8192, century_ms);
    late["at_ms"] = century_ms.into();
    assert_eq!(Run::of(&[&events[..], &[late]].concat(), "").times_ms("allocate,x,0"), [century_ms]);
}
