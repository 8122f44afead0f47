//! `yarnsim plan`.

mod chance;
mod measures;
mod shapes;

use serde_json::{Value, json};
use yarnsim::input::scenario::Scenario;
use yarnsim::policy::Registry;
use yarnsim::record::Outcome;
use yarnsim::study::plan::{Planner, Question};
use yarnsim::study::simulate;

use crate::support::{Folder, Output};

/// Two queues of random apps, which need about a dozen nodes.
fn two_teams(seed: u64) -> Value {
    let apps = |queue: &str, tasks: u32| {
        json!({"generate": {
            "name": queue, "queue": queue, "arrivals": {"poisson": "6/m"}, "count": 15,
            "master": {"memory": "1 GiB", "vcores": 1},
            "stages": [{"count": {"uniform": [1, tasks]}, "size": {"memory": "2 GiB", "vcores": 1},
                        "duration": {"exponential": "30s"}}]
        }})
    };
    json!({
        "seed": seed,
        "cluster": [{"count": 6, "size": {"memory": "8 GiB", "vcores": 8}}],
        "queues": {"etl": {}, "adhoc": {}},
        "workload": [apps("etl", 12), apps("adhoc", 4)]
    })
}

/// Twelve one-minute apps at once, each of which fills a node of 4 GiB.
fn twelve_apps() -> Value {
    json!({
        "cluster": [{"count": 2, "size": {"memory": "4 GiB", "vcores": 4}}],
        "queues": {"etl": {}, "idle": {}},
        "workload": [{"generate": {
            "queue": "etl", "count": 12,
            "stages": [{"count": 1, "size": {"memory": "4 GiB", "vcores": 1}, "duration": "1m"}]
        }}]
    })
}

/// Plans with a goal and further arguments, and gives what was printed and `plan.json`, if there is one.
fn plan(scenario: &Value, goal: &str, more: &[&str]) -> (Output, Value) {
    let folder = Folder::new();
    folder.write("scenario.json", scenario.to_string());
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_yarnsim"))
        .args(["plan", "scenario.json", "--out", "out", "--goal", goal])
        .args(more)
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let written = folder.path("out/plan.json").exists().then(|| folder.json("out/plan.json"));
    (Output { code: output.status.code().unwrap(), stdout, stderr }, written.unwrap_or_default())
}

fn smallest(scenario: &Value, goal: &str, more: &[&str]) -> u64 {
    let (output, plan) = plan(scenario, goal, more);
    assert_eq!(output.code, 0, "{output:#?}");
    plan["shapes"][plan["best"].as_u64().unwrap() as usize]["nodes"].as_u64().unwrap()
}

fn assert_no_size(scenario: &Value, goal: &str, obstacle: &str) {
    let (output, plan) = plan(scenario, goal, &["--max-nodes", "40"]);
    assert_eq!((output.code, &plan["best"]), (1, &Value::Null), "{output:#?}");
    assert!(output.stdout.contains(obstacle), "{}", output.stdout);
}

fn assert_refused(scenario: &Value, goal: &str, more: &[&str], cause: &str) {
    let (output, _) = plan(scenario, goal, more);
    assert!(output.code == 2 && output.stderr.contains(cause), "{output:#?}");
}

#[test]
fn the_answer_and_every_point_agree_with_trying_every_size() {
    type Holds = fn(&Outcome) -> bool;
    let goals: [(&str, Holds); 3] = [
        ("p95 wait in root.etl under 5 seconds, and nothing rejected", |run| {
            run.queues["root.etl"].wait_ms.p95 < 5000
        }),
        ("mean completion <= 45s", |run| run.completion_ms.mean <= 45_000.0),
        ("median wait < 3s and utilisation < 50%", |run| {
            run.wait_ms.p50 < 3000 && run.utilisation["memory_mb"] < 0.5
        }),
    ];
    let (registry, mut stopped) = (Registry::default(), 0);
    for seed in 1..=3 {
        let scenario = Scenario::parse(&two_teams(seed).to_string(), "teams.json".as_ref()).unwrap();
        let on = |nodes: u32| scenario.clone().with_nodes(&nodes.to_string());
        let outcomes: Vec<_> = (1..=24)
            .map(|nodes| simulate(&on(nodes), &registry, &Default::default(), &mut ()).unwrap().outcome)
            .collect();
        for (goal, holds) in goals {
            let passes = |nodes: u32| {
                let outcome = &outcomes[nodes as usize - 1];
                outcome.apps.finished == outcome.apps.submitted && holds(outcome)
            };
            let question = Question {
                goals: vec![goal.into()],
                shapes: Vec::new(),
                oversubscribe: None,
                growth: Vec::new(),
                seeds: "1".into(),
                lose_rack: None,
                nodes_per_rack: None,
                group: None,
                min_nodes: 1,
                max_nodes: 24,
                neighbours: 3,
            };
            let plan = Planner::new(&scenario, &registry, &question).unwrap().search(&|| {}).unwrap();
            let shape = &plan.shapes[0];
            assert!(shape.nodes.is_some(), "seed {seed}: {}", plan.answer);
            assert_eq!(shape.nodes, (1..=24).find(|&nodes| passes(nodes)), "seed {seed}, {goal}");
            for point in &shape.points {
                assert_eq!(point.passed, passes(point.nodes), "seed {seed}, {goal}: {point:?}");
                stopped += u32::from(point.stopped_ms.is_some());
            }
        }
    }
    assert!(stopped > 0, "no hopeless run was stopped");
}

#[test]
fn the_plan_is_the_same_on_any_number_of_cores() {
    let on = |jobs| plan(&two_teams(1), "p95 wait < 5s", &["--growth", "1.5", "--jobs", jobs]).1;
    let alone = on("1");
    assert!(alone["best"].is_number());
    assert_eq!(alone, on("5"));
}

#[test]
fn the_neighbours_are_tried_and_the_nearest_miss_runs_to_its_end() {
    let (_, plan) = plan(&twelve_apps(), "max wait < 30s", &[]);
    let points = plan["shapes"][0]["points"].as_array().unwrap();
    let at = |nodes: u32| points.iter().find(|point| point["nodes"] == nodes).unwrap();
    assert!((9..=15).all(|nodes| at(nodes)["passed"] == (nodes >= 12)));
    assert!(at(11)["readings"][0]["value"].as_f64().unwrap() > 60_000.0);
    assert!(at(10)["stopped_ms"].is_number());
}

#[test]
fn growth_and_a_lost_rack_call_for_more_nodes() {
    let with = |more: &[&str]| smallest(&twelve_apps(), "max wait < 30s", more);
    assert_eq!(with(&["--growth", "1.5"]), 18);
    assert_eq!(with(&["--lose-rack", "--nodes-per-rack", "5"]), 17);
    assert_eq!(with(&["--lose-rack=1h", "--nodes-per-rack", "5"]), 12);
    assert_eq!(with(&["--growth", "2", "--lose-rack", "--set", "cluster.0.racks=4"]), 32);
    assert_refused(&twelve_apps(), "max wait < 30s", &["--lose-rack"], "all nodes are in one rack");
}

#[test]
fn growth_by_queue_multiplies_only_the_apps_of_that_queue() {
    let mut scenario = twelve_apps();
    scenario["workload"][0]["generate"]["queue"] = json!(["etl.day", "etl.night", "adhoc"]);
    scenario["queues"] = json!({});
    let with = |growth| smallest(&scenario, "max wait < 30s", &["--growth", growth]);
    assert_eq!(["adhoc=2", "root.etl=2", "2,etl.day=1", "etl=2,etl.night=3"].map(with), [16, 20, 20, 24]);
    assert_refused(&scenario, "max wait < 30s", &["--growth", "adhok=2"], "did you mean `adhoc`");
    assert_refused(&scenario, "max wait < 30s", &["--growth", "etl=2,root.etl=3"], "two factors");
    assert_refused(&scenario, "max wait < 30s", &["--growth", "etl=0.5"], "at least 1");
}

#[test]
fn the_cheapest_shape_wins_but_not_by_turning_apps_away() {
    let shapes = [
        "tiny: 2 GiB, 4 vcores, price 0.1",
        "one: 4 GiB, 4 vcores, price 1",
        "four: 16 GiB, 4 vcores, price 5",
    ];
    let flags = shapes.map(|shape| ["--shape", shape]).concat();
    let (output, plan) =
        plan(&twelve_apps(), "max wait < 30s", &[&flags[..], &["--max-nodes", "40"]].concat());
    let costs: Vec<_> =
        plan["shapes"].as_array().unwrap().iter().map(|shape| shape["cost"].as_f64()).collect();
    assert_eq!(costs, [None, Some(12.0), Some(15.0)]);
    assert!(output.stdout.contains("12 x one (4 GiB, 4 vcores), at a cost of 12"), "{output:#?}");
    let unpriced = ["--shape", shapes[1], "--shape", "8 GiB, 4 vcores"];
    assert_refused(&twelve_apps(), "max wait < 30s", &unpriced, "has no price");
}

#[test]
fn apps_that_never_start_count_as_the_longest_waits() {
    // On two nodes, ten apps have waited only 20 s when their lifetime or the run ends.
    let (mut expiring, mut cut_off) = (twelve_apps(), twelve_apps());
    expiring["workload"][0]["generate"]["lifetime"] = "20s".into();
    cut_off["end"] = "20s".into();
    for scenario in [expiring, cut_off] {
        assert_eq!(smallest(&scenario, "max wait < 30s", &[]), 12);
        assert_eq!(smallest(&scenario, "median wait < 30s", &[]), 6);
    }
}

#[test]
fn an_app_that_comes_just_before_the_end_does_not_rule_out_every_size() {
    let mut scenario = twelve_apps();
    let mut late = scenario["workload"][0].clone();
    late["generate"]["at"] = "590s".into();
    scenario["workload"].as_array_mut().unwrap().push(late);
    scenario["end"] = "10m".into();
    let (output, plan) = plan(&scenario, "max completion < 90s", &[]);
    assert_eq!(plan["shapes"][0]["nodes"], 12);
    assert!(output.stderr.contains("leaves out the apps that arrive"), "{output:#?}");
}

#[test]
fn when_no_size_will_do_the_limit_in_the_way_is_named() {
    let limited = |settings: Value| {
        let mut scenario = twelve_apps();
        scenario["queues"]["etl"] = settings;
        scenario
    };
    let capped = limited(json!({"max": {"memory": "8 GiB", "vcores": 8}}));
    assert_no_size(&capped, "p95 wait in etl < 30s", "queue maximum of root.etl");
    assert_no_size(&limited(json!({"max_running_apps": 2})), "p95 wait < 30s", "running-app limit");
    assert_no_size(&twelve_apps(), "mean completion < 30s", "own run time");
    let mut strict = twelve_apps();
    strict["settings"] = json!({"yarn.scheduler.maximum-allocation-mb": 2048});
    assert_no_size(&strict, "p95 wait in etl < 30s", "maximum-allocation-mb");
}

#[test]
fn a_goal_about_a_queue_that_no_app_uses_is_refused() {
    assert_refused(&twelve_apps(), "p95 wait in root.idle < 2m", &[], "no app runs in root.idle");
    assert_refused(&twelve_apps(), "p95 wait in elt < 2m", &[], "apps run in root.etl");
}

#[test]
fn one_of_several_groups_is_sized_and_the_others_stay() {
    let mut scenario = twelve_apps();
    let size = scenario["cluster"][0]["size"].clone();
    scenario["cluster"].as_array_mut().unwrap().push(json!({"name": "new", "size": size}));
    assert_eq!(smallest(&scenario, "max wait < 30s", &["--group", "new"]), 10);
    assert_refused(&scenario, "max wait < 30s", &[], "several groups of nodes: 0, new");
}

#[test]
fn a_trace_with_its_own_nodes_is_sized_in_nodes_like_them() {
    let folder = Folder::new();
    let node = r#"{"at_ms":0,"event":"node_add","node":"n","resources":{"memory_mb":12288,"vcores":4}}"#;
    let mut scenario = twelve_apps();
    scenario["cluster"] = json!([{"files": folder.write("nodes.jsonl", node)}]);
    assert_eq!(smallest(&scenario, "max wait < 30s", &[]), 4);
}
