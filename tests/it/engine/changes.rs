//! The events that change a running cluster, under a policy that knows nothing of them unless it says so.

use serde_json::{Value, json};

use super::case::{Results, app, node, scenario, stage, with};
use crate::support::Folder;

fn event(at_ms: u64, kind: &str, fields: Value) -> Value {
    with(json!({"at_ms": at_ms, "event": kind}), fields)
}

fn lasting(count: u32, duration_ms: u64) -> Value {
    with(stage(count, 1024), json!({"duration_ms": duration_ms}))
}

/// The same results come with every heartbeat delivered.
fn run(policy: &str, events: &[Value]) -> Results {
    // Aurora's own defaults add to each size, and take their time.
    let defaults = if policy == "constrained" { "permissive" } else { "yarn" };
    let scenario = with(scenario(policy, events), json!({"defaults": defaults}));
    let results = Results::of(&scenario, "");
    assert_eq!(Results::of(&scenario, "--every-heartbeat").decisions, results.decisions);
    results
}

/// The app `x` runs a task on `n1` from 1 s to 3 s, and one on `n2` from 1 s to 21 s.
fn drained_at(at_ms: u64, terms: Value) -> Results {
    let on =
        |host, duration_ms| with(lasting(1, duration_ms), json!({"hosts": [host], "relax_locality": false}));
    let drain = event(at_ms, "node_drain", with(json!({"node": "n1"}), terms));
    run(
        "fifo",
        &[node("n1", 4096), node("n2", 4096), app("x", 0, &[on("n1", 2000), on("n2", 20_000)]), drain],
    )
}

#[test]
fn an_empty_node_stays_until_the_apps_that_ran_on_it_have_ended() {
    let results = drained_at(5500, json!({}));
    assert_eq!([results.times_ms("finish,x"), results.times_ms("decommission,,,n1")], [[21_000], [22_000]]);
    assert_eq!(drained_at(5500, json!({"wait_for_apps": false})).times_ms("decommission"), [6000]);
}

#[test]
fn a_timeout_counts_from_the_first_heartbeat_and_takes_what_is_left() {
    assert_eq!(drained_at(5500, json!({"timeout": "4s"})).times_ms("decommission"), [10_000]);
    let drain = event(2500, "node_drain", json!({"node": "n1", "timeout": "2h"}));
    let endless = json!({"resources": {"memory_mb": 1024, "vcores": 1}});
    let results = run("fifo", &[node("n1", 4096), app("x", 0, &[endless]), drain]);
    assert_eq!([results.times_ms("decommission"), results.times_ms("lose,x")], [[7_203_000], [7_203_000]]);
}

#[test]
fn a_node_that_has_reported_no_app_goes_at_once() {
    let results = drained_at(1500, json!({}));
    assert_eq!([results.times_ms("decommission"), results.times_ms("lose,x,0")], [[2000], [2000]]);
}

#[test]
fn a_drain_without_a_timeout_does_not_keep_a_run_going() {
    let drain = event(2500, "node_drain", json!({"node": "n1", "timeout": "none"}));
    let endless = json!({"resources": {"memory_mb": 1024, "vcores": 1}});
    let results = run("fifo", &[node("n1", 4096), app("x", 0, &[endless]), drain]);
    assert_eq!((&results.summary["ending"], results.times_ms("decommission")), (&json!("settled"), vec![]));
}

#[test]
fn no_policy_places_on_a_draining_node() {
    for policy in ["fair", "capacity", "constrained"] {
        let drain = event(4500, "node_drain", json!({"node": "n1"}));
        let (first, late) = (app("x", 0, &[stage(1, 1024)]), app("late", 5000, &[stage(1, 1024)]));
        let results = run(policy, &[node("n1", 4096), first, drain, late]);
        assert_eq!(results.times_ms("allocate").len(), 1, "{policy}");
        assert_eq!(
            [results.times_ms("decommission").len(), results.times_ms("lose").len()],
            [1, 0],
            "{policy}"
        );
    }
}

#[test]
fn utilisation_follows_a_nodes_size() {
    let resize = |at_ms, memory_mb| {
        event(
            at_ms,
            "node_resize",
            json!({"node": "n1", "resources": {"memory_mb": memory_mb, "vcores": 16}}),
        )
    };
    let results = run("fifo", &[node("n1", 2048), app("x", 0, &[lasting(1, 9000)]), resize(5000, 8192)]);
    // 1 GiB for 9 s, of 2 GiB for 5 s and 8 GiB for 5 s.
    assert_eq!(results.summary["utilisation"]["memory_mb"], 0.18);
    assert_eq!(results.summary["node_sizes"], json!([{"size": "2 GiB, 16 vcores", "nodes": 1}]));
    let results = run("constrained", &[node("n1", 2048), app("x", 0, &[stage(3, 1024)]), resize(5000, 1024)]);
    assert_eq!([results.times_ms("allocate").len(), results.times_ms("lose").len()], [3, 0]);
    assert_eq!(results.summary["peak_utilisation"]["memory_mb"], 2.0);
}

#[test]
fn an_event_about_a_node_that_has_gone_does_nothing_but_a_name_must_be_known() {
    let about = |name| {
        ["node_remove", "node_drain", "node_remove"].map(|kind| event(500, kind, json!({"node": name})))
    };
    let start = [node("n1", 4096), node("n2", 4096), app("x", 0, &[stage(1, 1024)])];
    assert_eq!(run("fair", &[&start[..], &about("n1")].concat()).times_ms("allocate,x,0,n2"), [1000]);
    let folder = Folder::new();
    folder.write("s.json", scenario("fair", &[&start[..], &about("n3")].concat()).to_string());
    folder.refuses("run s.json", &["node `n3` is not in the cluster"]);
}

fn want(at_ms: u64, stage: u32, missing: u32) -> Value {
    event(at_ms, "stage_want", json!({"app": "x", "stage": stage, "missing": missing}))
}

#[test]
fn a_stage_wants_more_or_less_and_then_its_followers_start() {
    let stages = [stage(5, 1024), with(stage(1, 1024), json!({"after": [0]}))];
    let results = run("fifo", &[node("n1", 8192), app("x", 0, &stages), want(2500, 0, 0), want(6500, 0, 1)]);
    assert_eq!(results.times_ms("allocate,x,0"), [1000, 2000, 7000]);
    assert_eq!(results.times_ms("allocate,x,1"), [18_000]);
    assert_eq!(results.summary["alone_ms"]["count"], 0);
}

#[test]
fn an_empty_stage_that_gains_tasks_keeps_its_delay_and_its_run_times() {
    let delayed = with(stage(0, 1024), json!({"delay_ms": 5500}));
    let each = json!({"resources": {"memory_mb": 1024, "vcores": 1}, "durations_ms": [30_000]});
    let results =
        run("fifo", &[node("n1", 8192), app("x", 0, &[delayed, each]), want(1500, 0, 1), want(9500, 1, 1)]);
    assert_eq!([results.times_ms("allocate,x,0"), results.times_ms("finish,x")], [[6000], [40_000]]);
}

fn release(at_ms: u64, container: u32) -> Value {
    event(at_ms, "release", json!({"app": "x", "stage": 0, "container": container}))
}

#[test]
fn a_large_app_releases_any_of_its_containers_once() {
    let mut events = Vec::from_iter((0..60).map(|number| node(&format!("n{number}"), 1024)));
    events.extend([app("x", 0, &[stage(60, 1024)]), release(2500, 58), want(3500, 0, 1), release(6500, 58)]);
    events.extend([release(7500, 60), release(8500, 45), event(9500, "end", json!({}))]);
    let results = run("fifo", &events);
    assert_eq!(results.times_ms("release,x,0,n58"), [2500, 7500]);
    assert_eq!(results.times_ms("release,x,0,n45"), [8500]);
    assert_eq!(results.times_ms("release").len(), 3);
}

#[test]
fn a_released_container_is_not_asked_for_again() {
    let events = [
        node("n1", 8192),
        app("x", 0, &[stage(2, 1024)]),
        release(500, 0),
        release(3500, 1),
        release(4500, 0),
    ];
    let results = run("fifo", &events);
    assert_eq!(results.times_ms("release,x,0,n1"), [3500, 4500]);
    assert_eq!([results.times_ms("allocate").len() as u64, results.times_ms("finish,x")[0]], [2, 4500]);
}

#[test]
fn an_app_without_its_master_has_no_headroom_and_cannot_finish() {
    let managed = with(app("x", 0, &[stage(2, 1024)]), json!({"am": {"memory_mb": 1024, "vcores": 1}}));
    let headroom = |at_ms| event(at_ms, "headroom", json!({"app": "x"}));
    let results = run("constrained", &[managed.clone(), headroom(0), node("n1", 8192), headroom(9000)]);
    assert!(results.decisions.contains("9000,headroom,x,,,5120,13\n"), "{}", results.decisions);
    assert_eq!(results.times_ms("headroom"), [9000]);
    assert_eq!(run("fifo", &[node("n1", 8192), managed, want(500, 0, 0)]).times_ms("finish,x"), [1000]);
}

#[test]
fn what_cannot_be_followed_is_noted_or_refused() {
    let live = json!({"resources": {"memory_mb": 1024, "vcores": 1}, "elastic": {"phases": [[1, 5000]]}, "app": "x"});
    let events = [
        node("n1", 8192),
        event(0, "app_submit", live),
        want(500, 0, 3),
        event(600, "app_move", json!({"app": "x", "queue": "b"})),
        event(700, "app_priority", json!({"app": "x", "priority": 3})),
    ];
    let results = Results::of(&with(scenario("constrained", &events), json!({"reloads": {"at": 800}})), "");
    assert_eq!([results.times_ms("refuse,x,,b"), results.times_ms("refuse,,,reloads.0")], [[600], [800]]);
    let notes = results.summary["notes"].to_string();
    for part in
        ["`stage_want` and `release` are ignored", "a move to `b`", "`app_priority`", "reload of `reloads.0`"]
    {
        assert!(notes.contains(part), "{part} is not in {notes}");
    }
    for (wrong, part) in [(want(500, 1, 1), "app `x` has no stage 1"), (want(500, 0, u32::MAX), "containers")]
    {
        let folder = Folder::new();
        folder.write(
            "s.json",
            scenario("fair", &[node("n1", 8192), app("x", 0, &[stage(1, 1024)]), wrong]).to_string(),
        );
        folder.refuses("run s.json", &["s.json", part]);
    }
}

#[test]
fn a_moved_app_counts_for_each_queue_while_it_is_there_and_is_listed_under_the_last() {
    let events = [
        node("n1", 8192),
        app("x", 0, &[stage(1, 1024)]),
        event(4500, "app_move", json!({"app": "x", "queue": "b"})),
    ];
    for policy in ["fair", "capacity"] {
        let folder = Folder::new();
        folder.write(
            "s.json",
            with(scenario(policy, &events), json!({"queues": {"a": {}, "b": {}}})).to_string(),
        );
        folder.succeeds("run s.json --report --out out");
        let samples = folder.read("out/queues.csv");
        for row in [
            "1000,root.a,memory_mb,1024,",
            "5000,root.a,memory_mb,0,0,",
            "5000,root.b,memory_mb,1024,1024,1024",
        ] {
            assert!(samples.contains(row), "{policy}: {row} is not in {samples}");
        }
        let explained = folder.yarnsim("explain s.json --queue b");
        assert!((explained.stdout + &explained.stderr).contains("moved into the queue"), "{policy}");
        let apps = folder.read("out/apps.csv");
        assert!(apps.contains("root.b") && !apps.contains("root.a"), "{policy}: {apps}");
        assert!(
            folder.read("out/report.html").contains("root.a"),
            "{policy}: the queue that it left has no chart"
        );
    }
}
