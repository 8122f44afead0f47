use serde_json::json;

use super::{Run, app, scenario, stage, with};
use crate::support::Folder;

#[test]
fn killed_apps_have_not_finished_and_are_in_no_time() {
    let run = Run::of_fault("killed.json", "--report");
    run.says("1 of 4 apps finished");
    run.says("3 were killed before they started");
    let figures =
        ["apps/finished", "apps/killed", "apps/never_started", "completion_ms/count", "wait_ms/count"];
    assert_eq!(figures.map(|name| run.figure(&format!("/{name}"))), [1.0, 3.0, 3.0, 1.0, 1.0]);
    assert_eq!(run.figure("/queues/root.default/apps/never_started"), 3.0);
    assert_eq!([&run.app("j-2")["state"], &run.app("j-2")["completion_ms"]], ["killed", ""]);
    assert!(run.folder.read("out/explain.json").contains("3 apps never started"));
    let sweep = run.folder.yarnsim("sweep @/tests/faults/figures/killed.json --vary nodes=1,4 --out sweep");
    assert!(
        sweep.stdout.contains("apps never started") && sweep.stderr.contains("had apps killed"),
        "{sweep:#?}"
    );
}

#[test]
fn a_lifetime_finishes_only_an_app_that_ran_and_has_no_other_end() {
    let lasting = |name, stage| with(app(name, stage), "lifetime", "5m");
    let stream = |count| with(stage(count, "10s"), "repeat", true);
    let giant = with(stream(1), "size", json!({"memory": "5 GiB"}));
    let apps = [
        lasting("stream", stream(2)),
        lasting("long", stage(1, "1h")),
        lasting("short", stage(1, "1m")),
        lasting("giant", giant),
    ];
    let run = Run::of(&scenario(1, &apps), "");
    let states = ["stream-1", "long-1", "short-1", "giant-1"].map(|name| run.app(name)["state"].clone());
    assert_eq!(states, ["finished", "expired", "finished", "expired"]);
    run.says("2 of 4 apps finished");
    run.says("2 expired, 1 never started in all");
    assert_eq!(["/completion_ms/count", "/slowdown/count"].map(|name| run.figure(name)), [2.0, 1.0]);
}

#[test]
fn an_app_that_can_never_start_is_counted_apart_from_the_waits() {
    let giant = with(stage(1, "1m"), "size", json!({"memory": "5 GiB"}));
    let run = Run::of(
        &scenario(1, &[with(app("giant", giant), "queue", "big"), app("small", stage(3, "1h"))]),
        "--policy constrained",
    );
    assert!(run.figure("/wait_ms/mean") < 2000.0 && run.figure("/apps/never_started") == 1.0);
    run.says("The most apps that never started are in root.big: 1.");
}

#[test]
fn the_run_time_alone_is_what_an_app_takes_alone() {
    let after = |stage, index: u32| with(stage, "after", json!([index]));
    let uneven = with(with(stage(30, "1s"), "duration", json!({"uniform": ["1m", "20m"]})), "per_task", true);
    for (alone, minutes) in [
        (app("a", stage(8, "10m")), Some(10)),
        (app("a", stage(17, "10m")), Some(30)),
        (with(app("a", stage(8, "10m")), "master", json!({"memory": "1 GiB"})), Some(20)),
        (app("a", json!([stage(2, "10m"), stage(2, "30m"), after(stage(1, "5m"), 0)])), Some(30)),
        (app("a", json!([stage(8, "10m"), stage(8, "10m")])), Some(20)),
        (app("a", json!([stage(1, "10m"), with(after(stage(9, "5m"), 0), "delay", "1m")])), Some(21)),
        (app("a", uneven), None),
    ] {
        let run = Run::of(&scenario(2, std::slice::from_ref(&alone)), "");
        let [alone_ms, completion_ms] = ["/alone_ms/max", "/completion_ms/max"].map(|name| run.figure(name));
        assert!(minutes.is_none_or(|minutes| alone_ms == f64::from(minutes * 60_000)), "{alone}: {alone_ms}");
        assert!(
            (alone_ms..alone_ms + 10_000.0).contains(&completion_ms),
            "{alone}: {alone_ms}, {completion_ms}"
        );
    }
}

#[test]
fn an_app_behind_another_starts_fully_late_and_is_slowed_down() {
    let run = Run::of(&scenario(1, &[app("a", stage(3, "10m")), app("b", stage(2, "20m"))]), "--policy fifo");
    let cell = |name, column: &str| run.app(name)[column].parse::<f64>().unwrap();
    assert!(cell("a-1", "full_start_ms") < 5000.0 && cell("b-1", "wait_ms") < 5000.0);
    assert!((600_000.0..605_000.0).contains(&cell("b-1", "full_start_ms")));
    assert!((1.5..1.51).contains(&cell("b-1", "slowdown")) && cell("a-1", "slowdown") < 1.01);
    assert_eq!(run.figure("/slowdown/max"), cell("b-1", "slowdown"));
}

#[test]
fn locality_counts_where_the_containers_went_that_prefer_a_place() {
    let size = json!({"memory_mb": 1024, "vcores": 1});
    let node =
        |name, rack| json!({"at_ms": 0, "event": "node_add", "node": name, "rack": rack, "resources": size});
    let stages = json!([{"count": 4, "resources": size, "duration_ms": 600_000, "hosts": ["a"]}]);
    let submit = json!({"at_ms": 0, "event": "app_submit", "app": "x", "stages": stages});
    let events = [node("a", "/1"), node("b", "/1"), node("c", "/2"), node("d", "/2"), submit];
    let run = Run::of(&json!({"workload": {"events": events}}), "");
    assert_eq!(run.summary["locality"], json!({"node_local": 1, "rack_local": 1, "off_switch": 2}));
    assert_eq!(run.app("x")["off_switch"], "2");
    run.says("25.0%");
}

#[test]
fn a_variant_does_not_win_on_waits_by_leaving_apps_unstarted() {
    let apps = [app("wide", stage(400, "1m")), with(app("late", stage(1, "1h")), "at", "10s")];
    let folder = Folder::new();
    folder.write("s.json", with(scenario(1, &apps), "end", "5m").to_string());
    let answer = folder.succeeds("compare s.json --policies fifo,fair --repeats 1 --skip-idle --out out");
    assert!(answer.contains("Fewest apps never start under “fair”: 0, against 1 under “fifo”"), "{answer}");
    assert!(answer.contains("; 1 never started"), "{answer}");
}

#[test]
fn a_framework_app_has_a_run_time_alone_too() {
    let (size, tasks) = (json!({"memory": "1 GiB"}), |count| json!({"count": count, "duration": "10m"}));
    let job = |uber| json!({"maps": tasks(14), "reduces": tasks(1), "map_size": size, "reduce_size": size, "uber": uber});
    let spark = json!({"size": size, "jobs": 2, "think": "1m", "stages": [tasks(4), tasks(1)]});
    for (kind, work, minutes) in [
        ("mapreduce", job(false), 30),
        ("mapreduce", job(true), 150),
        ("spark", spark, 62),
        (
            "elastic",
            json!({"size": size, "phases": [{"width": 14, "duration": "10m"}, {"width": 2, "duration": "5m"}]}),
            25,
        ),
    ] {
        let settings = json!({"mapreduce.job.reduce.slowstart.completedmaps": 1});
        let live =
            json!({"count": 1, "master": size, "startup": "1m", kind: work, "master_settings": settings});
        let run = Run::of(&scenario(2, &[live]), "");
        assert_eq!(run.figure("/alone_ms/max"), f64::from((1 + minutes) * 60_000), "{work}");
        assert!((1.0..1.02).contains(&run.figure("/slowdown/max")), "{work}: {}", run.screen);
        assert!(run.figure("/alone_ms/max") <= run.figure("/completion_ms/max"), "{work}");
        assert!(run.figure("/wait_ms/max") < 70_000.0, "{work}: {}", run.screen);
    }
}
