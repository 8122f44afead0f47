//! Framework apps in traces and in scenarios.

use serde_json::{Value, json};

use crate::support::Folder;

const TRACE: &str = r#"{"at_ms":0,"event":"app_submit","app":"m","queue":"q","am":{"memory_mb":1024,"vcores":1},"recorded":{"name":"sort","type":"MAPREDUCE","date_ms":1700000000000,"detail":"tasks","wait_ms":5,"completion_ms":9,"status":"SUCCEEDED"},"startup_ms":1,"tail_ms":2,"linger_ms":3,"settings":{"mapreduce.job.reduce.slowstart.completedmaps":0.5,"mapreduce.job.reducer.unconditional-preempt.delay.sec":-1},"resources":{"memory_mb":1024,"vcores":1},"reduce_resources":{"memory_mb":2048,"vcores":1},"mapreduce":{"maps_ms":[1000,2000],"reduces":[[1000,2,3000]],"launch_ms":4,"exit_ms":5,"failed_maps":[[1,1000]],"failed_reduces":[[0,1000]],"no_ramp":true}}
{"at_ms":5000,"event":"app_submit","app":"s","am":{"memory_mb":1024,"vcores":1},"settings":{"spark.executor.cores":2,"spark.dynamicAllocation.enabled":true,"spark.dynamicAllocation.executorIdleTimeout":"1500ms"},"resources":{"memory_mb":2048,"vcores":2},"spark":{"executor_startups_ms":[7],"driver_lead_ms":8,"jobs":[{"stages":[{"tasks_ms":[1000,1000],"shuffle":true}]},{"after":[0],"think_ms":9,"stages":[{"after":[0],"delay_ms":1,"tasks_ms":[2000]}]}]}}
{"at_ms":9000,"event":"app_submit","app":"e","resources":{"memory_mb":1024,"vcores":1},"elastic":{"phases":[[4,8000],[0,500]],"hold_ms":900,"call_interval_ms":250}}
"#;

fn folder_with(trace: &str) -> Folder {
    let folder = Folder::new();
    folder.write("t.jsonl", trace);
    folder
}

fn summary(folder: &Folder, words: &str) -> Value {
    let out = format!("out{}", std::fs::read_dir(folder.path("")).unwrap().count());
    folder.succeeds(&format!("run {words} --no-heartbeats --out {out}"));
    folder.json(&format!("{out}/summary.json"))
}

#[test]
fn every_key_survives_convert_and_inspect_counts_the_tasks() {
    let folder = folder_with(TRACE);
    folder.succeeds("convert t.jsonl --out copy.jsonl");
    assert_eq!(folder.read("copy.jsonl"), TRACE);
    let census: Value = serde_json::from_str(&folder.succeeds("inspect t.jsonl --json")).unwrap();
    assert_eq!((&census["tasks"], &census["task_seconds"]), (&json!(3 + 3 + 4), &json!(9.0 + 4.0 + 8.0)));
    assert_eq!(census["resource_seconds"]["memory_mb"], 1024.0 * (4.0 + 2.0 * 5.0 + 4.0 + 8.0));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (right, wrong, parts) in [
        ("executor.cores", "executor.core", ["t.jsonl:2:", "`spark.executor.cores`"]),
        (
            "Allocation.enabled\":true",
            "Allocation.enabled\":false,\"spark.executor.instances\":0",
            ["t.jsonl:2", "above 0"],
        ),
        ("\"1500ms\"", "\"soon\"", ["t.jsonl:2:", "must be a time"]),
        (":0.5,", ":1.5,", ["t.jsonl:1:", "from 0 to 1"]),
        ("\"maps_ms\"", "\"map_ms\"", ["t.jsonl:1:", "did you mean `maps_ms`?"]),
        ("[[1,1000]]", "[[2,1000]]", ["t.jsonl:1", "names map 2"]),
        ("\"after\":[0],\"think", "\"after\":[1],\"think", ["t.jsonl:2", "names job 1"]),
        ("\"after\":[0],\"delay", "\"after\":[1],\"delay", ["t.jsonl:2", "names stage 1"]),
        ("\"hold_ms\":900", "\"hold_ms\":0", ["t.jsonl:3", "at least 1"]),
        ("[4,8000]", "[4,18446744073709551615]", ["t.jsonl:3", "thousand years"]),
        ("\"elastic\"", "\"stages\":[],\"elastic\"", ["t.jsonl:3:", "takes no `stages`"]),
        ("\"elastic\"", "\"spark\":{},\"elastic\"", ["t.jsonl:3:", "takes one of"]),
    ] {
        assert!(TRACE.contains(right), "{right}");
        folder_with(&TRACE.replace(right, wrong)).refuses("run --trace t.jsonl --nodes 2 --out out", &parts);
    }
}

#[test]
fn first_heartbeats_come_from_the_seed_wherever_the_nodes_come_from() {
    let node = r#"{"at_ms":0,"event":"node_add","node":"n","resources":{"memory_mb":8192,"vcores":8}}"#;
    let folder = folder_with(TRACE);
    folder.write("nodes.jsonl", node);
    folder.write("both.jsonl", format!("{node}\n{TRACE}"));
    for source in ["t.jsonl --nodes 2", "t.jsonl --nodes nodes.jsonl", "both.jsonl"] {
        let digest =
            |seed| summary(&folder, &format!("--trace {source} --seed {seed}"))["decision_digest"].clone();
        assert_eq!(digest(1), digest(1), "{source}");
        assert_ne!(digest(1), digest(2), "{source}");
    }
}

#[test]
fn a_window_a_load_and_a_queue_map_apply() {
    let folder = folder_with(TRACE);
    let trace = json!({"files": "t.jsonl", "from": "1s", "load": 3, "queues": {"*": "other"}});
    folder.write("s.json", json!({"cluster": 4, "workload": {"trace": trace}}).to_string());
    let summary = summary(&folder, "s.json");
    assert_eq!((&summary["apps"]["submitted"], &summary["apps"]["finished"]), (&json!(6), &json!(6)));
    assert!(summary["queues"]["root.other"].is_object());
}

#[test]
fn generators_make_each_kind_and_a_scenario_overrides_their_settings() {
    let folder = Folder::new();
    let tasks = json!({"count": 12, "duration": "1m"});
    let workload = json!([
        {"generate": {"count": 1, "mapreduce": {"maps": tasks, "reduces": {"count": 2, "duration": "5s"}}}},
        {"generate": {"count": 1, "elastic": {"phases": {"width": 3, "duration": "20s"}}, "startup": "4s"}},
        {"generate": {"count": 1, "spark": {"stages": tasks}, "master_settings": {"spark.executor.instances": 5}}},
    ]);
    let cluster = json!({"size": {"memory": "64 GiB", "vcores": 64}});
    folder.write("s.json", json!({"cluster": cluster, "workload": workload}).to_string());
    let allocated =
        |flags: &str| summary(&folder, &format!("s.json {flags}"))["containers"]["allocated"].clone();
    let others = 3 + 14 + 3;
    assert_eq!(allocated(""), others + 5);
    assert_eq!(allocated("--set spark.executor.instances=7"), others + 7);
    assert_eq!(allocated("--set master_settings.spark.executor.instances=8"), others + 8);
    assert_eq!(allocated("--set workload.2.master_settings.spark.executor.instances=9"), others + 9);
    folder.succeeds("sweep s.json --vary spark.executor.instances=1,12 --out swept");
    let runs = folder.read("swept/runs.csv");
    let column = |name| {
        let index = runs.lines().next().unwrap().split(',').position(|heading| heading == name).unwrap();
        runs.lines().skip(1).map(|row| row.split(',').nth(index).unwrap()).collect::<Vec<_>>()
    };
    assert_ne!(column("decision_digest")[0], column("decision_digest")[1]);
    folder.refuses("run s.json --set spark.executor.instance=7", &["`spark.executor.instances`"]);
    folder.refuses(
        "run s.json --set workload.0.mapreduce.maps.count=20000000 --out big",
        &["more than 10000000 tasks"],
    );
}
