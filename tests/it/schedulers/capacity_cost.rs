//! The Capacity Scheduler does not look at refused work again until what refused it changes.

use serde_json::{Value, json};

use crate::support::Folder;

const MONITOR: &str = "yarn.resourcemanager.monitor.capacity.preemption";

fn nodes(count: u64) -> Value {
    json!({"count": count, "size": {"memory": "16 GiB", "vcores": 16}})
}

fn labelled(count: u64, exclusive: bool) -> Value {
    with(nodes(count), json!({"name": "x", "partition": "x", "exclusive": exclusive}))
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// Apps of three short tasks, unless `stage` says otherwise.
fn apps(count: u64, app: Value, stage: Value) -> Value {
    let usual = json!({"count": 3, "size": {"memory": "5 GiB"}, "duration": {"uniform": ["2s", "6s"]}});
    json!({"generate": with(json!({"count": count, "stages": with(usual, stage)}), app)})
}

/// The summary of a run, which must decide as the one with the `other` flags does.
fn run(scenario: Value, other: &str) -> Value {
    let folder = Folder::new();
    folder.write("s.json", with(scenario, json!({"policy": "capacity"})).to_string());
    let [summary, plain] = ["", other].map(|flags| {
        folder.succeeds(format!("run s.json --no-heartbeats --out out --force {flags}").trim());
        folder.json("out/summary.json")
    });
    assert_eq!(summary["decision_digest"], plain["decision_digest"]);
    assert!(summary["containers"]["allocated"].as_u64().unwrap() > 0);
    summary
}

/// Four times the size may take six times the work. Looking at everything each time would take sixteen.
#[track_caller]
fn grows_in_step(counter: &str, scenario: impl Fn(u64) -> Value) {
    let [small, large] =
        [1, 4].map(|size| run(scenario(size), "--impl naive")["work"][counter].as_u64().unwrap());
    assert!(0 < small && large <= 6 * small, "{counter}: {small}, then {large}");
}

#[test]
fn apps_that_fit_no_node_are_not_scanned_again() {
    grows_in_step("apps_scanned", |size| {
        let never = apps(10 * size, json!({}), json!({"size": {"memory": "64 GiB"}}));
        json!({"cluster": nodes(10), "workload": [never, apps(40 * size, json!({}), json!({}))]})
    });
}

#[test]
fn a_strict_app_is_scanned_only_for_its_hosts() {
    grows_in_step("apps_scanned", |size| {
        let stage = json!({"hosts": [{"choice": {"node-{1..2}": 1}}], "relax_locality": false});
        json!({"cluster": nodes(20), "workload": apps(15 * size, json!({}), stage)})
    });
}

#[test]
fn an_app_is_scanned_only_for_its_partitions() {
    grows_in_step("apps_scanned", |size| {
        let source = |app| apps(30 * size, app, json!({}));
        json!({
            "cluster": [nodes(10 * size), labelled(2, true)],
            "queues": {"a": {"partitions": {"x": "100%"}}},
            "workload": [source(json!({"queue": "a", "partition": "x"})), source(json!({"queue": "a", "at": "1s"}))],
        })
    });
}

#[test]
fn the_backlog_of_a_user_at_its_limit_is_passed_over() {
    // The first is held by the limit on its containers, and the second by that on its masters.
    for master_share in [100.0, 0.1] {
        grows_in_step("apps_scanned", |size| {
            let others = json!({"queue": "a", "user": "u{1..2}", "arrivals": {"steady": "10/m"}});
            let queue = json!({"user_limit_factor": 0.2, "master_share": master_share});
            json!({
                "cluster": nodes(10),
                "queues": {"a": queue},
                "workload": [apps(40 * size, json!({"queue": "a"}), json!({})), apps(10 * size, others, json!({}))],
            })
        });
    }
}

#[test]
fn queues_are_not_visited_while_their_masters_wait_or_their_parent_is_full() {
    for master in [json!({}), Value::Null] {
        grows_in_step("queue_visits", |size| {
            let app = json!({"queue": format!("q{{1..{}}}", 40 * size), "master": master});
            json!({"cluster": nodes(2), "workload": apps(40 * size, app, json!({}))})
        });
    }
}

#[test]
fn a_round_of_preemption_does_not_go_through_the_backlog() {
    grows_in_step("apps_scanned", |size| {
        let app = json!({"queue": "a", "user": "u{1..2}", "arrivals": {"steady": "2/s"}});
        json!({
            "cluster": nodes(2),
            "queues": {"a": {}},
            "preemption": true,
            "settings": {
                format!("{MONITOR}.intra-queue-preemption.enabled"): true,
                format!("{MONITOR}.intra-queue-preemption.preemption-order-policy"): "priority_first",
            },
            "workload": apps(100 * size, app, json!({})),
        })
    });
}

#[test]
fn a_pass_leaves_out_the_reservations_and_the_nodes_that_have_not_changed() {
    grows_in_step("nodes_examined", |size| {
        let tasks = |count, memory, duration| json!({"count": count, "size": {"memory": memory}, "duration": duration});
        let lasting = apps(10 * size, json!({}), tasks(2, "7 GiB", "2m"));
        let reserving = apps(5 * size, json!({"at": "1s"}), tasks(1, "3 GiB", "4s"));
        let trickle = json!({"at": "10s", "priority": 1, "arrivals": {"steady": format!("{}/m", 20 * size)}});
        json!({
            "cluster": nodes(10 * size),
            "settings": {
                "yarn.scheduler.capacity.schedule-asynchronously.enable": true,
                "yarn.scheduler.capacity.schedule-asynchronously.scheduling-interval-ms": 200,
            },
            "workload": [lasting, reserving, apps(20 * size, trickle, tasks(1, "1 GiB", "1s"))],
        })
    });
}

/// A cluster in which nothing can start until the first tasks end must cost the same however long they last.
#[track_caller]
fn waits_for_free(scenario: impl Fn(Value) -> Value) -> Value {
    let [short, long] =
        ["5m", "50m"].map(|duration| run(scenario(json!({"duration": duration})), "--every-heartbeat"));
    let [few, many] =
        [&short, &long].map(|summary| summary["heartbeat_latency_ns"]["count"].as_u64().unwrap());
    assert!(many <= few + few / 2, "{few} heartbeats, then {many}");
    long
}

#[test]
fn the_heartbeats_of_a_reserved_node_are_skipped() {
    for is_multi_node in [false, true] {
        let summary = waits_for_free(|stage| {
            let tasks = with(stage, json!({"size": {"memory": "10 GiB"}}));
            json!({
                "cluster": nodes(2),
                "settings": {"yarn.scheduler.capacity.multi-node-placement-enabled": is_multi_node},
                "workload": apps(2, json!({}), tasks),
            })
        });
        assert!(summary["containers"]["reserved"].as_u64().unwrap() > 0);
    }
}

#[test]
fn heartbeats_are_skipped_while_two_partitions_hand_a_leaf_different_limits() {
    for exclusive in [true, false] {
        waits_for_free(|stage| {
            let source = |app| apps(2, app, with(stage.clone(), json!({"count": 9})));
            json!({
                "cluster": [nodes(2), labelled(1, exclusive)],
                "queues": {"a": {"partitions": {"x": "100%"}, "user_limit_factor": 0.3}},
                "workload": [source(json!({"queue": "a"})), source(json!({"queue": "a", "partition": "x"}))],
            })
        });
    }
}

#[test]
fn multi_node_placement_neither_repeats_a_refused_turn_nor_walks_the_full_nodes() {
    let key = |end| format!("yarn.scheduler.capacity.multi-node-{end}");
    let settings = json!({
        key("placement-enabled"): true,
        key("sorting.policy.names"): "least",
        key("sorting.policy"): "least",
        key("sorting.policy.least.class"): "ResourceUsageMultiNodeLookupPolicy",
    });
    let size = json!({"size": {"memory": {"choice": {"2 GiB": 3, "5 GiB": 1}}}, "count": 9});
    let scenario =
        json!({"cluster": nodes(40), "settings": settings, "workload": apps(150, json!({}), size)});
    let summary = run(scenario, "--impl naive");
    let [allocated, reserved] =
        ["allocated", "reserved"].map(|key| summary["containers"][key].as_u64().unwrap());
    let examined = summary["work"]["nodes_examined"].as_u64().unwrap();
    assert!(reserved > 0 && examined < 20 * allocated, "{examined} nodes for {allocated} containers");
}

#[test]
fn a_partition_in_which_a_search_has_failed_gets_no_more_heartbeats() {
    let heartbeats = |idle_nodes| {
        let stage = json!({"count": 1, "size": {"memory": "1 GiB"}});
        let blocked =
            apps(1, json!({"queue": "a", "partition": "x"}), json!({"count": 400, "duration": "1h"}));
        let scenario = json!({
            "cluster": [nodes(1), labelled(idle_nodes, true)],
            "queues": {"a": {"partitions": {"x": "100%"}, "user_limit_factor": 0.01}, "b": {}},
            "end": "10m",
            "workload": [blocked, apps(200, json!({"queue": "b", "arrivals": {"steady": "1/s"}}), stage)],
        });
        run(scenario, "--every-heartbeat")["heartbeat_latency_ns"]["count"].as_u64().unwrap()
    };
    let [few, many] = [10, 100].map(heartbeats);
    assert!(many < 2 * few, "{few} heartbeats, then {many}");
}
