//! Goals measure each app as a run does, also where a run is stopped early.

use serde_json::{Value, json};

use super::{assert_no_size, plan, smallest};
use crate::engine::case::{app, stage, with};

/// Nodes that hold four tasks each.
fn scenario(nodes: u32, events: &[Value]) -> Value {
    json!({
        "cluster": [{"count": nodes, "size": {"memory": "4 GiB", "vcores": 4}}],
        "queues": {"a": {}, "b": {}},
        "workload": {"events": events},
    })
}

fn ten_minutes(tasks: u32) -> Value {
    with(stage(tasks, 1024), json!({"duration_ms": 600_000}))
}

#[test]
fn a_gang_waits_until_it_has_its_last_container() {
    let gang = with(stage(4, 1024), json!({"gang": true}));
    let events = [app("long", 0, &[ten_minutes(3)]), app("gang", 5000, &[gang])];
    assert_eq!(smallest(&scenario(1, &events), "max wait < 1m", &[]), 2);
}

#[test]
fn an_uber_job_waits_only_for_its_master() {
    let size = json!({"memory_mb": 1024, "vcores": 1});
    let uber = json!({
        "at_ms": 0, "event": "app_submit", "app": "uber", "queue": "a", "am": size, "resources": size,
        "mapreduce": {"maps_ms": [3_600_000], "uber": true},
    });
    let others = (1..100).map(|index| app(&format!("x{index}"), index * 30_000, &[stage(1, 1024)]));
    let events = Vec::from_iter([uber].into_iter().chain(others));
    assert_eq!(smallest(&scenario(8, &events), "max wait < 1m", &[]), 1);
}

#[test]
fn a_moved_app_counts_for_the_queue_that_accepted_it() {
    let moved = json!({"at_ms": 3000, "event": "app_move", "app": "long", "queue": "b"});
    let events = [app("long", 0, &[ten_minutes(1)]), app("short", 0, &[stage(1, 1024)]), moved];
    assert_no_size(&scenario(1, &events), "max completion in a < 1m", "is missed at 10.0 min");
}

#[test]
fn a_goal_on_the_bill_is_met_below_a_first_size_that_is_too_dear() {
    let events = [app("wide", 0, &[ten_minutes(12)])];
    assert_eq!(smallest(&scenario(30, &events), "max completion < 15m, node-hours < 1", &[]), 3);
    let (output, _) =
        plan(&scenario(30, &events), "max completion < 15m, node-hours < 0.1", &["--max-nodes=40"]);
    assert!(output.code == 1 && output.stderr.contains("the bill is least on 3 nodes"), "{output:#?}");
}
