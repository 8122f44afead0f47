//! The elastic app, and through it what all framework apps share.

use serde_json::json;

use super::case::{Run, app, node, removal};

#[test]
fn work_starts_once_collected_and_the_app_finishes_before_its_master_exits() {
    // Asked at 1.5 s, allocated at 2 s, collected at 2.5 s, and three seconds of work for each.
    let run = Run::alone(json!({"elastic": {"phases": [[2, 6000]]}, "tail_ms": 500, "linger_ms": 2200}));
    assert_eq!(run.times_ms("allocate,x,0"), [2000, 2000]);
    assert_eq!((run.completion_ms(), run.times_ms("finish,x")), (6000, vec![8200]));
}

#[test]
fn half_the_width_takes_twice_as_long_and_a_pause_takes_its_time() {
    let phases = json!({"elastic": {"phases": [[4, 12_000], [0, 700]]}});
    assert_eq!(Run::alone(phases.clone()).completion_ms(), 2500 + 3000 + 700);
    assert_eq!(Run::of(&[node("n", 3072, 1000), app(phases)], "").completion_ms(), 2500 + 6000 + 700);
}

#[test]
fn a_node_reports_an_end_at_once_and_starts_its_interval_again() {
    // The width falls at 3.7 s. The second app takes that room at once, and a third waits for 4.7 s.
    let later = |name, at_ms| json!({"app": name, "at_ms": at_ms, "elastic": {"phases": [[0, 60_000]]}});
    let first = app(json!({"elastic": {"phases": [[3, 3600], [1, 9000]]}}));
    let run = Run::of(&[node("n", 4096, 1000), first, app(later("y", 2500)), app(later("z", 3800))], "");
    assert_eq!([run.times_ms("allocate,y"), run.times_ms("allocate,z")], [[3700], [4700]]);
}

#[test]
fn a_lingering_master_keeps_its_room_and_frees_it_at_once() {
    let short = |name| app(json!({"app": name, "elastic": {}, "linger_ms": 5800}));
    let run =
        Run::of(&[node("n", 1024, 1000), short("x"), short("y")], "--set allocations.root.a.maxAMShare=-1");
    assert_eq!((run.completion_ms(), run.times_ms("allocate,y")), (1500, vec![7300]));
}

#[test]
fn the_masters_share_comes_free_only_after_the_heartbeat_that_reports_an_exit() {
    let short = |name| app(json!({"app": name, "elastic": {}, "linger_ms": 5800}));
    let run = Run::of(&[node("n", 2048, 1000), short("x"), short("y")], "--set queues.a.master_share=50%");
    assert_eq!((run.times_ms("finish,x"), run.times_ms("allocate,y")), (vec![7300], vec![8300]));
}

#[test]
fn a_container_that_is_held_for_a_time_is_asked_for_again() {
    // It works from 2.5 s to 4.7 s, asks at 5.5 s, and collects at 6.5 s.
    let run = Run::alone(json!({"elastic": {"phases": [[1, 3000]], "hold_ms": 2200}}));
    assert_eq!((run.times_ms("allocate,x,0"), run.completion_ms()), (vec![2000, 5700], 7300));
}

#[test]
fn a_new_master_starts_up_again_and_keeps_the_work_that_was_done() {
    let work = app(json!({"elastic": {"phases": [[1, 10_000]]}}));
    let run = Run::of(&[node("n", 4096, 1000), node("m", 4096, 9000), work, removal("n", 6500)], "");
    assert_eq!(run.times_ms("allocate,x"), [1000, 2000, 9000, 10_000]);
    assert_eq!(run.completion_ms(), 10_500 + 6000);
}

#[test]
fn a_container_that_is_lost_before_its_collection_is_asked_for_again() {
    let work = app(json!({"elastic": {"phases": [[1, 1000]]}}));
    let nodes = [node("n", 1024, 1000), node("m", 1024, 2000), node("k", 1024, 2900)];
    let run = Run::of(&[&nodes[..], &[work, removal("m", 2200)]].concat(), "");
    assert_eq!((run.times_ms("allocate,x,0"), run.completion_ms()), (vec![2000, 3900], 5500));
}
