//! The Fair Scheduler's work follows the containers that it places, not the backlog or the time that passes.

use serde_json::{Value, json};

use crate::support::Folder;

const FAIR: &str = "yarn.scheduler.fair.";

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn nodes(count: u32) -> Value {
    json!({"count": count, "size": {"memory": "32 GiB", "vcores": 16}})
}

/// So many apps at time 0, with what `app` and `stage` say in place of the usual.
fn apps(count: u32, app: Value, stage: Value) -> Value {
    let size = json!({"memory": {"choice": {"2 GiB": 3, "4 GiB": 2, "8 GiB": 1}}});
    let usual = json!({"count": 3, "size": size, "duration": {"uniform": ["20s", "120s"]}});
    json!({"generate": with(json!({"count": count, "stages": with(usual, stage)}), app)})
}

fn scenario(workload: impl IntoIterator<Item = Value>, more: Value) -> Value {
    with(json!({"policy": "fair", "cluster": nodes(4), "workload": Vec::from_iter(workload)}), more)
}

fn summary(scenario: &Value, flags: &str) -> Value {
    let folder = Folder::new();
    folder.write("s.json", scenario.to_string());
    folder.succeeds(format!("run s.json --no-heartbeats --out out {flags}").trim());
    folder.json("out/summary.json")
}

fn work(summary: &Value) -> u64 {
    let counters = ["apps_scanned", "queue_visits", "nodes_examined"];
    counters.iter().map(|counter| summary["work"][counter].as_u64().unwrap()).sum()
}

/// Ten times the apps may take twenty times the visits, which leaves room for a deeper tree but not for a square.
#[track_caller]
fn assert_linear(of_size: impl Fn(u32) -> Value) {
    let [small, big] = [150, 1500].map(|count| summary(&of_size(count), ""));
    assert!(work(&big) <= 20 * work(&small), "{} visits became {}", work(&small), work(&big));
    assert_eq!(small["decision_digest"], summary(&of_size(150), "--switch scan=all")["decision_digest"]);
}

#[test]
fn a_fifo_backlog_is_not_asked_whether_it_would_reserve() {
    assert_linear(|count| scenario([apps(count, json!({}), json!({}))], json!({"policy": "fifo"})));
}

#[test]
fn apps_that_fit_no_node_are_passed_over() {
    assert_linear(|count| {
        let too_large = apps(count, json!({}), json!({"size": {"memory": "64 GiB"}}));
        scenario([too_large, apps(count, json!({}), json!({}))], json!({}))
    });
}

#[test]
fn apps_that_need_a_scarce_resource_are_passed_over_where_there_is_none() {
    assert_linear(|count| {
        let scarce = apps(count, json!({}), json!({"count": 1, "size": {"memory": "1 GiB", "gpu": 1}}));
        let cluster = [nodes(4), json!({"count": 1, "size": {"memory": "32 GiB", "vcores": 16, "gpu": 4}})];
        scenario([scarce, apps(count, json!({}), json!({}))], json!({"policy": "drf", "cluster": cluster}))
    });
}

#[test]
fn apps_that_hold_just_their_dominant_share_are_not_asked_whether_they_would_reserve() {
    let cluster = with(nodes(12), json!({"size": {"memory": "32 GiB", "vcores": 15}}));
    let backlog = [apps(1000, json!({"master": {}}), json!({}))];
    let summary = summary(&scenario(backlog, json!({"policy": "drf", "cluster": cluster})), "");
    assert!(work(&summary) < 100 * summary["containers"]["allocated"].as_u64().unwrap());
}

#[test]
fn apps_that_must_run_elsewhere_are_passed_over() {
    let strict = |hosts: u32| json!({"hosts": [{"choice": {format!("node-{{1..{hosts}}}"): 1}}], "relax_locality": false});
    assert_linear(|count| scenario([apps(count, json!({}), strict(2))], json!({})));
    let in_rack = json!({"racks": ["/rack-1"], "relax_locality": false});
    let racks = json!({"cluster": with(nodes(4), json!({"racks": 2}))});
    assert_linear(|count| scenario([apps(count, json!({}), in_rack.clone())], racks.clone()));
}

#[test]
fn apps_too_large_for_what_a_maximum_leaves_are_passed_over() {
    let queues = json!({"queues": {"p": {"max": "40%", "queues": {"q{1..2}": {}}}}});
    let size = json!({"size": {"memory": {"uniform": [500, 9000]}}});
    assert_linear(|count| {
        scenario([apps(count, json!({"queue": "p.q{1..2}"}), size.clone())], queues.clone())
    });
}

#[test]
fn queues_whose_masters_are_refused_are_not_woken_by_each_master_that_ends() {
    assert_linear(|count| {
        // The queues' number stays, as a share that changes is work for each of them.
        let waiting = json!({"master": {}, "queue": "q{1..100}"});
        scenario([apps(count, waiting, json!({}))], json!({}))
    });
    let of_queues = |queues: u32| {
        let waiting = json!({"master": {}, "queue": format!("q{{1..{queues}}}")});
        let summary = summary(&scenario([apps(1000, waiting, json!({}))], json!({})), "");
        summary["heartbeat_work"]["queue_visits"].as_u64().unwrap()
    };
    assert!(of_queues(1000) < 4 * of_queues(100));
}

#[test]
fn a_request_whose_delay_has_run_out_is_not_offered_full_nodes() {
    let keys = [
        ("continuous-scheduling-enabled", json!(true)),
        ("locality-delay-node-ms", json!(10)),
        ("locality-delay-rack-ms", json!(10)),
    ];
    let settings: serde_json::Map<_, _> =
        keys.into_iter().map(|(key, value)| (format!("{FAIR}{key}"), value)).collect();
    let stage = json!({"hosts": ["node-1"], "size": {"memory": "1 GiB"}});
    assert_linear(|count| scenario([apps(count, json!({}), stage.clone())], json!({"settings": settings})));
}

fn preempting(root: Value) -> Value {
    json!({"preemption": true, "queues": {"root": root, "q{1..2}": {}}})
}

#[test]
fn a_backlog_that_is_owed_less_than_a_container_each_is_not_surveyed() {
    let (app, queues) =
        (json!({"queue": "q{1..2}"}), preempting(json!({"fair_share_preemption_timeout": "10s"})));
    assert_linear(|count| scenario([apps(count, app.clone(), json!({}))], queues.clone()));
}

#[test]
fn preemption_that_cannot_act_has_no_ticks_while_nothing_changes() {
    let protected = json!({"fair_share_preemption_timeout": "10s", "preemptable": false});
    for root in [json!({}), protected] {
        let run = |duration: &str, flags| {
            let stage = json!({"count": 20, "duration": duration});
            let late = apps(3, json!({"queue": "q2", "at": "1m"}), stage.clone());
            summary(
                &scenario([apps(3, json!({"queue": "q1"}), stage), late], preempting(root.clone())),
                flags,
            )
        };
        let ticks = |summary: &Value| summary["operation_latency_ns"]["timer"]["count"].as_u64().unwrap();
        let (short, long) = (run("10m", ""), run("1000m", ""));
        assert!(ticks(&long) < 2 * ticks(&short), "{} ticks became {}", ticks(&short), ticks(&long));
        assert_eq!(short["decision_digest"], run("10m", "--impl naive")["decision_digest"]);
    }
}

#[test]
fn heartbeats_that_only_count_towards_a_delay_are_offered_to_nobody() {
    let settings =
        json!({format!("{FAIR}locality.threshold.node"): 0.5, format!("{FAIR}locality.threshold.rack"): 0.5});
    let stage = json!({"count": 12, "hosts": [{"choice": {"node-{1..200}": 1}}]});
    let cluster = with(nodes(200), json!({"nodes_per_rack": 5}));
    let waiting = [apps(100, json!({"arrivals": {"poisson": "8/s"}, "queue": "q{1..3}"}), stage)];
    let scenario = scenario(waiting, json!({"cluster": cluster, "settings": settings}));
    let [own, plain] = ["", "--switch scan=all"].map(|flags| summary(&scenario, flags));
    assert_eq!(own["decision_digest"], plain["decision_digest"]);
    let [few, all] = [own, plain].map(|summary| summary["heartbeat_work"]["apps_scanned"].as_u64().unwrap());
    assert!(few < all / 3, "{few} apps were scanned, and {all} by the plain form");
}
