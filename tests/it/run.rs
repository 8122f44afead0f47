//! `yarnsim run`: its results, its endings and its refusals.

use serde_json::Value;

use crate::support::Folder;

const NODE: &str = r#"{"at_ms":0,"event":"node_add","node":"n","resources":{"memory_mb":4096,"vcores":4}}"#;

fn app(name: &str, stages: &str) -> String {
    format!(r#"{{"at_ms":0,"event":"app_submit","app":{name:?},"stages":[{stages}]}}"#)
}

fn task(memory_mb: u64, more: &str) -> String {
    format!(r#"{{"resources":{{"memory_mb":{memory_mb},"vcores":1}}{more}}}"#)
}

fn with_trace(events: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.write("t.jsonl", [&[NODE], events].concat().join("\n"));
    folder
}

fn without_wall_time(mut summary: Value) -> Value {
    for key in ["heartbeat_latency_ns", "operation_latency_ns", "wall_ms"] {
        summary.as_object_mut().unwrap().remove(key).unwrap();
    }
    summary
}

#[test]
fn everything_but_wall_time_is_the_same_bytes_on_each_run() {
    let folder = Folder::new();
    let [first, second] = ["a", "b"].map(|out| {
        folder.succeeds(&format!("run quickstart --decisions --out {out}"));
        let read = |file| folder.read(&format!("{out}/{file}.csv"));
        let heartbeats = read("heartbeats");
        let untimed = heartbeats
            .lines()
            .flat_map(|row| row.split(',').enumerate().filter(|cell| cell.0 != 2).map(|cell| cell.1));
        (
            ["apps", "queues", "decisions"].map(read),
            untimed.collect::<Vec<_>>().join(","),
            without_wall_time(folder.json(&format!("{out}/summary.json"))),
        )
    });
    assert!(first == second);
    folder.write("again.json", first.2["repeat"]["scenario"].to_string());
    folder.succeeds("run again.json --out c");
    folder.succeeds("run quickstart --seed 99 --out d");
    let digest = |out| folder.json(&format!("{out}/summary.json"))["decision_digest"].clone();
    assert!(digest("a") == digest("c") && digest("a") != digest("d"));
}

#[test]
fn the_figures_of_a_small_run_are_those_worked_out_by_hand() {
    // Two tasks run from 1 s to 11 s and a third from 11 s to 21 s.
    let folder = with_trace(&[&app("a", &task(2048, r#","count":3,"duration_ms":10000"#))]);
    folder.succeeds("run --trace t.jsonl --out out");
    assert_eq!(
        folder.read("out/apps.csv").lines().nth(1).unwrap(),
        "a,root.default,default,finished,0,1000,21000,1000,10000,21000,3,0,0,61440,30,,11000,20000,1.050,0,0,0,,,"
    );
    let summary = folder.json("out/summary.json");
    assert_eq!(summary["utilisation"]["memory_mb"], 61_440.0 / (4096.0 * 21.0));
    assert!(folder.read("out/queues.csv").contains("\n1000,root.default,memory_mb,4096,6144,4096\n"));
    // Stored baselines hold digests, so this one must never change.
    assert_eq!(summary["decision_digest"], "0a37dbc08494f8ee");
    folder.succeeds("run --trace t.jsonl --out every --every-heartbeat");
    assert_eq!(folder.json("every/summary.json")["heartbeat_latency_ns"]["count"], 21);
    assert!(summary["heartbeat_latency_ns"]["count"].as_u64().unwrap() < 8);
}

#[test]
fn work_that_can_never_start_ends_the_run_and_is_named() {
    let folder = with_trace(&[&app("fits", &task(1024, "")), &app("giant", &task(9000, ""))]);
    for flags in ["", "--every-heartbeat", "--impl naive", "--policy capacity"] {
        let output = folder.yarnsim(&format!("run --trace t.jsonl --out out --force {flags}"));
        assert!(
            output.code == 0
                && output.stderr.contains("no room")
                && output.stderr.contains("`giant`, asks for 9000 MB"),
            "{output:?}"
        );
        assert_eq!(folder.json("out/summary.json")["ending"], "settled");
    }
}

#[test]
fn a_century_of_idle_time_costs_no_heartbeats() {
    let folder = with_trace(&[&app("a", &task(1024, r#","duration_ms":3153600000000"#))]);
    folder.succeeds("run --trace t.jsonl --out out");
    assert_eq!(folder.json("out/summary.json")["heartbeat_latency_ns"]["count"], 2);
}

#[test]
fn earlier_results_and_other_files_are_never_overwritten_unasked() {
    let folder = with_trace(&[&app("a", &task(1024, r#","duration_ms":1"#))]);
    folder.succeeds("run --trace t.jsonl --out out --decisions");
    folder.refuses("run --trace t.jsonl --out out", &["not empty", "--force"]);
    folder.succeeds("run --trace t.jsonl --out out --force");
    assert!(!folder.path("out/decisions.csv").exists());
    folder.refuses("run --trace t.jsonl --out . --force", &["not one of yarnsim's results"]);
    folder.write("own/apps.csv", "a user's own file");
    folder.refuses("run --trace t.jsonl --out own --force", &["not one of yarnsim's results"]);
    assert!(
        folder.succeeds("run --trace t.jsonl").contains("t-1")
            && folder.succeeds("run --trace t.jsonl").contains("t-2")
    );
}

#[test]
fn a_run_that_fails_midway_leaves_a_folder_marked_incomplete_that_the_next_may_take() {
    let good = app("a", &task(1024, r#","duration_ms":1"#));
    let folder = with_trace(&[&good, &good]);
    folder.refuses("run --trace t.jsonl --out out", &["t.jsonl:3", "`a` is still live"]);
    assert!(folder.path("out/INCOMPLETE").exists() && !folder.path("out/summary.json").exists());
    folder.succeeds("run quickstart --out out");
    assert!(!folder.path("out/INCOMPLETE").exists());
}

#[test]
fn impossible_events_are_refused_with_their_line() {
    let circle = [task(1, r#","after":[1]"#), task(1, r#","after":[0]"#)].join(",");
    for (event, cause) in [
        (NODE.to_owned(), "in the cluster already"),
        (r#"{"at_ms":5,"event":"node_remove","node":"m"}"#.to_owned(), "`m` is not in the cluster"),
        (app("a", &circle), "in a circle"),
        (app("a", &task(1, r#","after":[7]"#)), "stage 7"),
        (app("a", &task(1 << 60, "")), "limit of 2^41"),
        (app("a", &task(1, r#","repeat":true,"duration_ms":1"#)), "never end"),
        (app("a", &task(1, r#","constraints":{"rack":"limit:1"}"#)), "--policy constrained"),
    ] {
        with_trace(&[&event]).refuses("run --trace t.jsonl", &["t.jsonl:2", cause]);
    }
}

#[test]
fn names_stay_text_in_a_spreadsheet() {
    let folder = with_trace(&[
        &app("=1+1", &task(1, r#","duration_ms":1"#)),
        &app("a,\"b\"", &task(1, r#","duration_ms":1"#)),
    ]);
    folder.succeeds("run --trace t.jsonl --out out");
    let mut table = csv::Reader::from_path(folder.path("out/apps.csv")).unwrap();
    let names: Vec<_> = table.records().map(|row| row.unwrap()[0].to_owned()).collect();
    assert_eq!(names, ["'=1+1", "a,\"b\""]);
}

#[test]
fn completions_name_every_command() {
    let script = Folder::new().succeeds("completions bash");
    assert!(["compare", "validate", "--every-heartbeat"].iter().all(|word| script.contains(word)));
}

#[test]
fn users_have_figures_of_their_own_up_to_a_thousand() {
    let folder = Folder::new();
    for (users, listed) in [(1000, 1000), (1001, 0), (1500, 0)] {
        let jobs: String = (0..users).map(|job| format!("j{job},{job},default,u{job},1,1,1,1\n")).collect();
        let header = "Job,Submit time (s),Queue,User,Containers,Memory (GB),Vcores,Duration (s)\n";
        folder.write("jobs.csv", header.to_owned() + &jobs);
        folder.succeeds("run --trace jobs.csv --nodes 4 --no-heartbeats --out out --force");
        let summary = folder.json("out/summary.json");
        assert_eq!(summary["apps"]["finished"], users);
        assert_eq!(summary["users"].as_object().map_or(0, |all| all.len()), listed);
    }
}
