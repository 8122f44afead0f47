//! The causes user limit, locality delay and reservation, as `yarnsim explain` books them.

use serde_json::{Value, json};

use super::case::{Results, app, node, scenario, stage, with};
use crate::support::Folder;

/// The causes of the wait of the app `late`, the largest first, without its turn.
fn obstacles(scenario: &Value) -> Vec<Value> {
    let folder = Folder::new();
    folder.write("s.json", scenario.to_string());
    let account: Value = serde_json::from_str(&folder.succeeds("explain s.json --app late --json")).unwrap();
    account["causes"].as_array().unwrap().iter().filter(|cause| cause["refusal"] != "turn").cloned().collect()
}

#[track_caller]
fn only_obstacle(scenario: &Value, refusal: &str) -> Value {
    let mut found = obstacles(scenario);
    assert!(found.len() == 1 && found[0]["refusal"] == refusal, "not {refusal} alone: {found:?}");
    found.remove(0)
}

#[track_caller]
fn assert_unhindered(scenario: &Value) {
    assert_eq!(obstacles(scenario), [] as [Value; 0]);
}

#[track_caller]
fn assert_names(cause: &Value, setting: &str) {
    assert!(cause["setting"].as_str().unwrap().contains(setting), "{cause}");
}

/// Ann holds 5 GB of 8 from 1 s to 11 s, in a queue of 4 GB. The late app comes at 4.5 s.
fn beyond_the_queues_capacity(late_user: &str, user_limit_factor: u32) -> Value {
    let events = [
        node("n", 8192),
        with(app("first", 0, &[stage(1, 5120)]), json!({"user": "ann"})),
        with(app("late", 4500, &[stage(1, 1024)]), json!({"user": late_user})),
    ];
    let queues = json!({"a": {"master_share": "100%", "user_limit_factor": user_limit_factor}, "b": {}});
    with(scenario("capacity", &events), json!({"queues": queues}))
}

#[test]
fn a_user_over_the_limit_waits_for_that_until_a_container_ends() {
    let cause = only_obstacle(&beyond_the_queues_capacity("ann", 1), "user_limit");
    assert_eq!((&cause["queue"], &cause["wait_ms"]), (&json!("root.a"), &json!(6500)));
    assert_names(&cause, "user-limit-factor");
}

#[test]
fn the_user_limit_holds_back_no_other_user_and_follows_its_factor() {
    assert_unhindered(&beyond_the_queues_capacity("bob", 1));
    assert_unhindered(&beyond_the_queues_capacity("ann", 2));
}

/// Four empty nodes beat in turn, one a second. The app prefers a fifth in their rack, which never joins.
fn preferring_an_absent_host(policy: &str, settings: Value) -> Value {
    let nodes = (1..=4).map(|index| {
        with(
            node(&format!("n{index}"), 4096),
            json!({"first_heartbeat_ms": 1000 * index, "heartbeat_ms": 4000}),
        )
    });
    let late = app("late", 0, &[with(stage(1, 1024), json!({"hosts": ["n5"]}))]);
    with(scenario(policy, &nodes.chain([late]).collect::<Vec<_>>()), json!({"settings": settings}))
}

/// The app passes up two heartbeats and takes the third. The last second may count as its turn.
#[track_caller]
fn assert_passes_up_two_nodes(scenario: &Value, setting: &str) {
    assert_eq!(Results::of(scenario, "").times_ms("allocate"), [3000]);
    let cause = only_obstacle(scenario, "locality_delay");
    assert!(cause["wait_ms"] == 2000 || cause["wait_ms"] == 3000, "{cause}");
    assert_names(&cause, setting);
}

#[test]
fn the_fair_scheduler_holds_out_for_a_part_of_the_nodes() {
    let thresholds = |part: f64| {
        let settings = json!({
            "yarn.scheduler.fair.locality.threshold.node": part, "yarn.scheduler.fair.locality.threshold.rack": part,
        });
        preferring_an_absent_host("fair", settings)
    };
    assert_passes_up_two_nodes(&thresholds(0.5), "locality.threshold.node");
    assert_unhindered(&thresholds(-1.0));
}

#[test]
fn the_capacity_scheduler_holds_out_for_a_number_of_heartbeats() {
    // Without an additional delay, YARN lets an app of one container leave its rack at once.
    let delay = |heartbeats: i32| {
        let settings = json!({
            "yarn.scheduler.capacity.node-locality-delay": heartbeats,
            "yarn.scheduler.capacity.rack-locality-additional-delay": 1,
        });
        preferring_an_absent_host("capacity", settings)
    };
    assert_passes_up_two_nodes(&delay(2), "node-locality-delay");
    assert_unhindered(&delay(-1));
}

/// Each node has 1 GB free from 1 s to 11 s. That suits the late app, which comes at 4.5 s, and not `wide`.
fn behind_a_wide_app(policy: &str, nodes: u32, wide_at_ms: u64) -> Value {
    let apps = [
        app("first", 0, &[stage(nodes, 3072)]),
        app("wide", wide_at_ms, &[stage(1, 2048)]),
        app("late", 4500, &[stage(1, 1024)]),
    ];
    let nodes = (1..=nodes).map(|index| node(&format!("n{index}"), 4096));
    scenario(policy, &nodes.chain(apps).collect::<Vec<_>>())
}

/// The Capacity Scheduler reserves only what the cluster has free in all, so it needs a second node. The
/// reservation then counts as usage, and fills the cluster though that node has room.
const RESERVING: [(&str, u32); 2] = [("fair", 1), ("capacity", 2)];

#[test]
fn room_that_is_kept_for_another_app_is_a_reservation_until_that_app_has_it() {
    for (policy, nodes) in RESERVING {
        let scenario = behind_a_wide_app(policy, nodes, 1200);
        let run = Results::of(&scenario, "");
        assert_eq!(
            [run.times_ms("reserve,wide"), run.times_ms("allocate,wide")],
            [[2000], [11_000]],
            "{policy}"
        );
        assert_eq!(only_obstacle(&scenario, "reservation")["wait_ms"], 6500, "{policy}");
    }
}

#[test]
fn an_app_that_comes_before_the_reservation_takes_the_room() {
    for (policy, nodes) in RESERVING {
        assert_unhindered(&behind_a_wide_app(policy, nodes, 6000));
    }
}
